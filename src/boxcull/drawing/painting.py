"""Kernels that put outlines and labels on (height, width * 3) rows of pixels.

They paint from the last row to the first, so that the first lies on top, and trust their
callers to keep everything inside the picture. `colors` has a fill and an ink for each row.
"""

import numpy as np

from boxcull.arrays import Array, Indices
from boxcull.jit import inline, kernel


@kernel
def paint_outlines(canvas: Array, boxes: Indices, colors: Array, thickness: int) -> None:
    """The lines lie inside the boxes, so that one at the picture's edge shows whole."""
    for row in range(len(boxes) - 1, -1, -1):
        left, top, right, bottom = boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]
        fill = colors[row, 0, 0], colors[row, 0, 1], colors[row, 0, 2]
        for y in range(top, bottom):
            if top + thickness <= y < bottom - thickness and right - left > 2 * thickness:
                _paint_span(canvas[y], left, thickness, fill)
                _paint_span(canvas[y], right - thickness, thickness, fill)
            else:
                _paint_span(canvas[y], left, right - left, fill)


@inline
def _paint_span(line: Array, start: int, length: int, fill: tuple[int, int, int]) -> None:
    for x in range(start, start + length):
        for channel in range(3):
            line[np.uint64(3 * x + channel)] = fill[channel]


@kernel
def paint_labels(
    canvas: Array, corners: Indices, widths: Indices, height: int, coverage: Array, colors: Array
) -> None:
    """`widths` has a column for each part of a label, and `coverage` all their masks in turn."""
    end = len(coverage)
    for row in range(len(corners) - 1, -1, -1):
        fill = colors[row, 0, 0], colors[row, 0, 1], colors[row, 0, 2]
        ink = colors[row, 1, 0], colors[row, 1, 1], colors[row, 1, 2]
        x = corners[row, 0]
        for part in range(widths.shape[1]):
            end -= widths[row, part] * height
        start = end
        for part in range(widths.shape[1]):
            width = widths[row, part]
            for y in range(corners[row, 1], corners[row, 1] + height):
                _blend(canvas[y, 3 * x :], coverage[start : start + width], fill, ink)
                start += width
            x += width


@inline
def _blend(
    line: Array, coverage: Array, fill: tuple[int, int, int], ink: tuple[int, int, int]
) -> None:
    for x in range(len(coverage)):
        # From 0 to 256, so that a shift divides and both ends are exact.
        weight = coverage[x] + (coverage[x] >> 7)
        for channel in range(3):
            mixed = np.uint16(ink[channel] * weight + fill[channel] * (256 - weight))
            line[3 * x + channel] = mixed >> 8
