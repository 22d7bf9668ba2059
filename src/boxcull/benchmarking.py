"""How long each stage of a detector takes on one image."""

import numbers
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Floats, Shape
from boxcull.detector import Detector
from boxcull.detector.mistakes import refuse_model_path
from boxcull.media.images import FILE_TYPES, ChannelOrder, ImageLike, read_image

STAGES = ("preprocess", "inference", "postprocess")


class Timing(NamedTuple):
    """One stage's time over all runs, in milliseconds, and its share of the total, from 0 to 1."""

    mean_ms: float
    std_ms: float
    median_ms: float
    p95_ms: float
    share: float


class Benchmark(NamedTuple):
    stages: dict[str, Timing]  # Each of STAGES, and "total".
    frames_per_second: float
    runs: int
    warmup: int
    input_shape: Shape
    detection_count: int

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`."""
        return self._asdict() | {"stages": {name: t._asdict() for name, t in self.stages.items()}}


def bench(detector: Detector, image: ImageLike, *, runs: int = 50, warmup: int = 5) -> Benchmark:
    """Time the detector's stages on one image. A file is read once, outside the timing.

    Args:
        runs: How many runs are timed.
        warmup: How many runs come first, untimed. The first of them may compile.
    """
    refuse_model_path(detector)
    for name, count in (("runs", runs), ("warmup", warmup)):
        if isinstance(count, bool) or not isinstance(count, numbers.Integral) or count < 1:
            raise ValueError(f"{name} must be a whole number from 1 up, not {count!r}")
    order: ChannelOrder | None = None
    if isinstance(image, FILE_TYPES):
        image, order = read_image(image).copy_as("bgr"), "bgr"
    marks = []
    for _ in range(warmup + runs):
        start = perf_counter()
        (batch,) = detector.preprocess([image], channel_order=order)
        prepared = perf_counter()
        (outputs,) = detector.infer(batch)
        inferred = perf_counter()
        found = detector.postprocess(outputs, batch.transforms[0])
        marks.append((start, prepared, inferred, perf_counter()))
    times = np.diff(marks[warmup:]) * 1000
    total = times.sum(axis=1)
    columns = dict(zip(STAGES, times.T, strict=True)) | {"total": total}
    stages = {name: _timing(column, total) for name, column in columns.items()}
    rate, shape = 1000 / stages["total"].mean_ms, batch.transforms[0].input_shape
    return Benchmark(stages, rate, int(runs), int(warmup), shape, len(found))


def _timing(times: Floats, total: Floats) -> Timing:
    median, p95 = np.percentile(times, (50, 95))
    return Timing(*map(float, (times.mean(), times.std(), median, p95, times.sum() / total.sum())))
