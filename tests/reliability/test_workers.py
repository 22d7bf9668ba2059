"""The same answers from threads, from worker processes, and after many calls."""

import functools
import gc
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import boxcull
from benchmarks import scenes
from tests.head_outputs import grid_rows, prototypes, with_extras

PHOTO = Path(__file__).parents[2] / "examples/coffee.png"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")


@pytest.fixture(scope="module")
def detector():
    """Its boxes depend on the image's brightness, so answers that were mixed up would show."""
    rows = grid_rows().T[None]
    is_box = (np.arange(rows.shape[1]) < 4).astype(np.float32)[:, None]
    graph = helper.make_graph(
        [
            helper.make_node("ReduceMax", ["images"], ["brightest"], keepdims=0),
            helper.make_node("Mul", ["brightest", "is_box"], ["shift"]),
            helper.make_node("Add", ["rows", "shift"], ["output0"]),
        ],
        "shifting",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, (1, 3, 256, 256))],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, rows.shape)],
        [numpy_helper.from_array(rows, "rows"), numpy_helper.from_array(is_box, "is_box")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return boxcull.Detector(model.SerializeToString(), head="yolov8")


def detect(detector, seed):
    image = np.full((90 + seed, 200, 3), 130 + 5 * seed, np.uint8)
    boxes, scores, class_ids = scenes.scene(300 + 700 * seed, np.random.default_rng(seed))
    return [
        detector(image),
        detector.detect_batch([image, image[::2], image[:, ::2]]),
        boxcull.nms(boxes, scores).tolist(),
        boxcull.nms(boxes, scores, class_ids=class_ids).tolist(),
    ]


def everything(detector, seed):
    boxes, scores, class_ids = scenes.scene(200 + 90 * seed, np.random.default_rng(seed))
    found, rows = boxcull.Detections(boxes, scores, class_ids), grid_rows(seed=seed)
    tensor, transform = boxcull.preprocess(PHOTO, 256)
    segmented = [with_extras(rows, "seg").T[None], prototypes()[None]]
    return [
        *detect(detector, seed),
        tensor.tobytes(),
        boxcull.iou(boxes, boxes[:99]).tobytes(),
        boxcull.postprocess(rows.T[None], transform, head="yolov8", score_threshold=seed / 20),
        boxcull.postprocess_batch(segmented, transform, head="yolov8-seg"),
        [boxcull.suppress(found, method=name) for name in ("soft", "matrix", "merge")],
        boxcull.fuse([found, found[::2]]),
        boxcull.draw(PHOTO, found[:9]).tobytes(),
    ]


def test_eight_threads_at_once(detector):
    expected = [everything(detector, seed) for seed in range(8)]
    together, pillows_limit = threading.Barrier(8), Image.MAX_IMAGE_PIXELS

    def work(seed):
        together.wait(120)
        return everything(detector, seed % 8)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(work, range(24))) == expected * 3
    finally:
        sys.setswitchinterval(interval)
    assert pillows_limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("start", [pytest.param("fork", marks=linux_only), "spawn"])
def test_workers_that_are_sent_a_detector(detector, start):
    expected = [detect(detector, seed) for seed in range(6)]
    with multiprocessing.get_context(start).Pool(2) as pool:
        answers = pool.map_async(functools.partial(detect, detector), range(6))
        assert answers.get(120) == expected


def holds_in_a_fork(claim):
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(not claim()))
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode == 0


@linux_only
def test_a_fork_inherits_a_detector_that_has_run(detector):
    expected = detect(detector, 3)
    assert holds_in_a_fork(lambda: detect(detector, 3) == expected)


@linux_only
def test_a_fork_can_compile_though_another_thread_was_compiling():
    compiling = threading.Event()

    def compile_slowly():
        with global_compiler_lock:
            compiling.set()
            threading.Event().wait(0.3)

    def can_compile():
        with global_compiler_lock:
            return True

    threading.Thread(target=compile_slowly).start()
    compiling.wait()
    assert holds_in_a_fork(can_compile)


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


@linux_only
def test_100_000_calls_leave_memory_flat():
    boxes, scores, class_ids = scenes.scene(40, np.random.default_rng(0))
    output = np.ascontiguousarray(grid_rows((64, 64)).T[None])
    found = boxcull.Detections(boxes, scores, class_ids)

    def call(numbers):
        # Thresholds and shapes never recur, so that a cache with no bound would grow.
        for number in numbers:
            share, transform = number / 10**5, boxcull.Transform.letterbox((50, 50 + number), 64)
            boxcull.nms(boxes, scores, share)
            boxcull.nms(found.boxes, found.scores, class_ids=class_ids)
            boxcull.iou(boxes, boxes)
            boxcull.suppress(found, iou_threshold=share)
            boxcull.postprocess(output, transform, head="yolov8", iou_threshold=share)

    call(range(2000))
    resident, blocks = resident_bytes(), sys.getallocatedblocks()
    call(range(2000, 22_000))
    assert resident_bytes() - resident < 2_000_000
    assert sys.getallocatedblocks() - blocks < 2000
