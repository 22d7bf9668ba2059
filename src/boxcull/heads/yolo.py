"""Dense YOLO heads: for each anchor a centre, a size, perhaps an objectness, and class scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boxcull.arrays import FLOAT32, FLOAT64, Array, Floats, Indices, Shape, for_kernel
from boxcull.geometry.boxes import centered_corners
from boxcull.heads.anchors import square_input
from boxcull.heads.protocol import Candidates, Request
from boxcull.heads.scanning import Table, as_bits, promising
from boxcull.jit import kernel
from boxcull.lanes import from_bits, item, maximum, put

# Normalised boxes reach a little past 1; boxes in pixels reach the far side of the input.
_NORMALIZED_REACH = 2.0


class Yolo(NamedTuple):
    """YOLOv8 and YOLO11 or, with objectness, YOLOv5 and YOLOv7."""

    objectness: bool
    channels_first: bool
    class_count: int
    anchors: int
    doubtful: bool = False  # Whether the shape would also suit a head with objectness.

    @property
    def name(self) -> str:
        return "yolov5" if self.objectness else "yolov8"

    @property
    def anchors_per_cell(self) -> int:
        return 3 if self.objectness else 1

    def square_input(self) -> Shape | None:
        return square_input(self.anchors, self.anchors_per_cell)

    def decode(self, outputs: Sequence[Array], request: Request) -> Candidates:
        if self.doubtful and _has_objectness(outputs[0]):
            raise ValueError(
                f"an output of shape {(1, *outputs[0].shape)} has the anchors of YOLOv8, but seems "
                'to hold an objectness, as YOLOX does: if it is YOLOv8, pass head="yolov8"'
            )
        table = self._table(outputs[0])
        anchors, class_ids = promising(table, request.score_floor, request.multi_label)
        dtype = FLOAT64 if table.values.itemsize == 8 else FLOAT32
        boxes, scores = np.empty((len(anchors), 4), dtype), np.empty(len(anchors), dtype)
        layout = table.channels_first, table.first_class, table.objectness
        count, reach = _decode(
            as_bits(table.values), *layout, request.score_floor, anchors, class_ids, boxes, scores
        )
        boxes = boxes[:count]
        normalized = request.normalized
        if normalized is None and count and reach <= _NORMALIZED_REACH:
            channels = table.values if table.channels_first else table.values.T
            normalized = channels[:4].max() <= _NORMALIZED_REACH
        if normalized:
            height, width = self._input_shape(request)
            boxes *= np.array([width, height, width, height], dtype)
        return Candidates(boxes, scores[:count], class_ids[:count], anchors[:count])

    def _table(self, output: Array) -> Table:
        if output.dtype.kind != "f":
            raise ValueError(
                f"output holds {output.dtype} values, not floats: if the model is quantised, pass "
                "(output - zero_point) * scale"
            )
        channels_first = self.channels_first
        if output.flags.f_contiguous:
            output, channels_first = output.T, not channels_first
        values = for_kernel(output, FLOAT64 if output.itemsize > 8 else None)
        first, objectness = (5, 4) if self.objectness else (4, -1)
        return Table(values, channels_first, first, self.class_count, objectness)

    def _input_shape(self, request: Request) -> Shape:
        shape = request.input_shape or self.square_input()
        if shape is None:
            raise ValueError(
                f"output has boxes from 0 to 1, and its {self.anchors} anchors do not tell the "
                "size of the model's input: pass a transform or input_shape"
            )
        return shape


def _has_objectness(rows: Array) -> bool:
    """Class scores that rely on an objectness to silence the background are high there too."""
    sample = rows[:: max(len(rows) // 64, 1), 5:]
    return bool(sample.size and np.count_nonzero(sample.max(axis=1) > 0.05) > len(sample) / 2)


@kernel
def _decode(
    bits: Array,
    channels_first: bool,
    first_class: int,
    objectness: int,
    score_floor: float,
    anchors: Indices,
    class_ids: Indices,
    boxes: Floats,
    scores: Floats,
) -> tuple[int, float]:
    """Keep, at the front of the last four arrays, what passes the floor and has an area.

    Gives their number, and how far their centres reach.
    """
    step, gap = (1, bits.shape[1]) if channels_first else (bits.shape[1], 1)
    floor = scores.dtype.type(score_floor)
    count, reach = 0, 0.0
    for place in range(len(anchors)):
        anchor, class_id = item(anchors, place), item(class_ids, place)
        at = anchor * step
        score = from_bits(item(bits, at + (first_class + class_id) * gap))
        if objectness >= 0:
            score *= from_bits(item(bits, at + objectness * gap))
        x, y = from_bits(item(bits, at)), from_bits(item(bits, at + gap))
        width, height = from_bits(item(bits, at + 2 * gap)), from_bits(item(bits, at + 3 * gap))
        corners = centered_corners(x, y, width, height)
        for column in range(4):
            put(boxes, 4 * count + column, corners[column])
        put(scores, count, score)
        put(anchors, count, anchor)
        put(class_ids, count, class_id)
        reach = maximum(reach, np.float64(maximum(x, y)))
        # Written so that NaN stays, to be reported.
        count += (score > floor) & (not width <= 0) & (not height <= 0)
    return count, reach
