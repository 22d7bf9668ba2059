"""How much two things overlap: what every loop asks of a measure, and the measures for boxes."""

import math
from typing import Any, Literal, NamedTuple, Protocol, get_args

import numpy as np

from boxcull.arrays import Floats, Indices
from boxcull.geometry.blocks import Box, box_at
from boxcull.jit import if_none, inline, method
from boxcull.lanes import Lanes, filled, first_lane, item, maximum, minimum, ratio, where

BoxOverlapName = Literal["iou", "giou", "diou", "ciou", "ios"]
KINDS = {name: kind for kind, name in enumerate(get_args(BoxOverlapName))}
IOU, GIOU, DIOU, CIOU, IOS = KINDS.values()

# float32, which leaves the precision of whatever it is combined with as it is.
_ZERO, _QUARTER = np.float32(0), np.float32(0.25)


class Comparison(NamedTuple):
    """One box, the query, against a block of others."""

    query: Box
    row: int  # Of the query.
    others: Box
    rows: Indices  # Of all packed entries,
    first: int  # and where in them the block starts.
    wanted: int  # The lanes that the caller will read.
    floor: Any  # An overlap that is not above this may be given as any such value.


class Measure(Protocol):
    """A NamedTuple whose methods compile. Its overlap is symmetric, and `may_exceed` bounds it."""

    @property
    def kind(self) -> int: ...

    def entry(self, corners: Floats, row: int) -> Box:
        """A row's bounds and area. Area 0 means that it overlaps nothing."""

    def overlaps(self, comparison: Comparison) -> Lanes: ...


class Shapes(NamedTuple):
    """Things of any geometry, as every loop sees them: upright bounds, and a measure."""

    measure: Measure
    corners: Floats


@method
def entry(measure: Measure, corners: Floats, row: int) -> Box:
    return measure.entry(corners, row)


@method
def overlaps(measure: Measure, comparison: Comparison) -> Lanes:
    return measure.overlaps(comparison)


@method
def between(measure: Any, row: int, other: int) -> float:
    """The overlap of two rows, for measures that use `one_by_one`."""
    return measure.between(row, other)  # type: ignore[no-any-return]


@inline
def one_by_one(measure: Measure, comparison: Comparison) -> Lanes:
    """`overlaps` for a measure that is 0 where bounds do not meet, and costly where they do."""
    query, row, others, rows, first, wanted, floor = comparison
    wanted &= may_exceed(measure.kind, query, others, maximum(floor, _ZERO))
    values = filled(query[4] * _ZERO)
    while wanted:
        lane = first_lane(wanted)
        wanted &= wanted - 1
        values = where(1 << lane, between(measure, row, item(rows, first + lane)), values)
    return values


@inline
def intersection(a: Box, b: Box) -> Lanes:
    left, top = maximum(a[0], b[0]), maximum(a[1], b[1])
    # Clamped before the subtraction: x86 has one instruction for that, and two for a clamp to 0.
    return (maximum(minimum(a[2], b[2]), left) - left) * (maximum(minimum(a[3], b[3]), top) - top)


@inline
def may_exceed(kind: int, query: Box, others: Box, floor: Any) -> int:
    """The lanes where the query's overlap can be above `floor`, which is 0 or more.

    An entry may stand for many things: it then holds their bounds and their smallest area. None
    of them shares more with the query than the bounds do, or adds less to the union than the
    smallest would. GIoU, DIoU and CIoU are at most IoU, so they share its bound.
    """
    shared = intersection(query, others)
    if kind == IOS:
        whole = minimum(query[4], others[4])
    else:
        whole = query[4] + maximum(others[4] - shared, _ZERO)
    # Lowered, because the exact formulas round differently.
    margin = maximum(floor * np.float32(1 - 1e-5) - np.float32(1e-7), _ZERO)
    mask: int = shared > margin * whole
    return mask


