"""The usual call in one kernel: a YOLO head's boxes, greedy suppression, and the way to the image.

Reading an output pushes Python's own code and data out of the processor's caches, so each step
that Python takes afterwards costs several times what it usually does. This chains the kernels
that those steps would call, and hands back the candidates of whatever it cannot finish.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy import empty, ndarray

from boxcull.arrays import FLOAT32, FLOAT64, INT64, NO_LIMIT, Array, Floats, Indices
from boxcull.detections import Detections
from boxcull.geometry.overlap import VARIANTS
from boxcull.geometry.transform import Axis, Transform, restore_boxes
from boxcull.heads.picking import TO_CORNERS, gather, write_passing
from boxcull.heads.protocol import Candidates, Head, Request
from boxcull.heads.reading import NORMALIZED_REACH
from boxcull.heads.scanning import (
    BEST_MARGIN,
    Table,
    bit_limits,
    not_probabilities,
    scan_anchors,
    scan_channels,
    suits_lanes,
)
from boxcull.heads.tasks import Task
from boxcull.heads.yolo import Yolo
from boxcull.jit import kernel
from boxcull.lanes import item, put
from boxcull.names import ClassNames
from boxcull.rules import Rules
from boxcull.suppression.scan import CROWDED, ROOM, cull_unchecked

# For each type of output: the integers that spell it, and the floats of the result.
_TYPES = {
    np.dtype(np.float16): (np.dtype(np.int16), FLOAT32),
    FLOAT32: (np.dtype(np.int32), FLOAT32),
    FLOAT64: (INT64, FLOAT64),
}
# Working memory, in int64s, holds results, candidates, room to suppress, and what the scan finds.
# A result or a candidate is two whole numbers, a box and a score.
_ROW = 7
_ROWS = _ROW * CROWDED
_CANDIDATES, _SPARE, _FOUND = 2 * _ROWS, 3 * _ROWS, 3 * _ROWS + ROOM
_BAD_SCORES = -1


class Direct:
    @classmethod
    def if_possible(
        cls, head: Head, names: ClassNames, rules: Rules, request: Request
    ) -> Self | None:
        if type(head) is not Yolo or type(head.task) is not Task:
            return None
        is_usual = (
            head.output == 0
            and suits_lanes(head.anchors, head.class_count)
            and not (request.multi_label or request.normalized)
            and rules.method == "greedy"
            and type(rules.overlap) is str
            and rules.overlap in VARIANTS
            and type(rules.score_threshold) is type(rules.iou_threshold) is float
            and rules.classes is None
            and rules.max_candidates == NO_LIMIT
        )
        return cls(head, names, rules, request) if is_usual else None

    def __init__(self, head: Yolo, names: ClassNames, rules: Rules, request: Request) -> None:
        self._head, self._names, self._request = head, names, request
        self._layout = head.first_class, head.class_count, head.objectness
        self._room = _FOUND + 4 * head.anchors + BEST_MARGIN
        settings = (
            # Numba leaves out a branch that tests for None, so only one scan is compiled.
            *((True, None) if head.channels_first else (None, True)),
            *self._layout,
            request.score_floor,
            VARIANTS[rules.overlap],
            rules.iou_threshold,
            int(not rules.class_agnostic),
            rules.max_detections,
        )
        self._by_type: dict[Any, tuple[Any, ...]] = {
            dtype: (*types, (*settings, *bit_limits(dtype, request.score_floor)))
            for dtype, types in _TYPES.items()
        }

    def takes(self, values: Any) -> bool:
        return type(values) is ndarray and values.dtype in self._by_type and values.flags.carray

    def one(self, values: Array, transform: Transform | None) -> Detections | Candidates:
        integer, real, settings = self._by_type[values.dtype]
        room = empty(self._room * 8 // real.itemsize, real)
        axes = None if transform is None else transform.axes
        count = _detect(values.view(integer), room, 0, axes, *settings)
        if count < 0:
            return self._candidates(values, room, count)
        return self._unpack(room, 0, count, transform)

    def each(
        self, batch: Array, transforms: Sequence[Transform] | Sequence[None]
    ) -> Iterator[Detections | Candidates]:
        """The same for a batch, with one call to the kernel for as many images as it can finish."""
        integer, real, settings = self._by_type[batch.dtype]
        room = empty(self._room * 8 // real.itemsize, real)
        bits, counts = batch.view(integer), empty(len(batch), INT64)
        axes = np.array([each.axes for each in transforms if each]) if transforms[0] else None
        image = 0
        while image < len(batch):
            start, stop = 0, _detect_each(bits, image, counts, room, axes, *settings)
            for count in counts[image:stop].tolist():
                if count < 0:
                    yield self._candidates(batch[image], room, count)
                else:
                    yield self._unpack(room, start, count, transforms[image])
                image, start = image + 1, start + _ROW * count

    def _unpack(
        self, room: Floats, start: int, count: int, transform: Transform | None
    ) -> Detections:
        real = room.dtype
        size = real.itemsize
        start = start * 8 // size
        # Arrays over bytes are read-only from the start.
        packed = room[start : start + count * (16 // size + 5)].tobytes()
        return Detections._adopt_frozen(
            {
                "class_ids": ndarray(count, INT64, packed),
                "source_indices": ndarray(count, INT64, packed, 8 * count),
                "boxes": ndarray((count, 4), real, packed, 16 * count),
                "scores": ndarray(count, real, packed, (16 + 4 * size) * count),
                "class_names": self._names,
                "image_shape": None if transform is None else transform.image_shape,
            }
        )

    def _candidates(self, values: Array, room: Floats, answer: int) -> Candidates:
        head, request = self._head, self._request
        table = Table(values, head.channels_first, *self._layout)
        if answer == _BAD_SCORES:
            raise not_probabilities(table)
        found = room.view(INT64)[_FOUND : _FOUND + 2 * head.anchors].reshape(2, -1)
        anchors, class_ids = found[:, : _BAD_SCORES - answer].copy()
        picked = gather(table, anchors, class_ids, TO_CORNERS, request.score_floor)
        return head.complete(picked, [values], request)


@kernel
def _detect_each(
    bits: Array, first_image: int, counts: Indices, room: Floats, axes: Any, *settings: Any
) -> int:
    """`_detect` for images from the first on, until one is left to the caller or room runs out."""
    start = 0
    for image in range(first_image, len(bits)):
        if axes is None:
            count = _detect(bits[image], room, start, None, *settings)
        else:
            x, y = axes[image, 0], axes[image, 1]
            both = (x[0], x[1], x[2]), (y[0], y[1], y[2])
            count = _detect(bits[image], room, start, both, *settings)
        counts[image] = count
        start += _ROW * count
        if count < 0 or start > _ROWS:
            return image + 1
    return len(bits)


@kernel
def _detect(
    bits: Array,
    room: Floats,
    start: int,
    axes: tuple[Axis, Axis] | None,
    by_channels: bool | None,
    by_anchors: bool | None,
    first: int,
    classes: int,
    objectness: int,
    score_floor: float,
    variant: int | None,
    threshold: float,
    by_class: int,
    limit: int,
    floor_bits: int,
    top_bits: int,
    bottom_bits: int,
) -> int:
    """Pack the result's columns into `room` from `start` on, and give their length.

    Or else give `_BAD_SCORES`, less the number of anchors found if those are left to the caller.
    """
    words = room.view(np.int64)
    found, limits = words[_FOUND:], (floor_bits, top_bits, bottom_bits)
    size = count = 0
    if by_anchors is not None:
        size = bits.shape[0]
        count = scan_anchors(bits, first, classes, objectness, *limits, found)
    if by_channels is not None:
        size = bits.shape[1]
        best = found[2 * size :].view(bits.dtype)
        count = scan_channels(bits, first, classes, objectness, *limits, best, found)
    if count < 0 or count > CROWDED:
        return _BAD_SCORES - max(count, 0)

    anchors, class_ids = found[:count], found[size : size + count]
    groups, order = words[_CANDIDATES:], words[_CANDIDATES + count :]
    floats, spare = words[_CANDIDATES + 2 * count :].view(room.dtype), words[_SPARE:_FOUND]
    boxes, scores = floats[: 4 * count].reshape(count, 4), floats[4 * count :]
    layout = by_anchors is None, first, objectness, int(TO_CORNERS)
    count, reach = write_passing(bits, *layout, score_floor, anchors, class_ids, boxes, scores)
    if count == 0:
        return 0
    for row in range(count):
        put(groups, row, by_class * item(class_ids, row))
    # The limit comes later, since boxes that clipping leaves empty do not count toward it.
    unlimited = -np.inf, int(NO_LIMIT), None
    kept = cull_unchecked(
        variant, boxes[:count], scores, groups, threshold, *unlimited, order, spare
    )
    if kept < 0 or not reach > NORMALIZED_REACH:
        return _BAD_SCORES - count

    most = min(kept, limit)
    restored = spare.view(room.dtype)[: 4 * most].reshape(most, 4)
    kept = restore_boxes(boxes, order[:kept], axes, restored)
    ids, columns = words[start:], words[start + 2 * kept :].view(room.dtype)
    for place in range(kept):
        row = item(order, place)
        put(ids, place, item(class_ids, row))
        put(ids, kept + place, item(anchors, row))
        put(columns, 4 * kept + place, item(scores, row))
    for at in range(4 * kept):
        put(columns, at, item(restored, at))
    return kept
