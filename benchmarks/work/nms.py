"""Greedy suppression of upright boxes."""

from collections.abc import Callable, Sequence
from operator import attrgetter

import cv2
import lsnms
import numpy as np
import onnxruntime
import powerboxes
import supervision
import torch
import torchvision
from onnx import TensorProto, helper, numpy_helper
from sahi.postprocess import backends, combine

import boxcull
from benchmarks.agreement import compare_kept
from benchmarks.harness import Contender, Work
from benchmarks.recordings import YOLOV8, candidates, recordings
from benchmarks.scenes import Boxes, Layout
from benchmarks.settings import Settings


def real(settings: Settings, score_threshold: float, by_class: bool, photos: int = 128) -> Work:
    outputs = recordings(YOLOV8, settings)[:photos]
    found = [candidates(output, score_threshold) for output, _ in outputs]
    # Several peers refuse empty input, and scores that are not positive.
    inputs = [
        Boxes(boxes, np.maximum(scores, 1e-12), class_ids if by_class else None)
        for boxes, scores, class_ids in found
        if len(scores)
    ]
    return _work(inputs, 0.5)


def synthetic(
    settings: Settings,
    layout: Layout,
    count: int,
    inputs: int,
    threshold: float = 0.45,
    too_slow: Sequence[str] = (),
) -> Work:
    rng = settings.rng()
    return _work([layout(count, rng) for _ in range(inputs)], threshold, too_slow)


def _work(inputs: Sequence[Boxes], threshold: float, too_slow: Sequence[str] = ()) -> Work:
    by_class = inputs[0].class_ids is not None
    count = round(np.mean([len(given.scores) for given in inputs]))
    reach = max(float(given.boxes.max()) for given in inputs)
    if count > 5_000:
        too_slow = [*too_slow, "supervision"]  # It builds the whole matrix of overlaps.
    peers = {
        name: peer
        for name, make in _PEERS.items()
        if name not in too_slow and (peer := make(threshold, by_class))
    }

    def compare(given: Boxes, ours: np.ndarray, theirs: np.ndarray, name: str) -> set[str]:
        shift = reach * given.class_ids.max() if by_class and name == "torchvision" else 0.0
        return compare_kept(given, threshold, ours, np.asarray(theirs, np.int64), shift)

    notes = [f"left out as too slow: {', '.join(too_slow)}"] if too_slow else []
    return Work(inputs, _boxcull(threshold, by_class), peers, compare, notes=notes)


def _boxcull(threshold: float, by_class: bool) -> Contender:
    if by_class:
        return Contender(boxcull.batched_nms, lambda given: (*given, threshold))
    return Contender(boxcull.nms, lambda given: (*given[:2], threshold))


def _torchvision(threshold: float, by_class: bool) -> Contender:
    return Contender(
        torchvision.ops.batched_nms if by_class else torchvision.ops.nms,
        lambda given: (*map(torch.from_numpy, given[: 2 + by_class]), threshold),
    )


def _opencv(threshold: float, by_class: bool) -> Contender:
    def prepare(given: Boxes) -> tuple:
        xywh = given.boxes.astype(np.float64)
        xywh[:, 2:] -= xywh[:, :2]
        class_ids = [given.class_ids.astype(np.int32)] if by_class else []
        # It converts boxes fastest from a list, and columns fastest from arrays.
        return xywh.tolist(), given.scores, *class_ids, 0.0, threshold

    return Contender(cv2.dnn.NMSBoxesBatched if by_class else cv2.dnn.NMSBoxes, prepare)


def _onnxruntime(threshold: float, by_class: bool) -> Contender:
    constants = {"limit": np.int64(2**31 - 1), "iou": np.float32(threshold), "floor": np.float32(0)}
    graph = helper.make_graph(
        [helper.make_node("NonMaxSuppression", ["boxes", "scores", *constants], ["kept"])],
        "nms",
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in ("boxes", "scores")],
        [helper.make_tensor_value_info("kept", TensorProto.INT64, None)],
        [numpy_helper.from_array(np.array([value]), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 11)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def prepare(given: Boxes) -> tuple:
        # It takes a row of scores for each class; only the classes that occur get one.
        members = given.class_ids == np.unique(given.class_ids)[:, None] if by_class else [[True]]
        return ["kept"], {"boxes": given.boxes[None], "scores": (given.scores * members)[None]}

    return Contender(session.run, prepare, lambda outputs: outputs[0][:, 2])


def _lsnms(threshold: float, by_class: bool) -> Contender:
    return Contender(lsnms.nms, lambda given: (*given[:2], threshold, 0.0, given.class_ids))


def _powerboxes(function: Callable) -> Callable[[float, bool], Contender | None]:
    def make(threshold: float, by_class: bool) -> Contender | None:
        if by_class:
            return None
        return Contender(
            function, lambda given: (given.boxes, given.scores.astype(float), threshold, 0.0)
        )

    return make


def _sahi(threshold: float, by_class: bool) -> Contender:
    def prepare(given: Boxes) -> tuple:
        class_ids = given.class_ids if by_class else np.zeros(len(given.scores))
        return np.column_stack([given.boxes, given.scores, class_ids]), "IOU", threshold

    backends.set_postprocess_backend("numba")
    combine.nms(np.array([[0, 0, 1, 1, 1, 0.0]] * 2))  # Compiles it.
    return Contender(combine.batched_nms if by_class else combine.nms, prepare)


def _supervision(threshold: float, by_class: bool) -> Contender:
    def prepare(given: Boxes) -> tuple:
        rows = np.arange(len(given.scores))
        detections = supervision.Detections(
            given.boxes, confidence=given.scores, class_id=given.class_ids, tracker_id=rows
        )
        return detections, threshold, not by_class

    return Contender(supervision.Detections.with_nms, prepare, attrgetter("tracker_id"))


_PEERS = {
    "lsnms": _lsnms,
    "powerboxes": _powerboxes(powerboxes.nms),
    "powerboxes R-tree": _powerboxes(powerboxes.rtree_nms),
    "ONNX Runtime": _onnxruntime,
    "OpenCV": _opencv,
    "torchvision": _torchvision,
    "SAHI": _sahi,
    "supervision": _supervision,
}
