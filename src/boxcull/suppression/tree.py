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
    new_blocks,
    read_block,
    read_entry,
    write_entry,
)
from boxcull.geometry.overlap import IOU, Comparison, Measure, entry, may_exceed, overlaps
from boxcull.jit import inline, kernel
from boxcull.lanes import (
    LAST_LANE,
    SHIFT,
    WIDTH,
    Lanes,
    count_lanes,
    first_lane,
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

_LOOK_AHEAD = 48
_AT_ONCE = 4
_MANY_LEAVES, _SPRAWL = 3000, 16
_MOST_NEARBY = 4 * WIDTH
_NEARBY_BLOCKS = _MOST_NEARBY // WIDTH
_FOCUS, _COUNT, _SPARE = range(_MOST_NEARBY, _MOST_NEARBY + 3)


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
        np.empty(_SPARE + 1, np.int64),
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
    wide = (reach > _SPRAWL * sample[len(sample) // 2]).nonzero()[0]
    return wide if len(wide) * 100 < leaves else wide[:0]


def private_copy(tree: Tree, reader: int) -> Tree:
    """The same entries, which one thread can focus on and remove by itself."""
    nearby = tree.nearby.copy()
    nearby[_SPARE] += reader * _NEARBY_BLOCKS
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
    put(tree.nearby, _FOCUS, -1)
    put(tree.nearby, _SPARE, len(tree.living))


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
    put(tree.nearby, _FOCUS, -1)
    first = branch << (2 * SHIFT)
    start, stop = group_range(tree, first)
    if stop < min(first + WIDTH * WIDTH, len(tree.rows)) or stop - start <= WIDTH**2:
        return
    parents = item(tree.levels, 2) << SHIFT
    x1, y1, x2, y2, area = read_entry(tree.blocks, parents + branch)
    search = Search(IOU, (x1, y1, x2, y2, area), area - area, start, stop)
    count, level = _top(search, queue, 1)
    head, tail = _descend(tree, search, queue, count, level, 1)
    if tail - head > _MOST_NEARBY:
        return
    spare = item(tree.nearby, _SPARE) << SHIFT
    for at in range(tail - head):
        put(tree.nearby, at, item(queue, head + at))
        write_entry(
            tree.blocks, spare + at, read_entry(tree.blocks, parents + item(queue, head + at))
        )
    put(tree.nearby, _FOCUS, branch)
    put(tree.nearby, _COUNT, tail - head)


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
    if position >> (2 * SHIFT) != item(tree.nearby, _FOCUS):
        tail, level = _top(search, queue, 0)
    else:
        level, tail = 1, 0
        spare, count = item(tree.nearby, _SPARE), item(tree.nearby, _COUNT)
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
