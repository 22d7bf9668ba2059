"""The options that `suppress`, `postprocess`, `Detector` and the command line share."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Union

from boxcull.suppression.methods import Decaying

if TYPE_CHECKING:
    from boxcull.geometry.keypoints import OKS
    from boxcull.heads.protocol import Head

OverlapName: TypeAlias = Literal["iou", "giou", "diou", "ciou", "ios", "mask", "mask_ios", "oks"]
Overlap: TypeAlias = Union[OverlapName, "OKS"]
HeadName: TypeAlias = Literal[
    "yolov8",
    "yolov8-seg",
    "yolov8-pose",
    "yolov8-obb",
    "yolov8-raw",
    "yolov5",
    "yolov5-seg",
    "yolox",
    "yolov6",
    "end2end",
    "end2end-seg",
    "end2end-pose",
    "end2end-obb",
    "detr",
    "rtdetr",
    "split-xyxy",
    "split-cxcywh",
]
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
    overlap: Overlap | None
    """How overlap is measured (iou)."""
    method: Literal["greedy", "soft", "matrix", "merge", "none"] | Decaying | None
    """How overlapping boxes are dealt with (greedy)."""


class DecodingOptions(SuppressionOptions, total=False):
    """How a model's raw output is read. The score threshold defaults to 0.25."""

    head: Union[str, "Head", None]
    """The layout of the output, where its metadata and shape do not tell."""
    class_names: Sequence[str] | Mapping[int, str] | None
    """A name for each class id (the model's own, else COCO's for 80 classes)."""
    multi_label: bool | None
    """Give a box once for each class that passes, not only for its best."""
    normalized: bool | None
    """Whether the output's boxes run from 0 to 1 (told from their values)."""
    quantization: Sequence[Any] | None
    """For integer outputs: (scale, zero_point), or a list of those with one for each output."""
    keypoint_shape: Sequence[int] | None
    """For a pose head: the number of keypoints, and of values for each (the model's own)."""
    input_shape: int | Sequence[int] | None
    """The model's input, as one side or (height, width)."""


def check_options(options: Mapping[str, object], kind: Any) -> None:
    """Raise for a name that is not among the options of this kind, so that none is ignored."""
    known = kind.__optional_keys__
    if known.issuperset(options):
        return
    name = next(name for name in options if name not in known)
    close = _FAMILIAR.get(name) or next(iter(difflib.get_close_matches(name, known, 1)), None)
    # In quotes, the command line does not respell a settings file's keys as flags.
    listed = ", ".join(map(repr, sorted(known)))
    cure = f"did you mean {close!r}?" if close in known else f"use {listed}"
    raise TypeError(f"there is no option {name!r}: {cure}")


# What other libraries call them.
_FAMILIAR = {
    "conf": "score_threshold",
    "conf_thres": "score_threshold",
    "confidence": "score_threshold",
    "iou": "iou_threshold",
    "iou_thres": "iou_threshold",
    "max_det": "max_detections",
    "agnostic_nms": "class_agnostic",
    "imgsz": "input_shape",
    "names": "class_names",
}
