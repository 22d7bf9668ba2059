"""From Detections and options to what the loops work on."""

from typing import Any

import numpy as np

from boxcull.detections import Detections
from boxcull.geometry.boxes import as_corners
from boxcull.geometry.keypoints import OKS
from boxcull.geometry.overlap import Shapes
from boxcull.geometry.rotated import as_rotated
from boxcull.geometry.shapes import shapes_of
from boxcull.options import SuppressionOptions, check_options
from boxcull.rules import Rules, read_rules


def require_detections(value: object, function: str, otherwise: str) -> None:
    if not isinstance(value, Detections):
        raise TypeError(
            f"{function} takes Detections, not {type(value).__name__}: for arrays, use {otherwise}"
        )


def rules_for(detections: Detections, options: Any, function: str) -> Rules:
    require_detections(detections, function, "nms")
    check_options(options, SuppressionOptions)
    return read_rules(options, detections.class_names)


def shapes_for(detections: Detections, overlap: str | OKS, floor: float) -> Shapes:
    if not len(detections):
        return shapes_of(np.empty((0, 4), detections.boxes.dtype), "iou")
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
