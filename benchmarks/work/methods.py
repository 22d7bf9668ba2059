"""Soft-NMS, Matrix NMS, merging and fusion of upright boxes."""

from functools import partial

import cv2
import numpy as np
from ensemble_boxes import weighted_boxes_fusion

import boxcull
from benchmarks.agreement import DisagreementError
from benchmarks.harness import Contender, Work
from benchmarks.scenes import Boxes, scene
from benchmarks.settings import Settings

_IOU, _SIGMA, _LEAST_SCORE, _MODELS = 0.45, 0.5, 0.001, 3


def soft(settings: Settings, count: int, inputs: int) -> Work:
    def for_opencv(given: Boxes) -> tuple:
        xywh = boxcull.convert_boxes(given.boxes, "xyxy", "xywh").astype(int).tolist()
        return xywh, given.scores, _LEAST_SCORE, 0.0, 0, _SIGMA

    # OpenCV takes only whole pixels.
    rounded = [s._replace(boxes=s.boxes.round()) for s in _scenes(settings, count, inputs)]
    opencv = Contender(cv2.dnn.softNMSBoxes, for_opencv, lambda answer: answer[::-1])
    return Work(rounded, _decaying(boxcull.soft_nms), {"OpenCV": opencv}, _compare_rows)


def soft_growth(settings: Settings, count: int, parts: tuple[int, ...]) -> Work:
    """One large scene, beside as many boxes in smaller scenes."""
    whole = _decaying(boxcull.soft_nms)

    def in_parts(scenes: list[Boxes]) -> None:
        for given in scenes:
            whole.call(*whole.prepare(given))

    yardsticks = {
        f"{n} scenes of {count // n:,}": Contender(
            in_parts, lambda _, n=n: (_scenes(settings, count // n, n),)
        )
        for n in parts
    }
    return Work(_scenes(settings, count, 1), whole, {}, _compare_rows, yardsticks)


def matrix(settings: Settings, count: int, inputs: int) -> Work:
    peers = {"NumPy": Contender(_numpy_matrix, _arrays)}
    return Work(
        _scenes(settings, count, inputs), _decaying(boxcull.matrix_nms), peers, _compare_rows
    )


def merge(settings: Settings, count: int, inputs: int) -> Work:
    ours = Contender(partial(boxcull.merge_nms, iou_threshold=_IOU), _arrays)
    peers = {"NumPy": Contender(_numpy_merge, _arrays)}
    return Work(_scenes(settings, count, inputs), ours, peers, _compare_rows)


def fuse(settings: Settings, count: int, inputs: int) -> Work:
    def by_model(given: Boxes) -> tuple[list[np.ndarray], ...]:
        # ensemble-boxes takes only coordinates from 0 to 1.
        unit = (given.boxes - given.boxes.min()) / np.ptp(given.boxes)
        columns = unit, given.scores, np.zeros(count, np.int64)
        return tuple(np.array_split(column, _MODELS) for column in columns)

    ours = Contender(
        boxcull.fuse,
        lambda columns: (list(map(boxcull.Detections, *columns)), _IOU),
        lambda fused: fused.boxes,
    )
    peer = Contender(
        partial(weighted_boxes_fusion, iou_thr=_IOU),
        lambda columns: tuple([part.tolist() for part in column] for column in columns),
        lambda answer: answer[0],
    )
    models = [by_model(given) for given in _scenes(settings, count, inputs)]
    return Work(models, ours, {"ensemble-boxes": peer}, _compare_fused)


def _scenes(settings: Settings, count: int, inputs: int) -> list[Boxes]:
    rng = settings.rng()
    return [scene(count, rng) for _ in range(inputs)]


def _arrays(given: Boxes) -> tuple:
    return given.boxes, given.scores


def _decaying(function) -> Contender:
    return Contender(partial(function, sigma=_SIGMA, score_threshold=_LEAST_SCORE), _arrays)


def _overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """IoU of boxes stored one row for each coordinate, broadcast."""
    width = np.maximum(np.minimum(a[2], b[2]) - np.maximum(a[0], b[0]), 0)
    shared = width * np.maximum(np.minimum(a[3], b[3]) - np.maximum(a[1], b[1]), 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def _numpy_matrix(boxes: np.ndarray, scores: np.ndarray) -> tuple:
    order = np.argsort(-scores, kind="stable")
    columns = boxes[order].T.copy()
    squares = np.triu(_overlaps(columns[:, :, None], columns), 1) ** 2
    lowered = scores[order] * np.exp((squares - squares.max(0)[:, None]).max(0) / -_SIGMA)
    best = np.argsort(-lowered)[: np.count_nonzero(lowered > _LEAST_SCORE)]
    return order[best], lowered[best]


def _numpy_merge(boxes: np.ndarray, scores: np.ndarray) -> tuple:
    left, columns, kept, merged = np.argsort(-scores, kind="stable"), boxes.T.copy(), [], []
    while len(left):
        close = _overlaps(columns[:, left[0]], columns.take(left, axis=1)) > _IOU
        group, left = left[close], left[~close]
        kept.append(group[0])
        merged.append(scores[group] @ boxes[group] / scores[group].sum())
    return np.array(kept), np.array(merged)


def _compare_rows(given: Boxes, ours: tuple, theirs: tuple, name: str) -> set[str]:
    """Each result is the kept indices, and a score or a box for each."""
    (rows, values), (their_rows, their_values) = (
        (np.sort(kept), np.asarray(found)[np.argsort(kept)]) for kept, found in (ours, theirs)
    )
    if not np.array_equal(rows, their_rows):
        raise DisagreementError("different boxes are kept")
    if not np.allclose(values, their_values, rtol=1e-5, atol=1e-5):
        raise DisagreementError("the kept boxes or their scores differ by more than rounding")
    return set()


def _compare_fused(given: object, ours: np.ndarray, theirs: np.ndarray, name: str) -> set[str]:
    """Boxes alone: ensemble-boxes scores a model twice if it has two boxes in a cluster."""
    gaps = np.abs(ours[:, None] - theirs).max(axis=2)
    if len(ours) != len(theirs) or max(gaps.min(0).max(), gaps.min(1).max()) > 1e-5:
        raise DisagreementError("the fused boxes differ by more than 0.00001")
    return set()
