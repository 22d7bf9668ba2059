"""Integer outputs with a scale and a zero point, widened only where they are read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from boxcull.arrays import FLOAT32, FLOAT64, Array, Floats, as_floats

Steps = tuple[float, float]  # Scale and zero point.


@dataclass(frozen=True)
class Quantized:
    values: Array
    scale: float
    zero_point: float

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def T(self) -> Self:  # noqa: N802  As an array has it.
        return type(self)(self.values.T, self.scale, self.zero_point)

    def reshape(self, *shape: int) -> Self:
        return type(self)(self.values.reshape(shape), self.scale, self.zero_point)

    def __getitem__(self, index: Any) -> Floats:
        real: Floats = (self.values[index].astype(FLOAT32) - self.zero_point) * self.scale
        return real


def highest_in(rows: Any, columns: slice) -> float:
    """The highest real value in these columns, without widening the others."""
    if type(rows) is not Quantized:
        return float(rows[:, columns].max())
    return (int(rows.values[:, columns].max()) - rows.zero_point) * rows.scale


def as_steps(quantization: Any) -> tuple[Steps | None, ...] | None:
    """One (scale, zero_point), or a list with one or None for each output."""
    if quantization is None:
        return None
    try:
        entries = list(quantization)
        several = any(entry is None or np.size(entry) != 1 for entry in entries)
        return tuple(map(_as_pair, entries if several else [entries]))
    except (TypeError, ValueError):
        raise ValueError(
            "quantization must be (scale, zero_point) with a scale above 0, or a list of those "
            f"with one for each output, not {quantization!r}"
        ) from None


def _as_pair(entry: Any) -> Steps | None:
    if entry is None:
        return None
    scale, zero_point = (as_floats(number, "quantization").item() for number in entry)
    if not (0 < scale < math.inf and math.isfinite(zero_point) and zero_point % 1 == 0):
        raise ValueError
    return scale, zero_point


def as_real(outputs: list[Array], steps: Sequence[Steps | None] | None) -> list[Any]:
    """Each output as floats, or as `Quantized`."""
    if steps is not None and len(steps) != len(outputs):
        raise ValueError(
            f"quantization has {len(steps)} (scale, zero_point) for {len(outputs)} outputs: "
            "give one for each, in the same order"
        )
    return [_as_real(output, steps and steps[index]) for index, output in enumerate(outputs)]


def _as_real(output: Array, steps: Any) -> Any:
    if output.dtype.kind == "b":
        raise ValueError("output holds True and False, not a model's numbers: pass it unchanged")
    if output.dtype.kind == "f":
        if steps:
            raise ValueError("quantization is for an output of integers, but this one holds floats")
        return output
    if steps:
        return Quantized(output, *steps)
    if output.itemsize > 2:
        return output.astype(FLOAT64)
    raise ValueError(
        f"output holds {output.dtype} values, so the model is quantised: pass its scale and zero "
        "point as quantization="
    )
