"""Greedy suppression on checked arrays: the choice of strategy. All give the same answer."""

import sys
from typing import Any

import numpy as np

from boxcull.arrays import Floats, Indices
from boxcull.geometry.overlap import BoxOverlap, Measure
from boxcull.suppression.groups import group
from boxcull.suppression.ranking import rank
from boxcull.suppression.scan import CROWDED, scan, scan_unchecked


def greedy(
    measure: Measure,
    corners: Floats,
    scores: Floats,
    class_ids: Indices | None,
    thresholds: Any,
    rows: Indices | None = None,
    limit: int = sys.maxsize,
) -> Indices:
    """The rows that survive, best first.

    Args:
        thresholds: One float, or one for each row that is the same within a class.
        rows: The candidates, if not all rows are.
        limit: The most survivors to give.
    """
    count = len(scores if rows is None else rows)
    if count <= CROWDED and rows is None and type(measure) is BoxOverlap:
        kept = scan_unchecked(measure.kind, corners, scores, class_ids, thresholds, -np.inf, limit)
        if kept is not None:
            return kept
    if count == 0:
        return np.empty(0, np.int64)
    groups = group(class_ids, rows, count)
    # With a limit, a scan stops after that many survivors: about one box in four.
    if min(groups.crowding, 4 * limit) <= CROWDED:
        return scan(measure, corners, rank(scores, rows), groups, thresholds, limit)
    # Imported here so that a process that never needs the tree does not pay to set it up.
    from boxcull.suppression.sweep import sweep

    return sweep(measure, corners, scores, rows, groups, thresholds)[:limit]
