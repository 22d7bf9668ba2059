"""The spatial index: a packed tree of blocks, from which entries are removed as they are decided.

The leaves hold the candidates, in order of locality. An entry higher up holds the bounds and the
smallest area of one block below it; the blocks just above the leaves are "branches".

A group is a range of positions, so a search is kept within it
by masks alone, and starts from the lowest block that covers it.
"""

from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Array, Floats, Indices
from boxcull.geometry.blocks import (
    BLOCK_SIZE,
    Box,
    lanes_between,
    read_block,
    read_entry,
    write_entry,
)
from boxcull.geometry.overlap import IOU, Comparison, Measure, may_exceed, overlaps
from boxcull.jit import inline
from boxcull.lanes import (
    LAST_LANE,
    SHIFT,
    WIDTH,
    Lanes,
    count_lanes,
    first_lane,
    item,
    prefetch,
    put,
)

_AT_ONCE = 4
MOST_NEARBY = 4 * WIDTH
FOCUS, COUNT, SPARE = range(MOST_NEARBY, MOST_NEARBY + 3)


class Tree(NamedTuple):
    blocks: Floats  # Level by level, leaves first; then copies of the entries of `nearby`.
    living: Indices  # For each block, the mask of entries that have not been removed.
    levels: Indices  # The first block of each level, and the number of blocks.
    rows: Indices  # By position.
    scores: Floats  # By position, up to a whole leaf.
    numbers: Array  # The group, by position.
    starts: Indices  # The first position of each group, and the number of positions.
    nearby: Indices  # The branches near the one in focus; that one; their number; their copies.


class Search(NamedTuple):
    kind: int
    query: Box
    floor: Any
    start: int
    stop: int


@inline
def group_range(tree: Tree, position: int) -> tuple[int, int]:
    number = item(tree.numbers, position)
    return item(tree.starts, number), item(tree.starts, number + 1)


@inline
def _enqueue(queue: Indices, tail: int, first: int, found: int) -> int:
    """Append `first` plus each lane of a mask, and give the new tail."""
    end: int = tail + count_lanes(found)
    # Writing a few whether they are there or not spares a branch that could not be predicted.
    while True:
        for _ in range(_AT_ONCE):
            put(queue, tail, first + first_lane(found | 1 << WIDTH))
            found &= found - 1
            tail += 1
        if not found:
            return end


@inline
def _descend(
    tree: Tree, search: Search, queue: Indices, tail: int, level: int, target: int
) -> tuple[int, int]:
    """From the blocks of `level` that are in the queue, to those of a lower level."""
    kind, query, floor, start, stop = search
    head = 0
    while level > target:
        first = item(tree.levels, level)
        low, high = start >> (SHIFT * level), ((stop - 1) >> (SHIFT * level)) + 1
        end = tail
        for at in range(head, end):
            index = item(queue, at)
            found = may_exceed(kind, query, read_block(tree.blocks, first + index), floor)
            found &= item(tree.living, first + index) & lanes_between(index, low, high)
            tail = _enqueue(queue, tail, index << SHIFT, found)
        head = end
        level -= 1
    return head, tail


@inline
def _top(search: Search, queue: Indices, lowest_level: int) -> tuple[int, int]:
    """Queue the few blocks that cover the search's positions. Give their number and level.

    Testing a few side by side is quicker than waiting for their parent to name them.
    """
    level = lowest_level
    first, last = search.start >> (SHIFT * (level + 1)), (search.stop - 1) >> (SHIFT * (level + 1))
    while last - first >= (_AT_ONCE if level else 2):
        level, first, last = level + 1, first >> SHIFT, last >> SHIFT
    for at in range(_AT_ONCE):
        put(queue, at, first + at)
    return last - first + 1, level


@inline
def focus(tree: Tree, branch: int, queue: Indices) -> None:
    """Note the branches that touch this one, so that searches from it skip the upper levels."""
    put(tree.nearby, FOCUS, -1)
    first = branch << (2 * SHIFT)
    start, stop = group_range(tree, first)
    if stop < min(first + WIDTH * WIDTH, len(tree.rows)) or stop - start <= WIDTH**2:
        return
    parents = item(tree.levels, 2) << SHIFT
    x1, y1, x2, y2, area = read_entry(tree.blocks, parents + branch)
    search = Search(IOU, (x1, y1, x2, y2, area), area - area, start, stop)
    count, level = _top(search, queue, 1)
    head, tail = _descend(tree, search, queue, count, level, 1)
    if tail - head > MOST_NEARBY:
        return
    spare = item(tree.nearby, SPARE) << SHIFT
    for at in range(tail - head):
        put(tree.nearby, at, item(queue, head + at))
        write_entry(
            tree.blocks, spare + at, read_entry(tree.blocks, parents + item(queue, head + at))
        )
    put(tree.nearby, FOCUS, branch)
    put(tree.nearby, COUNT, tail - head)


