"""Merging the detections of overlapping tiles."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import supervision
from sahi.postprocess import backends, combine
from sahi.prediction import ObjectPrediction

import boxcull
from benchmarks.agreement import DisagreementError
from benchmarks.harness import Contender, Work
from benchmarks.scenes import SPACING
from benchmarks.settings import Settings
from boxcull import Detections

_CLASSES = 80
# How many tiles see an object, on average, at an overlap of 0.2.
_VIEWS = 1.66


class Tiles(NamedTuple):
    found: list[Detections]
    windows: np.ndarray

    def together(self) -> Detections:
        """In the image's pixels, which is how the peers take them."""
        moved = []
        for found, window in zip(self.found, self.windows, strict=True):
            gains = (window[2:] - window[:2]) / found.image_shape[::-1]
            boxes = found.boxes * np.tile(gains, 2) + np.tile(window[:2], 2)
            moved.append(Detections(boxes.astype(np.float32), found.scores, found.class_ids))
        return Detections.concatenate(moved)


def sahi(method: str, metric: str, threshold: float) -> Contender:
    """`method` is NMS, NMM or GreedyNMM, which is SAHI's default."""

    def prepare(tiles: Tiles) -> tuple:
        rows = tiles.together()
        return ([ObjectPrediction(list(r.box), r.class_id, r.label, score=r.score) for r in rows],)

    def read(merged: list[ObjectPrediction]) -> Detections:
        rows = [[*each.bbox.to_xyxy(), each.score.value, each.category.id] for each in merged]
        return Detections.from_array(rows)

    backends.set_postprocess_backend("numba")
    call = getattr(combine, f"{method}Postprocess")(threshold, metric, class_agnostic=False)
    call([ObjectPrediction([0, 0, 1, 1], 0, "0", score=1.0)] * 2)  # Compiles it.
    return Contender(call, prepare, read)


def supervisions(method: str, metric: str, threshold: float) -> Contender:
    """`method` is NMS, which is the default of supervision's slicer, or NMM."""

    def prepare(tiles: Tiles) -> tuple:
        rows = tiles.together()
        given = supervision.Detections(rows.boxes, confidence=rows.scores, class_id=rows.class_ids)
        return given, threshold, False, supervision.OverlapMetric[metric]

    call: Callable = getattr(supervision.Detections, f"with_{method.lower()}")
    return Contender(call, prepare, lambda d: Detections(d.xyxy, d.confidence, d.class_id))


def merge(settings: Settings, count: int, inputs: int) -> Work:
    rng = settings.rng()
    objects = round(count / _VIEWS)
    scenes = [_scene(objects, rng) for _ in range(inputs)]

    def compare(tiles: Tiles, ours: Detections, theirs: Detections, name: str) -> set[str]:
        if abs(len(ours) - objects) > objects / 1000:
            raise DisagreementError(f"boxcull gives {len(ours)} boxes for {objects} objects")
        if abs(len(theirs) - objects) > objects / 20:
            raise DisagreementError(f"the peer gives {len(theirs)} boxes for {objects} objects")
        return {"the merges differ by design"} if len(ours) != len(theirs) else set()

    peers = {
        "SAHI": sahi("GreedyNMM", "IOS", 0.5),
        "SAHI NMS": sahi("NMS", "IOS", 0.5),
        "supervision": supervisions("NMM", "IOS", 0.5),
    }
    boxes, tiles = sum(map(len, scenes[0].found)), len(scenes[0].windows)
    notes = [f"{boxes:,} boxes of {objects:,} objects in {tiles:,} tiles"]
    return Work(scenes, Contender(boxcull.merge_tiles, tuple), peers, compare, notes=notes)


def _scene(objects: int, rng: np.random.Generator) -> Tiles:
    """Each tile gives one jittered box for each object, or for the part of it that it sees."""
    side = round(SPACING * objects**0.5)
    centres = rng.uniform(0, side, (objects, 2))
    halves = rng.lognormal(np.log(27 / 2), 0.4, (objects, 2))
    boxes = np.hstack([centres - halves, centres + halves])
    class_ids = rng.integers(_CLASSES, size=objects)
    windows, found = boxcull.tile_windows(side), []
    for x1, y1, x2, y2 in windows:
        rows = np.flatnonzero((boxes[:, 0] < x2 - 2) & (boxes[:, 2] > x1 + 2))
        rows = rows[(boxes[rows, 1] < y2 - 2) & (boxes[rows, 3] > y1 + 2)]
        seen = (boxes[rows] - (x1, y1, x1, y1) + rng.uniform(-0.5, 0.5, (len(rows), 4))).clip(
            0, 640
        )
        scores = rng.uniform(0.25, 1, len(rows)).astype(np.float32)
        found.append(Detections(seen.astype(np.float32), scores, class_ids[rows], image_shape=640))
    return Tiles(found, windows)
