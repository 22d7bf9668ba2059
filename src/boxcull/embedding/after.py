"""The nodes from a dense head's output to final detections: `postprocess`, step for step.

Runtimes differ in what they make of empty tensors. So a dummy candidate, whose score passes
nothing, travels along until the last step.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from boxcull.arrays import Floats, Shape
from boxcull.embedding.before import Placement
from boxcull.embedding.graph import Builder
from boxcull.heads.anchors import cells_of

_NO_LIMIT = 2**31 - 1


class Layout(NamedTuple):
    """What the head's output holds."""

    channels_first: bool
    objectness: bool
    class_count: int
    anchors: int
    keypoint_shape: Shape | None
    units: Literal["pixels", "normalized", "cells"]
    input_shape: Shape


class Selection(NamedTuple):
    score_threshold: str  # The names of float32 values of one element.
    iou_threshold: str
    by_class: Floats | None  # A score threshold that also applies, for each class.
    class_agnostic: bool
    max_detections: int | None


def add_postprocessing(
    g: Builder, output: str, layout: Layout, selection: Selection, placement: Placement | None
) -> None:
    """Its results are named boxes, scores, class_ids and, for a pose head, keypoints."""
    rows, anchors, is_real = _promising(g, output, layout, selection.score_threshold)
    first = 4 + layout.objectness
    class_scores = g.part(rows, first, first + layout.class_count, 1)
    class_ids, scores = g.ArgMax(class_scores, axis=1, keepdims=0), g.highest(class_scores, 1)
    if layout.objectness:
        scores = g.Mul(scores, g.Gather(rows, 4, axis=1))
    boxes = _corners(g, rows, anchors, layout)
    passes = g.And(
        g.And(is_real, _have_area(g, boxes)), g.Greater(scores, selection.score_threshold)
    )
    if selection.by_class is not None:
        passes = g.And(passes, g.Greater(scores, g.Gather(selection.by_class, class_ids)))
    scores = g.Where(passes, scores, -1.0)

    kept = _best_first(g, _survivors(g, boxes, scores, class_ids, layout, selection), scores)
    boxes = g.Gather(boxes, kept)
    if placement:
        boxes = _to_image(g, g.Reshape(boxes, [-1, 2, 2]), placement)
        boxes = g.Reshape(g.Min(g.Max(boxes, 0.0), placement.image), [-1, 4])
    shown = g.where_true(g.And(g.Gather(passes, kept), _have_area(g, boxes)))
    if selection.max_detections is not None:
        shown = g.part(shown, 0, min(selection.max_detections, _NO_LIMIT), 0)
    g.Gather(boxes, shown, outputs="boxes")
    g.Gather(g.Gather(scores, kept), shown, outputs="scores")
    g.Gather(g.cast(g.Gather(class_ids, kept), np.int32), shown, outputs="class_ids")
    if layout.keypoint_shape:
        extras = g.part(g.Gather(rows, kept), first + layout.class_count, _NO_LIMIT, 1)
        g.Gather(_keypoints(g, extras, layout, placement), shown, outputs="keypoints")


def _promising(g: Builder, output: str, layout: Layout, threshold: str) -> tuple[str, str, str]:
    """The float32 rows of the anchors that may pass, those anchors, and which are not the dummy."""
    table = g.Squeeze(output, [0])
    channels, along = (0, 1) if layout.channels_first else (1, 0)
    if layout.objectness:
        # A class score can be a hair above 1.
        best = g.Mul(g.cast(g.Gather(table, 4, axis=channels), np.float32), 1.002)
    else:
        scores = g.part(table, 4, 4 + layout.class_count, channels)
        best = g.highest(g.cast(scores, np.float32), channels)
    found = g.Concat(g.where_true(g.Greater(best, threshold)), [-1], axis=0)
    anchors = g.Max(found, 0)
    rows = g.cast(g.Gather(table, anchors, axis=along), np.float32)
    return g.Transpose(rows) if layout.channels_first else rows, anchors, g.Greater(found, -1)


def _corners(g: Builder, rows: str, anchors: str, layout: Layout) -> Any:
    centres, sizes = g.part(rows, 0, 2, 1), g.part(rows, 2, 4, 1)
    if layout.units == "cells":
        cells = g.Gather(cells_of(layout.anchors, layout.input_shape), anchors)
        strides = g.part(cells, 2, 3, 1)
        centres = g.Mul(g.Add(centres, g.part(cells, 0, 2, 1)), strides)
        sizes = g.Mul(g.Exp(sizes), strides)
    halves = g.Mul(sizes, 0.5)
    boxes = g.Concat(g.Sub(centres, halves), g.Add(centres, halves), axis=1)
    if layout.units == "normalized":
        return g.Mul(boxes, np.array(layout.input_shape[::-1] * 2, np.float32))
    return boxes


def _have_area(g: Builder, boxes: str) -> Any:
    x1, y1, x2, y2 = (g.Gather(boxes, column, axis=1) for column in range(4))
    return g.And(g.Greater(x2, x1), g.Greater(y2, y1))


def _survivors(
    g: Builder, boxes: str, scores: str, class_ids: str, layout: Layout, selection: Selection
) -> Any:
    """Rows, in no useful order, with the dummy's last. Classes are kept apart, never shifted."""
    table = g.Unsqueeze(scores, [0])
    if not selection.class_agnostic:
        table = g.Where(g.Equal(np.arange(layout.class_count)[:, None], class_ids), table, -1.0)
    batch = g.Unsqueeze(boxes, [0]), g.Unsqueeze(table, [0])
    chosen = g.NonMaxSuppression(*batch, g.Shape(scores), selection.iou_threshold, [-0.5])
    flat = g.Concat(g.Reshape(chosen, [-1]), [0, 0], g.Sub(g.Shape(scores), 1), axis=0)
    return g.Gather(g.Reshape(flat, [-1, 3]), 2, axis=1)


def _best_first(g: Builder, rows: str, scores: str) -> Any:
    """TopK gives equal values in the order they came, so the rows are put in order first."""
    count = g.Shape(rows)
    rows = g.Gather(rows, g.TopK(g.Neg(g.cast(rows, np.float32)), count, outputs=2)[1])
    return g.Gather(rows, g.TopK(g.Gather(scores, rows), count, outputs=2)[1])


def _to_image(g: Builder, points: str, placement: Placement) -> Any:
    return g.Div(g.Mul(g.Sub(points, placement.padding), placement.image), placement.content)


def _keypoints(g: Builder, extras: str, layout: Layout, placement: Placement | None) -> Any:
    count, values = layout.keypoint_shape or (0, 0)
    keypoints = g.Reshape(extras, [-1, count, values])
    points = g.part(keypoints, 0, 2, 2)
    if layout.units == "normalized":
        points = g.Mul(points, np.array(layout.input_shape[::-1], np.float32))
    if placement:
        points = _to_image(g, points, placement)
    return g.Concat(points, g.part(keypoints, 2, 3, 2), axis=2) if values == 3 else points
