"""Greedy suppression on checked arrays: the choice of strategy. All give the same answer."""

import numpy as np

from boxcull.arrays import NO_LIMIT, Indices
from boxcull.geometry.overlap import BoxOverlap
from boxcull.suppression.groups import group
from boxcull.suppression.pool import Pool
from boxcull.suppression.ranking import rank
from boxcull.suppression.scan import CROWDED, scan, scan_unchecked


def greedy(pool: Pool, limit: int = NO_LIMIT) -> Indices:
    """The rows that survive, best first, up to `limit` of them."""
    (measure, corners), scores, class_ids, thresholds, rows = pool
    if rows is None and len(scores) <= CROWDED and type(measure) is BoxOverlap:
        kept = scan_unchecked(measure.kind, corners, scores, class_ids, thresholds, -np.inf, limit)
        if kept is not None:
            return kept
    if pool.size == 0:
        return np.empty(0, np.int64)
    groups = group(pool)
    # With a limit, a scan stops after that many survivors: about one box in four.
    if min(groups.crowding, 4 * limit) <= CROWDED:
        return scan(pool.shapes, rank(scores, rows), groups, thresholds, limit)
    # Imported here so that a process that never needs the tree does not pay to set it up.
    from boxcull.suppression.sweep import sweep

    return sweep(pool, groups)[:limit]
