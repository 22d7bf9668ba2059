"""Detections from a part, a resized copy or a mirror image of a picture, moved back into it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boxcull.arrays import INT64, Indices, Shape
from boxcull.detections import Detections
from boxcull.geometry.masks import Masks
from boxcull.geometry.transform import Transform

# COCO's nose stays, and its other 16 keypoints are pairs of left and right.
_COCO_MIRROR = (0, *(point + 1 if point % 2 else point - 1 for point in range(1, 17)))


def shifted(detections: Detections, x: int, y: int, image_shape: Shape) -> Detections:
    """Into an image in which their own has its top left at (x, y)."""
    changes: dict[str, Any] = {"image_shape": image_shape}
    changes["boxes"] = detections.boxes + np.array((x, y, x, y), detections.boxes.dtype)
    for name in ("keypoints", "rotated_boxes"):
        if (column := getattr(detections, name)) is not None:
            changes[name] = column.copy()
            changes[name][..., :2] += x, y
    if (masks := detections.masks) is not None:
        changes["masks"] = Masks(image_shape, masks.bounds + np.array((x, y, x, y)), masks._pixels)
    return Detections._adopt(**(vars(detections) | changes))


def mapped(detections: Detections, transform: Transform) -> Detections:
    """From a transform's input to its image. What lay wholly in the padding is dropped."""
    boxes = transform.boxes_to_image(detections.boxes)
    changes: dict[str, Any] = {"image_shape": transform.image_shape, "boxes": boxes}
    if detections.rotated_boxes is not None:
        changes["rotated_boxes"] = transform.rotated_to_image(detections.rotated_boxes)
    if detections.keypoints is not None:
        points = changes["keypoints"] = detections.keypoints.copy()
        points[..., :2] = transform.points_to_image(points[..., :2])
    if detections.masks is not None:
        changes["masks"] = _mapped_masks(detections.masks, transform)
    moved = Detections._adopt(**(vars(detections) | changes))
    return moved[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)]


def _mapped_masks(masks: Masks, transform: Transform) -> Masks:
    """Each image pixel takes the mask pixel under its centre."""
    columns, rows = (
        ((np.arange(image) + 0.5) * content / image + padding).astype(INT64)
        for padding, content, image in transform.axes
    )
    crops, origins = [], []
    for row, (x1, y1, x2, y2) in enumerate(masks.bounds.tolist()):
        (left, right), (top, bottom) = columns.searchsorted((x1, x2)), rows.searchsorted((y1, y2))
        crops.append(masks.crop(row)[:, columns[left:right] - x1][rows[top:bottom] - y1])
        origins.append((left, top))
    return Masks.from_crops(crops, origins, transform.image_shape)


def mirrored(
    detections: Detections, image_shape: Shape, keypoint_mirror: Sequence[int] | None
) -> Detections:
    """Left for right. `keypoint_mirror` gives each keypoint's twin; COCO's by default."""
    width = image_shape[1]
    boxes = detections.boxes[:, [2, 1, 0, 3]].copy()
    boxes[:, ::2] = width - boxes[:, ::2]
    changes: dict[str, Any] = {"boxes": boxes}
    if detections.rotated_boxes is not None:
        turned = changes["rotated_boxes"] = detections.rotated_boxes.copy()
        turned[:, 0], turned[:, 4] = width - turned[:, 0], -turned[:, 4]
    if detections.keypoints is not None and len(detections):
        twins = keypoint_twins(keypoint_mirror, detections.keypoints.shape[1])
        points = changes["keypoints"] = detections.keypoints.take(twins, axis=1)
        points[..., 0] = width - points[..., 0]
    if (masks := detections.masks) is not None:
        crops = (masks.crop(row)[:, ::-1] for row in range(len(masks)))
        origins = np.column_stack([width - masks.bounds[:, 2], masks.bounds[:, 1]])
        changes["masks"] = Masks.from_crops(crops, origins, image_shape)
    return Detections._adopt(**(vars(detections) | changes))


def keypoint_twins(keypoint_mirror: Sequence[int] | None, count: int) -> Indices:
    twins = np.array(_COCO_MIRROR if keypoint_mirror is None else keypoint_mirror)
    in_order = np.arange(count)
    complete = twins.dtype.kind in "iu" and np.array_equal(np.sort(twins), in_order)
    if not (complete and (twins[twins] == in_order).all()):
        raise ValueError(
            f"a flip swaps left and right, so it needs keypoint_mirror: for each of the {count} "
            "keypoints, the index of its twin, or its own"
        )
    return twins