@inline
def find_leaves(
    tree: Tree, kind: int, position: int, floor: Any, queue: Indices
) -> tuple[int, int]:
    """Find the leaves of an entry's group where its overlap may be above `floor`.

    They are in the range of `queue` that is returned.
    """
    start, stop = group_range(tree, position)
    query = read_entry(tree.blocks, position)
    search = Search(kind, query, floor, start, stop)
    if query[4] == 0:
        return 0, 0
    if position >> (2 * SHIFT) != item(tree.nearby, FOCUS):
        tail, level = _top(search, queue, 0)
    else:
        level, tail = 1, 0
        spare, count = item(tree.nearby, SPARE), item(tree.nearby, COUNT)
        for block in range((count + LAST_LANE) >> SHIFT):
            found = may_exceed(kind, query, read_block(tree.blocks, spare + block), floor)
            tail = _enqueue(queue, tail, block << SHIFT, found & lanes_between(block, 0, count))
        for at in range(tail):
            put(queue, at, item(tree.nearby, item(queue, at)))
    return _descend(tree, search, queue, tail, level, 0)


@inline
def prefetch_leaf(tree: Tree, leaf: int) -> None:
    for field in range(5):
        prefetch(tree.blocks, leaf * BLOCK_SIZE + field * WIDTH)
    prefetch(tree.scores, leaf << SHIFT)
    prefetch(tree.numbers, leaf << SHIFT)
    prefetch(tree.rows, leaf << SHIFT)
    prefetch(tree.rows, (leaf << SHIFT) + WIDTH // 2)


@inline
def overlaps_in(
    tree: Tree, measure: Measure, position: int, leaf: int, floor: Any
) -> tuple[Lanes, int]:
    """An entry's overlaps with a leaf, and the mask of living others of its group above `floor`."""
    start, stop = group_range(tree, position)
    wanted = item(tree.living, leaf) & lanes_between(leaf, start, stop)
    wanted &= ~((leaf == position >> SHIFT) << (position & LAST_LANE))
    query, row = read_entry(tree.blocks, position), item(tree.rows, position)
    others = read_block(tree.blocks, leaf)
    values = overlaps(
        measure, Comparison(query, row, others, tree.rows, leaf << SHIFT, wanted, floor)
    )
    return values, (values > floor) & wanted


@inline
def floor_at(tree: Tree, thresholds: Any, position: int) -> Any:
    """An entry's overlap threshold, rounded to the working precision."""
    return tree.blocks.dtype.type(item(thresholds, item(tree.rows, position)))


@inline
def outranks(tree: Tree, position: int, other: int) -> bool:
    score, to_beat = item(tree.scores, position), item(tree.scores, other)
    wins: bool = score > to_beat or (
        score == to_beat and item(tree.rows, position) < item(tree.rows, other)
    )
    return wins


@inline
def is_living(tree: Tree, position: int) -> bool:
    living: int = item(tree.living, position >> SHIFT)
    return (living >> (position & LAST_LANE)) & 1 == 1


def new_queue(tree: Tree) -> Indices:
    return np.empty(len(tree.living) + _AT_ONCE, np.int64)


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


@inline
def place(tree: Tree, position: int, box: Box) -> None:
    """Make an entry living, with this box, and widen the bounds above it to fit."""
    index = position
    for level in range(len(tree.levels) - 1):
        at = (item(tree.levels, level) << SHIFT) + index
        if level:
            x1, y1, x2, y2, area = read_entry(tree.blocks, at)
            near, far = (min(x1, box[0]), min(y1, box[1])), (max(x2, box[2]), max(y2, box[3]))
            box = near[0], near[1], far[0], far[1], min(area, box[4])
        write_entry(tree.blocks, at, box)
        put(tree.living, at >> SHIFT, item(tree.living, at >> SHIFT) | 1 << (at & LAST_LANE))
        index >>= SHIFT


def positions_of(tree: Tree, rows: Indices, row_count: int) -> Indices:
    positions = np.empty(row_count, np.int64)
    positions[tree.rows] = np.arange(len(tree.rows))
    return positions[rows]
