"""Class ids as group numbers: candidates meet only those of their own group."""

from typing import NamedTuple

import numpy as np

from boxcull.arrays import Indices
from boxcull.jit import inline, kernel
from boxcull.lanes import item, maximum, minimum, put
from boxcull.suppression.pool import Pool

# Ids below this, or below the number of boxes, serve as group numbers as they are.
SMALL_IDS = 2048


class Groups(NamedTuple):
    """Each row's group, and where each group starts once the candidates are sorted by group."""

    numbers: Indices | int  # 0 where there is one group.
    starts: Indices  # One more than there are groups, so that the last has an end.
    crowding: float  # The size of a typical candidate's group.


def group(pool: Pool) -> Groups:
    class_ids, rows, count = pool.class_ids, pool.rows, pool.size
    if class_ids is None:
        return Groups(0, np.array((0, count)), count)
    span = _span(class_ids)
    if not 0 < span <= max(SMALL_IDS, len(class_ids)):
        distinct, class_ids = np.unique(class_ids, return_inverse=True)
        span = len(distinct)
    starts = np.zeros(span + 1, np.int64)
    return Groups(class_ids, starts, _write_starts(class_ids, rows, count, starts))


@inline
def id_span(class_ids: Indices | int, count: int) -> int:
    """One more than the highest id, or 0 if any is negative or absurdly high."""
    low = high = 0
    for row in range(count):
        low, high = minimum(low, item(class_ids, row)), maximum(high, item(class_ids, row))
    return high + 1 if low == 0 and high < 1 << 62 else 0


@inline
def count_groups(
    numbers: Indices | int, rows: Indices | None, count: int, starts: Indices
) -> float:
    """Fill `starts`, which holds zeros, and give the crowding."""
    for position in range(count):
        after = item(numbers, position if rows is None else item(rows, position)) + 1
        put(starts, after, item(starts, after) + 1)
    total = pairs = 0
    for after in range(1, len(starts)):
        size = item(starts, after)
        total, pairs = total + size, pairs + size * size
        put(starts, after, total)
    return pairs / max(count, 1)


@kernel
def _span(class_ids: Indices) -> int:
    return id_span(class_ids, len(class_ids))


@kernel
def _write_starts(numbers: Indices, rows: Indices | None, count: int, starts: Indices) -> float:
    return count_groups(numbers, rows, count, starts)
