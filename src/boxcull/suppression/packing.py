"""Building the tree."""

import numpy as np

from boxcull.arrays import Floats, Indices
from boxcull.geometry.blocks import (
    BLOCK_SIZE,
    Box,
    lanes_between,
    new_blocks,
    read_block,
    write_entry,
)
from boxcull.geometry.overlap import Measure, entry
from boxcull.jit import inline, kernel
from boxcull.lanes import (
    LAST_LANE,
    SHIFT,
    WIDTH,
    highest,
    item,
    lowest,
    prefetch,
    put,
    where,
)
from boxcull.limits import BOXES
from boxcull.suppression.groups import Groups, group
from boxcull.suppression.locality import order_by_locality
from boxcull.suppression.pool import Pool
from boxcull.suppression.splitting import in_spans
from boxcull.suppression.tree import FOCUS, MOST_NEARBY, SPARE, Tree

_LOOK_AHEAD = 48
_NEARBY_BLOCKS = MOST_NEARBY // WIDTH
# Among this many leaves, look for those that reach this many times as far as most.
_MANY_LEAVES, _SPRAWL = 3000, 16


def build_tree(pool: Pool, groups: Groups | None = None, readers: int = 1) -> Tree:
    """Index the candidates, of which there must be at least one, with room for `private_copy`."""
    (measure, corners), scores = pool.shapes, pool.scores
    BOXES.check(len(scores), "the call")
    groups = groups or group(pool)
    ordered = order_by_locality(corners, pool.rows, groups)
    levels, entries = [0], len(ordered)
    while len(levels) == 1 or entries > 1:
        entries = (entries + LAST_LANE) >> SHIFT
        levels.append(levels[-1] + entries)
    tree = Tree(
        new_blocks(levels[-1] + readers * _NEARBY_BLOCKS, corners.dtype),
        np.empty(levels[-1], np.int64),
        np.array(levels),
        ordered,
        np.zeros(levels[1] * WIDTH, scores.dtype),
        np.zeros(len(ordered), np.int32),
        groups.starts,
        np.empty(SPARE + 1, np.int64),
    )
    if in_spans(_pack, len(ordered), tree, measure, corners, scores) > 1:
        _pack_upper_levels(tree)
    return tree


def sprawling_leaves(tree: Tree) -> Indices:
    """The few leaves, of rare sizes, whose bounds are so wide that most searches look into them."""
    leaves = int(tree.levels[1])
    if leaves < _MANY_LEAVES:
        return tree.rows[:0]
    branches = tree.blocks[leaves * BLOCK_SIZE : tree.levels[2] * BLOCK_SIZE].reshape(-1, 5, WIDTH)
    reach = (branches[:, 2] - branches[:, 0] + branches[:, 3] - branches[:, 1]).ravel()[:leaves]
    sample = np.sort(reach[:: leaves // 256])
    wide: Indices = (reach > _SPRAWL * sample[len(sample) // 2]).nonzero()[0]
    return wide if len(wide) * 100 < leaves else wide[:0]


def private_copy(tree: Tree, reader: int) -> Tree:
    """The same entries, which one thread can focus on and remove by itself."""
    nearby = tree.nearby.copy()
    nearby[SPARE] += reader * _NEARBY_BLOCKS
    return tree._replace(living=tree.living.copy(), nearby=nearby)


@kernel
def _pack(
    start: int, stop: int, tree: Tree, measure: Measure, corners: Floats, scores: Floats
) -> None:
    """Fill the leaves of these positions, and their entries in the branches."""
    rows, number = tree.rows, 0
    for position in range(start, stop):
        ahead = item(rows, min(position + _LOOK_AHEAD, stop - 1))
        prefetch(corners, 4 * ahead)
        prefetch(scores, ahead)
        row = item(rows, position)
        write_entry(tree.blocks, position, entry(measure, corners, row))
        put(tree.scores, position, item(scores, row))
        while position >= item(tree.starts, number + 1):
            number += 1
        if number:
            put(tree.numbers, position, number)
    _close(tree, 0, start >> SHIFT, (stop + LAST_LANE) >> SHIFT, len(rows))
    if stop - start == len(rows):
        _close_upper_levels(tree)


@inline
def _close(tree: Tree, level: int, start: int, stop: int, entries: int) -> None:
    """Mark the entries of some filled blocks as living, and enter the blocks in their parents."""
    first, parents = item(tree.levels, level), item(tree.levels, level + 1)
    for index in range(start, stop):
        used = lanes_between(index, 0, entries)
        put(tree.living, first + index, used)
        if level + 2 < len(tree.levels):
            bounds = _summarise(read_block(tree.blocks, first + index), used)
            write_entry(tree.blocks, (parents << SHIFT) + index, bounds)


@inline
def _close_upper_levels(tree: Tree) -> None:
    for level in range(1, len(tree.levels) - 1):
        below, first = item(tree.levels, level - 1), item(tree.levels, level)
        _close(tree, level, 0, item(tree.levels, level + 1) - first, first - below)
    put(tree.nearby, FOCUS, -1)
    put(tree.nearby, SPARE, len(tree.living))


@kernel
def _pack_upper_levels(tree: Tree) -> None:
    _close_upper_levels(tree)


@inline
def _summarise(block: Box, used: int) -> Box:
    x1, y1, x2, y2, area = block
    return (
        lowest(where(used, x1, np.inf)),
        lowest(where(used, y1, np.inf)),
        highest(where(used, x2, -np.inf)),
        highest(where(used, y2, -np.inf)),
        lowest(where(used, area, np.inf)),
    )
