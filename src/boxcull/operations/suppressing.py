"""Non-maximum suppression of Detections."""

from typing import Any, Unpack

from numpy.typing import ArrayLike

from boxcull.arrays import for_kernel, like
from boxcull.detections import Detections
from boxcull.operations.inputs import rules_for, shapes_for
from boxcull.operations.merging import averaged
from boxcull.options import SuppressionOptions
from boxcull.rules import Rules, candidates_for, choose, lowest
from boxcull.suppression.claiming import claim
from boxcull.suppression.functions import as_pool
from boxcull.suppression.methods import DEFAULT_IOU

_CLAIMING = (None, "greedy", "merge")


def suppress(detections: Detections, **options: Unpack[SuppressionOptions]) -> Detections:
    """The detections that survive non-maximum suppression, best first.

    By default that is greedy suppression by class at an IoU of 0.45, with no score threshold.
    Rotated boxes are compared as such. Masks and keypoints are compared if `overlap` says so.
    """
    return apply_rules(rules_for(detections, options, "suppress"), detections)


def apply_rules(rules: Rules, detections: Detections) -> Detections:
    shapes = shapes_for(detections, rules.overlap, lowest(rules.iou_threshold))
    given = for_kernel(detections.scores)
    rows, scores, leaders = choose(rules, shapes, given, for_kernel(detections.class_ids))
    rows = rows[: rules.max_detections]
    if leaders is not None:
        return averaged(detections, given, leaders, rows)
    return detections._rows(rows, {} if scores is given else {"scores": scores[rows]})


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
        if scores is None:
            raise TypeError("suppressed_by takes Detections, or boxes and their scores")
        options.pop("max_detections", None)
        options.pop("method", None)
        pool = as_pool(
            boxes, scores, DEFAULT_IOU if iou_threshold is None else iou_threshold, **options
        )[0]
        return like(claim(pool)[1], boxes)
    if scores is not None:
        raise TypeError("Detections hold their own scores: pass the threshold as iou_threshold=")
    rules = rules_for(boxes, options | {"iou_threshold": iou_threshold}, "suppressed_by")
    shapes = shapes_for(boxes, rules.overlap, lowest(rules.iou_threshold))
    pool = candidates_for(rules, shapes, for_kernel(boxes.scores), for_kernel(boxes.class_ids))
    return claim(pool)[1]
