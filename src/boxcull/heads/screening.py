"""One pass over logits or quantised scores, for the few rows that are worth turning into scores."""

import functools
import math
from typing import Any

import numpy as np

from boxcull.arrays import Array, Indices, as_floats, for_kernel
from boxcull.heads.quantized import Quantized
from boxcull.jit import inline, kernel
from boxcull.lanes import item


def screen(rows: Any, channels: range, floor: float, low: float, high: float) -> Indices | None:
    """Rows among which are all that exceed the floor in these channels.

    None means that a value there is NaN, or is not from `low` to `high`.
    """
    values, steps = rows, None
    if type(rows) is Quantized:
        values, steps = rows.values, (rows.scale, rows.zero_point)
    channels_first = is_channels_first(values)
    values = values.T if channels_first else values
    values = for_kernel(values) if steps else as_floats(values, "output")
    limits = _limits(values.dtype, steps, floor, low, high)
    hits = np.zeros(rows.shape[0], np.bool)
    if limits is None or _screen(
        values, channels_first, channels.start, channels.stop, limits, hits
    ):
        return None
    return hits.nonzero()[0]


def is_channels_first(rows: Array) -> bool:
    """Whether a table of anchors by channels lies in memory the other way round."""
    return not rows.flags.c_contiguous and rows.strides[0] <= rows.strides[1]


@functools.lru_cache(maxsize=64)
def _limits(dtype: np.dtype[Any], steps: tuple[float, float] | None, *real: float) -> Array | None:
    """The floor and the range in the output's own type, if it has any value in that range."""
    if steps is None:
        return np.array(np.clip(real, -math.inf, np.finfo(dtype).max), dtype)
    floor, low, high = np.divide(real, steps[0]) + steps[1]
    least, most = np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**62)
    if low > most or high < least:
        return None
    return np.array(np.clip([np.floor(floor), np.ceil(low), np.floor(high)], least, most), dtype)


@inline
def _is_outside(value: Any, low: Any, high: Any) -> bool:
    return not ((value >= low) & (value <= high))


@kernel
def _screen(
    values: Array, channels_first: bool, first: int, last: int, limits: Array, hits: Array
) -> bool:
    """Mark the rows that reach the floor, and tell whether any value is outside the range."""
    floor, low, high = limits[0], limits[1], limits[2]
    width, outside = values.shape[1], False
    if channels_first:
        for channel in range(first, last):
            for anchor in range(width):
                value = item(values, channel * width + anchor)
                outside |= _is_outside(value, low, high)
                hits[np.uint64(anchor)] |= value >= floor
        return outside
    for anchor in range(len(values)):
        hit = False
        for channel in range(first, last):
            value = item(values, anchor * width + channel)
            outside |= _is_outside(value, low, high)
            hit |= value >= floor
        hits[anchor] = hit
    return outside
