"""One pass over a table of scores, in its own memory order, for the anchors worth decoding.

Floats that are not negative sort like their bits. So the pass works on integers, which serves
float16 as it does float32, and the highest bits, read as signed and as unsigned, expose NaN and
logits at no extra cost.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Array, Indices
from boxcull.geometry.blocks import CACHE_LINE, to_cache_line
from boxcull.jit import inline, kernel
from boxcull.lanes import (
    ALL,
    WIDTH,
    Lanes,
    filled,
    first_lane,
    highest,
    item,
    lane_of,
    load,
    maximum,
    prefetch,
    put,
    store,
    unsigned,
    where,
)

# A real sigmoid gives 1.0000001 and -6e-8, so only scores further out than this mean logits.
_TOLERANCE = 0.001
# Reading several rows at once keeps more of memory's latency in flight. Too many, and the
# processor's own prefetcher loses track of them.
_ROWS_AT_ONCE = 10
_ANCHORS_AHEAD = 80
BEST_MARGIN = 4 * WIDTH + CACHE_LINE
_INTEGERS = {size: np.dtype(f"i{size}") for size in (2, 4, 8)}


class Table(NamedTuple):
    """An output of anchors by channels, and where its scores are."""

    values: Array  # C-ordered.
    channels_first: bool
    first_class: int
    class_count: int
    objectness: int = -1  # The channel, if there is one.


class Limits(NamedTuple):
    """The bits of three scores."""

    floor: int
    highest: int
    most_negative: int


@functools.lru_cache(maxsize=256)
def bit_limits(dtype: np.dtype[Any], score_floor: float) -> Limits:
    # Lowered, since a score may be a product with a factor just above 1, and float16 is coarse.
    scores = np.array([score_floor * (1 - 2 * _TOLERANCE), 1 + _TOLERANCE, -_TOLERANCE], dtype)
    floor, top, bottom = as_bits(scores).tolist()
    return Limits(max(floor - 1, 0), top, bottom)


def as_bits(values: Array) -> Array:
    return values.view(_INTEGERS[values.itemsize])


def suits_lanes(anchors: int, classes: int) -> bool:
    """Whether `scan_channels` can take a table. For float16, it holds class ids in 16 bits."""
    return anchors >= WIDTH and classes <= 1 << 15


def promising(table: Table, score_floor: float, multi_label: bool) -> tuple[Indices, Indices]:
    """Anchors and classes, in that order, among which are all that score above the floor."""
    values, channels_first, first, classes, objectness = table
    bits, limits = as_bits(values), bit_limits(values.dtype, score_floor)
    found = np.empty((2, values.shape[channels_first]), np.int64)
    if channels_first and suits_lanes(values.shape[1], classes):
        best = np.empty(found.size + BEST_MARGIN, bits.dtype)
        count = scan_channels(bits, first, classes, objectness, *limits, best, found)
    else:
        rows = bits.T.copy() if channels_first else bits
        count = scan_anchors(rows, first, classes, objectness, *limits, found)
    if count < 0:
        raise not_probabilities(table)
    anchors = found[0, :count]
    if not multi_label:
        return anchors, found[1, :count]
    scores = (bits.T if channels_first else bits)[anchors, first : first + classes]
    places, class_ids = np.divmod(np.flatnonzero(scores > limits.floor), classes)
    return anchors[places], class_ids


def not_probabilities(table: Table) -> ValueError:
    rows = table.values.T if table.channels_first else table.values
    first = table.first_class if table.objectness < 0 else table.objectness
    scores = rows[:, first : table.first_class + table.class_count].astype(np.float64)
    if not np.isfinite(scores).all():
        anchor = np.argwhere(~np.isfinite(scores))[0][0]
        return ValueError(
            f"output has NaN or infinity among the scores of anchor {anchor}: check the model's "
            "input, and for a float16 model, that nothing overflows"
        )
    outside = np.flatnonzero((np.abs(scores - 0.5) > 0.5 + _TOLERANCE / 2).any(axis=0))
    found = f"output has scores from {scores.min():.4g} to {scores.max():.4g}, not from 0 to 1"
    if outside[0] > 0:
        return ValueError(
            f"{found}, from channel {first + outside[0]} on: unless those are logits, they are "
            "mask coefficients, which need the output with the prototypes too, or keypoints or an "
            "angle, which need head="
        )
    return ValueError(f"{found}: they look like logits, so export the model with its sigmoid")


@inline
def _are_probabilities(top: Any, unsigned_top: Any, top_limit: int, bottom_limit: int) -> bool:
    outside: int = (top > top_limit) | (unsigned_top > bottom_limit)
    return outside == 0


@inline
def _challenge(
    bits: Array, offset: int, first_class: int, rows: int, leaders: tuple[Lanes, Lanes, Lanes]
) -> tuple[Lanes, Lanes, Lanes]:
    """Update some anchors' best scores and classes, and the highest unsigned bits, from rows."""
    score, winner, unsigned_top = leaders
    for row in range(rows):
        at = offset + row * bits.shape[1]
        prefetch(bits, at + _ANCHORS_AHEAD)
        value = load(bits, at)
        unsigned_top = maximum(unsigned_top, unsigned(value))
        winner = where(value > score, first_class + row, winner)
        score = maximum(value, score)
    return score, winner, unsigned_top


