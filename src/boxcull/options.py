"""The options that `suppress`, `postprocess`, `Detector` and the command line share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

ClassKey: TypeAlias = str | int
Threshold: TypeAlias = float | Mapping[Any, float]


class SuppressionOptions(TypedDict, total=False):
    """Which candidates survive. Passing None is the same as leaving an option out."""

    score_threshold: Threshold | None
    """Keep scores strictly above this: one number, or one for each class with a "default"."""
    iou_threshold: Threshold | None
    """Suppress overlaps strictly above this (0.45): one number, or one for each class."""
    classes: Iterable[ClassKey] | None
    """Keep only these classes, by name or id."""
    class_agnostic: bool | None
    """Let boxes of different classes suppress each other."""
    max_detections: int | None
    """Keep at most this many of the best, after suppression."""
    max_candidates: int | None
    """Consider at most this many of the best, before suppression."""
    overlap: Literal["iou", "giou", "diou", "ciou", "ios"] | None
    """How overlap is measured (iou)."""
    method: Literal["greedy", "none"] | None
    """How overlapping boxes are dealt with (greedy)."""


class DecodingOptions(SuppressionOptions, total=False):
    """How a model's raw output is read. The score threshold defaults to 0.25."""

    head: Literal["yolov8", "yolo11", "yolov5", "yolov7"] | None
    """The layout of the output, where its metadata and shape do not tell."""
    class_names: Sequence[str] | Mapping[int, str] | None
    """A name for each class id (the model's own, else COCO's for 80 classes)."""
    multi_label: bool | None
    """Give a box once for each class that passes, not only for its best."""
    normalized: bool | None
    """Whether the output's boxes run from 0 to 1 (told from their values)."""
    input_shape: int | Sequence[int] | None
    """The model's input, as one side or (height, width)."""
