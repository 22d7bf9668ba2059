"""Masks, keypoints and rotated boxes, carried along with their tracks."""

from typing import Any

import numpy as np

from boxcull.arrays import INT64, Array, Floats, Indices, Shape
from boxcull.detections import Detections
from boxcull.geometry.masks import Masks
from boxcull.geometry.rotated import bounds_of
from boxcull.names import NO_NAMES


def has_geometry(found: Detections) -> bool:
    return not (found.masks is None and found.keypoints is None and found.rotated_boxes is None)


class Carrier:
    """Holds the last detection of each reported track, for the frames in which it has none."""

    def __init__(self) -> None:
        self.held: Detections | None = None

    def resize(self, shape: Shape) -> None:
        """Let go of what was seen at another image size."""
        if self.held is not None:
            masks = None if self.held.masks is None else Masks.from_dense([], shape)
            self.held = self.held[:0].replace(masks=masks, image_shape=None)

    def attach(
        self, tracks: Detections, found: Detections, sources: Indices, shifts: Floats
    ) -> Detections:
        """The tracks with their geometry, less bridged ones for which there is none.

        Args:
            tracks: In the order of their ids.
            found: This frame's detections.
            sources: Each track's row in those, or -1.
            shifts: How far each track's centre is from that of its last detection.
        """
        ids, seen = np.asarray(tracks.track_ids), sources >= 0
        held = Detections._adopt(
            **found[sources[seen]]._columns() | {"track_ids": ids[seen]},
            class_names=NO_NAMES,
        )
        if self.held is not None and (not len(found) or _kind(found) == _kind(self.held)):
            bridged = self.held[np.isin(np.asarray(self.held.track_ids), ids[~seen])]
            held = Detections.concatenate([bridged, held])
            held = held[np.argsort(np.asarray(held.track_ids))]
        self.held = held if has_geometry(held) else None
        if self.held is None:
            return tracks
        rows = ids.searchsorted(np.asarray(held.track_ids))
        columns = _moved_along(held, shifts[rows], seen[rows])
        if "boxes" in columns and tracks.image_shape is not None:
            columns["boxes"].clip(0, tracks.image_shape[::-1] * 2, out=columns["boxes"])
        return Detections._adopt(**vars(tracks[rows]) | columns)


def _kind(found: Detections) -> tuple[object, ...]:
    points = None if found.keypoints is None else found.keypoints.shape[1:]
    return found.masks is None, points, found.rotated_boxes is None


def _moved_along(held: Detections, shifts: Floats, seen: Array) -> dict[str, Any]:
    """A rotated box follows its track. Masks and keypoints stay on the pixels where they show."""
    columns: dict[str, Any] = {}
    if held.rotated_boxes is not None:
        columns["rotated_boxes"] = held.rotated_boxes.copy()
        columns["rotated_boxes"][:, :2] += shifts
        columns["boxes"] = bounds_of(columns["rotated_boxes"])
    shifts = shifts * ~seen[:, None]
    if held.keypoints is not None:
        columns["keypoints"] = held.keypoints.copy()
        # A point at (0, 0) stands for one that is missing.
        present = held.keypoints[..., :2].any(axis=2, keepdims=True)
        columns["keypoints"][..., :2] += shifts[:, None] * present
    if held.masks is not None:
        columns["masks"] = _moved(held.masks, np.rint(shifts).astype(INT64))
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
