"""One detection in place of several."""

from typing import Any

from boxcull.arrays import Floats, Indices
from boxcull.detections import Detections
from boxcull.geometry.rotated import bounds_of
from boxcull.suppression.averaging import mean_boxes, mean_keypoints


def averaged(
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
    return detections._rows(rows, changes)
