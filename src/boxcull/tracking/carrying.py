"""Masks, keypoints and rotated boxes, carried along with their tracks."""

from typing import Any

import numpy as np

from boxcull.arrays import INT64, Floats, Indices
from boxcull.detections import Detections
from boxcull.geometry.masks import Masks
from boxcull.names import NO_NAMES


def has_geometry(found: Detections) -> bool:
    return not (found.masks is None and found.keypoints is None and found.rotated_boxes is None)


def last_seen(
    before: Detections | None, detections: Detections, sources: Indices, formers: Indices
) -> Detections:
    """Each track's detection in this frame, or else its last one."""
    now = Detections._adopt(**detections._columns(), class_names=NO_NAMES)
    if before is None or (sources >= 0).all():
        return now[sources]
    return Detections.concatenate([now, before])[
        np.where(sources >= 0, sources, len(now) + formers)
    ]


def moved_along(seen: Detections, shifts: Floats) -> dict[str, Any]:
    """The geometries, each row moved by its x and y."""
    columns: dict[str, Any] = {}
    if seen.keypoints is not None:
        columns["keypoints"] = seen.keypoints.copy()
        columns["keypoints"][..., :2] += shifts[:, None]
    if seen.rotated_boxes is not None:
        columns["rotated_boxes"] = seen.rotated_boxes.copy()
        columns["rotated_boxes"][:, :2] += shifts
    if seen.masks is not None:
        columns["masks"] = _moved(seen.masks, np.rint(shifts).astype(INT64))
    return columns


def _moved(masks: Masks, shifts: Indices) -> Masks:
    if not shifts.any():
        return masks
    origins = masks.bounds[:, :2] + shifts
    starts, stops = np.maximum(-origins, 0), np.maximum(masks.image_shape[::-1] - origins, 0)
    crops = (
        masks.crop(row)[starts[row, 1] : stops[row, 1], starts[row, 0] : stops[row, 0]]
        for row in range(len(masks))
    )
    return Masks.from_crops(crops, origins + starts, masks.image_shape)
