"""ByteTrack's association (Zhang et al. 2022): sure detections first, then doubtful ones.

A doubtful detection starts nothing, but keeps a track alive through an occlusion or a blur.
"""

import numpy as np

from boxcull.arrays import INT64, Array, Floats, Indices
from boxcull.extras import requires
from boxcull.jit import inline, kernel
from boxcull.tracking.tracks import CLASS, ID, MISSED, SOURCE, Frame

with requires("video"):
    from scipy.optimize import linear_sum_assignment

# What a detection is, until a track takes it.
SPENT, DOUBTFUL, SURE = range(3)
# Sure detections go to confirmed tracks, doubtful ones to those that were seen lately, and the
# sure ones that are left to unconfirmed tracks. These are the least overlaps for each. A fourth
# stage, which the paper lacks, offers the rest to any track that was seen lately: an object that
# is fast, or a camera that starts to pan, leaves little overlap.
_LEAST_OVERLAPS = (0.2, 0.5, 0.3, 0.1)
_STAGES, _LEAST_OVERLAP = len(_LEAST_OVERLAPS), min(_LEAST_OVERLAPS)
_LATELY = 3
# A detection of another class must overlap this much, and counts for half.
_OTHER_CLASS = 0.5
# A leftover that overlaps a matched track this much is the same object under another class.
_DUPLICATE = 0.7


def associate(overlaps: Floats, counts: Indices, frame: Frame, standing: Array) -> None:
    """Set each track's SOURCE. Afterwards, only detections that should found a track are SURE."""
    close = (overlaps.ravel() > _LEAST_OVERLAP).nonzero()[0]
    places, weights = np.empty((4, max(overlaps.shape)), INT64), np.empty(len(close))
    stage = 0
    while stage < _STAGES:
        stage, tracks, rows = _match(
            overlaps, close, counts, frame, standing, stage, places, weights
        )
        if tracks:
            contest = np.zeros((tracks, rows))
            _lay_out(close, weights, len(standing), places, contest)
            chosen = linear_sum_assignment(contest, maximize=True)
            _assign(counts, standing, places, contest, *chosen)
            stage += 1
    _spend_leftovers(overlaps, close, counts, frame, standing)


@inline
def _weight(
    overlap: float, counts: Indices, frame: Frame, standing: Array, stage: int, track: int, row: int
) -> float:
    if overlap <= _LEAST_OVERLAPS[stage] or standing[row] != (DOUBTFUL if stage == 1 else SURE):
        return 0.0
    if counts[track, SOURCE] >= 0 or (stage < 3 and (counts[track, ID] == 0) != (stage == 2)):
        return 0.0
    if stage in (1, 3) and counts[track, MISSED] > _LATELY:
        return 0.0
    if frame.class_ids[row] != counts[track, CLASS]:
        return overlap / 2 if overlap > _OTHER_CLASS else 0.0
    return overlap


@inline
def _list_contenders(claims: Indices, count: int, listed: Indices) -> int:
    """List those that have claims, and put each one's place in the list in their stead."""
    length = 0
    for at in range(count):
        if claims[at]:
            listed[length], claims[at] = at, length
            length += 1
    return length


@kernel
def _match(
    overlaps: Floats,
    close: Indices,
    counts: Indices,
    frame: Frame,
    standing: Array,
    first_stage: int,
    places: Indices,
    weights: Floats,
) -> tuple[int, int, int]:
    """Match the `close` pairs that nothing competes with, stage by stage, until some are contested.

    Gives that stage, and how many tracks and detections contend. The first two rows of `places`
    list those, and the other two give each one's place in its list. Only contested pairs are left
    with a weight.
    """
    track_count, row_count = overlaps.shape
    claims, suitors = places[2], places[3]
    for stage in range(first_stage, _STAGES):
        for at in range(len(claims)):
            claims[at] = suitors[at] = 0
        for pair in range(len(close)):
            track, row = divmod(close[pair], row_count)
            weight = _weight(overlaps[track, row], counts, frame, standing, stage, track, row)
            weights[pair] = weight
            claims[track] += weight > 0
            suitors[row] += weight > 0
        for pair in range(len(close)):
            track, row = divmod(close[pair], row_count)
            if weights[pair] > 0 and claims[track] == 1 and suitors[row] == 1:
                counts[track, SOURCE], standing[row] = row, SPENT
                claims[track], suitors[row], weights[pair] = 0, 0, 0.0
        tracks = _list_contenders(claims, track_count, places[0])
        if tracks:
            return stage, tracks, _list_contenders(suitors, row_count, places[1])
    return _STAGES, 0, 0


@kernel
def _lay_out(
    close: Indices, weights: Floats, row_count: int, places: Indices, contest: Floats
) -> None:
    for pair in range(len(close)):
        if weights[pair] > 0:
            track, row = divmod(close[pair], row_count)
            contest[places[2, track], places[3, row]] = weights[pair]


@kernel
def _assign(
    counts: Indices,
    standing: Array,
    places: Indices,
    weights: Floats,
    tracks: Indices,
    rows: Indices,
) -> None:
    for pair in range(len(tracks)):
        if weights[tracks[pair], rows[pair]] > 0:
            row = places[1, rows[pair]]
            counts[places[0, tracks[pair]], SOURCE], standing[row] = row, SPENT


@kernel
def _spend_leftovers(
    overlaps: Floats, close: Indices, counts: Indices, frame: Frame, standing: Array
) -> None:
    for row in range(len(standing)):
        box = frame.boxes[row]
        if standing[row] != SURE or box[2] <= box[0] or box[3] <= box[1]:
            standing[row] = SPENT
    for pair in close:
        track, row = divmod(pair, len(standing))
        source = counts[track, SOURCE]
        relabelled = source >= 0 and frame.class_ids[source] != frame.class_ids[row]
        if relabelled and overlaps[track, row] > _DUPLICATE:
            standing[row] = SPENT
