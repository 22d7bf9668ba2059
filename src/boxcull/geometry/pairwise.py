"""The overlap of every pair, or of matching rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxcull.arrays import Floats, Indices, are_plain_boxes, as_flag, as_numbers, is_tensor, like
from boxcull.geometry.blocks import (
    BLOCK_SIZE,
    CACHE_LINE,
    clear_tail,
    lanes_between,
    new_blocks,
    read_block,
    to_cache_line,
    write_entry,
)
from boxcull.geometry.boxes import BoxFormat, are_ordinary
from boxcull.geometry.overlap import (
    VARIANTS,
    BoxOverlapName,
    Comparison,
    Measure,
    Shapes,
    entry,
    measure_of,
    overlaps,
)
from boxcull.geometry.shapes import as_boxes, shapes_of
from boxcull.jit import inline, kernel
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
    plain = box_format == "xyxy" and paired is False and pixel_inclusive is False
    if plain and type(overlap) is str and overlap in VARIANTS and are_plain_boxes(a, b):
        table = _table_unchecked(VARIANTS[overlap], a, b)
        if table is not None:
            return table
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


def _table_unchecked(variant: int | None, a: Any, b: Any) -> Floats | None:
    """Check and compare in one kernel. None means that the boxes are many, bad or unusual."""
    count, columns = len(a), len(b)
    if not 0 < count * columns < 2 * _PAIRS_A_THREAD:
        return None
    table = np.empty((count, columns), a.dtype)
    room = np.empty(5 * columns + BLOCK_SIZE + CACHE_LINE, a.dtype)
    return table if _fill_unchecked(variant, a, b, room, table) else None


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
    _compare(start, stop, measure, corners, paired, blocks, rows, len(rows), result)


@kernel
def _fill_unchecked(variant: int | None, a: Floats, b: Floats, room: Floats, table: Floats) -> bool:
    if not (are_ordinary(a) and are_ordinary(b)):
        return False
    measure, blocks = measure_of(variant), room[to_cache_line(room) :]
    clear_tail(blocks, len(b))
    for row in range(len(b)):
        write_entry(blocks, row, entry(measure, b, row))
    _compare(0, len(a), measure, a, False, blocks, 0, len(b), table)
    return True


@inline
def _compare(
    start: int,
    stop: int,
    measure: Measure,
    corners: Floats,
    paired: bool,
    blocks: Floats,
    rows: Any,
    columns: int,
    result: Floats,
) -> None:
    floor = np.float32(-np.inf)
    for row in range(start, stop):
        query = entry(measure, corners, row)
        origin = 0 if paired else (row - start) * columns
        # What a whole block spills past the end of a row is overwritten by the next.
        whole = 0 if paired else min(columns + LAST_LANE, result.size - origin) >> SHIFT
        for block in range(whole):
            first, others = block << SHIFT, read_block(blocks, block)
            wanted = lanes_between(block, 0, columns)
            values = overlaps(measure, Comparison(query, row, others, rows, first, wanted, floor))
            store(result, origin + first, values)
        for column in range(row, row + 1) if paired else range(whole << SHIFT, columns):
            first, lane = column & ~LAST_LANE, column & LAST_LANE
            others = read_block(blocks, column >> SHIFT)
            values = overlaps(
                measure, Comparison(query, row, others, rows, first, 1 << lane, floor)
            )
            put(result, origin + column, lane_of(values, lane))