@inline
def _hull(a: Box, b: Box) -> tuple[Lanes, Lanes]:
    """The width and height of the smallest box around both."""
    return maximum(a[2], b[2]) - minimum(a[0], b[0]), maximum(a[3], b[3]) - minimum(a[1], b[1])


@inline
def box_overlap(kind: int, a: Box, b: Box) -> Lanes:
    shared = intersection(a, b)
    union = a[4] + b[4] - shared
    if kind == IOS:
        return ratio(shared, minimum(a[4], b[4]))
    iou = ratio(shared, union)
    if kind == IOU:
        return iou
    width, height = _hull(a, b)
    if kind == GIOU:
        return iou - ratio(maximum(width * height - union, _ZERO), width * height)
    # Twice the distance between the centres; differences first, to keep precision far from 0.
    dx, dy = (a[0] - b[0]) + (a[2] - b[2]), (a[1] - b[1]) + (a[3] - b[3])
    return iou - ratio((dx * dx + dy * dy) * _QUARTER, width * width + height * height)


class PlainIoU(NamedTuple):
    """The usual measure has a type of its own: loops run a fifth faster without the others."""

    kind: int

    def entry(self, corners: Floats, row: int) -> Box:
        return box_at(corners, row)

    def overlaps(self, comparison: Comparison) -> Lanes:
        return box_overlap(IOU, comparison.query, comparison.others)


class BoxOverlap(NamedTuple):
    """GIoU, DIoU or intersection over smaller. One compilation serves them all."""

    kind: int

    def entry(self, corners: Floats, row: int) -> Box:
        return box_at(corners, row)

    def overlaps(self, comparison: Comparison) -> Lanes:
        return box_overlap(self.kind, comparison.query, comparison.others)


class CompleteIoU(NamedTuple):
    """DIoU less a penalty for differing aspect (Zheng et al. 2020)."""

    kind: int
    aspects: Floats  # By row: arctan(width / height), as a share of a right angle.

    def entry(self, corners: Floats, row: int) -> Box:
        return box_at(corners, row)

    def overlaps(self, comparison: Comparison) -> Lanes:
        query, row, others, rows, first, wanted, floor = comparison
        if floor >= 0:
            wanted &= may_exceed(IOU, query, others, floor)
        own = item(self.aspects, row)
        aspects = filled(own)
        while wanted:
            lane = first_lane(wanted)
            wanted &= wanted - 1
            aspects = where(1 << lane, item(self.aspects, item(rows, first + lane)), aspects)
        gap = (aspects - own) * (aspects - own)
        weight = ratio(gap, (1 - box_overlap(IOU, query, others)) + gap)
        return box_overlap(DIOU, query, others) - weight * gap


def check_overlap(overlap: object) -> str:
    if not isinstance(overlap, str) or overlap not in KINDS:
        raise ValueError(f"overlap must be one of {', '.join(KINDS)}, not {overlap!r}")
    return overlap


def box_shapes(corners: Floats, overlap: str) -> Shapes:
    if check_overlap(overlap) != "ciou":
        return Shapes(_MEASURES[overlap], corners)
    x1, y1, x2, y2 = corners.T
    aspects = np.arctan2(x2 - x1, y2 - y1, dtype=np.float64) / (math.pi / 2)
    return Shapes(CompleteIoU(CIOU, aspects.astype(x1.dtype)), corners)


@inline
def measure_of(variant: int | None) -> Measure:
    """From a value of `VARIANTS`, which enters a kernel far more quickly than a NamedTuple."""
    return if_none(variant, PlainIoU(IOU), BoxOverlap(variant))  # type: ignore[no-any-return, arg-type]


VARIANTS: dict[object, int | None] = {"iou": None, "giou": GIOU, "diou": DIOU, "ios": IOS}
_MEASURES = {name: measure_of.py_func(kind) for name, kind in VARIANTS.items()}  # type: ignore[attr-defined]
