"""Large calls on two threads, beside the same calls on one."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

import boxcull
from benchmarks.agreement import DisagreementError
from benchmarks.harness import Contender, Work
from benchmarks.recordings import SIDE, YOLOV8, recordings
from benchmarks.scenes import scene
from benchmarks.settings import Settings


def batch(settings: Settings, size: int) -> Work:
    recorded = recordings(YOLOV8, settings)
    inputs = []
    for start in range(0, len(recorded), size):
        outputs, shapes = zip(*recorded[start : start + size], strict=True)
        transforms = [boxcull.Transform.letterbox(shape, SIDE) for shape in shapes]
        inputs.append((np.concatenate(outputs), transforms))
    return _work(boxcull.postprocess_batch, inputs)


def nms(settings: Settings, count: int, classes: int) -> Work:
    rng = settings.rng()
    scenes = [scene(count, rng, classes) for _ in range(2)]
    return _work(partial(boxcull.batched_nms, iou_threshold=0.45), scenes)


def iou(settings: Settings, count: int) -> Work:
    return _work(boxcull.iou, [np.vsplit(scene(2 * count, settings.rng()).boxes, 2)])


def _work(function: Callable, inputs: Sequence) -> Work:
    def on(threads: int) -> Contender:
        def call(*arguments: object) -> object:
            boxcull.set_threads(threads)
            try:
                return function(*arguments)
            finally:
                boxcull.set_threads(None)

        return Contender(call, tuple)

    return Work(inputs, on(2), {"one thread": on(1)}, _compare)


def _compare(given: object, two: object, one: object, name: str) -> set[str]:
    if not (two == one if isinstance(two, list) else np.array_equal(two, one)):
        raise DisagreementError("the results depend on the number of threads")
    return set()
