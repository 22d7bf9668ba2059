"""Detections in, Detections out."""

from typing import Unpack

from boxcull.arrays import for_kernel
from boxcull.detections import Detections
from boxcull.geometry.boxes import as_corners
from boxcull.options import SuppressionOptions, check_options
from boxcull.rules import choose, read_rules


def suppress(detections: Detections, **options: Unpack[SuppressionOptions]) -> Detections:
    """The detections that survive non-maximum suppression, best first.

    By default that is greedy suppression by class at an IoU of 0.45, with no score threshold.
    """
    if not isinstance(detections, Detections):
        raise TypeError(
            f"suppress takes Detections, not {type(detections).__name__}: for arrays, use nms"
        )
    check_options(options, SuppressionOptions)
    rules = read_rules(options, detections.class_names)
    corners = as_corners(detections.boxes, "boxes", "xyxy", False)
    rows = choose(rules, corners, for_kernel(detections.scores), for_kernel(detections.class_ids))
    return detections[rows[: rules.max_detections]]
