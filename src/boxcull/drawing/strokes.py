"""Smooth lines and dots on (height, width * 3) rows of pixels."""

import math
from typing import Any

import numpy as np

from boxcull.arrays import Array, Floats
from boxcull.jit import inline, kernel

_ONE = 1 << 16  # A pixel, in fixed point.


def paint_strokes(canvas: Array, starts: Floats, ends: Floats, radii: Array, fills: Array) -> None:
    """Lines with round ends, from (N, K, 2) points; the first of the N lies on top.

    `radii` broadcasts to (N, K), and `fills` to (N, K, 3). A radius of 0 hides its line.
    """
    strokes = np.empty((*starts.shape[:2], 8))
    strokes[..., :2], strokes[..., 2:4] = starts[::-1], ends[::-1]
    strokes[::-1, :, 4], strokes[::-1, :, 5:] = radii, fills
    _paint_strokes(canvas, strokes.reshape(-1, 8))


@kernel
def _paint_strokes(canvas: Array, strokes: Floats) -> None:
    for stroke in strokes:
        if stroke[4] <= 0:
            continue
        # Whole numbers are now the pixels' centres.
        x0, y0, reach = stroke[0] - 0.5, stroke[1] - 0.5, stroke[4] + 0.5
        dx, dy = stroke[2] - stroke[0], stroke[3] - stroke[1]
        fill = int(stroke[5]), int(stroke[6]), int(stroke[7])
        # Walking along the longer axis keeps every cut across the line short, and all alike.
        across, along = (canvas.shape[1] // 3, 3), (canvas.shape[0], canvas.shape[1])
        if abs(dx) > abs(dy):
            x0, y0, dx, dy, across, along = y0, x0, dy, dx, along, across
        _paint_steep(canvas, x0, y0, dx, dy, reach, fill, across, along)


@inline
def _paint_steep(
    canvas: Array,
    x0: float,
    y0: float,
    dx: float,
    dy: float,
    reach: float,
    fill: tuple[int, int, int],
    x_axis: tuple[int, int],
    y_axis: tuple[int, int],
) -> None:
    """A line that runs more along y than x. An axis is its number of pixels and their stride."""
    (width, x_stride), (height, y_stride), pixels = x_axis, y_axis, canvas.flat
    slope = dx / dy if dy else 0.0
    cosine, inverse = 1 / math.sqrt(1 + slope * slope), 1 / max(dx * dx + dy * dy, 1e-12)
    half, fade = reach / cosine, int(_ONE * cosine)
    top, bottom, full = y0 + min(dy, 0), y0 + max(dy, 0), int(_ONE * reach)
    for y in range(_next_pixel(top - reach, height), _next_pixel(bottom + reach, height)):
        down = y - y0
        middle = x0 + down * slope
        first, stop = _next_pixel(middle - half, width), _next_pixel(middle + half, width)
        if top + reach < y < bottom - reach:
            # Clear of the round ends, the distance grows evenly and needs no square root.
            offset = int((first - middle) * fade)
            for x in range(first, stop):
                _mix(pixels, y * y_stride + x * x_stride, fill, full - abs(offset))
                offset += fade
        else:
            for x in range(first, stop):
                share = min(max(((x - x0) * dx + down * dy) * inverse, 0.0), 1.0)
                distance = math.sqrt((x - x0 - share * dx) ** 2 + (down - share * dy) ** 2)
                _mix(pixels, y * y_stride + x * x_stride, fill, int(_ONE * (reach - distance)))


@inline
def _mix(pixels: Any, start: int, fill: tuple[int, int, int], cover: int) -> None:
    if cover >= _ONE:
        for channel in range(3):
            pixels[np.uint64(start + channel)] = fill[channel]
        return
    weight = max(cover >> 8, 0)
    for channel in range(3):
        at = np.uint64(start + channel)
        pixels[at] = (fill[channel] * weight + pixels[at] * (256 - weight)) >> 8


@inline
def _next_pixel(place: float, count: int) -> int:
    return math.ceil(min(place, count)) if place > 0 else 0
