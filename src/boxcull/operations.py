"""Detections in: suppressing, fusing and comparing them."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from boxcull.arrays import FLOAT64, Floats, Indices, as_flag, as_floats, for_kernel, like
from boxcull.detections import Detections
from boxcull.geometry.boxes import as_corners
from boxcull.geometry.keypoints import OKS
from boxcull.geometry.overlap import Shapes
from boxcull.geometry.pairwise import pairwise
from boxcull.geometry.rotated import as_rotated, bounds_of
from boxcull.geometry.shapes import shapes_of
from boxcull.names import NO_NAMES
from boxcull.options import Overlap, SuppressionOptions, check_options
from boxcull.rules import Rules, above, candidates_for, choose, lowest, read_overlap, read_rules
from boxcull.suppression.averaging import mean_boxes, mean_keypoints
from boxcull.suppression.claiming import claim
from boxcull.suppression.functions import as_pool
from boxcull.suppression.fusion import cluster
from boxcull.suppression.methods import DEFAULT_IOU
from boxcull.suppression.pool import require_not_negative
from boxcull.suppression.ranking import rank

_CLAIMING = (None, "greedy", "merge")


def suppress(detections: Detections, **options: Unpack[SuppressionOptions]) -> Detections:
    """The detections that survive non-maximum suppression, best first.

    By default that is greedy suppression by class at an IoU of 0.45, with no score threshold.
    Rotated boxes are compared as such. Masks and keypoints are compared if `overlap` says so.
    """
    return apply_rules(_read(detections, options, "suppress"), detections)


def apply_rules(rules: Rules, detections: Detections) -> Detections:
    shapes = _shapes(detections, rules.overlap, lowest(rules.iou_threshold))
    given = for_kernel(detections.scores)
    rows, scores, leaders = choose(rules, shapes, given, for_kernel(detections.class_ids))
    rows = rows[: rules.max_detections]
    if leaders is not None:
        return _averaged(detections, given, leaders, rows)
    return detections[rows] if scores is given else detections[rows].replace(scores=scores[rows])


def suppressed_by(
    boxes: Detections | ArrayLike,
    scores: ArrayLike | None = None,
    iou_threshold: Any = None,
    **options: Any,
) -> Any:
    """For each candidate, the index of the kept one that suppressed it under the greedy rule.

    A kept candidate has its own index, and one that was filtered out beforehand has -1. Takes
    `Detections` with the options of `suppress`, or arrays with the arguments of `nms`.
    """
    if options.get("max_detections") is not None or options.get("method") not in _CLAIMING:
        raise ValueError(
            "suppressed_by follows the greedy rule to its end: leave out max_detections and method="
        )
    if not isinstance(boxes, Detections):
        options.pop("max_detections", None)
        pool = as_pool(
            boxes, scores, DEFAULT_IOU if iou_threshold is None else iou_threshold, **options
        )[0]
        return like(claim(pool)[1], boxes)
    if scores is not None:
        raise TypeError("Detections hold their own scores: pass the threshold as iou_threshold=")
    rules = _read(boxes, options | {"iou_threshold": iou_threshold}, "suppressed_by")
    shapes = _shapes(boxes, rules.overlap, lowest(rules.iou_threshold))
    pool = candidates_for(rules, shapes, for_kernel(boxes.scores), for_kernel(boxes.class_ids))
    return claim(pool)[1]


def pairwise_overlap(
    a: Detections, b: Detections, *, overlap: Overlap = "iou", paired: bool = False
) -> Floats:
    """The (N, M) overlaps of two sets of detections, whatever their classes; (N,) if paired.

    `overlap` is as in `suppress`, so this compares boxes, rotated boxes, masks or keypoints.
    """
    measure = read_overlap(overlap)
    for side in (a, b):
        _require_detections(side, "pairwise_overlap", "iou")
    if len(a) and len(b) and (a.rotated_boxes is None) != (b.rotated_boxes is None):
        raise ValueError("only one side has rotated boxes: give both rotated_boxes, or neither")
    # Neither names nor the image's size bear on an overlap, so they need not agree.
    both = Detections.concatenate(
        Detections._adopt(**side._columns(), class_names=NO_NAMES) for side in (a, b)
    )
    return pairwise(_shapes(both, measure, 0.0), len(a), as_flag(paired, "paired"))


def fuse(
    detections: Iterable[Detections],
    iou_threshold: Any = None,
    *,
    weights: Sequence[float] | None = None,
    **options: Any,
) -> Detections:
    """Weighted box fusion of several models' detections for one image, in any units.

    Boxes that overlap become their mean, weighted by score times the model's weight. Its score is
    the weighted mean over all models of each one's best score there, or 0 where it has none.

    Args:
        detections: One `Detections` for each model, with the same class ids.
        iou_threshold: A box joins a fused box that it overlaps by more than this (0.45).
        weights: One for each model; all 1 by default.
        **options: Those of `suppress` but `method`. `score_threshold` applies to the boxes that
            go in, and again to the fused scores.
    """
    if isinstance(detections, Detections):
        raise TypeError("fuse takes a list with one Detections for each model")
    parts = list(detections)
    for part in parts:
        _require_detections(part, "fuse", "Detections(boxes, scores, class_ids)")
    shares = _shares(weights, len(parts))
    both = Detections.concatenate(parts)
    rules = _read(both, options | {"iou_threshold": iou_threshold}, "fuse")
    if options.get("method") is not None:
        raise ValueError("fusion is a method itself: leave method= out")
    if both.rotated_boxes is not None or rules.overlap not in ("iou", "giou", "diou", "ios"):
        raise ValueError(
            "fusion compares upright boxes by iou, giou, diou or ios: for anything else, "
            'concatenate the detections and suppress them with method="merge"'
        )
    models = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    scores = for_kernel(both.scores)
    shapes = shapes_of(
        as_corners(both.boxes.astype(FLOAT64), "boxes", "xyxy", False), rules.overlap
    )
    pool = candidates_for(rules, shapes, scores, for_kernel(both.class_ids))
    require_not_negative(scores, "fusion", pool.rows)
    masses = scores * shares[models]
    founders, leaders = cluster(pool._replace(scores=masses))
    best = np.zeros((len(both) + 1, len(parts)))
    np.maximum.at(best.ravel(), leaders * len(parts) + models, masses)
    fused = (best[:-1].sum(axis=1) / shares.sum()).astype(scores.dtype)
    passed = above(fused[founders], rules.score_threshold, both.class_ids[founders])
    rows = rank(fused, founders[passed])[: rules.max_detections]
    return _averaged(both, masses, leaders, rows, scores=fused[rows], source_indices=None)


def _shares(weights: Sequence[float] | None, count: int) -> Floats:
    shares = np.ones(count) if weights is None else as_floats(weights, "weights").astype(FLOAT64)
    if count == 0:
        raise ValueError("fuse needs the detections of at least one model")
    if shares.shape != (count,) or not ((shares > 0) & (shares < np.inf)).all():
        raise ValueError(f"weights must be {count} numbers above 0, one for each model: {weights}")
    return shares


def _require_detections(value: object, function: str, otherwise: str) -> None:
    if not isinstance(value, Detections):
        raise TypeError(
            f"{function} takes Detections, not {type(value).__name__}: for arrays, use {otherwise}"
        )


def _read(detections: Detections, options: Any, function: str) -> Rules:
    _require_detections(detections, function, "nms")
    check_options(options, SuppressionOptions)
    return read_rules(options, detections.class_names)


def _shapes(detections: Detections, overlap: str | OKS, floor: float) -> Shapes:
    if not len(detections):
        return shapes_of(np.empty((0, 4)), "iou")
    if isinstance(overlap, OKS):
        if detections.keypoints is None:
            raise ValueError('overlap="oks" compares keypoints, but these detections have none')
        return overlap.shapes(detections.keypoints, detections.boxes, floor)
    if overlap.startswith("mask"):
        if detections.masks is None:
            raise ValueError(f'overlap="{overlap}" compares masks, but these detections have none')
        return detections.masks.shapes(nested=overlap == "mask_ios")
    if detections.rotated_boxes is not None:
        return shapes_of(as_rotated(detections.rotated_boxes, "rotated_boxes"), overlap)
    return shapes_of(as_corners(detections.boxes, "boxes", "xyxy", False), overlap)


def _averaged(
    detections: Detections, weights: Floats, leaders: Indices, rows: Indices, **changes: Any
) -> Detections:
    """These rows, each with the mean geometry of its followers. A mask stays the leader's."""
    if detections.rotated_boxes is None:
        changes["boxes"] = mean_boxes(detections.boxes, weights, leaders, rows)
    else:
        changes["rotated_boxes"] = mean_boxes(detections.rotated_boxes, weights, leaders, rows)
        changes["boxes"] = bounds_of(changes["rotated_boxes"])
        if detections.image_shape is not None:
            changes["boxes"].clip(0, detections.image_shape[::-1] * 2, out=changes["boxes"])
    if detections.keypoints is not None:
        changes["keypoints"] = mean_keypoints(detections.keypoints, weights, leaders, rows)
    return Detections._adopt(**(vars(detections[rows]) | changes))
