"""The overlap of every pair, or of matching rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxcull.arrays import Floats, Indices, as_flag, as_numbers, is_tensor, like
from boxcull.geometry.blocks import (
    lanes_between,
    new_blocks,
    read_block,
    write_entry,
)
from boxcull.geometry.boxes import BoxFormat
from boxcull.geometry.overlap import BoxOverlapName, Comparison, Measure, Shapes, entry, overlaps
from boxcull.geometry.shapes import as_boxes, shapes_of
from boxcull.jit import kernel
from boxcull.lanes import LAST_LANE, SHIFT, item, lane_of, put, store
from boxcull.limits import PAIRS
from boxcull.threads import shares, side_by_side, spans

_PAIRS_A_THREAD = 1_000_000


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
        box_format: "xyxy", "xywh", "cxcywh", "yxyx", or "cxcywhr" for (N, 5) rotated boxes.
        pixel_inclusive: Corners name the first and last pixel, so a width is x2 - x1 + 1.

    Returns:
        (N, M) overlaps, or (N,) if paired. A single box has no axis, so two give a 0-d array.
        A box with no area has an IoU of 0 with everything, itself included.
    """
    width = 5 if box_format == "cxcywhr" else 4
    left, right = as_numbers(a, "a"), as_numbers(b, "b")
    single_a, single_b = left.shape == (width,), right.shape == (width,)
    left = as_boxes(left[None] if single_a else left, "a", box_format, pixel_inclusive)
    right = as_boxes(right[None] if single_b else right, "b", box_format, pixel_inclusive)
    if single_b:
        # Every measure is symmetric, and the long side fills the lanes.
        left, right = right, left
    shapes = shapes_of(np.concatenate((left, right)), overlap)
    result = pairwise(shapes, len(left), as_flag(paired, "paired") and not (single_a or single_b))
    if single_a or single_b:
        result = result.reshape(() if single_a and single_b else -1)
    return like(result, a if is_tensor(a) else b)


def pairwise(shapes: Shapes, count: int, paired: bool = False) -> Floats:
    """Overlaps of the first `count` shapes with the rest."""
    rows = np.arange(count, len(shapes.corners))
    if paired and count != len(rows):
        raise ValueError(f"paired needs as many rows in a as in b, not {count} and {len(rows)}")
    PAIRS.check(0 if paired else count * len(rows), "the table of overlaps")
    result = np.empty(count if paired else (count, len(rows)), shapes.corners.dtype)

    def fill(span: tuple[int, int]) -> None:
        blocks = new_blocks((len(rows) + LAST_LANE) >> SHIFT, result.dtype)
        _fill(*span, *shapes, paired, blocks, rows, result[span[0] : span[1]].ravel())

    if paired or result.size < 2 * _PAIRS_A_THREAD:
        fill((0, count))
    else:
        side_by_side(fill, spans(count, shares(result.size, _PAIRS_A_THREAD)))
    return result


@kernel
def _fill(
    start: int,
    stop: int,
    measure: Measure,
    corners: Floats,
    paired: bool,
    blocks: Floats,
    rows: Indices,
    result: Floats,
) -> None:
    for position in range(len(rows)):
        write_entry(blocks, position, entry(measure, corners, item(rows, position)))
    floor = np.float32(-np.inf)
    for row in range(start, stop):
        query = entry(measure, corners, row)
        origin = 0 if paired else (row - start) * len(rows)
        # What a whole block spills past the end of a row is overwritten by the next.
        whole = 0 if paired else min(len(rows) + LAST_LANE, len(result) - origin) >> SHIFT
        for block in range(whole):
            first, others = block << SHIFT, read_block(blocks, block)
            wanted = lanes_between(block, 0, len(rows))
            values = overlaps(measure, Comparison(query, row, others, rows, first, wanted, floor))
            store(result, origin + first, values)
        for column in range(row, row + 1) if paired else range(whole << SHIFT, len(rows)):
            first, lane = column & ~LAST_LANE, column & LAST_LANE
            others = read_block(blocks, column >> SHIFT)
            values = overlaps(
                measure, Comparison(query, row, others, rows, first, 1 << lane, floor)
            )
            put(result, origin + column, lane_of(values, lane))
