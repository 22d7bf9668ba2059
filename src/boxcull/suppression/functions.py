"""Suppression for callers with plain arrays."""

import math
from typing import Any, TypedDict, Unpack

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
    exceeds,
    like,
    require_finite,
)
from boxcull.geometry.boxes import BoxFormat, to_corners
from boxcull.geometry.overlap import VARIANTS, BoxOverlapName
from boxcull.geometry.shapes import as_boxes, shapes_of
from boxcull.suppression import engines
from boxcull.suppression.averaging import mean_boxes
from boxcull.suppression.greedy import greedy
from boxcull.suppression.methods import DEFAULT_IOU, Decay, Decaying, MatrixNMS, SoftNMS
from boxcull.suppression.pool import Pool
from boxcull.suppression.scan import CROWDED, scan_unchecked

_NO_FLOOR = -math.inf


class ArrayOptions(TypedDict, total=False):
    """The keyword arguments of `nms`."""

    class_ids: ArrayLike | None
    score_threshold: float | None
    max_detections: int | None
    overlap: BoxOverlapName
    box_format: BoxFormat
    pixel_inclusive: bool


def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float = DEFAULT_IOU,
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
        box_format: "xyxy", "xywh", "cxcywh", "yxyx", or "cxcywhr" for (N, 5) rotated boxes.
        pixel_inclusive: Corners name the first and last pixel, so a width is x2 - x1 + 1.

    Returns:
        The int64 indices of the kept boxes, best first; a tensor if `boxes` is one.
    """
    given: Any = boxes
    values: Any = scores
    ids: Any = class_ids
    if not are_plain(given, values, ids):
        given = as_rows(boxes, "boxes", 5 if box_format == "cxcywhr" else 4)
        values = as_scores(scores, len(given))
        ids = None if class_ids is None else as_ids(class_ids, len(given))
    threshold = as_fraction(iou_threshold, "iou_threshold")
    floor = _NO_FLOOR if score_threshold is None else as_number(score_threshold, "score_threshold")
    limit = NO_LIMIT if max_detections is None else as_limit(max_detections, "max_detections")

    known = type(overlap) is str and overlap in VARIANTS
    plain = box_format == "xyxy" and not pixel_inclusive
    if known and (plain or (box_format != "cxcywhr" and len(given) <= CROWDED)):
        corners = given if plain else to_corners(given, box_format, pixel_inclusive)
        kept = scan_unchecked(VARIANTS[overlap], corners, values, ids, threshold, floor, limit)
        if kept is not None:
            return kept if given is boxes else like(kept, boxes)

    layout = overlap, box_format, pixel_inclusive
    pool = as_pool(given, values, threshold, ids, score_threshold, *layout)[0]
    return like(greedy(pool, limit), boxes)


def batched_nms(
    boxes: ArrayLike, scores: ArrayLike, idxs: ArrayLike, iou_threshold: float, **options: Any
) -> Any:
    """`nms` by class, with torchvision's signature. Takes the keyword options of `nms` too."""
    if options:
        return nms(boxes, scores, iou_threshold, class_ids=idxs, **options)
    # For a few boxes, a call to `nms` and its look at each option would take a fifth of the time.
    if are_plain(boxes, scores, idxs):
        threshold = as_fraction(iou_threshold, "iou_threshold")
        kept = scan_unchecked(None, boxes, scores, idxs, threshold, _NO_FLOOR, NO_LIMIT)  # type: ignore[arg-type]
        if kept is not None:
            return kept
    return nms(boxes, scores, iou_threshold, class_ids=idxs)


def soft_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float | None = None,
    *,
    decay: Decay = "gaussian",
    sigma: float | None = None,
    **options: Unpack[ArrayOptions],
) -> tuple[Any, Any]:
    """Soft-NMS: each kept box lowers the scores of those it overlaps, in place of removing them.

    Takes the keyword options of `nms`. Without a `score_threshold`, every box comes back.

    Args:
        iou_threshold: Overlaps up to this lower nothing: by default 0 if Gaussian, else 0.45.
        decay: "gaussian" multiplies by exp(-overlap² / sigma), and "linear" by 1 - overlap.
        sigma: 0.5 by default. Lower is harsher.

    Returns:
        The indices of the kept boxes, best first, and their lowered scores.
    """
    return _decay(SoftNMS(decay, sigma), boxes, scores, iou_threshold, **options)


def matrix_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float = 0.0,
    *,
    decay: Decay = "gaussian",
    sigma: float | None = None,
    **options: Unpack[ArrayOptions],
) -> tuple[Any, Any]:
    """Matrix NMS (SOLOv2), with the arguments and results of `soft_nms`.

    A score falls by the harshest decay from any better box, eased by how much that box is
    overlapped itself.
    """
    return _decay(MatrixNMS(decay, sigma), boxes, scores, iou_threshold, **options)


def _decay(
    method: Decaying,
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float | None,
    max_detections: int | None = None,
    **options: Any,
) -> tuple[Any, Any]:
    threshold = method.default_iou if iou_threshold is None else iou_threshold
    pool, floor = as_pool(boxes, scores, threshold, **options)
    rows, lowered = engines.decay(method, pool, floor, as_limit(max_detections, "max_detections"))
    return like(rows, boxes), like(lowered, boxes)


def merge_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float = DEFAULT_IOU,
    **options: Unpack[ArrayOptions],
) -> tuple[Any, Any]:
    """`nms`, after which each kept box becomes the score-weighted mean of those it suppressed.

    Returns:
        The indices of the kept boxes, best first, and their merged boxes, in the format given.
    """
    rest: dict[str, Any] = dict(options)
    limit = as_limit(rest.pop("max_detections", None), "max_detections")
    pool = as_pool(boxes, scores, iou_threshold, **rest)[0]
    rows, leaders = engines.merge(pool)
    # Every format is linear in the corners, so boxes are averaged as they were given.
    given = as_rows(boxes, "boxes", 5 if rest.get("box_format") == "cxcywhr" else 4)
    merged = mean_boxes(given, pool.scores, leaders, rows[:limit])
    return like(rows[:limit], boxes), like(merged, boxes)


def as_pool(
    boxes: Any,
    scores: Any,
    iou_threshold: float,
    class_ids: ArrayLike | None = None,
    score_threshold: float | None = None,
    overlap: str = "iou",
    box_format: BoxFormat = "xyxy",
    pixel_inclusive: bool = False,
    **unknown: object,
) -> tuple[Pool, float]:
    """The checked candidates, and the score that they must stay above."""
    if unknown:
        known = ", ".join(ArrayOptions.__annotations__)
        raise TypeError(f"there is no option {min(unknown)!r} for arrays: use {known}")
    checked = as_boxes(boxes, "boxes", box_format, pixel_inclusive)
    values = as_scores(scores, len(checked))
    require_finite(values, "scores")
    ids = None if class_ids is None else as_ids(class_ids, len(checked))
    floor = _NO_FLOOR if score_threshold is None else as_number(score_threshold, "score_threshold")
    rows = None if score_threshold is None else exceeds(values, floor).nonzero()[0]
    threshold = as_fraction(iou_threshold, "iou_threshold")
    return Pool(shapes_of(checked, overlap), values, ids, threshold, rows), floor
