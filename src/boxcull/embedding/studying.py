"""What the graph must do, learnt from a run of the original, and what it cannot do."""

from typing import Any, Literal, NamedTuple

import numpy as np

from boxcull.arrays import NO_LIMIT, Array, Shape
from boxcull.detector import Detector
from boxcull.detector.feeding import Batch
from boxcull.detector.inputs import ModelInput, read_input
from boxcull.detector.record import Embedding
from boxcull.detector.sessions import Network
from boxcull.embedding.after import Layout
from boxcull.heads.outputs import one_image
from boxcull.heads.protocol import Candidates
from boxcull.heads.tasks import Pose, Task
from boxcull.heads.yolo import Yolo
from boxcull.heads.yolox import Yolox
from boxcull.names import ClassNames
from boxcull.postprocessing import settle
from boxcull.postprocessing.planning import Steps
from boxcull.rules import ByClass, lowest

_CANDIDATES_TO_CHECK = 200


class Probe(NamedTuple):
    """A run of the original."""

    image: Array  # RGB.
    batch: Batch
    output: Array
    threshold: float  # A score that some of its candidates exceed.
    options: dict[str, Any]


class Subject(NamedTuple):
    record: Embedding
    names: ClassNames
    input: ModelInput
    output: str
    layout: Layout
    probe: Probe


def study(
    network: Network, detector: Detector, preprocess: bool, threshold_inputs: bool
) -> Subject:
    model_input, shape = read_input(network.inputs, network.metadata), detector.input_shape
    quantization = detector.options.get("input_quantization")
    _require(
        model_input.batch_size in (None, 1),
        f"a fixed batch of {model_input.batch_size}, since the answer is for one image",
        "export it with a batch of 1",
    )
    _require(
        not (preprocess and quantization),
        "the preprocessing for a quantised input",
        "pass preprocess=False",
    )
    image = _probe_image(shape, padded=detector.recipe.resize != "stretch")
    (batch,) = detector.preprocess([image], channel_order="rgb", input_shape=shape)
    (raw,) = detector.infer(batch)
    options = detector.decoding_options | {"input_shape": shape}
    outputs, steps = settle(one_image(raw), None, options)
    head = _dense_head(steps)
    _require_plain_rules(steps, threshold_inputs)
    index = getattr(head, "output", 0)
    _require(
        raw[index].dtype in (np.float32, np.float16) and raw[index].ndim == 3,
        f"an output of {raw[index].dtype} {raw[index].shape}",
        "export the model with a float32 or float16 output that has a batch axis",
    )
    found = head.decode(outputs, steps.request._replace(score_floor=0.0))
    _require(
        len(found.scores) > 0,
        "a model that scores a test pattern 0 everywhere, since the result could not be checked",
        "check the export",
    )
    rows = outputs[index].T if head.channels_first else outputs[index]
    task = getattr(head, "task", None)
    layout = Layout(
        channels_first=head.channels_first,
        objectness=isinstance(head, Yolox) or head.objectness >= 0,
        class_count=head.class_count,
        anchors=head.anchors,
        keypoint_shape=task.shape if isinstance(task, Pose) else None,
        units=_units(found, rows, shape),
        input_shape=shape,
    )
    score, iou, classes, agnostic, limit, *_ = steps.rules
    everyone = np.arange(head.class_count)
    record = Embedding(
        head=head.name,
        class_count=head.class_count,
        preprocess=preprocess,
        input_shape=shape,
        recipe=detector.recipe,
        threshold_inputs=threshold_inputs,
        score_threshold=lowest(score),
        iou_threshold=lowest(iou),
        class_thresholds=score.of(everyone).tolist() if isinstance(score, ByClass) else None,
        classes=None if classes is None else np.unique(classes).tolist(),
        class_agnostic=agnostic,
        max_detections=None if limit == NO_LIMIT else limit,
        input_quantization=quantization and (float(quantization[0]), int(quantization[1])),
    )
    probe = Probe(image, batch, raw[index], _low_threshold(found.scores), options)
    return Subject(record, steps.names, model_input, network.outputs[index].name, layout, probe)


def _require(condition: object, what: str, cure: str) -> None:
    if not condition:
        raise ValueError(f"cannot embed {what}: {cure}")


def _dense_head(steps: Steps) -> Yolo | Yolox:
    head = steps.head
    if isinstance(head, Yolox) or (isinstance(head, Yolo) and type(head.task) in (Task, Pose)):
        return head
    why = "it needs no NMS" if head.final else "only YOLO heads with boxes or keypoints can be"
    raise ValueError(f"cannot embed a {head.name} head ({why}): run the model with Detector")


def _require_plain_rules(steps: Steps, threshold_inputs: bool) -> None:
    rules, cure = steps.rules, "leave it out, or run the model with Detector"
    operator = "since ONNX's NonMaxSuppression"
    _require(rules.method == "greedy", f"this method, {operator} is greedy", cure)
    _require(rules.overlap == "iou", f"this overlap, {operator} measures the IoU of boxes", cure)
    _require(
        not isinstance(rules.iou_threshold, ByClass),
        f"an iou_threshold by class, {operator} takes one",
        "give one number",
    )
    _require(not steps.request.multi_label, "multi_label, as the graph gives a box one class", cure)
    _require(rules.max_candidates == NO_LIMIT, "max_candidates, as the graph weighs them all", cure)
    _require(
        not (threshold_inputs and isinstance(rules.score_threshold, ByClass)),
        "a score_threshold by class with threshold_inputs, whose input is one number",
        "leave one of them out",
    )


def _probe_image(shape: Shape, padded: bool) -> Array:
    """Coloured blocks that need padding, by an odd amount, but no resizing, which is inexact."""
    height = shape[0] - (shape[0] // 8 | 1) * padded
    blocks = np.random.default_rng(0).integers(64, 192, (8, 8, 3), np.uint8)
    rows, columns = (np.arange(side) * len(blocks) // side for side in (height, shape[1]))
    return blocks[rows[:, None], columns]


def _units(
    found: Candidates, rows: Array, shape: Shape
) -> Literal["pixels", "normalized", "cells"]:
    """By what decoding did to the boxes' centres. The check confirms it."""
    centres, raw = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2, rows[found.source_indices, :2]
    if np.allclose(centres, raw, atol=0.01):
        return "pixels"
    scaled = raw * np.array(shape[::-1])
    return "normalized" if np.allclose(centres, scaled, atol=0.01) else "cells"


def _low_threshold(scores: Array) -> float:
    levels = np.unique(scores)
    return float(levels[-_CANDIDATES_TO_CHECK]) if len(levels) >= _CANDIDATES_TO_CHECK else 0.0