@kernel
def scan_channels(
    bits: Array,
    first: int,
    classes: int,
    objectness: int,
    floor: int,
    top_limit: int,
    bottom_limit: int,
    best: Array,
    found: Indices,
) -> int:
    """Write the promising anchors and their best classes. Give their number; -1 for bad scores."""
    anchors = bits.shape[1]
    # Steps start on cache lines where they can, since a load across two costs double.
    skew = -to_cache_line(bits) % WIDTH
    best = best[to_cache_line(best) :]
    zero = filled(bits.dtype.type(0))
    top, unsigned_top = zero, unsigned(zero)
    count = 0
    for group in range(0, classes, _ROWS_AT_ONCE):
        # The last group of rows overlaps the one before it, as the steps at either end of them do.
        start = max(min(group, classes - _ROWS_AT_ONCE), 0)
        for step in range(-skew, anchors, WIDTH):
            at = min(max(step, 0), anchors - WIDTH)
            slot = 2 * (step + skew)
            leaders = zero, zero, unsigned_top
            if group:
                leaders = load(best, slot), load(best, slot + WIDTH), unsigned_top
            offset = (first + start) * anchors + at
            # With a constant count, the loop unrolls.
            if classes >= _ROWS_AT_ONCE:
                leaders = _challenge(bits, offset, start, _ROWS_AT_ONCE, leaders)
            else:
                leaders = _challenge(bits, offset, start, classes, leaders)
            score, winner, unsigned_top = leaders
            if start + _ROWS_AT_ONCE < classes:
                store(best, slot, score)
                store(best, slot + WIDTH, winner)
                continue
            top = maximum(top, score)
            passed = (score > floor) & (ALL << max(step - at, 0)) & (ALL >> max(at - step, 0))
            if objectness >= 0:
                value = load(bits, objectness * anchors + at)
                top, unsigned_top = maximum(top, value), maximum(unsigned_top, unsigned(value))
                passed &= value > floor
            if passed:
                # The boxes, which decoding will want and this pass does not read.
                for channel in range(4):
                    prefetch(bits, channel * anchors + at)
            while passed:
                lane = first_lane(passed)
                passed &= passed - 1
                put(found, count, at + lane)
                put(found, anchors + count, lane_of(winner, lane))
                count += 1
    return count if _are_probabilities(top, unsigned_top, top_limit, bottom_limit) else -1


@kernel
def scan_anchors(
    bits: Array,
    first: int,
    classes: int,
    objectness: int,
    floor: int,
    top_limit: int,
    bottom_limit: int,
    found: Indices,
) -> int:
    """The same for a row per anchor. Where objectness rules a row out, the rest is never read."""
    anchors, channels = bits.shape
    zero = filled(bits.dtype.type(0))
    top, unsigned_top = zero, unsigned(zero)
    listed = anchors
    if objectness >= 0:
        listed = 0
        most = bits.dtype.type(0)
        for anchor in range(anchors):
            prefetch(bits, (anchor + _ANCHORS_AHEAD) * channels + objectness)
            presence = item(bits, anchor * channels + objectness)
            most = maximum(most, presence)
            if presence > floor:
                put(found, listed, anchor)
                listed += 1
            elif presence < 0:
                unsigned_top = maximum(unsigned_top, unsigned(filled(presence)))
        top = filled(most)
    count = 0
    for place in range(listed):
        anchor = item(found, place) if objectness >= 0 else place
        row = anchor * channels
        later = item(found, min(place + 8, listed - 1)) if objectness >= 0 else place + 16
        for step in range(0, channels + WIDTH, WIDTH):
            prefetch(bits, later * channels + step)
        score = zero
        for step in range(0, classes, WIDTH if classes >= WIDTH else 1):
            if classes >= WIDTH:
                value = load(bits, row + first + min(step, classes - WIDTH))
            else:
                value = filled(item(bits, row + first + step))
            score, unsigned_top = maximum(score, value), maximum(unsigned_top, unsigned(value))
        top = maximum(top, score)
        if score > floor:
            peak, winner = highest(score), 0
            while item(bits, row + first + winner) != peak:
                winner += 1
            put(found, count, anchor)
            put(found, anchors + count, winner)
            count += 1
    return count if _are_probabilities(top, unsigned_top, top_limit, bottom_limit) else -1
