"""What every method of suppression works on."""

from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Floats, Indices
from boxcull.geometry.overlap import Shapes


class Pool(NamedTuple):
    """Checked candidates. All arrays go by row."""

    shapes: Shapes
    scores: Floats
    class_ids: Indices | None  # None where all candidates compete.
    thresholds: Any  # Of overlap: one float, or an array that is the same within a class.
    rows: Indices | None = None  # The candidates, if not all rows are.

    @property
    def size(self) -> int:
        return len(self.scores if self.rows is None else self.rows)


def require_not_negative(scores: Floats, method: str, rows: Indices | None = None) -> None:
    """For methods that multiply scores or weigh by them. Only these rows, or all, must pass."""
    if np.count_nonzero(scores < 0) and (rows is None or (scores[rows] < 0).any()):
        row = scores.argmin() if rows is None else rows[scores[rows].argmin()]
        raise ValueError(
            f"scores[{row}] is {scores[row]}, but {method} has no meaning for negative scores: "
            "if they are logits, apply a sigmoid first"
        )
