"""YOLOX: one anchor for each cell, with an objectness, and a box that may still need decoding."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from boxcull.arrays import Floats, Indices, Shape
from boxcull.geometry.boxes import centered_to_corners
from boxcull.heads.anchors import cells_of, square_input
from boxcull.heads.picking import AS_GIVEN, pick
from boxcull.heads.protocol import Candidates, Recipe, Request
from boxcull.heads.reading import (
    NORMALIZED_REACH,
    Clues,
    Reading,
    are_probabilities,
    middle,
    peaks,
    sample,
)

RECIPE = Recipe("corner", "bgr", scale=(1.0, 1.0, 1.0))
# Offsets within a cell and logarithms of sizes stay far below this, and pixels do not.
_UNDECODED_REACH = 16.0


class Yolox(Reading):
    name = "yolox"
    layout = "offset and log size, or centre and size; objectness, class scores"
    recipe = RECIPE
    class_count: int
    anchors: int

    def __init__(self, shape: Shape, channels_first: bool) -> None:
        self.channels_first, self.in_own_order = channels_first, not channels_first
        self.anchors, self.class_count = shape[0], shape[1] - 5
        self.usual = self.in_own_order
        self.plain = self.class_count == 80

    def implied_input(self) -> Shape | None:
        return square_input(self.anchors, 1)

    def _rows(self, outputs: Sequence[Any]) -> Any:
        return outputs[0].T if self.channels_first else outputs[0]

    def is_evident(self, outputs: Sequence[Any]) -> bool:
        """Offsets go negative. And class scores that rely on an objectness are high everywhere."""
        some = sample(self._rows(outputs))
        if not are_probabilities(some[:, -1]):
            return False
        # The last of several could be an angle.
        classes = some[:, 5 : 5 + max(self.class_count - 1, 1)]
        return bool(
            middle(peaks(classes)) > 0.03 + 4 * middle(some[:, 4])
            or (some[:, :4].min() < -0.2 and _reach(some) < _UNDECODED_REACH)
        )

    def variant(self, outputs: Sequence[Any]) -> Reading:
        if (sample(self._rows(outputs))[:, 4] == 1).all():
            return Yolov6((self.anchors, self.class_count + 5), self.channels_first)
        return self

    def is_belied(self, outputs: Sequence[Any]) -> bool:
        """Where classes are quiet in the background, the highest must have an objectness."""
        rows = self._rows(outputs)[:]
        best = rows[rows[:, 5:].max(axis=1).argmax()]
        return bool(best[5:].max() > 0.1 and best[4] < 0.01)

    @np.errstate(over="ignore", invalid="ignore")  # What overflows is refused further on.
    def decode(self, outputs: Sequence[Any], request: Request) -> Candidates:
        rows = self._rows(outputs)
        boxes, scores, class_ids, anchors, _ = pick(rows, 5, self.class_count, 4, AS_GIVEN, request)
        if len(boxes):
            some = sample(rows)
            farthest = some[:, :4].max()
            if request.normalized or (farthest <= NORMALIZED_REACH and _sweep_the_input(some)):
                scale = self.pixel_scale(request, farthest)
                boxes *= 1 if scale is None else scale
            elif farthest < _UNDECODED_REACH or _reach(some) < _UNDECODED_REACH:
                boxes = self._from_cells(boxes, anchors, self.input_shape(request))
        return Candidates(centered_to_corners(boxes), scores, class_ids, anchors)

    def _from_cells(self, boxes: Floats, anchors: Indices, input_shape: Shape) -> Floats:
        cells = cells_of(self.anchors, input_shape).take(anchors, axis=0)
        boxes[:, :2] += cells[:, :2]
        boxes[:, 2:] = np.exp(boxes[:, 2:])
        return boxes * cells[:, 2:]


class Yolov6(Yolox):
    """The same rows, decoded and with an objectness of 1, from the usual letterbox."""

    name = "yolov6"
    layout = "centre and size, 1, class scores"
    recipe = Recipe()

    def __init__(self, shape: Shape, channels_first: bool) -> None:
        super().__init__(shape, channels_first)
        self.usual = False


def _reach(some: Floats) -> float:
    return middle(peaks(some[:, :4]))


def _sweep_the_input(some: Floats) -> bool:
    """Decoded centres move down the input from anchor to anchor, and offsets in a cell do not."""
    return bool(np.count_nonzero(np.diff(some[:, 1]) > 0) > 0.8 * len(some))


def readings(clues: Clues) -> Iterator[Yolox]:
    if len(clues.shapes) == 1 and len(clues.shapes[0]) == 2:
        rows, columns = clues.shapes[0]
        if columns > 5:
            yield Yolox((rows, columns), channels_first=False)
            yield Yolov6((rows, columns), channels_first=False)
        if rows > 5:
            yield Yolox((columns, rows), channels_first=True)
