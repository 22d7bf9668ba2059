"""The state of all tracks, in two arrays, and how a frame changes it."""

from typing import NamedTuple

import numpy as np

from boxcull.arrays import Array, Floats, Indices
from boxcull.jit import inline, kernel
from boxcull.tracking.motion import (
    FILTER_SIZE,
    Noise,
    corners,
    correct,
    distance,
    predict,
    start,
    stretch,
)

# The whole numbers of a track. Its id is 0 until it is confirmed. SOURCE is its detection in this
# frame, or -1.
ID, HITS, MISSED, CLASS, RIVAL, SOURCE = range(6)
COUNTS = 6
# Its real numbers. One filter predicts for matching and one smooths what is shown, so that the
# ids do not depend on the smoothing. SEEN is the centre of its last detection.
_SHOWN = FILTER_SIZE
SCORE, _SUPPORT, _RIVAL_SUPPORT, SEEN = range(2 * FILTER_SIZE, 2 * FILTER_SIZE + 4)
REALS = SEEN + 2

# SORT's and ByteTrack's proportions: a twentieth of the box for a position, a 160th for a rate.
_MATCHING = Noise(1.0, 1 / 64, 1 / 64, 100 / 64, 100 / 64)
# How much of the evidence for a class is left a frame later.
_MEMORY = 0.9
# The smoothed box is never further than this share of its size from its detection.
_LEASH = 0.25


class Settings(NamedTuple):
    min_hits: int
    max_missed: int
    bridge: int
    smoothing: float


class Frame(NamedTuple):
    boxes: Floats
    scores: Floats
    class_ids: Indices


@inline
def _smoothing_noise(smoothing: float) -> Noise:
    # A new track's speed is unknown, so its first boxes are a straight fit and do not trail.
    lively = 10.0 ** (1.5 - 5.6 * smoothing)
    return Noise(0.0, lively, lively / 8, 1e3, lively)


@kernel
def advance(reals: Floats, counts: Indices, smoothing: float, predicted: Floats) -> None:
    """Move every track on by a frame, and write where it is expected."""
    noise = _smoothing_noise(smoothing)
    for track in range(len(reals)):
        seen = counts[track, MISSED] == 0
        predict(reals[track], _MATCHING, seen)
        predict(reals[track, _SHOWN:], noise, seen)
        box = predicted[track]
        box[0], box[1], box[2], box[3] = corners(reals[track])
        counts[track, SOURCE] = -1


@inline
def _vote(real: Floats, count: Indices, class_id: int, score: float) -> None:
    """A track changes class only when another has more recent evidence."""
    real[_SUPPORT] *= _MEMORY
    real[_RIVAL_SUPPORT] *= _MEMORY
    if class_id == count[CLASS]:
        real[_SUPPORT] += score
        return
    if class_id != count[RIVAL]:
        count[RIVAL], real[_RIVAL_SUPPORT] = class_id, 0.0
    real[_RIVAL_SUPPORT] += score
    if real[_RIVAL_SUPPORT] > real[_SUPPORT]:
        count[CLASS], count[RIVAL] = count[RIVAL], count[CLASS]
        real[_SUPPORT], real[_RIVAL_SUPPORT] = real[_RIVAL_SUPPORT], real[_SUPPORT]


@inline
def _observe(real: Floats, count: Indices, frame: Frame, row: int, noise: Noise) -> None:
    box = frame.boxes[row]
    if count[HITS] == 0:
        start(real, box, _MATCHING)
        start(real[_SHOWN:], box, noise)
    else:
        correct(real, box, 1.0)
        correct(real[_SHOWN:], box, 1.0)
        # After a sharp turn or a jolt of the camera, catch up at once.
        if distance(real[_SHOWN:], box) > _LEASH:
            start(real[_SHOWN:], box, noise)
    _vote(real, count, frame.class_ids[row], frame.scores[row])
    real[SCORE], real[SEEN], real[SEEN + 1] = (
        frame.scores[row],
        (box[0] + box[2]) / 2,
        (box[1] + box[3]) / 2,
    )
    count[HITS], count[MISSED] = count[HITS] + 1, 0


@kernel
def absorb(
    reals: Floats,
    counts: Indices,
    tracks: int,
    frame: Frame,
    founders: Array,
    settings: Settings,
    first_frame: bool,
    last_id: int,
) -> tuple[int, int]:
    """Correct matched tracks, drop stale ones and start new ones. Give their number and last id.

    The arrays need a spare row for each detection that founds a track.
    """
    for row in range(len(founders)):
        if founders[row]:
            for field in range(COUNTS):
                counts[tracks, field] = 0
            counts[tracks, SOURCE] = row
            counts[tracks, CLASS] = counts[tracks, RIVAL] = frame.class_ids[row]
            reals[tracks, _SUPPORT] = reals[tracks, _RIVAL_SUPPORT] = 0.0
            tracks += 1
    noise, kept = _smoothing_noise(settings.smoothing), 0
    for track in range(tracks):
        real, count = reals[track], counts[track]
        if count[SOURCE] >= 0:
            _observe(real, count, frame, count[SOURCE], noise)
        else:
            count[MISSED] += 1
            if count[ID] == 0 or count[MISSED] > settings.max_missed:
                continue
        if count[ID] == 0 and (first_frame or count[HITS] >= settings.min_hits):
            last_id += 1
            count[ID] = last_id
        for field in range(REALS):
            reals[kept, field] = real[field]
        for field in range(COUNTS):
            counts[kept, field] = count[field]
        kept += 1
    return kept, last_id


@kernel
def show(
    reals: Floats,
    counts: Indices,
    frame: Frame,
    settings: Settings,
    image: tuple[float, float],
    boxes: Floats,
    scores: Floats,
    shown: Indices,
) -> int:
    """Write the tracks to report, and give their number.

    `shown` has four rows: the track, its id, its class and its detection. `image` is the width and
    height, or infinite.
    """
    count = 0
    least = 0.0 if image[0] < np.inf else -np.inf
    for track in range(len(reals)):
        source, missed = counts[track, SOURCE], counts[track, MISSED]
        # A young track may be a fluke, and must not linger.
        bridge = min(settings.bridge, counts[track, HITS] // 4)
        if counts[track, ID] == 0 or missed > bridge:
            continue
        x1, y1, x2, y2 = corners(reals[track, _SHOWN:])
        area = (x2 - x1) * (y2 - y1)
        if source >= 0 and settings.smoothing == 0:
            given = frame.boxes[source]
            x1, y1, x2, y2 = given[0], given[1], given[2], given[3]
        else:
            x1, y1, x2, y2 = max(x1, least), max(y1, least), min(x2, image[0]), min(y2, image[1])
        # What vanished while crossing the image's edge has left.
        if x2 <= x1 or y2 <= y1 or (missed and (x2 - x1) * (y2 - y1) < 0.8 * area):
            continue
        boxes[count, 0], boxes[count, 1], boxes[count, 2], boxes[count, 3] = x1, y1, x2, y2
        scores[count] = reals[track, SCORE]
        shown[0, count], shown[1, count] = track, counts[track, ID]
        shown[2, count], shown[3, count] = counts[track, CLASS], source
        count += 1
    return count


def drift(reals: Floats) -> Floats:
    """How far each track's centre has moved since its last detection."""
    return reals[:, _SHOWN : _SHOWN + 2] - reals[:, SEEN:]


def resize(reals: Floats, gains: Floats) -> None:
    """Carry the tracks over to an image that is wider and higher by these factors."""
    stretch(reals, gains)
    stretch(reals[:, _SHOWN:], gains)
    reals[:, SEEN:] *= gains
