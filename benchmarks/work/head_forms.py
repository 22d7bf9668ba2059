"""Outputs of each head: a model's own where there are weights, else real ones rearranged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import boxcull
from benchmarks.recordings import SIDE, YOLOV8, recordings, run_model
from benchmarks.settings import Settings

_PHOTOS = 32
STRIDES = (8, 16, 32)
INT8 = (1 / 255, -128)


class Case(NamedTuple):
    outputs: list[np.ndarray]
    transform: boxcull.Transform


def cases(form: str, settings: Settings) -> list[Case]:
    if form == "yolox":
        return _real("yolox-nano", 416, "yolox")
    if form in _FROM_SEGMENT:
        return [
            Case([_batched(_FROM_SEGMENT[form](table[0].T)), planes], transform)
            for (table, planes), transform in _real("yolov8n-seg-320", 320, None)
        ]
    place = boxcull.Transform.stretch if "detr" in form else boxcull.Transform.letterbox
    return [
        Case(list(map(_batched, _FROM_DETECT[form](output[0].T))), place(shape, SIDE))
        for output, shape in recordings(YOLOV8, settings)[:_PHOTOS]
    ]


def cells(side: int) -> np.ndarray:
    """The column, row and stride of each anchor."""
    found = [(x, y, s) for s in STRIDES for y in range(side // s) for x in range(side // s)]
    return np.float32(found)


def _real(model: str, side: int, head: str | None) -> list[Case]:
    def prepare(image: np.ndarray) -> tuple:
        return boxcull.preprocess(image, input_shape=side, head=head)

    return [
        Case(outputs, prepare(np.zeros((*shape, 3), np.uint8))[1])
        for outputs, shape in run_model(model, _PHOTOS, lambda image: prepare(image)[0])
    ]


def _batched(output: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(output[None], np.int8 if output.dtype == np.int8 else np.float32)


def _queries(rows: np.ndarray, count: int = 300) -> np.ndarray:
    """The best anchors that are no duplicates, as a model without NMS gives them."""
    best = rows[:, 4:84].max(axis=1)
    return rows[boxcull.nms(rows[:, :4].clip(1), best, 0.6, box_format="cxcywh")[:count]]


def _final(rows: np.ndarray, corners: bool = True) -> np.ndarray:
    centres, sizes, scores, extras = np.hsplit(_queries(rows), [2, 4, 84])
    boxes = (centres - sizes / 2, centres + sizes / 2) if corners else (centres, sizes)
    return np.column_stack([*boxes, scores.max(axis=1), scores.argmax(axis=1), extras])


def _normalised(rows: np.ndarray) -> np.ndarray:
    return np.hstack([(rows[:, :4] / SIDE).clip(0, 1), rows[:, 4:]])


def _with_keypoints(rows: np.ndarray) -> np.ndarray:
    points = np.random.default_rng(0).random((len(rows), 17, 3))
    points[..., :2] = rows[:, None, :2] + (points[..., :2] - 0.5) * rows[:, None, 2:4]
    return np.hstack([rows, points.reshape(len(rows), -1)])


def _with_angle(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows, 0.7 + 1.4 * np.sin(rows[:, 0] / 150)])


def _pose(rows: np.ndarray) -> np.ndarray:
    return _with_keypoints(np.column_stack([rows[:, :4], rows[:, 4:].max(axis=1)]))


def _logit(scores: np.ndarray) -> np.ndarray:
    scores = scores.clip(1e-7, 1 - 1e-7)
    return np.log(scores / (1 - scores))


def _detr(rows: np.ndarray) -> list[np.ndarray]:
    boxes, scores = np.hsplit(_normalised(_queries(rows, 100)), [4])
    nothing = 1 - scores.max(axis=1, keepdims=True)
    logits = np.log(np.hstack([scores, np.zeros((len(scores), 11)), nothing]).clip(1e-7))
    return [logits + 8, boxes]


def _rtdetr(rows: np.ndarray) -> list[np.ndarray]:
    boxes, scores = np.hsplit(_normalised(_queries(rows)), [4])
    return [_logit(scores), boxes]


def _raw_maps(rows: np.ndarray) -> list[np.ndarray]:
    grid = cells(SIDE)
    offsets, halves = rows[:, :2] / grid[:, 2:] - grid[:, :2] - 0.5, rows[:, 2:4] / grid[:, 2:] / 2
    distances = np.hstack([halves - offsets, halves + offsets])
    bins = -((np.arange(16) - distances[..., None]) ** 2).reshape(len(rows), -1) / 2
    return [
        table[grid[:, 2] == stride].T.reshape(-1, SIDE // stride, SIDE // stride)
        for stride in STRIDES
        for table in (bins, _logit(rows[:, 4:]))
    ]


def _yolov5(rows: np.ndarray) -> np.ndarray:
    """Three anchors for each cell, of which one sees the object."""
    best = rows[:, 4:84].max(axis=1, keepdims=True).clip(1e-9)
    table = np.hstack([rows[:, :4], best, rows[:, 4:84].clip(0) / best, rows[:, 84:]])
    table = table.repeat(3, axis=0)
    table[np.arange(len(table)) % 3 > 0, 4] = 0
    return table


_FROM_SEGMENT = {"segment": np.transpose, "yolov5_segment": _yolov5, "final_segment": _final}
_FROM_DETECT: dict[str, Callable[[np.ndarray], list[np.ndarray]]] = {
    "pose": lambda rows: [_pose(rows).T],
    "final_pose": lambda rows: [_with_keypoints(_final(rows) * (1, 1, 1, 1, 1, 0))],
    "rotated": lambda rows: [_with_angle(rows).T],
    "final_rotated": lambda rows: [_with_angle(_final(rows, corners=False))],
    "few_classes": lambda rows: [rows[:, :7].T],
    "final": lambda rows: [_final(rows)],
    "rtdetr_rows": lambda rows: [_normalised(_final(rows, corners=False))],
    "rtdetr": _rtdetr,
    "detr": _detr,
    "int8": lambda rows: [np.rint(_normalised(rows).T / INT8[0] + INT8[1]).astype(np.int8)],
    "split": lambda rows: [rows[:, :4].T, rows[:, 4:].T],
    "raw_maps": _raw_maps,
}
