"""How the time and memory of `nms` grow with the number of boxes, at constant density."""

import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from time import perf_counter
from typing import Any

import numpy as np

import boxcull
from benchmarks.agreement import require_greedy
from benchmarks.results import Figure, Result
from benchmarks.scenes import Boxes, Layout
from benchmarks.settings import Settings

SIZES = (10_000, 100_000, 1_000_000, 10_000_000)
# Each size rotates over this many boxes in all, so that small inputs do not sit in the cache.
_ROTATED_BOXES = 2_000_000
THRESHOLDS = (0.0, 0.45, 0.95)
_HOPELESS_CALL = 60.0
_PASSES = 4


def key(count: int, threshold: float) -> str:
    return f"{count} at {threshold}"


@dataclass(frozen=True)
class Growth:
    """A row whose figures are the worst cost of ten times the boxes, and the most bytes a box."""

    layout: Layout
    most_per_decade: float
    most_bytes: float | None = None

    def __call__(self, settings: Settings) -> Result:
        rng, seconds, notes = settings.rng(), {}, []
        times: dict[float, list[float]] = {threshold: [] for threshold in THRESHOLDS}
        bytes_a_box = 0.0
        for count in SIZES[: 3 if settings.quick else None]:
            inputs = [self.layout(count, rng) for _ in range(max(_ROTATED_BOXES // count, 1))]
            for threshold, earlier in times.items():
                if len(earlier) > 1 and earlier[-1] ** 2 / earlier[-2] > _HOPELESS_CALL:
                    notes.append(f"{key(count, threshold)} was left out: it would take minutes")
                    continue
                taken, peak = _measure(inputs, threshold, settings)
                seconds[key(count, threshold)] = taken
                earlier.append(taken)
                bytes_a_box = max(bytes_a_box, peak / count)
        steps = [b / a for series in times.values() for a, b in pairwise(series)]
        figures = [
            Figure(np.inf if notes else max(steps), self.most_per_decade, at_most=True),
            Figure(bytes_a_box, self.most_bytes, at_most=True, unit=" B"),
        ]
        return Result(figures, seconds, notes)


def traced(call: Callable[[], Any]) -> tuple[Any, int]:
    """A call's result and its peak bytes. NumPy reports to tracemalloc."""
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _nms(given: Boxes, threshold: float) -> np.ndarray:
    return boxcull.nms(given.boxes, given.scores, threshold, class_ids=given.class_ids)


def _measure(inputs: list[Boxes], threshold: float, settings: Settings) -> tuple[float, int]:
    given, count = inputs[0], len(inputs[0].scores)
    # Neither timed nor traced, since a new size may take a path that has yet to compile.
    kept = _nms(given, threshold)
    # No peer is exact and quick on all these layouts, so a sample is held to the greedy rule.
    sample = settings.rng().integers(0, count, np.clip(10**7 // count, 4, 200))
    require_greedy(given, threshold, np.sort(kept), sample, "boxcull")
    _, peak = traced(lambda: _nms(given, threshold))
    passes = []
    # The best pass, since a virtual machine can take long to back memory that is new to it.
    for _ in range(_PASSES):
        began = perf_counter()
        for each in inputs:
            _nms(each, threshold)
        passes.append((perf_counter() - began) / len(inputs))
    return min(passes), peak
