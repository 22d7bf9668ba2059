"""Greedy suppression that also tells which kept candidate suppressed each of the others."""

from typing import Any

import numpy as np

from boxcull.arrays import INT64, Indices
from boxcull.geometry.overlap import Measure
from boxcull.jit import kernel
from boxcull.lanes import LAST_LANE, SHIFT, first_lane, item, put
from boxcull.suppression.packing import build_tree
from boxcull.suppression.pool import Pool
from boxcull.suppression.ranking import rank
from boxcull.suppression.tree import (
    Tree,
    find_leaves,
    floor_at,
    is_living,
    new_queue,
    overlaps_in,
    positions_of,
    remove,
)


def claim(pool: Pool) -> tuple[Indices, Indices]:
    """The survivors, best first, and each row's leader.

    That is the best survivor to overlap it: itself if it survives, and -1 if it is no candidate.
    """
    leaders = np.full(len(pool.scores), -1, INT64)
    if pool.size == 0:
        return np.empty(0, INT64), leaders
    tree, order = build_tree(pool), rank(pool.scores, pool.rows)
    turns = positions_of(tree, order, len(leaders))
    _claim(pool.shapes.measure, tree, pool.thresholds, turns, new_queue(tree), leaders)
    return order[leaders[order] == order], leaders


@kernel
def _claim(
    measure: Measure, tree: Tree, thresholds: Any, turns: Indices, queue: Indices, leaders: Indices
) -> None:
    # In order of score, unlike the sweep, so that the best survivor is the first to claim.
    for position in turns:
        if not is_living(tree, position):
            continue
        row, floor = item(tree.rows, position), floor_at(tree, thresholds, position)
        head, tail = find_leaves(tree, measure.kind, position, floor, queue)
        for at in range(head, tail):
            leaf = item(queue, at)
            mask = overlaps_in(tree, measure, position, leaf, floor)[1]
            remove(tree, leaf, mask)
            while mask:
                put(leaders, item(tree.rows, (leaf << SHIFT) + first_lane(mask)), row)
                mask &= mask - 1
        remove(tree, position >> SHIFT, 1 << (position & LAST_LANE))
        put(leaders, row, row)
