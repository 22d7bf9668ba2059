"""Suppression for detections kept as a dict of rows by label."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from boxcull.arrays import as_rows, is_tensor, like, require_finite
from boxcull.geometry.shapes import as_boxes
from boxcull.suppression.functions import nms

Label = TypeVar("Label")


def nms_by_label(
    detections: Mapping[Label, Any], iou_threshold: float = 0.45, **options: Any
) -> dict[Label, Any]:
    """`nms` within each label of `{"cup": [[x1, y1, x2, y2, score], ...], ...}`.

    Takes the keyword options of `nms`; `max_detections` counts over all labels. With
    `box_format="cxcywhr"` a row has six columns: a rotated box, and then the score.

    Returns:
        The same labels, each with its surviving rows, best first: a list of the very rows that
        were given, or an array or tensor where one was given.
    """
    if not isinstance(detections, Mapping):
        raise TypeError(
            "nms_by_label takes a dict of rows by label, "
            f"not {type(detections).__name__}: for arrays, use nms"
        )
    width = 6 if options.get("box_format") == "cxcywhr" else 5
    tables = [as_rows(rows, f"detections[{label!r}]", width) for label, rows in detections.items()]
    sizes = [len(table) for table in tables]
    # An empty list reads as float64, which must not widen the precision of the rest.
    joined = np.concatenate([table for table in tables if len(table)] or [np.empty((0, width))])
    numbers = np.repeat(np.arange(len(sizes)), sizes)
    try:
        keep = nms(joined[:, :-1], joined[:, -1], iou_threshold, class_ids=numbers, **options)
    except ValueError as error:
        if str(error).startswith(("boxes[", "scores[")):
            _blame_label(dict(zip(detections, tables, strict=True)), options)
        raise
    keep = keep[np.argsort(numbers[keep], kind="stable")]
    ends = np.cumsum(np.bincount(numbers[keep], minlength=len(sizes))).tolist()
    keep -= (np.cumsum(sizes, dtype=np.int64) - sizes).astype(np.int64)[numbers[keep]]
    return {
        label: _pick(rows, keep[start:end])
        for (label, rows), start, end in zip(detections.items(), [0, *ends], ends, strict=False)
    }


def _pick(rows: Any, keep: Any) -> Any:
    if isinstance(rows, np.ndarray) or is_tensor(rows):
        return rows[like(keep, rows)]
    return [rows[index] for index in keep.tolist()]


def _blame_label(tables: Mapping[Any, Any], options: Mapping[str, Any]) -> None:
    """Raise for the bad row again, by its label and its place there."""
    layout = options.get("box_format", "xyxy"), options.get("pixel_inclusive", False)
    for label, table in tables.items():
        try:
            require_finite(table, f"detections[{label!r}]")
            as_boxes(table[:, :-1], f"detections[{label!r}]", *layout)
        except ValueError as error:
            raise error from None
