"""From a caller's boxes, upright or rotated, to what the loops work on."""

from typing import Any

from boxcull.arrays import Floats
from boxcull.geometry.boxes import BoxFormat, as_corners
from boxcull.geometry.overlap import Shapes, box_shapes
from boxcull.geometry.rotated import as_rotated, rotated_shapes


def as_boxes(value: Any, name: str, box_format: BoxFormat, pixel_inclusive: bool) -> Floats:
    """Checked boxes: (N, 4) xyxy edges, or (N, 5) if they are rotated."""
    if box_format == "cxcywhr":
        return as_rotated(value, name, pixel_inclusive)
    return as_corners(value, name, box_format, pixel_inclusive)


def shapes_of(boxes: Floats, overlap: str) -> Shapes:
    """Boxes from `as_boxes`, under the measure of this name."""
    return rotated_shapes(boxes, overlap) if boxes.shape[1] == 5 else box_shapes(boxes, overlap)
