"""Soft-NMS, in the textbook's order, with a heap laid over the spatial index.

Each entry of the tree gets the best living score below it, and whose that is. So the root names the
next candidate to keep, and after a decay only the paths up from the touched leaves need mending.
"""

from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import INT64, Floats, Indices
from boxcull.geometry.overlap import Measure
from boxcull.jit import inline, kernel
from boxcull.lanes import (
    LAST_LANE,
    SHIFT,
    WIDTH,
    converted,
    exp_of_negative,
    first_lane,
    highest,
    item,
    load,
    put,
    store,
    where,
)
from boxcull.suppression.packing import build_tree
from boxcull.suppression.pool import Pool
from boxcull.suppression.tree import (
    Tree,
    find_leaves,
    floor_at,
    new_queue,
    overlaps_in,
    remove,
)


class _Heap(NamedTuple):
    """By position in the tree, on all levels. One past the root's block is the overall best."""

    scores: Floats  # Minus infinity where nothing is living.
    owners: Indices  # The position in the leaves that has that score.


def soft(pool: Pool, steepness: float, score_floors: Any, limit: int) -> tuple[Indices, Floats]:
    """Rows and their lowered scores, best first.

    A candidate whose score falls to its floor (one float, or one for each row) is dropped, and
    lowers no others.
    """
    count = min(pool.size, limit)
    rows, scores = np.empty(count, INT64), np.empty(count, pool.scores.dtype)
    if count == 0:
        return rows, scores
    tree = build_tree(pool)
    size = (len(tree.living) + 1) * WIDTH
    heap = _Heap(np.empty(size, scores.dtype), np.empty(size, INT64))
    lowest_floor = score_floors if type(score_floors) is float else float(score_floors.min())
    settings = pool.thresholds, steepness, score_floors, lowest_floor
    kept = _decay(pool.shapes.measure, tree, heap, *settings, new_queue(tree), rows, scores)
    return rows[:kept], scores[:kept]


@inline
def _promote(tree: Tree, heap: _Heap, level: int, index: int) -> None:
    """Write the best of a block into its entry in the level above."""
    first = (item(tree.levels, level) + index) << SHIFT
    scores = load(heap.scores, first)
    top = highest(scores)
    tied = scores == top
    owner = item(heap.owners, first + first_lane(tied))
    while tied & (tied - 1) and top > -np.inf:
        tied &= tied - 1
        rival = item(heap.owners, first + first_lane(tied))
        owner = rival if item(tree.rows, rival) < item(tree.rows, owner) else owner
    above = (item(tree.levels, level + 1) << SHIFT) + index
    put(heap.scores, above, top)
    put(heap.owners, above, owner)


@inline
def _mend(tree: Tree, heap: _Heap, changed: Indices, count: int) -> None:
    """Mend the heap above the leaves at the front of `changed`."""
    for level in range(len(tree.levels) - 1):
        parents, previous = 0, -1
        for at in range(count):
            index = item(changed, at)
            _promote(tree, heap, level, index)
            put(changed, parents, index >> SHIFT)
            parents += index >> SHIFT != previous
            previous = index >> SHIFT
        count = parents


@kernel
def _decay(
    measure: Measure,
    tree: Tree,
    heap: _Heap,
    thresholds: Any,
    steepness: float,
    score_floors: Any,
    lowest_floor: float,
    queue: Indices,
    rows: Indices,
    kept_scores: Floats,
) -> int:
    for position in range(len(heap.scores)):
        living = position < len(tree.rows)
        put(heap.scores, position, item(tree.scores, position) if living else -np.inf)
        put(heap.owners, position, position if living else 0)
    changed = item(tree.levels, 1)
    for leaf in range(changed):
        put(queue, leaf, leaf)
    root, kept = len(tree.living) << SHIFT, 0
    while kept < len(rows):
        _mend(tree, heap, queue, changed)
        score, position = item(heap.scores, root), item(heap.owners, root)
        if score <= kept_scores.dtype.type(lowest_floor):
            break
        row, home = item(tree.rows, position), position >> SHIFT
        floor = floor_at(tree, thresholds, position)
        head = tail = 0
        if score > kept_scores.dtype.type(item(score_floors, row)):
            put(rows, kept, row)
            put(kept_scores, kept, score)
            kept += 1
            head, tail = find_leaves(tree, measure.kind, position, floor, queue)
        changed, home_seen = 0, False
        for at in range(head, tail):
            leaf = item(queue, at)
            values, mask = overlaps_in(tree, measure, position, leaf, floor)
            scores = load(heap.scores, leaf << SHIFT)
            overlap = converted(values, scores)
            weight = exp_of_negative(overlap * overlap * -steepness) if steepness else 1 - overlap
            store(heap.scores, leaf << SHIFT, where(mask, scores * weight, scores))
            put(queue, changed, leaf)
            changed += (mask != 0) | (leaf == home)
            home_seen |= leaf == home
        remove(tree, home, 1 << (position & LAST_LANE))
        put(heap.scores, position, -np.inf)
        put(queue, changed, home)
        changed += not home_seen
    return kept
