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
    clear_tail,
    lanes_between,
    read_block,
    read_entry,
    to_cache_line,
    write_entry,
)
from boxcull.geometry.boxes import are_ordinary
from boxcull.geometry.overlap import Comparison, Measure, Shapes, entry, measure_of, overlaps
from boxcull.jit import brief_kernel, inline, kernel
from boxcull.lanes import LAST_LANE, SHIFT, first_lane, item, prefetch, put
from boxcull.suppression.groups import SMALL_IDS, Groups, count_groups, id_span
from boxcull.suppression.ranking import rank_few

# The cost per box grows with the size of its group; past this, the tree's is lower.
CROWDED = 1600
_LOOK_AHEAD = 48
# Working memory, in int64s: for each box its entry, row and position and a share of a mask; and
# a spare block, the way to a cache line, and the starts of the groups.
_ROOM_PER_BOX = 8
_FIXED_ROOM = BLOCK_SIZE + CACHE_LINE + SMALL_IDS + 1
ROOM = _ROOM_PER_BOX * CROWDED + _FIXED_ROOM


class _Scratch(threading.local):
    """Allocating working memory on each call would add a tenth to a small scan."""

    def __init__(self) -> None:
        self.room = empty(ROOM, INT64)


_scratch = _Scratch()


def scan(shapes: Shapes, order: Indices, groups: Groups, thresholds: Any, limit: int) -> Indices:
    """The survivors among the rows in `order`, best first. Overwrites `order` and the starts."""
    room = empty(_ROOM_PER_BOX * len(order) + _FIXED_ROOM, INT64)
    kept = _scan(*shapes, order, groups.numbers, groups.starts, thresholds, limit, room)
    return order[:kept].copy()


def scan_unchecked(
    variant: int | None,
    corners: Floats,
    scores: Floats,
    class_ids: Indices | None,
    thresholds: Any,
    score_floor: float,
    limit: int,
    rows: Indices | None = None,
) -> Indices | None:
    """Check, rank, group and suppress in one kernel: for few boxes, calls cost more than work.

    Only the `rows`, if any are given, and only scores above the floor take part.
    None means that the input is bad or unusual, or has more than `CROWDED` boxes.
    """
    count = len(scores)
    if count > CROWDED:
        return None
    order = empty(count, INT64)
    numbers = 0 if class_ids is None else class_ids
    kept = cull_unchecked(
        variant,
        corners,
        scores,
        numbers,
        thresholds,
        score_floor,
        limit,
        rows,
        order,
        _scratch.room,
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
    clear_tail(blocks, count)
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
def cull_unchecked(
    variant: int | None,
    corners: Floats,
    scores: Floats,
    numbers: Indices | int,
    thresholds: Any,
    score_floor: float,
    limit: int,
    rows: Indices | None,
    order: Indices,
    room: Indices,
) -> int:
    count = len(corners)
    span = id_span(numbers, count)
    finite = 0
    for row in range(count):
        finite += abs(item(scores, row)) < np.inf
    if not (finite == count and 0 < span <= SMALL_IDS and are_ordinary(corners)):
        return -1
    if rows is not None:
        # Marked, so that they are taken in ascending order, which settles equal scores.
        for row in range(count):
            put(room, row, 0)
        for row in rows:
            put(room, row, 1)
    floor, passed = scores.dtype.type(score_floor), 0
    for row in range(count):
        put(order, passed, row)
        passed += (item(scores, row) > floor) & (rows is None or item(room, row) != 0)
    rank_few(scores, order[:passed], room)
    starts, rest = room[: span + 1], room[span + 1 :]
    for number in range(span + 1):
        put(starts, number, 0)
    count_groups(numbers, order, passed, starts)
    return _cull(
        measure_of(variant), corners, order[:passed], numbers, starts, thresholds, limit, rest
    )
