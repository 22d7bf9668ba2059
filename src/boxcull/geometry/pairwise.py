"""The overlap of every pair, or of matching rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxcull.arrays import FLOAT64, Floats, Indices, as_flag, as_floats, is_tensor, like
from boxcull.geometry.blocks import (
    box_at,
    lanes_between,
    new_blocks,
    read_block,
    write_entry,
)
from boxcull.geometry.boxes import BoxFormat, as_corners
from boxcull.geometry.overlap import BoxOverlapName, Comparison, Measure, box_measure, overlaps
from boxcull.jit import kernel
from boxcull.lanes import LAST_LANE, SHIFT, lane_of, put, store


def iou(
    a: ArrayLike,
    b: ArrayLike,
    *,
    overlap: BoxOverlapName = "iou",
    paired: bool = False,
    box_format: BoxFormat = "xyxy",
    pixel_inclusive: bool = False,
) -> Any:
    """The overlap of each box in `a` with each box in `b`.

    Args:
        a: (N, 4) boxes, or a single box.
        b: (M, 4) boxes, or a single box.
        overlap: "iou", "giou", "diou", "ciou", or "ios" for intersection over the smaller box.
        paired: Compare row i with row i only.
        box_format: "xyxy", "xywh", "cxcywh" or "yxyx".
        pixel_inclusive: Corners name the first and last pixel, so a width is x2 - x1 + 1.

    Returns:
        (N, M) overlaps, or (N,) if paired. A single box has no axis, so two give a 0-d array.
        A box with no area has an IoU of 0 with everything, itself included.
    """
    given = as_floats(a, "a"), as_floats(b, "b")
    single_a, single_b = given[0].shape == (4,), given[1].shape == (4,)
    left = as_corners(given[0][None] if single_a else given[0], "a", box_format, pixel_inclusive)
    right = as_corners(given[1][None] if single_b else given[1], "b", box_format, pixel_inclusive)
    if left.dtype is not right.dtype:
        left, right = left.astype(FLOAT64), right.astype(FLOAT64)
    measure = box_measure(overlap, left, right)
    if single_a or single_b:
        # Every measure is symmetric, and the long side fills the lanes.
        if single_b:
            left, right, measure = right, left, box_measure(overlap, right, left)
        result = pairwise(measure, left, right).reshape(() if single_a and single_b else -1)
    else:
        result = pairwise(measure, left, right, as_flag(paired, "paired"))
    return like(result, a if is_tensor(a) else b)


def pairwise(measure: Measure, a: Floats, b: Floats, paired: bool = False) -> Floats:
    """Overlaps between two arrays of corners. The measure numbers their rows as one, `a` first."""
    if paired and len(a) != len(b):
        raise ValueError(f"paired needs as many rows in a as in b, not {len(a)} and {len(b)}")
    blocks = new_blocks((len(b) + LAST_LANE) >> SHIFT, b.dtype)
    result = np.empty(len(a) if paired else (len(a), len(b)), a.dtype)
    _fill(measure, a, b, paired, blocks, np.arange(len(a), len(a) + len(b)), result.ravel())
    return result


@kernel
def _fill(
    measure: Measure,
    a: Floats,
    b: Floats,
    paired: bool,
    blocks: Floats,
    rows: Indices,
    result: Floats,
) -> None:
    for position in range(len(b)):
        write_entry(blocks, position, box_at(b, position))
    floor = np.float32(-np.inf)
    for row in range(len(a)):
        query = box_at(a, row)
        origin = 0 if paired else row * len(b)
        # What a whole block spills past the end of a row is overwritten by the next.
        whole = 0 if paired else min(len(b) + LAST_LANE, len(result) - origin) >> SHIFT
        for block in range(whole):
            first, others = block << SHIFT, read_block(blocks, block)
            wanted = lanes_between(block, 0, len(b))
            values = overlaps(measure, Comparison(query, row, others, rows, first, wanted, floor))
            store(result, origin + first, values)
        for column in range(row, row + 1) if paired else range(whole << SHIFT, len(b)):
            first, lane = column & ~LAST_LANE, column & LAST_LANE
            others = read_block(blocks, column >> SHIFT)
            values = overlaps(
                measure, Comparison(query, row, others, rows, first, 1 << lane, floor)
            )
            put(result, origin + column, lane_of(values, lane))
