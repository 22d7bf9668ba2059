"""Everyday calls on inputs that are not plain arrays, or that do little work for each box."""

from functools import partial

import numpy as np
import supervision
import torch
import torchvision

import boxcull
from benchmarks.agreement import DisagreementError
from benchmarks.harness import Contender, Work
from benchmarks.scenes import Boxes, scene
from benchmarks.settings import Settings

_IOU = 0.45


def convert(settings: Settings, count: int, inputs: int) -> Work:
    def contender(call: object, wrap: object) -> Contender:
        return Contender(call, lambda given: (wrap(given.boxes), "xyxy", "cxcywh"), np.asarray)

    ours = contender(boxcull.convert_boxes, np.asarray)
    peers = {"torchvision": contender(torchvision.ops.box_convert, torch.from_numpy)}
    return Work(_scenes(settings, count, inputs), ours, peers, _compare)


def paired(settings: Settings, count: int, inputs: int) -> Work:
    def by_hand(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        width = (np.minimum(a[:, 2], b[:, 2]) - np.maximum(a[:, 0], b[:, 0])).clip(0)
        height = (np.minimum(a[:, 3], b[:, 3]) - np.maximum(a[:, 1], b[:, 1])).clip(0)
        areas = sum((c[:, 2] - c[:, 0]) * (c[:, 3] - c[:, 1]) for c in (a, b))
        return width * height / (areas - width * height)

    def prepare(given: Boxes) -> tuple:
        return given.boxes, given.boxes + 3

    ours = Contender(partial(boxcull.iou, paired=True), prepare)
    peers = {"NumPy": Contender(by_hand, prepare)}
    return Work(_scenes(settings, count, inputs), ours, peers, _compare)


def tensor_columns(settings: Settings, count: int, inputs: int) -> Work:
    def prepare(given: Boxes) -> tuple:
        table = torch.from_numpy(np.column_stack(given[:3]).astype(np.float32))
        return table[:, :4], table[:, 4], table[:, 5], _IOU

    ours, peer = (
        Contender(call, prepare, lambda kept: np.sort(kept.numpy()))
        for call in (boxcull.batched_nms, torchvision.ops.batched_nms)
    )
    return Work(_scenes(settings, count, inputs), ours, {"torchvision": peer}, _compare)


def detections(settings: Settings, count: int, inputs: int) -> Work:
    def theirs(given: Boxes) -> tuple:
        return supervision.Detections(given.boxes, None, given.scores, given.class_ids), _IOU

    ours = Contender(
        boxcull.suppress,
        lambda given: (boxcull.Detections(*given[:3]),),
        lambda kept: np.sort(kept.scores),
    )
    peer = Contender(supervision.Detections.with_nms, theirs, lambda kept: np.sort(kept.confidence))
    return Work(_scenes(settings, count, inputs), ours, {"supervision": peer}, _compare)


def _scenes(settings: Settings, count: int, inputs: int) -> list[Boxes]:
    rng = settings.rng()
    return [scene(count, rng, classes=5) for _ in range(inputs)]


def _compare(given: Boxes, ours: np.ndarray, theirs: np.ndarray, name: str) -> set[str]:
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=1e-6, atol=1e-5):
        raise DisagreementError("the results differ")
    return set()
