"""Whether two results of greedy suppression are the same, or differ only where both are right."""

from collections.abc import Iterable

import numpy as np

from benchmarks.scenes import Boxes

TIES = "equal scores are taken in another order"
BOUNDARY = "an overlap within rounding of the threshold"
SHIFTING = "shifting boxes by class rounds their corners"
_ROUNDING = 1e-5


class DisagreementError(Exception):
    """Two results differ, and neither ties nor rounding explain it."""


def compare_kept(
    given: Boxes, threshold: float, ours: np.ndarray, theirs: np.ndarray, shift: float = 0.0
) -> set[str]:
    """The causes of any difference between two sets of kept indices.

    Wherever they differ, each must obey the greedy rule by itself. `shift` is the largest
    float32 offset that the peer adds to coordinates to keep classes apart.
    """
    if any(len(np.unique(kept)) != len(kept) for kept in (ours, theirs)):
        raise DisagreementError("a box is returned twice")
    differing = np.setxor1d(ours, theirs)
    require_greedy(given, threshold, ours, differing, "boxcull")
    require_greedy(given, threshold, theirs, differing, "the peer", shift)
    causes, common = set(), np.intersect1d(ours, theirs)
    for row in differing:
        rivals, overlaps = _rivals(given, row, differing)
        if np.any((given.scores[rivals] == given.scores[row]) & (overlaps > threshold)):
            causes.add(TIES)
            continue
        # A difference with none of these causes follows from one that has.
        gaps = np.abs(_rivals(given, row, common)[1] - threshold)
        if np.any(gaps <= _ROUNDING):
            causes.add(BOUNDARY)
        elif np.any(gaps <= _tolerance(given, row, shift)):
            causes.add(SHIFTING)
    return causes


def require_greedy(
    given: Boxes,
    threshold: float,
    kept: np.ndarray,
    rows: Iterable[int],
    who: str,
    shift: float = 0.0,
) -> None:
    """Each of `rows` must be kept if, and only if, no better kept box overlaps it too much."""
    is_kept = np.zeros(len(given.scores), bool)
    is_kept[kept] = True
    for row in rows:
        rivals, overlaps = _rivals(given, row, kept)
        overlaps = overlaps[given.scores[rivals] >= given.scores[row]]
        tolerance = _tolerance(given, row, shift)
        if is_kept[row] and np.any(overlaps > threshold + tolerance):
            raise DisagreementError(f"{who} keeps box {row}, which a better one suppresses")
        if not is_kept[row] and not np.any(overlaps > threshold - tolerance):
            raise DisagreementError(f"{who} drops box {row}, which nothing suppresses")


def _tolerance(given: Boxes, row: int, shift: float) -> float:
    if not shift or given.class_ids is None:
        return _ROUNDING
    side = np.min(given.boxes[row, 2:] - given.boxes[row, :2])
    return _ROUNDING + 4 * float(np.spacing(np.float32(shift))) / max(float(side), 1e-9)


def _rivals(given: Boxes, row: int, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The other boxes of its class that overlap a box, and their IoU with it in float64."""
    box = given.boxes[row].astype(np.float64)
    among = among[(given.boxes[among, 0] < box[2]) & (among != row)]
    among = among[given.boxes[among, 2] > box[0]]
    if given.class_ids is not None:
        among = among[given.class_ids[among] == given.class_ids[row]]
    others = given.boxes[among].astype(np.float64)
    sides = np.minimum(others[:, 2:], box[2:]) - np.maximum(others[:, :2], box[:2])
    shared = sides.clip(0).prod(axis=1)
    union = np.prod(box[2:] - box[:2]) + np.prod(others[:, 2:] - others[:, :2], axis=1) - shared
    touching = shared > 0
    return among[touching], shared[touching] / union[touching]
