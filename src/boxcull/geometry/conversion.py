"""Converting boxes between formats."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from boxcull.arrays import FLOAT64, Floats, all_finite, as_floats, as_rows, like, require_finite
from boxcull.geometry.boxes import (
    FORMATS,
    BoxFormat,
    all_ordinary,
    from_corners,
    require_format,
    require_valid,
    to_corners,
)
from boxcull.geometry.rotated import as_rotated, bounds_of, from_points, to_points

Format = BoxFormat | Literal["corners"]
_ROW_SHAPES = {"cxcywhr": (5,), "corners": (4, 2)}


def convert_boxes(
    boxes: ArrayLike, source: Format, target: Format, *, pixel_inclusive: bool = False
) -> Any:
    """Convert boxes, with any leading axes, to another format, as a new array.

    Upright boxes are (..., 4): "xyxy", "xywh", "cxcywh" or "yxyx". Rotated ones are (..., 5) as
    "cxcywhr", or (..., 4, 2) as "corners". Where the target cannot hold the shape, the result is
    the smallest box around it. With `pixel_inclusive`, an upright box's width is x2 - x1 + 1.
    """
    require_format(source, "source", (*FORMATS, "corners"))
    require_format(target, "target", (*FORMATS, "corners"))
    given = as_floats(boxes, "boxes")
    if source == "corners" and given.shape[-2:] == (4, 2):
        given = given.reshape(*given.shape[:-2], 8)
    width = math.prod(_ROW_SHAPES.get(source, (4,)))
    fits = given.shape[-1:] == (width,)
    rows = as_rows(given.reshape(-1, width) if fits else given, "boxes", width)
    converted = _convert_in_range(rows, source, target, pixel_inclusive)
    leading = given.shape[:-1] if fits else (0,)
    return like(converted.reshape(*leading, *_ROW_SHAPES.get(target, (4,))), boxes)


def _convert_in_range(
    rows: Floats, source: Format, target: Format, pixel_inclusive: bool
) -> Floats:
    """In the precision given, or in float64 if that overflows."""
    for dtype in (rows.dtype, FLOAT64):
        with np.errstate(over="ignore", invalid="ignore"):
            converted = _convert(rows.astype(dtype, copy=False), source, target, pixel_inclusive)
        if all_finite(converted):
            return converted
    row = np.argwhere(~np.isfinite(converted))[0][0]
    raise ValueError(
        f"boxes[{row}] is {rows[row].tolist()}, too large for float64 to hold as {target}: "
        "rescale the boxes"
    )


def _convert(rows: Floats, source: Format, target: Format, pixel_inclusive: bool) -> Floats:
    if source == "corners":
        require_finite(rows, "boxes")
    elif source == "cxcywhr":
        as_rotated(rows, "boxes")
    elif not all_ordinary(edges := to_corners(rows, source, pixel_inclusive)):
        require_valid(rows, "boxes", source, pixel_inclusive, 'pass source="xywh" or "cxcywh"')
    if pixel_inclusive and source in _ROW_SHAPES and target in _ROW_SHAPES:
        raise ValueError("pixel_inclusive has no meaning for rotated boxes: leave it out")
    if source == target:
        return rows.copy()
    if source == "corners":
        points = rows.reshape(-1, 4, 2)
        if target == "cxcywhr":
            return from_points(points)
        edges = np.hstack([points.min(axis=1), points.max(axis=1)])
    elif source == "cxcywhr":
        if target == "corners":
            return to_points(rows)
        edges = bounds_of(rows)
    if target == "corners":
        return edges[:, [0, 1, 2, 1, 2, 3, 0, 3]]
    if target == "cxcywhr":
        return np.pad(from_corners(edges, "cxcywh", False), ((0, 0), (0, 1)))
    return from_corners(edges, target, pixel_inclusive)
