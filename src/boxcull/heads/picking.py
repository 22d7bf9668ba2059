"""From a table of scores to the candidates that pass: their anchors, classes, scores and boxes."""

import math
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import FLOAT32, FLOAT64, Array, Floats, Indices, for_kernel
from boxcull.geometry.boxes import centered_corners, put_box
from boxcull.heads.protocol import Request
from boxcull.heads.quantized import Quantized
from boxcull.heads.scanning import Table, as_bits, promising
from boxcull.heads.screening import is_channels_first, screen
from boxcull.jit import brief_kernel
from boxcull.lanes import from_bits, item, maximum, put

# What `pick` makes of the first four channels.
NO_BOXES, AS_GIVEN, TO_CORNERS = range(3)
_COARSEST_STEP = 0.05


class Picked(NamedTuple):
    boxes: Floats
    scores: Floats
    class_ids: Indices
    anchors: Indices
    reach: float  # The highest of the boxes' first two values.


def pick(
    rows: Any, first_class: int, class_count: int, objectness: int, boxes: int, request: Request
) -> Picked:
    """`rows` is (anchors, channels), in any memory order, of probabilities. See `Table`."""
    if type(rows) is Quantized:
        anchors = _screen_quantized(rows, first_class, class_count, request.score_floor)
        few = rows[anchors]
        scores = few[:, first_class - (objectness >= 0) : first_class + class_count]
        np.minimum(np.maximum(scores, 0), 1, out=scores)
        picked = pick(few, first_class, class_count, objectness, boxes, request)
        return Picked(*picked[:3], anchors[picked.anchors], picked.reach)
    channels_first = is_channels_first(rows)
    values = for_kernel(rows.T if channels_first else rows, FLOAT64 if rows.itemsize > 8 else None)
    table = Table(values, channels_first, first_class, class_count, objectness)
    anchors, class_ids = promising(table, request.score_floor, request.multi_label)
    return gather(table, anchors, class_ids, boxes, request.score_floor)


def gather(
    table: Table, anchors: Indices, class_ids: Indices, boxes: int, score_floor: float
) -> Picked:
    """Those of these anchors and classes that pass. Overwrites both arrays."""
    values, channels_first, first_class, _, objectness = table
    dtype = FLOAT64 if values.itemsize == 8 else FLOAT32
    corners, scores = np.empty((len(anchors), 4), dtype), np.empty(len(anchors), dtype)
    layout = channels_first, first_class, objectness, boxes
    count, reach = write_passing(
        as_bits(values), *layout, score_floor, anchors, class_ids, corners, scores
    )
    return Picked(corners[:count], scores[:count], class_ids[:count], anchors[:count], reach)


def pick_logits(rows: Any, first_class: int, request: Request) -> Picked:
    """The same for classes that still need their sigmoid, which only the promising ones get."""
    floor = min(max(request.score_floor * 0.99, 1e-300), 0.99)
    channels = range(first_class, rows.shape[1])
    anchors = screen(rows, channels, math.log(floor / (1 - floor)), -math.inf, math.inf)
    if anchors is None:
        raise _not_finite()
    if first_class and type(rows) is not Quantized:
        require_finite_logits(rows[:, :first_class])
    logits = rows[anchors, first_class:]
    logits = logits.astype(FLOAT64 if logits.itemsize > 4 else FLOAT32)
    scores = 1 / (1 + np.exp(np.minimum(-logits, 87)))
    picked = pick(scores, 0, scores.shape[1], -1, NO_BOXES, request)
    return Picked(*picked[:3], anchors[picked.anchors], picked.reach)


def require_finite_logits(logits: Array) -> None:
    if not logits.max(initial=0) < np.inf:
        raise _not_finite()


def _not_finite() -> ValueError:
    return ValueError(
        "output has NaN or infinity among its logits: check the model's input, and for a "
        "float16 model, that nothing overflows"
    )


def _screen_quantized(rows: Quantized, first: int, count: int, score_floor: float) -> Indices:
    if rows.scale > _COARSEST_STEP:
        raise ValueError(
            f"quantization has steps of {rows.scale:.3g}, too coarse to hold scores: export the "
            "model with normalised boxes, or with boxes and scores as two outputs"
        )
    slack = 2.001 * rows.scale
    anchors = screen(rows, range(first, first + count), score_floor, -slack, 1.001 + slack)
    if anchors is None:
        scores = rows[:, first : first + count]
        raise ValueError(
            f"output has scores from {scores.min():.4g} to {scores.max():.4g}, not from 0 to 1: "
            "check the scale and the zero point in quantization="
        )
    return anchors


@brief_kernel
def write_passing(
    bits: Array,
    channels_first: bool,
    first_class: int,
    objectness: int,
    box_handling: int,
    score_floor: float,
    anchors: Indices,
    class_ids: Indices,
    boxes: Floats,
    scores: Floats,
) -> tuple[int, float]:
    """Keep, at the front of the last four arrays, what passes. Give its count and reach."""
    step, gap = (1, bits.shape[1]) if channels_first else (bits.shape[1], 1)
    floor = scores.dtype.type(score_floor)
    count, reach = 0, 0.0
    for place in range(len(anchors)):
        anchor, class_id = item(anchors, place), item(class_ids, place)
        at = anchor * step
        score = from_bits(item(bits, at + (first_class + class_id) * gap))
        if objectness >= 0:
            score *= from_bits(item(bits, at + objectness * gap))
        passes = score > floor
        if box_handling != NO_BOXES:
            x, y = from_bits(item(bits, at)), from_bits(item(bits, at + gap))
            box = x, y, from_bits(item(bits, at + 2 * gap)), from_bits(item(bits, at + 3 * gap))
            if box_handling == TO_CORNERS:
                # Written so that NaN stays, to be reported.
                passes &= (not box[2] <= 0) & (not box[3] <= 0)
                box = centered_corners(*box)
            put_box(boxes, count, box[0], box[1], box[2], box[3])
            reach = maximum(reach, np.float64(maximum(x, y)))
        put(scores, count, score)
        put(anchors, count, anchor)
        put(class_ids, count, class_id)
        count += passes
    return count, reach
