"""A dense head whose boxes and scores are two outputs, so that each can be quantised by itself."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from boxcull.arrays import Shape, as_floats
from boxcull.geometry.boxes import centered_to_corners
from boxcull.heads.anchors import square_input
from boxcull.heads.picking import NO_BOXES, pick
from boxcull.heads.protocol import Candidates, Request
from boxcull.heads.quantized import highest_in
from boxcull.heads.reading import (
    NORMALIZED_REACH,
    Clues,
    Reading,
    are_probabilities,
    middle,
    sample,
    to_pixels,
)


class Split(Reading):
    class_count: int
    anchors: int

    def __init__(self, boxes: int, turned: tuple[bool, bool], shape: Shape, corners: bool) -> None:
        """`turned` tells, for the boxes and for the scores, whether the channels come first."""
        self.boxes, self.turned, self.corners = boxes, turned, corners
        self.anchors, self.class_count = shape
        self.name = "split-xyxy" if corners else "split-cxcywh"
        self.layout = f"{'corners' if corners else 'centre and size'}; class scores"
        self.in_own_order = boxes == 0 or self.class_count != 4

    def answers_to(self, name: str) -> bool:
        return name in (self.name, "yolov8")

    def implied_input(self) -> Shape | None:
        return square_input(self.anchors, 1)

    def _rows(self, outputs: Sequence[Any]) -> tuple[Any, Any]:
        boxes, scores = outputs[self.boxes], outputs[1 - self.boxes]
        return boxes.T if self.turned[0] else boxes, scores.T if self.turned[1] else scores

    def is_evident(self, outputs: Sequence[Any]) -> bool:
        """Across a grid, a width is mostly less than its centre's x, and x2 never less than x1."""
        boxes, scores = map(sample, self._rows(outputs))
        if not are_probabilities(scores) or middle(scores) > middle(boxes):
            return False
        ordered = np.count_nonzero((boxes[:, 2:] >= boxes[:, :2]).all(axis=1)) / len(boxes)
        return bool(ordered > 0.9 if self.corners else ordered < 0.7)

    def decode(self, outputs: Sequence[Any], request: Request) -> Candidates:
        all_boxes, scores = self._rows(outputs)
        picked = pick(scores, 0, self.class_count, -1, NO_BOXES, request)
        boxes = as_floats(all_boxes[picked.anchors], "output")
        if len(boxes) and (request.normalized or boxes.max() <= NORMALIZED_REACH):
            scale = self.pixel_scale(request, highest_in(all_boxes, slice(None)))
            if scale is not None:
                to_pixels(boxes, scale)
        return Candidates(boxes if self.corners else centered_to_corners(boxes), *picked[1:4])


def readings(clues: Clues) -> Iterator[Split]:
    if [len(shape) for shape in clues.shapes] != [2, 2]:
        return
    for boxes, boxes_turned, scores_turned in product((0, 1), (False, True), (False, True)):
        anchors, width = clues.shapes[boxes][:: -1 if boxes_turned else 1]
        rows, classes = clues.shapes[1 - boxes][:: -1 if scores_turned else 1]
        if width == 4 and rows == anchors and classes:
            turned = boxes_turned, scores_turned
            yield from (Split(boxes, turned, (rows, classes), corners) for corners in (True, False))
