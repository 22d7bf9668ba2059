"""Weighted box fusion of several models' Detections."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from boxcull.arrays import FLOAT64, Floats, as_floats, for_kernel
from boxcull.detections import Detections
from boxcull.geometry.boxes import as_corners
from boxcull.geometry.shapes import shapes_of
from boxcull.operations.inputs import require_detections, rules_for
from boxcull.operations.merging import averaged
from boxcull.rules import above, candidates_for
from boxcull.suppression.fusion import cluster
from boxcull.suppression.pool import require_not_negative
from boxcull.suppression.ranking import rank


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
        require_detections(part, "fuse", "Detections(boxes, scores, class_ids)")
    shares = _shares(weights, len(parts))
    rotated = any(len(part) and part.rotated_boxes is not None for part in parts)
    if rotated or options.get("overlap") not in (None, "iou", "giou", "diou", "ios"):
        raise ValueError(
            "fusion compares upright boxes by iou, giou, diou or ios: for anything else, "
            'concatenate the detections and suppress them with method="merge"'
        )
    if options.get("method") is not None:
        raise ValueError("fusion is a method itself: leave method= out")
    both = Detections.concatenate(parts)
    rules = rules_for(both, options | {"iou_threshold": iou_threshold}, "fuse")
    models = np.arange(len(parts)).repeat([len(part) for part in parts])
    scores = for_kernel(both.scores)
    shapes = shapes_of(
        as_corners(both.boxes.astype(FLOAT64), "boxes", "xyxy", False), str(rules.overlap)
    )
    pool = candidates_for(rules, shapes, scores, for_kernel(both.class_ids))
    require_not_negative(scores, "fusion", pool.rows)
    masses = scores * shares[models]
    founders, leaders = cluster(pool._replace(scores=masses))
    # Boxes that were filtered out have the leader -1, which falls in a spare column.
    best = np.zeros((len(parts), len(scores) + 1))
    np.maximum.at(best.ravel(), models * best.shape[1] + leaders, masses)
    fused = (np.add.reduce(best)[:-1] / sum(shares.tolist())).astype(scores.dtype)
    passed = above(fused[founders], rules.score_threshold, both.class_ids[founders])
    rows = rank(fused, founders[passed])[: rules.max_detections]
    return averaged(both, masses, leaders, rows, scores=fused[rows], source_indices=None)


def _shares(weights: Sequence[float] | None, count: int) -> Floats:
    if count == 0:
        raise ValueError("fuse needs the detections of at least one model")
    if weights is None:
        return np.array([0.5] * count)
    shares = as_floats(weights, "weights").astype(FLOAT64)
    if shares.shape != (count,) or not ((shares > 0) & (shares < np.inf)).all():
        raise ValueError(f"weights must be {count} numbers above 0, one for each model: {weights}")
    # Only their ratios count. Scaled by a power of two they stay exact, and no sum overflows.
    return np.ldexp(shares, -math.frexp(shares.max())[1])
