"""Masks on (height, width * 3) rows of pixels: tinted, with a pale outline."""

import numpy as np

from boxcull.arrays import Array, Indices, for_kernel
from boxcull.geometry.masks import Masks
from boxcull.jit import inline, kernel

_TINT = 104  # Of 256.


def paint_masks(canvas: Array, masks: Masks, rows: Indices, fills: Array, thickness: int) -> None:
    """The first of `rows` lies on top. `fills` has a colour for each of them."""
    core = np.empty(masks.image_shape[1], np.uint8)
    for row, fill in zip(rows[::-1].tolist(), fills[::-1].tolist(), strict=True):
        left, top = masks.bounds[row, :2].tolist()
        crop = for_kernel(masks.crop(row).view(np.uint8))
        # A thick outline would fill a small mask.
        depth = max(min(thickness, min(crop.shape) // 12), 1)
        _paint_mask(canvas, crop, left, top, tuple(fill), depth, core)


@kernel
def _paint_mask(
    canvas: Array, crop: Array, left: int, top: int, fill: tuple[int, ...], depth: int, core: Array
) -> None:
    height, width = crop.shape
    for y in range(height):
        _find_core(crop, y, depth, core)
        line, inside = canvas[top + y, 3 * left :], crop[y]
        for x in range(width):
            weight = np.uint16(_TINT if core[x] else 256 if inside[x] else 0)
            for channel in range(3):
                # Paler than the tint, so that it shows even on an object of the class's colour.
                color = fill[channel] if core[x] else (fill[channel] + 255) >> 1
                mixed = np.uint16(color * weight + line[3 * x + channel] * (256 - weight))
                line[3 * x + channel] = mixed >> 8


@inline
def _find_core(crop: Array, y: int, depth: int, core: Array) -> None:
    """Mark the pixels of a row that have `depth` pixels of mask on all four sides."""
    height, width = crop.shape
    for x in range(width):
        core[x] = 0
    if not depth <= y < height - depth:
        return
    inner, middle = core[depth:], crop[y, depth:]
    for x in range(width - 2 * depth):
        inner[x] = middle[x]
    for step in range(1, depth + 1):
        above, below = crop[y - step, depth:], crop[y + step, depth:]
        before, after = crop[y, depth - step :], crop[y, depth + step :]
        for x in range(width - 2 * depth):
            inner[x] &= above[x] & below[x] & before[x] & after[x]
