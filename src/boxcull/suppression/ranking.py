"""The order of candidates: best score first, and equal scores by lower index."""

import numpy as np

from boxcull.arrays import INT64, Floats, Indices
from boxcull.jit import inline, kernel
from boxcull.lanes import (
    ALL,
    LAST_LANE,
    SHIFT,
    WIDTH,
    count_lanes,
    item,
    load,
    put,
    reinterpret,
)
from boxcull.limits import BOXES
from boxcull.suppression.splitting import in_spans, sort_keys

_MAGNITUDE = (1 << 63) - 1


def rank(scores: Floats, rows: Indices | None = None) -> Indices:
    """The given rows, or all, from best to worst.

    A score's bits and its index are packed into one integer, for NumPy's vectorised sort.
    """
    BOXES.check(len(scores), "the call")
    index_bits = len(scores).bit_length()
    keys = np.empty(len(scores if rows is None else rows), INT64)
    in_spans(_write_keys, len(keys), scores, rows, index_bits, keys)
    sort_keys(keys)
    # The index takes the place of a float64's last bits, so scores that are close may have tied.
    if _strip_keys(scores, keys, index_bits):
        return keys
    ties = np.diff(keys >> index_bits) == 0
    tied = np.append(ties, False) | np.append(False, ties)
    keys &= (1 << index_bits) - 1
    close = keys[tied]
    keys[tied] = close[np.argsort(-scores[close], kind="stable")]
    return keys


@kernel
def _write_keys(
    start: int, stop: int, scores: Floats, rows: Indices | None, index_bits: int, keys: Indices
) -> None:
    for position in range(start, stop):
        row = position if rows is None else item(rows, position)
        # Subtracting reverses the order, and makes -0.0 equal to 0.0.
        bits = reinterpret(0.0 - item(scores, row), np.int64)
        ascending = bits ^ ((bits >> 63) & _MAGNITUDE)
        put(keys, position, (ascending >> index_bits << index_bits) | row)


@kernel
def _strip_keys(scores: Floats, keys: Indices, index_bits: int) -> bool:
    """Reduce sorted keys to rows, unless some are out of order."""
    index = (1 << index_bits) - 1
    for position in range(1, len(keys) if scores.itemsize > 4 else 0):
        before, after = keys[position - 1], keys[position]
        if (before ^ after) >> index_bits == 0 and scores[before & index] < scores[after & index]:
            return False
    for position in range(len(keys)):
        put(keys, position, item(keys, position) & index)
    return True


@inline
def rank_few(scores: Floats, padded: Floats, order: Indices) -> None:
    """Write the rows into `order`, best first.

    A row's place is the number of rows that beat it. Counting is quadratic, but has no branch to
    mispredict. `padded` is room for the scores, rounded up to whole lanes.
    """
    blocks = (len(scores) + LAST_LANE) >> SHIFT
    for row in range(blocks << SHIFT):
        put(padded, row, item(scores, row) if row < len(scores) else -np.inf)
    for row in range(len(scores)):
        score = item(scores, row)
        own, place = row >> SHIFT, 0
        for block in range(own):
            place += count_lanes(load(padded, block * WIDTH) >= score)
        earlier = ALL >> (WIDTH - (row & LAST_LANE))
        place += count_lanes((load(padded, own * WIDTH) == score) & earlier)
        for block in range(own, blocks):
            place += count_lanes(load(padded, block * WIDTH) > score)
        put(order, place, row)
