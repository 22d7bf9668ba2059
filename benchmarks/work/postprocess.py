"""From a model's raw output to boxes in image pixels: decode, suppress by class, rescale, clip."""

from operator import attrgetter

import cv2
import numpy as np
import torch
import torchvision  # noqa: F401  Ultralytics uses its faster NMS only if it is already imported.
from ultralytics.utils.nms import non_max_suppression
from ultralytics.utils.ops import scale_boxes

import boxcull
from benchmarks.agreement import DisagreementError, compare_kept
from benchmarks.harness import Contender, Work
from benchmarks.recordings import SIDE, YOLOV8, Recording, candidates, fit, recordings
from benchmarks.scenes import Boxes
from benchmarks.settings import Settings

IOU = 0.7
_ULTRALYTICS_SHIFT = 7680 * 80


def real(settings: Settings, model: str, score_threshold: float) -> Work:
    def ours(output: np.ndarray, transform: boxcull.Transform) -> boxcull.Detections:
        return boxcull.postprocess(
            output, transform, score_threshold=score_threshold, iou_threshold=IOU
        )

    def compare(given: Recording, ours: tuple, theirs: tuple, name: str) -> set[str]:
        found = candidates(given.output, score_threshold)
        placed = found._replace(boxes=to_image(found.boxes, *_geometry(given.image_shape)))
        our_rows, their_rows = _rows_of(Boxes(*ours), placed), _rows_of(Boxes(*theirs), placed)
        visible = (placed.boxes[:, 2:] > placed.boxes[:, :2]).all(axis=1)
        empty = np.setdiff1d(their_rows[~visible[their_rows]], our_rows)
        shift = _ULTRALYTICS_SHIFT if name == "Ultralytics" else 0.0
        causes = compare_kept(found, IOU, np.append(our_rows, empty), their_rows, shift)
        return causes | ({"boxes that clipping leaves empty are kept"} if len(empty) else set())

    peers = {
        "NumPy + OpenCV": Contender(
            numpy_yolov8 if model == YOLOV8 else numpy_yolov5,
            lambda given: (given.output, score_threshold, _geometry(given.image_shape)),
        )
    }
    if model == YOLOV8:
        peers["Ultralytics"] = Contender(
            _ultralytics,
            lambda given: (torch.from_numpy(given.output), score_threshold, given.image_shape),
            lambda rows: (rows[:, :4].numpy(), rows[:, 4].numpy(), rows[:, 5].numpy()),
        )
    return Work(
        recordings(model, settings),
        Contender(
            ours,
            lambda given: (given.output, boxcull.Transform.letterbox(given.image_shape, SIDE)),
            attrgetter("boxes", "scores", "class_ids"),
        ),
        peers,
        compare,
        {"output.max()": Contender(np.ndarray.max, lambda given: (given.output,))},
    )


def _ultralytics(output: torch.Tensor, threshold: float, image_shape: tuple) -> torch.Tensor:
    (rows,) = non_max_suppression(output, threshold, IOU, max_det=output.shape[2])
    scale_boxes((SIDE, SIDE), rows[:, :4], image_shape)
    return rows


def numpy_yolov8(output: np.ndarray, threshold: float, geometry: tuple) -> tuple:
    best = output[0, 4:].max(axis=0)
    anchors = np.flatnonzero(best > threshold)
    rows = output[0].take(anchors, axis=1).T
    return opencv_suppress(
        rows[:, :4], best[anchors], rows[:, 4:].argmax(axis=1), threshold, geometry
    )


def numpy_yolov5(output: np.ndarray, threshold: float, geometry: tuple) -> tuple:
    rows = output[0].take(np.flatnonzero(output[0, :, 4] > threshold), axis=0)
    class_ids = rows[:, 5:].argmax(axis=1)
    scores = rows[np.arange(len(rows)), class_ids + 5] * rows[:, 4]
    return opencv_suppress(rows[:, :4], scores, class_ids, threshold, geometry)


def opencv_suppress(
    boxes: np.ndarray, scores: np.ndarray, class_ids: np.ndarray, threshold: float, geometry: tuple
) -> tuple:
    boxes[:, :2] -= boxes[:, 2:] / 2
    kept = cv2.dnn.NMSBoxesBatched(
        boxes.tolist(), scores, class_ids.astype(np.int32), threshold, IOU
    )
    kept = np.asarray(kept, np.intp)
    boxes = boxes[kept]
    boxes[:, 2:] += boxes[:, :2]
    return to_image(boxes, *geometry), scores[kept], class_ids[kept]


def _geometry(image_shape: tuple[int, int]) -> tuple[np.ndarray, ...]:
    left, top, width, height = fit(image_shape)
    limits = np.float32(image_shape[::-1] * 2)
    return np.float32([left, top] * 2), limits / np.float32([width, height] * 2), limits


def to_image(
    boxes: np.ndarray, padding: np.ndarray, scale: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    return np.minimum(np.maximum((boxes - padding) * scale, 0), limits)


def _rows_of(detections: Boxes, among: Boxes) -> np.ndarray:
    """The candidate that each detection is: same class, same score, corners within 0.01 pixel."""
    rows = []
    for box, score, class_id in zip(*detections, strict=True):
        (alike,) = np.nonzero((among.class_ids == class_id) & (abs(among.scores - score) < 1e-6))
        errors = np.abs(among.boxes[alike] - box).max(axis=1)
        if not np.any(errors < 0.01):
            raise DisagreementError(f"no anchor holds box {box}, class {class_id}, score {score}")
        rows.append(alike[errors.argmin()])
    return np.array(rows, np.int64)
