"""COCO's objects, which its datasets and its results files share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from boxcull.arrays import Shape
from boxcull.detections import Detections
from boxcull.formats.protocol import Kept, revisions
from boxcull.formats.records import ImageIndex, LabelledImage, Labels, Record, located
from boxcull.geometry.masks import Masks
from boxcull.names import ClassNames

Annotation = dict[str, Any]
_HELD = {"id", "image_id", "category_id", "bbox", "score", "area", "segmentation", "keypoints"}
_HELD |= {"num_keypoints", "rotated_box", "source_index"}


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
    boxed = any("bbox" in each for each in annotations)
    if (masks or not boxed) and any(each.get("segmentation") for each in annotations):
        outlines = Masks.concatenate([_mask(each, shape) for each in annotations])
    if outlines is not None and not boxed:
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


def extras_of(annotations: Iterable[Annotation]) -> list[str]:
    return sorted({key for each in annotations for key in each.keys() - _HELD if each[key]})


def spell(detections: Detections) -> list[Annotation]:
    """Each detection as an annotation, but for its ids."""
    boxes = detections.boxes.astype(float)
    boxes[:, 2:] -= boxes[:, :2]
    columns: dict[str, Any] = {"bbox": boxes.tolist(), "score": detections.scores.tolist()}
    if detections.masks is not None:
        columns["segmentation"] = detections.masks.to_rle()
    if (points := detections.keypoints) is not None:
        points = np.pad(points, [(0, 0), (0, 0), (0, 3 - points.shape[2])], constant_values=1)
        columns["keypoints"] = [each.ravel().tolist() for each in points]
    if detections.rotated_boxes is not None:
        columns["rotated_box"] = detections.rotated_boxes.tolist()
    if detections.source_indices is not None:
        columns["source_index"] = detections.source_indices.tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def survivors(
    groups: Iterable[Sequence[Annotation]], records: Iterable[Record], kept: Iterable[Kept]
) -> list[Annotation]:
    """The annotations that were kept, each with all its keys."""
    return [
        group[row] | changes
        for group, record, each in zip(groups, records, kept, strict=True)
        for row, changes in revisions(record.detections, each, spell)
    ]


def category_ids(detections: Detections, categories: ClassNames) -> list[int]:
    """By name, since a model's class indices are not a dataset's category ids."""
    if len(detections) and not detections.class_names:
        raise ValueError(
            "categories are matched by name, and these detections have none: pass class_names="
        )
    ids = {name.casefold(): id_ for id_, name in categories.items()}
    ids |= {name: id_ for id_, name in categories.items()}
    try:
        return [ids[label if label in ids else label.casefold()] for label in detections.labels]
    except KeyError as error:
        raise ValueError(
            f"the dataset has no category named {error}: rename the class to match, "
            "or leave it out with classes="
        ) from None


class DatasetImages:
    """Finds a dataset's image by the name of its file."""

    def __init__(self, dataset: Labels) -> None:
        self._images = dataset.images
        self._index = ImageIndex(image.name for image in dataset.images)

    def find(self, name: str) -> LabelledImage:
        if (place := self._index.find(name)) is None:
            raise ValueError(f"the dataset does not list the image {name}: check dataset=")
        return self._images[place]
