"""Greedy suppression for large groups, in the tree's order and not the scores'.

A box survives exactly when no surviving box that outranks it overlaps it. So an undecided box that
outranks all its undecided rivals can be kept at once, wherever it stands in the overall ranking. If
a rival outranks it, that rival is settled first. The result is the textbook loop's, but memory is
visited neighbourhood by neighbourhood, and only the survivors need sorting.

Threads each take a range of leaves and share nothing that changes: where a box depends on one in
another range, both threads settle that one, and reach the same verdict.
"""

from typing import Any

import numpy as np

from boxcull.arrays import Array, Indices
from boxcull.geometry.overlap import Measure
from boxcull.jit import inline, kernel
from boxcull.lanes import LAST_LANE, SHIFT, WIDTH, first_lane, highest, item, load, put, where
from boxcull.suppression.groups import Groups
from boxcull.suppression.packing import build_tree, private_copy, sprawling_leaves
from boxcull.suppression.pool import Pool
from boxcull.suppression.ranking import rank
from boxcull.suppression.splitting import threads_for
from boxcull.suppression.tree import (
    Tree,
    find_leaves,
    floor_at,
    focus,
    is_living,
    new_queue,
    outranks,
    overlaps_in,
    prefetch_leaf,
    remove,
)
from boxcull.threads import side_by_side, spans


def sweep(pool: Pool, groups: Groups) -> Indices:
    """The survivors, best first."""
    threads = threads_for(pool.size)
    tree = build_tree(pool, groups, threads)
    ranges = spans(int(tree.levels[1]), threads)
    early = sprawling_leaves(tree)

    def settle(reader: int) -> Array:
        own = tree if threads == 1 else private_copy(tree, reader)
        scratch = new_queue(own), new_queue(own)
        survivors = np.empty(len(own.rows), np.int32)
        kept = _sweep(
            early, *ranges[reader], pool.shapes.measure, own, pool.thresholds, *scratch, survivors
        )
        return survivors[:kept]

    return rank(
        pool.scores, np.concatenate(side_by_side(settle, range(len(ranges))), dtype=np.int64)
    )


@inline
def _best_of(tree: Tree, leaf: int, mask: int, best: int) -> int:
    """The best of a position and some entries of a leaf."""
    scores = load(tree.scores, leaf << SHIFT)
    mask &= scores >= item(tree.scores, best)
    while mask:
        position = (leaf << SHIFT) + first_lane(mask)
        mask &= mask - 1
        if outranks(tree, position, best):
            best = position
    return best


@kernel
def _sweep(
    early: Indices,
    first: int,
    last: int,
    measure: Measure,
    tree: Tree,
    thresholds: Any,
    queue: Indices,
    rivals: Array,
    survivors: Array,
) -> int:
    # The boxes that wait for a rival are stacked at the far end of `survivors`. No box is in both.
    kept, bottom = 0, len(survivors)
    for turn in range(-len(early), last - first):
        own = item(early, ~turn) if turn < 0 else first + turn
        if own & LAST_LANE == 0 and turn >= 0:
            focus(tree, own >> SHIFT, queue)
        prefetch_leaf(tree, own + 2 * WIDTH)
        top = bottom
        while top < bottom or item(tree.living, own):
            if top < bottom:
                position = int(item(survivors, top))
                top += 1
                if not is_living(tree, position):
                    continue
            else:
                scores = where(item(tree.living, own), load(tree.scores, own << SHIFT), -np.inf)
                position = (own << SHIFT) + first_lane(scores == highest(scores))
            floor = floor_at(tree, thresholds, position)
            head, tail = find_leaves(tree, measure.kind, position, floor, queue)
            best = position
            for at in range(head, tail):
                leaf = item(queue, at)
                mask = overlaps_in(tree, measure, position, leaf, floor)[1]
                put(rivals, at, mask)
                best = _best_of(tree, leaf, mask, best)
            if best != position:
                top -= 2
                put(survivors, top + 1, position)
                put(survivors, top, best)
                continue
            for at in range(head, tail):
                remove(tree, item(queue, at), item(rivals, at))
            remove(tree, position >> SHIFT, 1 << (position & LAST_LANE))
            put(survivors, kept, item(tree.rows, position))
            kept += first <= position >> SHIFT < last
    return kept
