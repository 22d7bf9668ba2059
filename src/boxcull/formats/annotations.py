"""COCO's objects, which its datasets and its results files share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from boxcull.arrays import Shape
from boxcull.detections import Detections
from boxcull.formats.records import located
from boxcull.geometry.masks import Masks
from boxcull.names import ClassNames

Annotation = dict[str, Any]


def by_image(annotations: Iterable[Any], name: str) -> dict[Any, list[Annotation]]:
    groups: dict[Any, list[Annotation]] = {}
    for index, annotation in enumerate(annotations):
        try:
            groups.setdefault(annotation["image_id"], []).append(annotation)
        except (KeyError, TypeError):
            raise ValueError(f'{name}[{index}] must be an object with an "image_id"') from None
    return groups


def read_annotations(
    annotations: Sequence[Annotation],
    scores: Sequence[float],
    names: ClassNames,
    shape: Shape | None,
    masks: bool,
) -> Detections:
    """The objects of one image. Category ids become class ids as they are."""
    outlines = None
    if masks and any(each.get("segmentation") for each in annotations):
        outlines = Masks.concatenate([_mask(each, shape) for each in annotations])
    if outlines is not None and not any("bbox" in each for each in annotations):
        boxes = outlines.bounds.astype(float)
    else:
        boxes = np.array([_box(each) for each in annotations], float).reshape(-1, 4)
    class_ids = [each["category_id"] for each in annotations]
    if names and (unknown := set(class_ids) - set(names)):
        raise ValueError(f"the dataset's categories lack the id {unknown.pop()!r}: add it there")
    return Detections(
        boxes,
        scores,
        class_ids,
        class_names=names,
        image_shape=shape,
        masks=outlines,
        keypoints=_keypoints(annotations),
        rotated_boxes=_optional(annotations, "rotated_box"),
        source_indices=_optional(annotations, "source_index"),
    )


def _box(annotation: Annotation) -> tuple[float, float, float, float]:
    try:
        x, y, width, height = annotation["bbox"]
        if width >= 0 and height >= 0:
            return x, y, x + width, y + height
    except (TypeError, ValueError):
        pass
    raise ValueError(f'"bbox" must be [x, y, width, height] in numbers, not {annotation["bbox"]}')


def _optional(annotations: Sequence[Annotation], key: str) -> list[Any] | None:
    return [each[key] for each in annotations] if any(key in each for each in annotations) else None


def _keypoints(annotations: Sequence[Annotation]) -> Any:
    given = [each.get("keypoints") or [] for each in annotations]
    if not (longest := max(map(len, given), default=0)):
        return None
    with located('"keypoints"'):
        # Categories may differ in their number of points, and COCO marks an absent one with zeros.
        padded = [points + [0] * (longest - len(points)) for points in given]
        return np.array(padded, float).reshape(len(given), -1, 3)


def _mask(annotation: Annotation, shape: Shape | None) -> Masks:
    outline = annotation.get("segmentation")
    if isinstance(outline, dict):
        return Masks.from_rle([outline], shape)
    if shape is None:
        raise ValueError("polygons need the image's size: pass the COCO dataset as dataset=")
    if not outline:
        left, top, right, bottom = _box(annotation)
        outline = [[left, top, right, top, right, bottom, left, bottom]]
    return Masks.from_polygons([[np.reshape(ring, (-1, 2)) for ring in outline]], shape)
