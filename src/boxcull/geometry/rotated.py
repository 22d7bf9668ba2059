"""Rotated boxes: centre, width, height, and an angle in radians that is clockwise on screen."""

import math
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import FLOAT64, Floats, as_rows, require_finite
from boxcull.geometry.blocks import Box
from boxcull.geometry.boxes import corners_at
from boxcull.geometry.overlap import IOS, IOU, KINDS, Comparison, Shapes, check_overlap, one_by_one
from boxcull.jit import inline, kernel
from boxcull.lanes import Lanes, item, maximum, minimum, put, ratio

# In float64: centre x and y, half the width and height, and the angle's cosine and sine.
_Frame = tuple[float, float, float, float, float, float]


def as_rotated(value: Any, name: str, pixel_inclusive: bool = False) -> Floats:
    """Checked (N, 5) boxes, in a precision that can hold their areas."""
    if pixel_inclusive:
        raise ValueError("pixel_inclusive has no meaning for rotated boxes: leave it out")
    boxes = as_rows(value, name, 5)
    if _first_unusual(boxes) < 0:
        return boxes
    require_finite(boxes, name)
    boxes = boxes.astype(FLOAT64)
    row = _first_unusual(boxes)
    if row < 0:
        return boxes
    cause = "too large or too small for float64 to hold its area: rescale the boxes"
    if (boxes[row, 2:4] < 0).any():
        cause = "with a negative size: the columns are centre x, centre y, width, height, angle"
    raise ValueError(f"{name}[{row}] is {boxes[row].tolist()}, {cause}")


@kernel
def _first_unusual(boxes: Floats) -> int:
    largest, smallest = (1e17, 1e-30) if boxes.itemsize == 4 else (1e149, 1e-290)
    for row in range(len(boxes)):
        x, y, width, height, angle = _row(boxes, row)
        inside = abs(x) + abs(y) + width + height <= largest and abs(angle) < np.inf
        sized = width * height >= smallest or width == 0 or height == 0
        if not (inside and sized and width >= 0 and height >= 0):
            return row
    return -1


@inline
def _row(boxes: Floats, row: int) -> tuple[float, float, float, float, float]:
    at = 5 * row
    x, y, width = item(boxes, at) + 0.0, item(boxes, at + 1) + 0.0, item(boxes, at + 2) + 0.0
    return x, y, width, item(boxes, at + 3) + 0.0, item(boxes, at + 4) + 0.0


def rotated_shapes(boxes: Floats, overlap: str) -> Shapes:
    kind = KINDS[check_overlap(overlap)]
    if kind not in (IOU, IOS):
        raise ValueError(f'overlap="{overlap}" has no meaning for rotated boxes: use iou or ios')
    frames, corners = np.empty((len(boxes), 6)), np.empty((len(boxes), 4), boxes.dtype)
    # Bounds must contain the box in spite of rounding, or a search could miss it.
    _prepare(boxes, 2.5e-7 if boxes.itemsize == 4 else 1e-15, frames, corners)
    return Shapes(RotatedOverlap(kind, frames), corners)


def bounds_of(boxes: Floats) -> Floats:
    """The smallest upright xyxy box around each."""
    corners = np.empty((len(boxes), 4), boxes.dtype)
    _prepare(boxes, 0.0, np.empty((len(boxes), 6)), corners)
    return corners


@kernel
def _prepare(boxes: Floats, slack: float, frames: Floats, corners: Floats) -> None:
    for row in range(len(boxes)):
        x, y, width, height, angle = _row(boxes, row)
        cosine, sine = math.cos(angle), math.sin(angle)
        frame = x, y, width / 2, height / 2, cosine, sine
        across = (width * abs(cosine) + height * abs(sine)) / 2
        down = (width * abs(sine) + height * abs(cosine)) / 2
        across, down = across + slack * (across + abs(x)), down + slack * (down + abs(y))
        bounds = x - across, y - down, x + across, y + down
        for field in range(6):
            put(frames, 6 * row + field, frame[field])
        for field in range(4):
            put(corners, 4 * row + field, bounds[field])


@inline
def _frame(frames: Floats, row: int) -> _Frame:
    at = 6 * row
    x, y, across = item(frames, at), item(frames, at + 1), item(frames, at + 2)
    return x, y, across, item(frames, at + 3), item(frames, at + 4), item(frames, at + 5)


@inline
def _clamp(value: float, reach: float) -> float:
    clamped: float = minimum(maximum(value, -reach), reach)
    return clamped


@inline
def _under_edge(x0: float, y0: float, x1: float, y1: float, across: float, down: float) -> float:
    """The integral of y dx along an edge, with both clamped to a rectangle about the origin."""
    left, right = _clamp(x0, across), _clamp(x1, across)
    run = x1 - x0 if x1 != x0 else 1.0
    # Where the edge enters and leaves the rectangle's columns. If it misses, the width is 0.
    start = y0 + (y1 - y0) * _clamp((left - x0) / run, 1.0)
    end = y0 + (y1 - y0) * _clamp((right - x0) / run, 1.0)
    low, high = minimum(start, end), maximum(start, end)
    bottom, top = _clamp(low, down), _clamp(high, down)
    # The mean of y over its stretches below, inside and above. No weight is negative, so a
    # nearly level edge loses no precision.
    below, above = maximum(minimum(high, -down) - low, 0.0), maximum(high - maximum(low, down), 0.0)
    length = below + (top - bottom) + above
    total = (above - below) * down + (top - bottom) * (top + bottom) / 2
    mean: float = total / length if length > 0 else top
    return mean * (right - left)


