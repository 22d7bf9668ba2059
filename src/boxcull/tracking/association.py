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
# sure ones that are left to unconfirmed tracks. These are the least overlaps for each.
_LEAST_OVERLAPS = (0.2, 0.5, 0.3)
_STAGES = len(_LEAST_OVERLAPS)
_LATELY = 3
# A detection of another class must overlap this much, and counts for half.
_OTHER_CLASS = 0.5
# A leftover that overlaps a matched track this much is the same object under another class.
_DUPLICATE = 0.7


def associate(overlaps: Floats, counts: Indices, frame: Frame, standing: Array) -> None:
    """Set each track's SOURCE. Afterwards, only detections that should found a track are SURE."""
    places, weights = np.empty((2, max(overlaps.shape)), INT64), np.empty(overlaps.size)
    stage = 0
    while stage < _STAGES:
        stage, tracks, rows = _match(overlaps, counts, frame, standing, stage, places, weights)
        if tracks:
            contest = weights[: tracks * rows].reshape(tracks, rows)
            chosen = linear_sum_assignment(contest, maximize=True)
            _assign(counts, standing, places, contest, *chosen)
            stage += 1
    _spend_leftovers(overlaps, counts, frame, standing)


@inline
def _weight(
    overlaps: Floats,
    counts: Indices,
    frame: Frame,
    standing: Array,
    stage: int,
    track: int,
    row: int,
) -> float:
    overlap = overlaps[track, row]
    if overlap <= _LEAST_OVERLAPS[stage] or standing[row] != (DOUBTFUL if stage == 1 else SURE):
        return 0.0
    if counts[track, SOURCE] >= 0 or (counts[track, ID] == 0) != (stage == 2):
        return 0.0
    if stage == 1 and counts[track, MISSED] > _LATELY:
        return 0.0
    if frame.class_ids[row] != counts[track, CLASS]:
        overlap = overlap / 2 if overlap > _OTHER_CLASS else 0.0
    return overlap  # type: ignore[no-any-return]


@kernel
def _match(
    overlaps: Floats,
    counts: Indices,
    frame: Frame,
    standing: Array,
    first_stage: int,
    places: Indices,
    weights: Floats,
) -> tuple[int, int, int]:
    """Match the pairs that nothing competes with, stage by stage, until some are contested.

    Gives that stage, and how many tracks and detections contend. Those are listed in `places`,
    and their weights are written for the solver.
    """
    track_count, row_count = overlaps.shape
    for stage in range(first_stage, _STAGES):
        suitors = places[1]
        for row in range(row_count):
            suitors[row] = 0
            for track in range(track_count):
                suitors[row] += _weight(overlaps, counts, frame, standing, stage, track, row) > 0
        tracks = rows = 0
        for track in range(track_count):
            claims = only = 0
            for row in range(row_count):
                if _weight(overlaps, counts, frame, standing, stage, track, row) > 0:
                    claims, only = claims + suitors[row], row
            if claims == 1:
                counts[track, SOURCE], standing[only], suitors[only] = only, SPENT, 0
            elif claims:
                places[0, tracks] = track
                tracks += 1
        if not tracks:
            continue
        for row in range(row_count):
            if suitors[row]:
                places[1, rows] = row
                rows += 1
        for at in range(tracks * rows):
            track, row = places[0, at // rows], places[1, at % rows]
            weights[at] = _weight(overlaps, counts, frame, standing, stage, track, row)
        return stage, tracks, rows
    return _STAGES, 0, 0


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
def _spend_leftovers(overlaps: Floats, counts: Indices, frame: Frame, standing: Array) -> None:
    for row in range(len(standing)):
        box = frame.boxes[row]
        spent = standing[row] != SURE or box[2] <= box[0] or box[3] <= box[1]
        for track in range(0 if spent else len(counts)):
            source = counts[track, SOURCE]
            if source >= 0 and frame.class_ids[source] != frame.class_ids[row]:
                spent |= overlaps[track, row] > _DUPLICATE
        if spent:
            standing[row] = SPENT
