"""Greedy suppression for small groups: each kept box is compared with all that rank below it.

That is quadratic, but it takes a block of candidates at a time, with no branch to mispredict.
"""

from typing import Any

import numpy as np

from boxcull.arrays import Floats, Indices
from boxcull.geometry.blocks import (
    BLOCK_SIZE,
    box_at,
    lanes_between,
    new_blocks,
    read_block,
    read_entry,
    write_entry,
)
from boxcull.geometry.boxes import are_ordinary
from boxcull.geometry.overlap import BoxOverlap, Comparison, Measure, overlaps
from boxcull.jit import inline, kernel
from boxcull.lanes import LAST_LANE, SHIFT, WIDTH, first_lane, item, prefetch, put
from boxcull.suppression.groups import SMALL_IDS, Groups, count_groups, id_span
from boxcull.suppression.ranking import rank_few

_LOOK_AHEAD = 16


def scan(
    measure: Measure, corners: Floats, order: Indices, groups: Groups, thresholds: Any, limit: int
) -> Indices:
    """The survivors among the rows in `order`, best first. Overwrites `order` and the starts."""
    count = len(order)
    blocks = new_blocks((count >> SHIFT) + 1, corners.dtype)
    room = np.empty(2 * count + (count >> SHIFT) + 1, np.int64)
    kept = _scan(measure, corners, order, *groups[:2], thresholds, limit, blocks, room)
    return order[:kept].copy()


@inline
def _cull(
    measure: Measure,
    corners: Floats,
    order: Indices,
    numbers: Indices | int,
    starts: Indices,
    thresholds: Any,
    limit: int,
    blocks: Floats,
    room: Indices,
) -> int:
    """Move the survivors to the front of `order`, and give their number."""
    count = len(order)
    rows, positions, living = room[:count], room[count : 2 * count], room[2 * count :]
    for place in range(count):
        prefetch(corners, 4 * item(order, min(place + _LOOK_AHEAD, count - 1)))
        row = item(order, place)
        number = item(numbers, row)
        position = item(starts, number)
        put(starts, number, position + 1)
        put(rows, position, row)
        put(positions, place, position)
        write_entry(blocks, position, box_at(corners, row))
    stops = starts
    for block in range((count + LAST_LANE) >> SHIFT):
        put(living, block, lanes_between(block, 0, count))

    stop = allowance = 0
    for own in range((count + LAST_LANE) >> SHIFT):
        waiting = item(living, own)
        while waiting:
            position = (own << SHIFT) + first_lane(waiting)
            row = item(rows, position)
            if position >= stop:
                stop, allowance = item(stops, item(numbers, row)), limit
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


_scan = kernel(_cull.py_func)


@kernel
def scan_few(
    kind: int,
    corners: Floats,
    scores: Floats,
    class_ids: Indices | int,
    threshold: float,
    score_floor: float,
    limit: int,
    order: Indices,
) -> int:
    """Check, rank and suppress in one call, since for a few boxes each call costs as much as that.

    The survivors go to the front of `order`, and their number is returned. -1 means that the input
    is bad or unusual, and needs the general route.
    """
    count = len(corners)
    span = id_span(class_ids, count)
    finite = True
    for row in range(count):
        finite &= abs(item(scores, row)) < np.inf
    if not (finite and 0 < span <= SMALL_IDS and are_ordinary(corners)):
        return -1
    padded = np.empty(count + WIDTH, scores.dtype)
    passed = rank_few(scores, scores.dtype.type(score_floor), padded, order)
    room = np.empty(span + 1 + 2 * passed + (passed >> SHIFT) + 1, np.int64)
    starts = room[: span + 1]
    for number in range(span + 1):
        put(starts, number, 0)
    count_groups(class_ids, order, passed, starts)
    blocks = np.empty(((passed >> SHIFT) + 1) * BLOCK_SIZE, corners.dtype)
    # Unused lanes are never read out, but stray denormals in them would be slow.
    for at in range((passed >> SHIFT) * BLOCK_SIZE, len(blocks)):
        put(blocks, at, 0)
    measure, ranked, rest = BoxOverlap(kind), order[:passed], room[span + 1 :]
    return _cull(measure, corners, ranked, class_ids, starts, threshold, limit, blocks, rest)
