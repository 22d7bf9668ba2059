"""Greedy suppression for small groups: each kept box is compared with all that rank below it.

That is quadratic, but it takes a block of candidates at a time, with no branch to mispredict.
"""

import threading
from typing import Any

import numpy as np
from numpy import empty  # Looking it up on each call would cost a measurable share of a small scan.

from boxcull.arrays import INT64, Floats, Indices
from boxcull.geometry.blocks import (
    BLOCK_SIZE,
    CACHE_LINE,
    lanes_between,
    read_block,
    read_entry,
    to_cache_line,
    write_entry,
)
from boxcull.geometry.boxes import are_ordinary
from boxcull.geometry.overlap import BoxOverlap, Comparison, Measure, Shapes, entry, overlaps
from boxcull.jit import brief_kernel, inline, kernel
from boxcull.lanes import LAST_LANE, SHIFT, WIDTH, filled, first_lane, item, prefetch, put, store
from boxcull.suppression.groups import SMALL_IDS, Groups, count_groups, id_span
from boxcull.suppression.ranking import rank, rank_few

# The cost per box grows with the size of its group; past this, the tree's is lower.
CROWDED = 1600
_LOOK_AHEAD = 48
# Up to this many boxes, ranking by counting beats a call to NumPy's sort.
_FEW = 128
# Working memory, in int64s: for each box its entry, row and position and a share of a mask; and
# a spare block, the way to a cache line, and the starts of the groups.
_ROOM_PER_BOX = 8
_ROOM = BLOCK_SIZE + CACHE_LINE + SMALL_IDS + 1


class _Scratch(threading.local):
    """Allocating working memory on each call would add a tenth to a small scan."""

    def __init__(self) -> None:
        self.room = empty(_ROOM_PER_BOX * CROWDED + _ROOM, INT64)


_scratch = _Scratch()


def scan(shapes: Shapes, order: Indices, groups: Groups, thresholds: Any, limit: int) -> Indices:
    """The survivors among the rows in `order`, best first. Overwrites `order` and the starts."""
    room = empty(_ROOM_PER_BOX * len(order) + _ROOM, INT64)
    kept = _scan(*shapes, order, groups.numbers, groups.starts, thresholds, limit, room)
    return order[:kept].copy()


def scan_unchecked(
    kind: int,
    corners: Floats,
    scores: Floats,
    class_ids: Indices | None,
    thresholds: Any,
    score_floor: float,
    limit: int,
    rows: Indices | None = None,
) -> Indices | None:
    """Check, rank, group and suppress in one kernel: for few boxes, calls cost more than work.

    Takes up to `CROWDED` boxes, and either a floor or the rows that passed one.
    None means that the input is bad or unusual.
    """
    count = len(scores)
    order = empty(count, INT64) if count <= _FEW and rows is None else rank(scores, rows)
    room = _scratch.room
    numbers = 0 if class_ids is None else class_ids
    kept = _scan_unchecked(
        kind, corners, scores, numbers, thresholds, score_floor, limit, order, room
    )
    return order[:kept] if kept >= 0 else None


@inline
def _cull(
    measure: Measure,
    corners: Floats,
    order: Indices,
    numbers: Indices | int,
    starts: Indices,
    thresholds: Any,
    limit: int,
    room: Indices,
) -> int:
    """Move the survivors to the front of `order`, and give their number."""
    count = len(order)
    rows, positions, living = room[:count], room[count : 2 * count], room[2 * count :]
    blocks = living[(count >> SHIFT) + 1 :].view(corners.dtype)
    blocks = blocks[to_cache_line(blocks) :]
    # Unused lanes are never read out, but stray denormals in them would be slow.
    for field in range(5):
        store(blocks, (count >> SHIFT) * BLOCK_SIZE + field * WIDTH, filled(corners.dtype.type(0)))
    for place in range(count):
        prefetch(numbers, item(order, min(place + _LOOK_AHEAD, count - 1)))
        row = item(order, place)
        number = item(numbers, row)
        position = item(starts, number)
        put(starts, number, position + 1)
        put(rows, position, row)
        put(positions, place, position)
    for position in range(count):
        prefetch(corners, 4 * item(rows, min(position + _LOOK_AHEAD, count - 1)))
        write_entry(blocks, position, entry(measure, corners, item(rows, position)))
    stops = starts
    for block in range((count + LAST_LANE) >> SHIFT):
        put(living, block, lanes_between(block, 0, count))

    stop = number = allowance = 0
    for own in range((count + LAST_LANE) >> SHIFT):
        waiting = item(living, own)
        while waiting:
            position = (own << SHIFT) + first_lane(waiting)
            row = item(rows, position)
            while position >= stop:
                stop, number, allowance = item(stops, number), number + 1, limit
            allowance -= 1
            # Once a group has filled the limit, the rest of it is past the limit anyway.
            if allowance > 0:
                query = read_entry(blocks, position)
                floor = corners.dtype.type(item(thresholds, row))
                for block in range((position + 1) >> SHIFT, (stop + LAST_LANE) >> SHIFT):
                    alive = item(living, block)
                    wanted = alive & lanes_between(block, position + 1, stop)
                    others = read_block(blocks, block)
                    comparison = Comparison(query, row, others, rows, block << SHIFT, wanted, floor)
                    put(living, block, alive & ~((overlaps(measure, comparison) > floor) & wanted))
            waiting &= (waiting - 1) & item(living, own)

    kept = 0
    for place in range(count):
        position = item(positions, place)
        put(order, kept, item(order, place))
        kept += (item(living, position >> SHIFT) >> (position & LAST_LANE)) & 1
    return min(kept, limit)


_scan = kernel(_cull.py_func)  # type: ignore[attr-defined]


@brief_kernel
def _scan_unchecked(
    kind: int,
    corners: Floats,
    scores: Floats,
    numbers: Indices | int,
    thresholds: Any,
    score_floor: float,
    limit: int,
    order: Indices,
    room: Indices,
) -> int:
    count = len(corners)
    span = id_span(numbers, count)
    floor = scores.dtype.type(score_floor)
    passed = finite = 0
    for row in range(count):
        passed += item(scores, row) > floor
        finite += abs(item(scores, row)) < np.inf
    if not (finite == count and 0 < span <= SMALL_IDS and are_ordinary(corners)):
        return -1
    if len(order) < count:
        passed = len(order)
    elif count <= _FEW:
        rank_few(scores, room.view(scores.dtype), order)
    starts, rest = room[: span + 1], room[span + 1 :]
    for number in range(span + 1):
        put(starts, number, 0)
    count_groups(numbers, order, passed, starts)
    return _cull(
        BoxOverlap(kind), corners, order[:passed], numbers, starts, thresholds, limit, rest
    )
