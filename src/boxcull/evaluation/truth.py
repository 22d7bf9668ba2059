"""Ground truth, and COCO's judgement of detections against it. All matching is hotcoco's."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from boxcull.arrays import FLOAT64, INT64, Array, Floats, Indices
from boxcull.detections import Detections
from boxcull.evaluation.classes import UNJUDGED, ClassMatch, renumbered
from boxcull.extras import requires
from boxcull.formats.labels import LabelledImage
from boxcull.geometry.conversion import convert_boxes

with requires("evaluate"):
    import hotcoco

MATCH_IOU = 0.5


class Found(NamedTuple):
    """What judging needs of one image's detections. Masks are encoded, which keeps them small."""

    boxes: Floats
    scores: Floats
    class_ids: Indices
    masks: list[dict[str, Any]] | None = None

    @classmethod
    def of(cls, found: Detections, masks: bool = False) -> Self:
        encoded = found.masks.to_rle() if masks and found.masks is not None else None
        return cls(found.boxes, found.scores, found.class_ids, encoded)


class Matches(NamedTuple):
    """A row for each detection that counts: those on crowd regions are neither right nor wrong."""

    images: Indices
    classes: Indices
    scores: Floats
    right: Array


class Truth:
    """The labels of some images. Detections are given as one entry for each, in their order."""

    def __init__(
        self, images: Sequence[LabelledImage], classes: ClassMatch, masks: bool = False
    ) -> None:
        self.images, self.classes = images, classes
        self.objects = np.zeros((len(images), len(classes.names)), INT64)
        annotations: list[dict[str, Any]] = []
        for place, image in enumerate(images):
            numbers = renumbered(image.detections.class_ids, classes.of_labelled)
            np.add.at(self.objects[place], numbers[(numbers != UNJUDGED) & ~image.crowd], 1)
            annotations += _annotations(image, place, numbers, masks)
        shapes = [image.detections.image_shape or (0, 0) for image in images]
        self._dataset = hotcoco.COCO(
            {
                "images": [{"id": n, "height": h, "width": w} for n, (h, w) in enumerate(shapes)],
                "categories": [{"id": n, "name": name} for n, name in enumerate(classes.names)],
                "annotations": [each | {"id": n} for n, each in enumerate(annotations, 1)],
            }
        )

    def part(self, places: Indices) -> "Truth":
        return Truth([self.images[place] for place in places], self.classes)

    def average_precisions(self, found: Sequence[Found], masks: bool = False) -> Floats:
        """By IoU (0.5 to 0.95), class and size (all, small, medium, large); NaN without objects."""
        rows, judged = self._rows(found)
        outlines = None
        if masks:
            every = [mask for each in found for mask in each.masks or ()]
            outlines = [every[row] for row in np.flatnonzero(judged)]
        evaluator = self._evaluator(rows, outlines)
        evaluator.params.max_dets = [100]
        evaluator.evaluate()
        evaluator.accumulate()
        precisions = np.asarray((evaluator.eval or {})["precision"])[..., 0].mean(axis=1)
        return np.where(precisions < 0, np.nan, precisions)

    def match(self, found: Sequence[Found]) -> Matches:
        """Match boxes best first, so that a row's verdict does not depend on lower scores."""
        rows, _ = self._rows(found)
        evaluator = self._evaluator(rows)
        params = evaluator.params
        params.iou_thrs, params.max_dets = [MATCH_IOU], [len(rows) + 1]
        params.area_rng, params.area_rng_lbl = [[0, np.inf]], ["all"]
        evaluator.evaluate()
        groups = list(filter(None, evaluator.eval_imgs))
        order = np.array([each for group in groups for each in group["dtIds"]], INT64) - 1
        right = np.array([each for group in groups for each in group["dtMatches"][0]], bool)
        counts = ~np.array([each for group in groups for each in group["dtIgnore"][0]], bool)
        rows = rows[order[counts]]
        # Thresholds are compared in the scores' own precision.
        precision = next((each.scores.dtype for each in found if len(each.scores)), FLOAT64)
        images, classes = rows[:, 0].astype(INT64), rows[:, 6].astype(INT64)
        return Matches(images, classes, rows[:, 5].astype(precision), right[counts])

    def _rows(self, found: Sequence[Found]) -> tuple[Floats, Array]:
        """Image, xywh box, score and class of the detections that are judged; and which are."""
        boxes, scores, class_ids = (np.concatenate([each[n] for each in found]) for n in range(3))
        places = np.repeat(np.arange(len(found)), [len(each.scores) for each in found])
        numbers = renumbered(class_ids, self.classes.of_found)
        judged = numbers != UNJUDGED
        return np.column_stack([places, _xywh(boxes), scores, numbers])[judged], judged

    def _evaluator(self, rows: Floats, outlines: list[Any] | None = None) -> hotcoco.COCOeval:
        results = self._dataset.load_res(rows, segmentation=outlines)
        return hotcoco.COCOeval(self._dataset, results, "bbox" if outlines is None else "segm")


def mean_of(precisions: Floats) -> float | None:
    """The mean over the classes that have objects, if any has."""
    known = precisions[~np.isnan(precisions)]
    return float(known.mean()) if len(known) else None


def _annotations(
    image: LabelledImage, place: int, numbers: Indices, masks: bool
) -> list[dict[str, Any]]:
    objects = Found.of(image.detections, masks)
    boxes = _xywh(objects.boxes)
    areas = boxes[:, 2] * boxes[:, 3] if image.areas is None else image.areas
    return [
        {
            "image_id": place,
            "category_id": int(numbers[row]),
            "bbox": boxes[row].tolist(),
            "area": float(areas[row]),
            "iscrowd": int(image.crowd[row]),
            **({"segmentation": objects.masks[row]} if objects.masks else {}),
        }
        for row in np.flatnonzero(numbers != UNJUDGED)
    ]


def _xywh(boxes: Floats) -> Floats:
    return np.asarray(convert_boxes(boxes.astype(FLOAT64), "xyxy", "xywh"))
