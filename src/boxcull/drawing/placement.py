"""Where each label goes: at its box, inside the picture, and clear of better labels."""

import numpy as np

from boxcull.arrays import Array, Floats, Indices, Shape
from boxcull.jit import inline, kernel

_CELLS_PER_LINE = 6


def place_labels(boxes: Indices, widths: Indices, height: int, shape: Shape) -> Indices:
    """The (x, y) of each label's corner. Earlier labels choose first; each must fit in `shape`."""
    # A coarse map of what is taken keeps the work linear in the number of labels.
    cell = max(height // _CELLS_PER_LINE, 1)
    taken = np.zeros((shape[0] // cell + 1, shape[1] // cell + 1), np.uint8)
    corners = np.empty((len(boxes), 2), np.int64)
    _place(boxes, widths, height, shape, taken, cell, corners)
    return corners


def corner_anchors(outlines: Floats, shape: Shape) -> Indices:
    """For rotated boxes' (N, 4, 2) corners, a box of no size at the top one in the picture."""
    inside = np.clip(outlines, 0, shape[::-1])
    # Leaning left, so that a box that is nearly upright is labelled where an upright one is.
    cost = inside[..., 1] + 0.2 * inside[..., 0] + 1e3 * np.abs(outlines - inside).sum(axis=2)
    best = np.rint(inside[np.arange(len(inside)), cost.argmin(axis=1)]).astype(np.int64)
    return np.hstack([best, best])


@kernel
def _place(
    boxes: Indices,
    widths: Indices,
    height: int,
    shape: Shape,
    taken: Array,
    cell: int,
    corners: Indices,
) -> None:
    for row in range(len(boxes)):
        left, top, right, bottom = boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]
        width = widths[row]
        # A label inside a small box would hide the object.
        roomy = bottom - top >= 3 * height
        inside_top, inside_bottom = (top, bottom - height) if roomy else (top - height, bottom)
        above = top - height if top >= height else top if roomy else bottom
        ys = (above, inside_top, bottom, inside_bottom)
        least = taken.size + 1
        for choice in range(2 * len(ys)):
            x = _clamp(right - width if choice % 2 else left, shape[1] - width)
            y = _clamp(ys[choice // 2], shape[0] - height)
            covered = _cover(taken, cell, x, y, width, height, 0)
            if covered < least:
                least, corners[row, 0], corners[row, 1] = covered, x, y
            if not covered:
                break
        _cover(taken, cell, corners[row, 0], corners[row, 1], width, height, 1)


@inline
def _clamp(value: int, highest: int) -> int:
    return 0 if value < 0 else highest if value > highest else value


@inline
def _cover(taken: Array, cell: int, x: int, y: int, width: int, height: int, mark: int) -> int:
    """How many of a label's cells are taken. A `mark` of 1 takes them."""
    count = 0
    for row in range(y // cell, (y + height) // cell):
        for column in range(x // cell, (x + width) // cell):
            count += taken[row, np.uint64(column)]
            taken[row, np.uint64(column)] |= mark
    return count
