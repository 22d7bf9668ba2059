"""The order of candidates: best score first, and equal scores by lower index."""

from typing import Any

import numpy as np

from boxcull.arrays import INT64, Floats, Indices
from boxcull.jit import inline, kernel
from boxcull.lanes import (
    ALL,
    WIDTH,
    count_lanes,
    filled,
    item,
    load,
    maximum,
    minimum,
    put,
    reinterpret,
    store,
)
from boxcull.limits import BOXES
from boxcull.suppression.groups import count_groups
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
        put(keys, position, (_key(item(scores, row)) >> index_bits << index_bits) | row)


@inline
def _key(score: Any) -> int:
    """An integer that is the lower, the higher the score is."""
    # Subtracting reverses the order, and makes -0.0 equal to 0.0.
    bits: int = reinterpret(0.0 - score, np.int64)
    return bits ^ ((bits >> 63) & _MAGNITUDE)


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
def rank_few(scores: Floats, rows: Indices, room: Indices) -> None:
    """Sort ascending rows by finite scores, in place, with room for five times as many and 32.

    Rows are dealt into buckets by score. A row's place in its bucket is the number of rows that
    beat it: counting is quadratic, but buckets are small, and there is no branch to mispredict.
    """
    count = len(rows)
    worst, best = scores.dtype.type(np.inf), scores.dtype.type(-np.inf)
    for place in range(count):
        score = item(scores, item(rows, place))
        worst, best = minimum(score, worst), maximum(score, best)
    if not worst < best:
        return
    # Buckets are even in the logarithm of the height above a point just below the worst score,
    # which suits both scores that crowd toward 0 and logits. In quarters, nothing overflows.
    base = worst * 0.25 - (best * 0.25 - worst * 0.25) / 256
    first, last = _key(best * 0.25 - base), _key(worst * 0.25 - base)
    spread, total = (count >> 1) / (last - first + 1), (count >> 1) + 1
    buckets, dealt, bounds = room[:count], room[count:], room[2 * count : 3 * count + 2]
    values = room[3 * count + 2 :].view(scores.dtype)
    bounds = bounds[: total + 2]
    for bucket in range(total + 2):
        put(bounds, bucket, 0)
    for place in range(count):
        key = _key(item(scores, item(rows, place)) * 0.25 - base)
        put(buckets, place, np.int64((key - first) * spread))
    stops = bounds[1:]
    count_groups(buckets, None, count, stops)
    for place in range(count):
        row, bucket = item(rows, place), item(buckets, place)
        position = item(stops, bucket)
        put(stops, bucket, position + 1)
        put(dealt, position, (bucket << 32) | row)
        put(values, position, item(scores, row))
    store(values, count, filled(scores.dtype.type(-np.inf)))
    for position in range(count):
        bucket, score = item(dealt, position) >> 32, item(values, position)
        place = at = item(bounds, bucket)
        while True:
            # Lanes past the bucket's end hold lower scores, and so count for nothing.
            others = load(values, at)
            earlier = ALL >> (WIDTH - minimum(maximum(position - at, 0), WIDTH))
            place += count_lanes((others > score) | ((others == score) & earlier))
            at += WIDTH
            if at >= item(stops, bucket):
                break
        put(rows, place, item(dealt, position) & 0xFFFFFFFF)
