"""Matrix NMS without the matrix: the tree skips pairs that do not overlap."""

from typing import Any

import numpy as np

from boxcull.arrays import INT64, Floats, Indices, exceeds
from boxcull.geometry.overlap import Measure
from boxcull.jit import kernel
from boxcull.lanes import (
    SHIFT,
    WIDTH,
    converted,
    filled,
    highest,
    item,
    load,
    maximum,
    put,
    ratio,
    where,
)
from boxcull.suppression.packing import build_tree
from boxcull.suppression.pool import Pool
from boxcull.suppression.ranking import rank
from boxcull.suppression.tree import (
    Tree,
    find_leaves,
    floor_at,
    focus,
    new_queue,
    overlaps_in,
)

_SPARE_LANES = np.zeros(WIDTH, INT64)


def matrix(pool: Pool, steepness: float, score_floors: Any, limit: int) -> tuple[Indices, Floats]:
    """Rows and their lowered scores, best first, without those that fell to their floor."""
    lowered = pool.scores.copy()
    if pool.size == 0:
        return np.empty(0, INT64), lowered[:0]
    tree = build_tree(pool)
    covered = np.zeros(len(tree.scores), lowered.dtype)
    rows = np.concatenate((tree.rows, _SPARE_LANES))
    settings = pool.thresholds, steepness
    _decay(pool.shapes.measure, tree, rows, *settings, new_queue(tree), covered, lowered)
    passed = exceeds(lowered, score_floors)
    order = rank(lowered, tree.rows[passed[tree.rows]])[:limit]
    return order, lowered[order]


@kernel
def _decay(
    measure: Measure,
    tree: Tree,
    rows: Indices,
    thresholds: Any,
    steepness: float,
    queue: Indices,
    covered: Floats,
    lowered: Floats,
) -> None:
    """First each candidate's highest overlap with a better one; then, from those, its decay."""
    zero = filled(covered.dtype.type(0))
    for step in range(2):
        for position in range(len(tree.rows)):
            if position % (WIDTH * WIDTH) == 0:
                focus(tree, position >> (2 * SHIFT), queue)
            score, row = item(tree.scores, position), item(rows, position)
            floor = floor_at(tree, thresholds, position)
            head, tail = find_leaves(tree, measure.kind, position, floor, queue)
            # Linear decay is a minimum, taken here as the maximum of its negative.
            worst = zero - 1 if step and not steepness else zero
            for at in range(head, tail):
                leaf = item(queue, at)
                values, mask = overlaps_in(tree, measure, position, leaf, floor)
                scores, earlier = load(tree.scores, leaf << SHIFT), row > load(rows, leaf << SHIFT)
                mask &= (scores > score) | ((scores == score) & earlier)
                harm, excuse = converted(values, scores), load(covered, leaf << SHIFT)
                if step and steepness:
                    harm = harm * harm - excuse * excuse
                elif step:
                    # A copy of a better candidate would divide by 0, and adds nothing to that one.
                    harm, mask = ratio(harm - 1, 1 - excuse), mask & ~(excuse >= 1)
                worst = where(mask, maximum(worst, harm), worst)
            if step == 0:
                put(covered, position, highest(worst))
            elif steepness:
                put(lowered, row, score * np.exp(-steepness * highest(worst)))
            else:
                put(lowered, row, score * abs(highest(worst)))
