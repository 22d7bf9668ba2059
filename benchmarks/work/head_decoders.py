"""Careful NumPy decoders, one for each form. Each gives boxes in the image, scores and classes."""

from collections.abc import Callable

import numpy as np
import powerboxes

from benchmarks.recordings import SIDE
from benchmarks.work.head_forms import INT8, STRIDES, cells
from benchmarks.work.postprocess import IOU, numpy_yolov8, opencv_suppress, to_image

SCORE = 0.25
_LOGIT = np.log(SCORE / (1 - SCORE))
_YOLOX_CELLS = cells(416)
_BINS = np.arange(16, dtype=np.float32)


def _corners(boxes: np.ndarray) -> np.ndarray:
    half = boxes[:, 2:4] / 2
    return np.hstack([boxes[:, :2] - half, boxes[:, :2] + half])


def _passing(scores: np.ndarray, threshold: float = SCORE) -> tuple:
    """From classes by anchors."""
    best = scores.max(axis=0)
    anchors = np.flatnonzero(best > threshold)
    return anchors, best[anchors], scores.take(anchors, axis=1).argmax(axis=0)


def _rotated_to_image(boxes: np.ndarray, geometry: tuple) -> np.ndarray:
    padding, scale, _ = geometry
    boxes[:, :2] -= padding[:2]
    boxes[:, :4] *= scale
    return boxes


def _rotated(geometry: tuple, output: np.ndarray) -> tuple:
    anchors, scores, class_ids = _passing(output[0, 4:-1])
    boxes = output[0].take(anchors, axis=1)[[0, 1, 2, 3, -1]].T
    apart = np.ascontiguousarray(boxes * (1, 1, 1, 1, 180 / np.pi))
    apart[:, 0] += class_ids * 4 * SIDE
    kept = powerboxes.rotated_nms(apart, scores.astype(float), IOU, 0.0) if len(apart) else []
    return _rotated_to_image(boxes[kept], geometry), scores[kept], class_ids[kept]


def _final_rotated(geometry: tuple, output: np.ndarray) -> tuple:
    rows = output[0, output[0, :, 4] > SCORE]
    return _rotated_to_image(rows[:, [0, 1, 2, 3, 6]], geometry), rows[:, 4], rows[:, 5].astype(int)


def _yolox(geometry: tuple, output: np.ndarray) -> tuple:
    anchors = np.flatnonzero(output[0, :, 4] > SCORE)
    rows, grid = output[0].take(anchors, axis=0), _YOLOX_CELLS.take(anchors, axis=0)
    boxes = np.hstack([rows[:, :2] + grid[:, :2], np.exp(rows[:, 2:4])]) * grid[:, 2:]
    scores = rows[:, 5:].max(axis=1) * rows[:, 4]
    return opencv_suppress(boxes, scores, rows[:, 5:].argmax(axis=1), SCORE, geometry)


def _final(geometry: tuple, output: np.ndarray) -> tuple:
    rows = output[0, output[0, :, 4] > SCORE]
    return to_image(rows[:, :4], *geometry), rows[:, 4], rows[:, 5].astype(int)


def _rtdetr_rows(geometry: tuple, output: np.ndarray) -> tuple:
    rows = output[0, output[0, :, 4] > SCORE]
    return to_image(_corners(rows) * SIDE, *geometry), rows[:, 4], rows[:, 5].astype(int)


def _rtdetr(geometry: tuple, logits: np.ndarray, boxes: np.ndarray) -> tuple:
    queries, best, class_ids = _passing(logits[0].T, _LOGIT)
    placed = to_image(_corners(boxes[0, queries]) * SIDE, *geometry)
    return placed, 1 / (1 + np.exp(-best)), class_ids


def _detr(geometry: tuple, logits: np.ndarray, boxes: np.ndarray) -> tuple:
    powers = np.exp(logits[0] - logits[0].max(axis=1, keepdims=True))
    queries, scores, class_ids = _passing((powers / powers.sum(axis=1, keepdims=True))[:, :-1].T)
    return to_image(_corners(boxes[0, queries]) * SIDE, *geometry), scores, class_ids


def _int8(geometry: tuple, output: np.ndarray) -> tuple:
    scale, zero_point = INT8
    anchors, best, class_ids = _passing(output[0, 4:], int(np.floor(SCORE / scale + zero_point)))
    boxes = (output[0, :4].take(anchors, axis=1).T.astype(np.float32) - zero_point) * scale * SIDE
    scores = (best.astype(np.float32) - zero_point) * scale
    return opencv_suppress(boxes, scores, class_ids, SCORE, geometry)


def _split(geometry: tuple, boxes: np.ndarray, scores: np.ndarray) -> tuple:
    anchors, best, class_ids = _passing(scores[0])
    return opencv_suppress(boxes[0].take(anchors, axis=1).T, best, class_ids, SCORE, geometry)


def _raw_maps(geometry: tuple, *maps: np.ndarray) -> tuple:
    parts = []
    for stride, bins, logits in zip(STRIDES, maps[::2], maps[1::2], strict=True):
        anchors, best, class_ids = _passing(logits.reshape(80, -1), _LOGIT)
        some = bins.reshape(64, -1).take(anchors, axis=1).reshape(4, 16, -1)
        powers = np.exp(some - some.max(axis=1, keepdims=True))
        near, far = np.split(_BINS @ powers / powers.sum(axis=1), 2)
        centres = np.float32(np.divmod(anchors, SIDE // stride)[::-1]) + 0.5 + (far - near) / 2
        parts.append((np.vstack([centres, near + far]).T * stride, best, class_ids))
    boxes, best, class_ids = map(np.concatenate, zip(*parts, strict=True))
    return opencv_suppress(boxes, 1 / (1 + np.exp(-best)), class_ids, SCORE, geometry)


DECODERS: dict[str, Callable[..., tuple]] = {
    "rotated": _rotated,
    "final_rotated": _final_rotated,
    "few_classes": lambda geometry, output: numpy_yolov8(output, SCORE, geometry),
    "yolox": _yolox,
    "final": _final,
    "rtdetr_rows": _rtdetr_rows,
    "rtdetr": _rtdetr,
    "detr": _detr,
    "int8": _int8,
    "split": _split,
    "raw_maps": _raw_maps,
}
