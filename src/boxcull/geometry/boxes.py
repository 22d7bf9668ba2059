"""Upright boxes: their formats, and what makes one valid."""

from typing import Any, Literal, get_args

import numpy as np

from boxcull.arrays import FLOAT64, Array, Floats, as_flag, as_rows, for_kernel, require_finite
from boxcull.jit import brief_kernel, inline, kernel
from boxcull.lanes import item, put

BoxFormat = Literal["xyxy", "xywh", "cxcywh", "yxyx", "cxcywhr"]
FORMATS = get_args(BoxFormat)
_XYWH, _CXCYWH, _YXYX = (FORMATS.index(name) for name in ("xywh", "cxcywh", "yxyx"))
_SIGNED_CXCYWH = -1


def as_corners(value: Any, name: str, box_format: BoxFormat, pixel_inclusive: bool) -> Floats:
    """Checked xyxy edges, in a precision that can hold their areas."""
    boxes = as_rows(value, name, 4)
    corners = to_corners(boxes, box_format, pixel_inclusive)
    if all_ordinary(corners):
        return corners
    require_valid(boxes, name, box_format, pixel_inclusive)
    corners = to_corners(boxes.astype(FLOAT64), box_format, pixel_inclusive)
    if all_ordinary(corners):
        return corners
    extreme = next(row for row in range(len(boxes)) if not all_ordinary(corners[row : row + 1]))
    raise ValueError(
        f"{name}[{extreme}] is {boxes[extreme].tolist()}, too large or too small for float64 to "
        "hold its area: rescale the boxes"
    )


@inline
def are_ordinary(corners: Floats) -> bool:
    """Whether all boxes are valid, and far from overflow and underflow in their precision."""
    narrow = corners.itemsize == 4
    largest = corners.dtype.type(1e18 if narrow else 1e150)
    smallest = corners.dtype.type(1e-30 if narrow else 1e-290)
    faults = 0
    for row in range(len(corners)):
        x1, y1, x2, y2 = corners_at(corners, row)
        inside = (x1 >= -largest) & (y1 >= -largest) & (x2 <= largest) & (y2 <= largest)
        flat = (x1 == x2) | (y1 == y2)
        sized = (x1 <= x2) & (y1 <= y2) & (flat | ((x2 - x1) * (y2 - y1) >= smallest))
        faults |= not (inside & sized)
    return faults == 0


def all_ordinary(corners: Floats) -> bool:
    return (_few_ordinary if len(corners) < 50_000 else _many_ordinary)(corners)


@brief_kernel
def _few_ordinary(corners: Floats) -> bool:
    return are_ordinary(corners)


@kernel
def _many_ordinary(corners: Floats) -> bool:
    return are_ordinary(corners)


@inline
def corners_at(corners: Array, row: int) -> tuple[Any, Any, Any, Any]:
    at = 4 * row
    return item(corners, at), item(corners, at + 1), item(corners, at + 2), item(corners, at + 3)


@inline
def put_box(boxes: Floats, row: int, a: Any, b: Any, c: Any, d: Any) -> None:
    put(boxes, 4 * row, a)
    put(boxes, 4 * row + 1, b)
    put(boxes, 4 * row + 2, c)
    put(boxes, 4 * row + 3, d)


def to_corners(boxes: Floats, box_format: BoxFormat, pixel_inclusive: bool) -> Floats:
    """xyxy edges between which a box's width is x2 - x1. Unchecked, and may be `boxes` itself."""
    if box_format == "xyxy" and not pixel_inclusive:
        return boxes
    require_format(box_format, "box_format")
    corners = np.empty_like(boxes)
    extra = boxes.dtype.type(as_flag(pixel_inclusive, "pixel_inclusive"))
    _write_corners(boxes, FORMATS.index(box_format), extra, corners)
    return corners


def centered_to_corners(boxes: Floats) -> Floats:
    """A model's cxcywh boxes as xyxy, unchecked: a negative size gives a box that is inside out."""
    corners = np.empty(boxes.shape, boxes.dtype)
    _write_corners(for_kernel(boxes), _SIGNED_CXCYWH, boxes.dtype.type(0), corners)
    return corners


@inline
def centered_corners(x: Any, y: Any, width: Any, height: Any) -> tuple[Any, Any, Any, Any]:
    half = np.float32(0.5)
    return x - width * half, y - height * half, x + width * half, y + height * half


@kernel
def _write_corners(boxes: Floats, box_format: int, extra: Any, corners: Floats) -> None:
    for row in range(len(boxes)):
        a, b, c, d = corners_at(boxes, row)
        if box_format in (_XYWH, _CXCYWH) and (c < 0 or d < 0):
            # Rounding could hide a negative size from the check that follows.
            c = d = np.float32(np.nan)
        elif box_format == _XYWH:
            c, d = a + c, b + d
        elif box_format in (_CXCYWH, _SIGNED_CXCYWH):
            a, b, c, d = centered_corners(a, b, c, d)
        elif box_format == _YXYX:
            a, b, c, d = b, a, d + extra, c + extra
        else:
            c, d = c + extra, d + extra
        put_box(corners, row, a, b, c, d)


def from_corners(corners: Floats, box_format: BoxFormat, pixel_inclusive: bool) -> Floats:
    boxes = np.empty_like(corners)
    extra = corners.dtype.type(as_flag(pixel_inclusive, "pixel_inclusive"))
    _write_boxes(corners, FORMATS.index(box_format), extra, boxes)
    return boxes


@kernel
def _write_boxes(corners: Floats, box_format: int, extra: Any, boxes: Floats) -> None:
    half = np.float32(0.5)
    for row in range(len(corners)):
        x1, y1, x2, y2 = corners_at(corners, row)
        if box_format == _XYWH:
            put_box(boxes, row, x1, y1, x2 - x1, y2 - y1)
        elif box_format == _CXCYWH:
            put_box(boxes, row, x1 * half + x2 * half, y1 * half + y2 * half, x2 - x1, y2 - y1)
        elif box_format == _YXYX:
            put_box(boxes, row, y1, x1, y2 - extra, x2 - extra)
        else:
            put_box(boxes, row, x1, y1, x2 - extra, y2 - extra)


def require_format(box_format: object, name: str, known: tuple[str, ...] = FORMATS) -> None:
    if box_format not in known:
        raise ValueError(f"{name} must be one of {', '.join(known)}, not {box_format!r}")


def require_valid(
    boxes: Floats,
    name: str,
    box_format: BoxFormat = "xyxy",
    pixel_inclusive: bool = False,
    cure: str = 'pass box_format="xywh" or "cxcywh"',
) -> None:
    """Raise for the first box that is not finite or has a negative side."""
    if all_ordinary(to_corners(boxes, box_format, pixel_inclusive)):
        return
    require_finite(boxes, name)
    has_sizes = box_format in ("xywh", "cxcywh")
    far = boxes[:, 2:] + 1 if pixel_inclusive and not has_sizes else boxes[:, 2:]
    negative = far < (0 if has_sizes else boxes[:, :2])
    if not negative.any():
        return
    row, column = np.argwhere(negative)[0]
    side = "width" if (column == 0) != (box_format == "yxyx") else "height"
    if has_sizes:
        cause = "sizes cannot be negative"
    elif (boxes[:, 2:] > 0).all() and (len(boxes) == 1 or negative.any(axis=1).mean() > 0.25):
        cause = f"these look like boxes with a width and height, so {cure}"
    else:
        cause = f"its corners are swapped, or these are not {box_format} boxes"
    raise ValueError(f"{name}[{row}] is {boxes[row].tolist()}, with a negative {side}: {cause}")
