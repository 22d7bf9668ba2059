"""What an evaluation says."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxcull.arrays import Floats
from boxcull.evaluation.counts import Counts
from boxcull.evaluation.truth import Found, Truth, mean_of


@dataclass(frozen=True)
class AveragePrecision:
    """COCO's figures, over IoU 0.5 to 0.95 unless named otherwise. None without such objects."""

    map: float | None
    map50: float | None
    map75: float | None
    small: float | None
    medium: float | None
    large: float | None


@dataclass(frozen=True)
class Figures:
    """For one class, or for all objects together. A right detection has an IoU of 0.5 or more."""

    objects: int
    detections: int
    precision: float
    recall: float
    f1: float
    boxes: AveragePrecision
    masks: AveragePrecision | None


@dataclass(frozen=True)
class Evaluation(Figures):
    """The figures over all classes, and what they were taken on.

    Attributes:
        images: How many were judged.
        score_threshold: What `detections`, `precision`, `recall` and `f1` are taken at.
        map_score_threshold: What mAP is taken at; None for all the detections that were given.
        by_class: The classes that have objects or detections, by the labels' names.
        notes: What was left out or counted as missed, in sentences.
    """

    images: int
    score_threshold: float | dict[str, float]
    map_score_threshold: float | None
    by_class: dict[str, Figures] = dataclasses.field(repr=False)
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and dicts, ready for `json.dumps`."""
        return dataclasses.asdict(self)


def measure(
    truth: Truth, chosen: Sequence[Found], every: Sequence[Found], masks: bool = False, **about: Any
) -> Evaluation:
    """Count among the `chosen` detections, and take mAP over `every` one."""
    objects = truth.objects.sum(axis=0)
    if not objects.any():
        raise ValueError(
            f"the labels of {len(truth.images)} images have no objects of the classes to judge: "
            "check the labels, or give more images"
        )
    matches = truth.match(chosen)
    found = np.bincount(matches.classes, minlength=len(objects))
    right = np.bincount(matches.classes[matches.right], minlength=len(objects))
    of_boxes = truth.average_precisions(every)
    of_masks = truth.average_precisions(every, masks=True) if masks else None

    def figures(classes: slice) -> dict[str, Any]:
        counts = Counts(*(int(column[classes].sum()) for column in (right, found, objects)))
        return {
            "objects": counts.objects,
            "detections": counts.found,
            **{name: float(getattr(counts, name)) for name in ("precision", "recall", "f1")},
            "boxes": _summary(of_boxes[:, classes]),
            "masks": None if of_masks is None else _summary(of_masks[:, classes]),
        }

    by_class = {
        truth.classes.names[number]: Figures(**figures(slice(number, number + 1)))
        for number in np.flatnonzero(objects + found)
    }
    return Evaluation(**figures(slice(None)), images=len(truth.images), by_class=by_class, **about)


def _summary(precisions: Floats) -> AveragePrecision:
    every, *sizes = np.moveaxis(precisions, -1, 0)
    return AveragePrecision(*map(mean_of, (every, every[0], every[5], *sizes)))
