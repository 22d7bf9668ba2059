"""Masks from prototypes and coefficients, computed inside each box only, at image resolution."""

from typing import Any

import numpy as np

from boxcull.arrays import FLOAT32, INT64, Array, Floats, Indices, for_kernel
from boxcull.geometry.masks import Masks, crop_starts
from boxcull.geometry.transform import Axis, Transform
from boxcull.jit import inline, kernel
from boxcull.lanes import WIDTH, filled, item, load, put, store


def assemble_masks(
    coefficients: Floats, prototypes: Array, boxes: Floats, transform: Transform
) -> Masks:
    """A mask is where the weighted sum of the prototypes, sampled bilinearly, is positive.

    Args:
        coefficients: (N, C).
        prototypes: (C, height, width), which cover the model's input.
        boxes: (N, 4) in the image. A mask covers the pixels whose centres are inside its box.
    """
    height, width = transform.image_shape
    bounds = np.rint(boxes).clip(0, (width, height, width, height)).astype(INT64)
    pixels = np.empty(crop_starts(bounds)[-1], np.uint8)
    if len(pixels):
        planes = for_kernel(prototypes, FLOAT32)
        if planes[0].size < WIDTH:
            raise ValueError(f"mask prototypes of shape {planes.shape} are too small to be real")
        weights, cells = for_kernel(coefficients, FLOAT32), np.empty(width, np.uint32)
        logits, lines = np.empty(planes[0].size + 1, FLOAT32), np.empty((3, width), FLOAT32)
        geometry = bounds, transform.axes, transform.input_shape
        if not _assemble(weights, planes, *geometry, logits, cells, lines, pixels):
            raise ValueError("output has NaN or infinity in its mask prototypes: check the model")
    return Masks(transform.image_shape, bounds, pixels.view(bool))


@inline
def _locate(pixel: int, axis: Axis, input_side: int, cells: int) -> tuple[int, float]:
    """The prototype cell at or before an image pixel's centre, and how far on toward the next."""
    padding, content, image = axis
    place = ((pixel + 0.5) * content / image + padding) * cells / input_side - 0.5
    place = min(max(place, 0.0), cells - 1.0)
    cell = min(int(place), max(cells - 2, 0))
    return cell, place - cell


@inline
def _weigh(
    weights: Floats, planes: Floats, first: Any, last: Any, line: int, logits: Floats
) -> bool:
    """Fill a stretch of one line of `logits`. False if it is not finite."""
    size = planes.shape[1] * planes.shape[2]
    finite = True
    for cell in range(first, last + 1, WIDTH):
        at = min(line * planes.shape[2] + cell, size - WIDTH)
        total = filled(np.float32(0))
        for plane in range(len(weights)):
            total = total + load(planes, plane * size + at) * item(weights, plane)
        store(logits, at, total)
        finite &= (total - total == 0) == (1 << WIDTH) - 1
    return finite


@inline
def _widen(logits: Floats, start: int, cells: Array, shares: Floats, line: Floats) -> None:
    for x in range(len(line)):
        at = start + item(cells, x)
        left = item(logits, at)
        put(line, x, left + (item(logits, at + 1) - left) * item(shares, x))


@kernel
def _assemble(
    weights: Floats,
    planes: Floats,
    bounds: Indices,
    axes: tuple[Axis, Axis],
    input_shape: tuple[int, int],
    logits: Floats,
    cells: Array,
    lines: Floats,
    pixels: Array,
) -> bool:
    # Each prototype line is widened once; blending two of them for an image row then vectorises.
    _, down, across = planes.shape
    shares = lines[2]
    for x in range(len(cells)):
        cell, share = _locate(x, axes[0], input_shape[1], across)
        put(cells, x, cell)
        put(shares, x, share)
    start = 0
    for row in range(len(bounds)):
        x1, y1, x2, y2 = bounds[row, 0], bounds[row, 1], bounds[row, 2], bounds[row, 3]
        width, widened = x2 - x1, -1
        if width == 0:
            continue
        first, last = np.int64(item(cells, x1)), np.int64(item(cells, x2 - 1)) + 1
        for y in range(y1, y2):
            above, share = _locate(y, axes[1], input_shape[0], down)
            below = min(above + 1, down - 1)
            for line in range(max(widened + 1, above), below + 1):
                if not _weigh(weights[row], planes, first, last, line, logits):
                    return False
                _widen(logits, line * across, cells[x1:], shares[x1:], lines[line & 1, :width])
            widened = below
            upper, lower, blend = lines[above & 1], lines[below & 1], np.float32(share)
            for x in range(width):
                value = item(upper, x) + (item(lower, x) - item(upper, x)) * blend
                put(pixels, start + x, value > 0)
            start += width
    return True
