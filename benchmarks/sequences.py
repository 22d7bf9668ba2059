"""The MOTChallenge sequences, and how well a tracker follows them."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import boxcull

NAMES = ("TUD-Campus", "TUD-Stadtmitte")


class Labelled(NamedTuple):
    """One frame."""

    found: boxcull.Detections
    truth: boxcull.Detections


Sequences = list[list[Labelled]]
Update = Callable[[boxcull.Detections], boxcull.Detections]


def read_mot(assets: Path) -> Sequences:
    def frame(table: np.ndarray, number: int, with_ids: bool) -> boxcull.Detections:
        rows = table[table[:, 0] == number]
        boxes = boxcull.convert_boxes(rows[:, 2:6], "xywh", "xyxy")
        return boxcull.Detections(boxes, rows[:, 6], track_ids=rows[:, 1] if with_ids else None)

    sequences = []
    for name in NAMES:
        folder = assets / "mot" / name
        found, truth = (np.loadtxt(folder / file, delimiter=",") for file in ("det.txt", "gt.txt"))
        numbers = range(1, int(truth[:, 0].max()) + 1)
        sequences.append([Labelled(frame(found, n, False), frame(truth, n, True)) for n in numbers])
    return sequences


def accuracy(sequences: Sequences, start: Callable[[], Update]) -> tuple[float, float]:
    """MOTA and IDF1 over all the sequences, at IoU 0.5. `start` gives a new tracker's update."""
    import motmetrics

    tallies = []
    for frames in sequences:
        update, tally = start(), motmetrics.MOTAccumulator(auto_id=True)
        for found, truth in frames:
            tracks = update(found)
            overlaps = boxcull.iou(truth.boxes, tracks.boxes)
            distances = np.where(overlaps >= 0.5, 1 - overlaps, np.nan)
            tally.update(truth.track_ids, tracks.track_ids, distances)
        tallies.append(tally)
    table = motmetrics.metrics.create().compute_many(
        tallies, metrics=["mota", "idf1"], generate_overall=True
    )
    return tuple(table.loc["OVERALL"])


def _frames(rng: np.random.Generator, trouble: str, count: int = 12) -> list[Labelled]:
    places, sides = rng.uniform(0, 600, (count, 2)), rng.uniform(30, 70, (count, 2))
    speeds = rng.normal(0, 12 if trouble == "fast objects" else 2, (count, 2))
    if trouble == "crossings":
        places[:, 1] /= 5
        speeds *= 0.1
        speeds[:, 0] = np.sign(300 - places[:, 0]) * rng.uniform(2, 7, count)
    born, hidden_from, hidden_for = rng.integers((-20, 30, 4), (30, 55, 20), (count, 3)).T
    frames = []
    for number in range(80):
        speeds += rng.normal(0, 0.1, (count, 2))
        places += speeds
        if 30 < number < 55:
            places[:, 0] += {"a pan": 12, "a fast pan": 22}.get(trouble, 0)
        corners = places + rng.normal(0, 6, 2) * (trouble == "a shaking camera")
        truth, present = np.hstack([corners, corners + sides]), number >= born
        scores, seen = rng.uniform(0.55, 0.95, count), present & (rng.random(count) > 0.05)
        if trouble == "occlusion":
            hidden = (number >= hidden_from) & (number < hidden_from + hidden_for)
            scores[hidden] = 0.18
            seen &= ~hidden | (rng.random(count) < 0.3)
        boxes, scores = (
            (truth + rng.normal(0, 0.03, (count, 4)) * np.tile(sides, 2))[seen],
            scores[seen],
        )
        if trouble == "false positives":
            flukes = rng.uniform(0, 600, (5, 2))
            boxes = np.vstack([boxes, np.hstack([flukes, flukes + rng.uniform(30, 70, (5, 2))])])
            scores = np.append(scores, rng.uniform(0.1, 0.6, 5))
        labels = boxcull.Detections(truth, np.ones(count), track_ids=range(count))[present]
        frames.append(Labelled(boxcull.Detections(boxes, scores), labels))
    return frames


def synthetic(seed: int = 0) -> dict[str, Sequences]:
    """Ten scenes for each kind of trouble, with twelve objects over eighty frames."""
    rng = np.random.default_rng(seed)
    troubles = "crossings", "occlusion", "false positives", "fast objects"
    troubles += "a pan", "a fast pan", "a shaking camera"
    return {trouble: [_frames(rng, trouble) for _ in range(10)] for trouble in troubles}
