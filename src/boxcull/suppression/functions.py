"""Suppression for callers with plain arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxcull.arrays import (
    NO_LIMIT,
    are_plain,
    as_fraction,
    as_ids,
    as_limit,
    as_number,
    as_rows,
    as_scores,
    like,
    require_finite,
)
from boxcull.geometry.boxes import BoxFormat, as_corners, to_corners
from boxcull.geometry.overlap import CIOU, KINDS, BoxOverlapName, box_measure
from boxcull.suppression.greedy import greedy
from boxcull.suppression.scan import CROWDED, scan_unchecked

_NO_FLOOR = -math.inf


def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float = 0.45,
    *,
    class_ids: ArrayLike | None = None,
    score_threshold: float | None = None,
    max_detections: int | None = None,
    overlap: BoxOverlapName = "iou",
    box_format: BoxFormat = "xyxy",
    pixel_inclusive: bool = False,
) -> Any:
    """Greedy non-maximum suppression: exact, for any number of boxes.

    A box is suppressed when its overlap with a kept box is strictly above the threshold, rounded
    to the boxes' precision. Equal scores go to the lower index.

    Args:
        boxes: (N, 4).
        scores: (N,).
        iou_threshold: From 0 to 1.
        class_ids: (N,) whole numbers. Boxes of different classes never suppress each other.
        score_threshold: Consider only scores strictly above this.
        max_detections: Give at most this many, over all classes.
        overlap: "iou", "giou", "diou", "ciou", or "ios" for intersection over the smaller box.
        box_format: "xyxy", "xywh", "cxcywh" or "yxyx".
        pixel_inclusive: Corners name the first and last pixel, so a width is x2 - x1 + 1.

    Returns:
        The int64 indices of the kept boxes, best first; a tensor if `boxes` is one.
    """
    given: Any = boxes
    values: Any = scores
    ids: Any = class_ids
    if not are_plain(given, values, ids):
        given = as_rows(boxes, "boxes", 4)
        values = as_scores(scores, len(given))
        ids = None if class_ids is None else as_ids(class_ids, len(given))
    threshold = as_fraction(iou_threshold, "iou_threshold")
    floor = _NO_FLOOR if score_threshold is None else as_number(score_threshold, "score_threshold")
    limit = NO_LIMIT if max_detections is None else as_limit(max_detections, "max_detections")

    kind = KINDS.get(overlap, CIOU) if type(overlap) is str else CIOU
    if kind != CIOU and len(given) <= CROWDED:
        plain = box_format == "xyxy" and not pixel_inclusive
        corners = given if plain else to_corners(given, box_format, pixel_inclusive)
        kept = scan_unchecked(kind, corners, values, ids, threshold, floor, limit)
        if kept is not None:
            return kept if given is boxes else like(kept, boxes)

    corners = as_corners(given, "boxes", box_format, pixel_inclusive)
    require_finite(values, "scores")
    rows = None if score_threshold is None else np.flatnonzero(values > floor)
    measure = box_measure(overlap, corners)
    return like(greedy(measure, corners, values, ids, threshold, rows, limit), boxes)


def batched_nms(
    boxes: ArrayLike, scores: ArrayLike, idxs: ArrayLike, iou_threshold: float, **options: Any
) -> Any:
    """`nms` by class, with torchvision's signature. Takes the keyword options of `nms` too."""
    if options:
        return nms(boxes, scores, iou_threshold, class_ids=idxs, **options)
    return nms(boxes, scores, iou_threshold, class_ids=idxs)  # Unpacking, even of nothing, is slow.
