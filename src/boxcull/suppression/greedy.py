"""Greedy suppression on checked arrays: the choice of strategy. All give the same answer."""

import numpy as np

from boxcull.arrays import NO_LIMIT, Indices
from boxcull.geometry.overlap import BoxOverlap, PlainIoU
from boxcull.suppression.groups import Groups, group
from boxcull.suppression.pool import Pool
from boxcull.suppression.ranking import rank
from boxcull.suppression.scan import CROWDED, scan, scan_unchecked
from boxcull.suppression.splitting import threads_for
from boxcull.threads import side_by_side


def greedy(pool: Pool, limit: int = NO_LIMIT) -> Indices:
    """The rows that survive, best first, up to `limit` of them."""
    (measure, corners), scores, class_ids, thresholds, rows = pool
    if type(measure) in (PlainIoU, BoxOverlap):
        variant = None if type(measure) is PlainIoU else measure.kind
        kept = scan_unchecked(variant, corners, scores, class_ids, thresholds, -np.inf, limit, rows)
        if kept is not None:
            return kept
    if pool.size == 0:
        return np.empty(0, np.int64)
    groups = group(pool)
    # With a limit, a scan stops after that many survivors: about one box in four.
    if min(groups.crowding, 4 * limit) <= CROWDED:
        threads = min(threads_for(pool.size), len(groups.starts) - 1)
        if threads > 1:
            return _scan_by_class(pool, groups, threads, limit)
        return scan(pool.shapes, rank(scores, rows), groups, thresholds, limit)
    # Imported here so that a process that never needs the tree does not pay to set it up.
    from boxcull.suppression.sweep import sweep

    return sweep(pool, groups)[:limit]


def _scan_by_class(pool: Pool, groups: Groups, threads: int, limit: int) -> Indices:
    """Each thread takes a range of the groups, with about as many candidates as the others."""
    edges = groups.starts.searchsorted(np.arange(threads + 1) * pool.size // threads)
    numbers = np.asarray(groups.numbers)
    listed = numbers if pool.rows is None else numbers[pool.rows]

    def survivors(part: int) -> Indices:
        first, last = edges[part : part + 2]
        rows = ((listed >= first) & (listed < last)).nonzero()[0]
        starts = (
            groups.starts.clip(groups.starts[first], groups.starts[last]) - groups.starts[first]
        )
        order = rank(pool.scores, rows if pool.rows is None else pool.rows[rows])
        return scan(pool.shapes, order, groups._replace(starts=starts), pool.thresholds, limit)

    return rank(pool.scores, np.concatenate(side_by_side(survivors, range(threads))))[:limit]
