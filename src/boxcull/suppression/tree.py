"""The spatial index: a packed tree of blocks, from which entries are removed as they are decided.

The leaves hold the candidates, in order of locality. An entry higher up holds the bounds and the
smallest area of one block below it. A group is a range of positions, so a search is kept within it
by masks alone, and starts from the lowest block that covers it.
"""

from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Array, Floats, Indices
from boxcull.geometry.blocks import Box, box_at, lanes_between, new_blocks, read_block, write_entry
from boxcull.geometry.overlap import may_exceed
from boxcull.jit import inline, kernel
from boxcull.lanes import (
    LAST_LANE,
    SHIFT,
    WIDTH,
    first_lane,
    highest,
    item,
    lowest,
    prefetch,
    put,
    where,
)
from boxcull.suppression.groups import Groups
from boxcull.suppression.locality import order_by_locality

_LOOK_AHEAD = 48


class Tree(NamedTuple):
    blocks: Floats  # Level by level, leaves first.
    living: Indices  # For each block, the mask of entries that have not been removed.
    levels: Indices  # The first block of each level, and the number of blocks.
    rows: Indices  # By position.
    scores: Floats  # By position, up to a whole leaf.
    numbers: Array  # The group, by position.
    starts: Indices  # The first position of each group, and the number of positions.


def build_tree(corners: Floats, scores: Floats, rows: Indices | None, groups: Groups) -> Tree:
    """Index the given rows, or all. There must be at least one."""
    ordered = order_by_locality(corners, rows, groups)
    levels, entries = [0], len(ordered)
    while len(levels) == 1 or entries > 1:
        entries = (entries + LAST_LANE) >> SHIFT
        levels.append(levels[-1] + entries)
    tree = Tree(
        new_blocks(levels[-1], corners.dtype),
        np.empty(levels[-1], np.int64),
        np.array(levels),
        ordered,
        np.zeros(levels[1] * WIDTH, scores.dtype),
        np.zeros(len(ordered), np.int32),
        groups.starts,
    )
    _pack(tree, corners, scores)
    return tree


@kernel
def _pack(tree: Tree, corners: Floats, scores: Floats) -> None:
    blocks, living, levels, rows = tree.blocks, tree.living, tree.levels, tree.rows
    entries = len(rows)
    for position in range(entries):
        ahead = item(rows, min(position + _LOOK_AHEAD, entries - 1))
        prefetch(corners, 4 * ahead)
        prefetch(scores, ahead)
        row = item(rows, position)
        write_entry(blocks, position, box_at(corners, row))
        put(tree.scores, position, item(scores, row))
    for number in range(1, len(tree.starts) - 1):
        for position in range(item(tree.starts, number), item(tree.starts, number + 1)):
            put(tree.numbers, position, number)
    for level in range(len(levels) - 1):
        first, parents = item(levels, level), item(levels, level + 1)
        for index in range(parents - first):
            used = lanes_between(index, 0, entries)
            put(living, first + index, used)
            if level + 2 < len(levels):
                bounds = _summarise(read_block(blocks, first + index), used)
                write_entry(blocks, (parents << SHIFT) + index, bounds)
        entries = parents - first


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


@inline
def group_range(tree: Tree, position: int) -> tuple[int, int]:
    number = item(tree.numbers, position)
    return item(tree.starts, number), item(tree.starts, number + 1)


@inline
def find_leaves(
    tree: Tree, kind: int, query: Box, floor: Any, start: int, stop: int, queue: Indices
) -> tuple[int, int]:
    """Find the leaves, between two positions, where the query's overlap may be above `floor`.

    They are in the range of `queue` that is returned. It needs room for every block.
    """
    level, last = 0, stop - 1
    while (start ^ last) >> (SHIFT * (level + 1)):
        level += 1
    put(queue, 0, start >> (SHIFT * (level + 1)))
    head, tail = 0, 1
    while level > 0:
        first = item(tree.levels, level)
        low, high = start >> (SHIFT * level), (last >> (SHIFT * level)) + 1
        end = tail
        for at in range(head, end):
            index = item(queue, at)
            found = may_exceed(kind, query, read_block(tree.blocks, first + index), floor)
            found &= item(tree.living, first + index) & lanes_between(index, low, high)
            while found:
                put(queue, tail, (index << SHIFT) + first_lane(found))
                tail += 1
                found &= found - 1
        head = end
        level -= 1
    return head, tail


@inline
def remove(tree: Tree, leaf: int, mask: int) -> None:
    """Remove entries from a leaf, and blocks that this empties from their parents."""
    index = leaf
    for level in range(len(tree.levels) - 1):
        block = item(tree.levels, level) + index
        left = item(tree.living, block) & ~mask
        put(tree.living, block, left)
        if left:
            break
        index, mask = index >> SHIFT, 1 << (index & LAST_LANE)
