"""A built-in head, fitted to an output's shapes: one way in which that output could be read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Array, Floats, Shape, as_floats
from boxcull.heads.protocol import Head, Request
from boxcull.jit import brief_kernel
from boxcull.lanes import WIDTH, filled, highest, item, load, maximum

# Normalised boxes reach a little past 1; boxes in pixels reach the far side of the input.
NORMALIZED_REACH = 2.0
SLACK = 0.02  # How far rounding to 8 bits may put a score outside 0 to 1.
_SAMPLES = 64


class Clues(NamedTuple):
    """What is known before any value is read. Shapes have no batch axis."""

    shapes: tuple[tuple[int, ...], ...]
    class_count: int | None
    keypoint_shape: Shape | None
    input_shape: Shape | None


class Reading(Head):
    """Its outputs may be `Quantized`, which gives floats when it is indexed."""

    layout: str
    """What it takes the output to hold, in words."""
    anchors: int | None = None
    """Their number, for a head with a grid."""
    anchors_per_cell = 1
    usual = True
    """Whether models are known to come like this. If not, it must be asked for."""
    in_own_order = True
    """Whether its axes are in the order that its family exports."""
    plain = False
    """Whether it is taken when the values point to nothing else."""

    def answers_to(self, name: str) -> bool:
        return name == self.name

    def is_evident(self, outputs: Sequence[Any]) -> bool:
        """Whether the values point to this reading."""
        return False

    def is_belied(self, outputs: Sequence[Any]) -> bool:
        """Whether the values speak against taking a plain reading for want of another."""
        return False

    def is_conceivable(self, outputs: Sequence[Any]) -> bool:
        """Whether the values are so like its own that no other reading may be taken by default."""
        return False

    def variant(self, outputs: Sequence[Any]) -> "Reading":
        """Itself, or a relative that decodes alike but wants other preprocessing."""
        return self

    def implied_input(self) -> Shape | None:
        """The model's input, if the shapes tell."""
        return None

    def input_shape(self, request: Request) -> Shape:
        shape = request.input_shape or self.implied_input()
        if shape is None:
            raise ValueError(
                f"this {self.name} output does not tell the size of the model's input, which its "
                "boxes depend on: pass input_shape"
            )
        return shape

    def pixel_scale(self, request: Request, reach: float) -> Floats | None:
        """x, y, x and y factors for boxes that are normalised, given how far the boxes reach."""
        if request.normalized and reach > NORMALIZED_REACH:
            raise ValueError(f"normalized=True does not suit boxes that reach {reach:.4g}")
        if reach > NORMALIZED_REACH or request.normalized is False:
            return None
        return np.array(self.input_shape(request)[::-1] * 2, np.float32)

    def refuse(self, option: str, why: str) -> None:
        raise ValueError(f'{option} has no meaning for head="{self.name}", {why}: leave it out')


def to_pixels(values: Floats, scale: Floats) -> None:
    """Scale in place. What overflows is refused further on."""
    with np.errstate(over="ignore"):
        values *= scale


def sample(rows: Any) -> Floats:
    """Some evenly spread rows, as floats."""
    return np.asarray(rows[:: max(rows.shape[0] // _SAMPLES, 1)], np.float32)


def middle(values: Array) -> float:
    """The median, near enough, at a fraction of `np.median`'s cost for a sample."""
    ordered = values.flatten()
    ordered.sort()
    return float(ordered[len(ordered) // 2]) if len(ordered) else 0.0


def peaks(rows: Array) -> Floats:
    """`max(axis=1)`, which NumPy does slowly for short rows. NaN may be passed over."""
    values = as_floats(rows, "output")
    found = np.empty(len(values), values.dtype)
    _write_peaks(values, found)
    return found


@brief_kernel
def _write_peaks(rows: Floats, found: Floats) -> None:
    width = rows.shape[1]
    for row in range(len(rows)):
        peak = rows.dtype.type(-np.inf)
        if width >= WIDTH:
            best = filled(peak)
            for step in range(0, width, WIDTH):
                best = maximum(load(rows, row * width + min(step, width - WIDTH)), best)
            peak = highest(best)
        else:
            for column in range(width):
                peak = maximum(item(rows, row * width + column), peak)
        found[row] = peak


def are_probabilities(values: Array) -> bool:
    return _all_between(as_floats(values, "output").ravel(), -SLACK, 1 + SLACK)


def are_angles(values: Array) -> bool:
    """Whether they are within a little more than one turn, in radians."""
    return _all_between(as_floats(values, "output").ravel(), -7.0, 7.0)


@brief_kernel
def _all_between(values: Floats, low: float, high: float) -> bool:
    least, most, outside = values.dtype.type(low), values.dtype.type(high), False
    for at in range(len(values)):
        outside |= not ((item(values, at) >= least) & (item(values, at) <= most))
    return not outside