@inline
def _shared_area(small: _Frame, large: _Frame) -> float:
    """Clamping the large box's outline to the small box leaves the outline of their intersection.

    Its area then follows from Green's theorem. That has no crossing points to find and sort, so
    identical, touching and nearly parallel edges need no special cases.
    """
    _, _, across, down, cosine, sine = small
    dx, dy = large[0] - small[0], large[1] - small[1]
    x, y = dx * cosine + dy * sine, dy * cosine - dx * sine
    turn_cosine, turn_sine = (
        large[4] * cosine + large[5] * sine,
        large[5] * cosine - large[4] * sine,
    )
    ux, uy = large[2] * turn_cosine, large[2] * turn_sine
    vx, vy = -large[3] * turn_sine, large[3] * turn_cosine
    x0, y0, x1, y1 = x + ux + vx, y + uy + vy, x + ux - vx, y + uy - vy
    x2, y2, x3, y3 = x - ux - vx, y - uy - vy, x - ux + vx, y - uy + vy
    area = _under_edge(x0, y0, x1, y1, across, down) + _under_edge(x1, y1, x2, y2, across, down)
    area += _under_edge(x2, y2, x3, y3, across, down) + _under_edge(x3, y3, x0, y0, across, down)
    # Rounding must not turn "apart" or "inside" into "nearly so".
    whole = 4 * across * down
    noise = minimum(1e-14 * (across + down) * (across + down + large[2] + large[3]), 1e-6 * whole)
    return 0.0 if area <= noise else whole if area >= whole - noise else area


@inline
def area_within(frames: Floats, row: int, window: tuple[int, int, int, int]) -> float:
    """How much of a box lies in an upright xyxy window."""
    x1, y1, x2, y2 = window
    upright = (x1 + x2) / 2, (y1 + y2) / 2, (x2 - x1) / 2, (y2 - y1) / 2, 1.0, 0.0
    return _shared_area(_frame(frames, row), upright)


class RotatedOverlap(NamedTuple):
    kind: int
    frames: Floats

    def entry(self, corners: Floats, row: int) -> Box:
        x1, y1, x2, y2 = corners_at(corners, row)
        frame = _frame(self.frames, row)
        return x1, y1, x2, y2, corners.dtype.type(4 * frame[2] * frame[3])

    def overlaps(self, comparison: Comparison) -> Lanes:
        return one_by_one(self, comparison)

    def between(self, row: int, other: int) -> Any:
        small, large = _frame(self.frames, row), _frame(self.frames, other)
        # Equal areas are ordered by value, so that the result is symmetric to the last bit.
        if (small[2] * small[3], small) > (large[2] * large[3], large):
            small, large = large, small
        shared = _shared_area(small, large)
        least, most = 4 * small[2] * small[3], 4 * large[2] * large[3]
        return ratio(shared, least if self.kind == IOS else most + (least - shared))


def to_points(boxes: Floats) -> Floats:
    """(N, 4, 2) corners, clockwise on screen from the one that is top left at angle 0."""
    wide = boxes.astype(FLOAT64)
    cosine, sine = np.cos(wide[:, 4:]), np.sin(wide[:, 4:])
    u, v = wide[:, 2:3] / 2 * (-1, 1, 1, -1), wide[:, 3:4] / 2 * (-1, -1, 1, 1)
    offsets = np.stack([u * cosine - v * sine, u * sine + v * cosine], axis=2)
    return (wide[:, None, :2] + offsets).astype(boxes.dtype)


def from_points(points: Floats) -> Floats:
    """The smallest rotated box around each four points. Of equals, the one along the first side."""
    origin = points[:, 0].astype(FLOAT64)
    offsets = points - origin[:, None]
    # The smallest has a side along the line through two of the points.
    lines = offsets[:, [1, 2, 3, 0, 2, 3]] - offsets[:, [0, 1, 2, 3, 0, 1]]
    angles = np.arctan2(lines[..., 1], lines[..., 0])
    cosine, sine = np.cos(angles)[..., None], np.sin(angles)[..., None]
    x, y = offsets[:, None, :, 0], offsets[:, None, :, 1]
    turned = np.stack([x * cosine + y * sine, y * cosine - x * sine], axis=3)
    low, high = turned.min(axis=2), turned.max(axis=2)
    sizes = high - low
    areas = sizes.prod(axis=2)
    reach = np.abs(points).max(axis=(1, 2), initial=0)[:, None]
    noise = 8 * np.finfo(points.dtype).eps * reach * sizes.sum(axis=2)
    chosen = np.arange(len(points)), (areas <= areas.min(axis=1)[:, None] + noise).argmax(axis=1)
    angle, (u, v) = angles[chosen], ((low + high) / 2)[chosen].T
    cosine, sine = np.cos(angle), np.sin(angle)
    centres = origin + np.column_stack([u * cosine - v * sine, u * sine + v * cosine])
    return np.column_stack([centres, sizes[chosen], angle]).astype(points.dtype)


def aligned(boxes: Floats, references: Floats) -> Floats:
    """The same rectangles, written with the angles nearest to those of the references."""
    quarters = np.rint((boxes[:, 4] - references[:, 4]) / (math.pi / 2))
    sizes = np.where(quarters[:, None] % 2 == 1, boxes[:, 3:1:-1], boxes[:, 2:4])
    return np.column_stack([boxes[:, :2], sizes, boxes[:, 4] - quarters * (math.pi / 2)])
