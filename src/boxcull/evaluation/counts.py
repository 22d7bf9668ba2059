"""Precision, recall and F1, from counts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Array, Floats, Indices


class Counts(NamedTuple):
    """Numbers, or arrays that broadcast. A ratio of nothing to nothing is 0."""

    right: Any
    found: Any
    objects: Any

    @property
    def precision(self) -> Any:
        return self.right / np.maximum(self.found, 1)

    @property
    def recall(self) -> Any:
        return self.right / np.maximum(self.objects, 1)

    @property
    def f1(self) -> Any:
        return 2 * self.right / np.maximum(self.found + self.objects, 1)


def count_above(
    scores: Floats, thresholds: Sequence[float], groups: Indices, group_count: int
) -> Array:
    """(thresholds, groups): how many scores are strictly above each of the ascending thresholds."""
    passed = np.asarray(thresholds, scores.dtype).searchsorted(scores)
    size = (len(thresholds) + 1) * group_count
    table = np.bincount(passed * group_count + groups, minlength=size).reshape(-1, group_count)
    return table[:0:-1].cumsum(axis=0)[::-1]
