"""`postprocess` on each head, against Ultralytics or a NumPy decoder of that one form."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from ultralytics.utils import ops
from ultralytics.utils.nms import non_max_suppression

import boxcull
from benchmarks.agreement import DisagreementError
from benchmarks.harness import Contender, Work
from benchmarks.settings import Settings
from benchmarks.work.head_decoders import DECODERS, SCORE
from benchmarks.work.head_forms import INT8, Case, cases
from benchmarks.work.postprocess import IOU

_LEAST_MASK_IOU = 0.97


def boxes(settings: Settings, form: str) -> Work:
    def prepare(case: Case) -> tuple:
        padding, content, image = np.float32(case.transform.axes * 2).T
        return (padding, image / content, image), *case.outputs

    peers = {"NumPy": Contender(DECODERS[form], prepare)}
    return Work(cases(form, settings), _ours(form), peers, _compare)


def pose(settings: Settings, form: str) -> Work:
    def theirs(transform: boxcull.Transform, output: torch.Tensor) -> tuple:
        rows = _ultralytics_rows(transform, output, form, classes=1)
        points = rows[:, 6:].view(len(rows), 17, 3)
        return rows, ops.scale_coords(transform.input_shape, points, transform.image_shape)

    return Work(cases(form, settings), _ours(form), _ultralytics(theirs), _compare)


def segment(settings: Settings, form: str = "segment") -> Work:
    def theirs(transform: boxcull.Transform, output: torch.Tensor, planes: torch.Tensor) -> tuple:
        rows = _ultralytics_rows(transform, output, form, classes=80)
        shape = transform.image_shape
        return rows, ops.process_mask_native(planes[0], rows[:, 6:], rows[:, :4], shape)

    inputs, ours = cases(form, settings), _ours(form)
    (peer,) = (peers := _ultralytics(theirs)).values()
    overlaps = []
    for case in inputs:
        found, answer = ours.call(*case), peer.call(*peer.prepare(case))
        own, other = _matched(found, peer.read(answer))
        a, b = found.masks.to_dense()[own], answer[1].numpy()[other] > 0
        shared, either = (a & b).sum(axis=(1, 2)), (a | b).sum(axis=(1, 2))
        overlaps.extend(shared[either > 0] / either[either > 0])
    note = f"masks agree at a mean IoU of {np.mean(overlaps):.3f}"
    if np.mean(overlaps) < _LEAST_MASK_IOU:
        raise DisagreementError(note)
    return Work(inputs, ours, peers, _compare, notes=[note])


def _ours(form: str) -> Contender:
    options = {} if "final" in form or "detr" in form else {"iou_threshold": IOU}
    options |= {"quantization": INT8} if form == "int8" else {}
    return Contender(partial(boxcull.postprocess, **options), tuple)


def _ultralytics(call: Callable[..., tuple]) -> dict[str, Contender]:
    def prepare(case: Case) -> tuple:
        return case.transform, *map(torch.from_numpy, case.outputs)

    def read(answer: tuple) -> tuple:
        rows = answer[0].numpy()
        return rows[:, :4], rows[:, 4], rows[:, 5]

    return {"Ultralytics": Contender(call, prepare, read)}


def _ultralytics_rows(
    transform: boxcull.Transform, output: torch.Tensor, form: str, classes: int
) -> torch.Tensor:
    if "yolov5" in form:
        # It has no objectness, so the anchors that pass are put into YOLOv8's form first.
        rows = output[0, output[0, :, 4] > SCORE]
        output = torch.cat([rows[:, :4], rows[:, 5:85] * rows[:, 4:5], rows[:, 85:]], 1).T[None]
        # Six anchors would be taken for the columns of an end-to-end output.
        output = torch.nn.functional.pad(output, (0, 7))
    (rows,) = non_max_suppression(output, SCORE, IOU, nc=classes, end2end="final" in form)
    ops.scale_boxes(transform.input_shape, rows[:, :4], transform.image_shape)
    return rows


def _matched(ours: boxcull.Detections, theirs: tuple) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each side that are the same detections, which must be all that have an area."""
    boxes, scores, class_ids = theirs
    rotated = ours.rotated_boxes is not None
    seen = np.flatnonzero((boxes[:, 2:4] > (0 if rotated else boxes[:, :2])).all(axis=1))
    if len(seen) != len(ours):
        raise DisagreementError(f"boxcull keeps {len(ours)} boxes, and the peer {len(seen)}")
    # Peers scale a rotated box's sides by the x and y scales whatever its angle.
    own_boxes, pixels = (ours.rotated_boxes, 1) if rotated else (ours.boxes, 0.01)
    alike = (
        (np.abs(own_boxes[:, None] - boxes[seen]) < pixels).all(axis=2)
        & (np.abs(ours.scores[:, None] - scores[seen]) < 1e-5)
        & (ours.class_ids[:, None] == class_ids[seen])
    )
    if not alike.any(axis=1).all():
        raise DisagreementError(f"only boxcull gives {own_boxes[~alike.any(axis=1)].tolist()}")
    own, other = alike.nonzero()
    return own, seen[other]


def _compare(given: Case, ours: boxcull.Detections, theirs: tuple, name: str) -> set[str]:
    _matched(ours, theirs)
    return set()
