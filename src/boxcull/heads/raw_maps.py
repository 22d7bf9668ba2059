"""YOLOv8 cut before its decoding, as for RKNN and Hailo: a map of distances and of scores a stride.

The distance from a cell's centre to each side of its box is the mean of a softmax over 16 bins.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Floats, Shape, as_floats
from boxcull.heads.anchors import STRIDE_SETS
from boxcull.heads.picking import NO_BOXES, Picked, pick, pick_logits
from boxcull.heads.protocol import Candidates, Request
from boxcull.heads.reading import Clues, Reading, middle, sample

_BINS = 16
_BOX_CHANNELS = 4 * _BINS


class Level(NamedTuple):
    grid: Shape
    boxes: int  # The output that holds them.
    scores: int
    class_count: int
    sums: int | None = None  # RKNN's exports add the sum of the scores, as a shortcut.


class RawMaps(Reading):
    name = "yolov8-raw"
    layout = "for each stride, 64 channels of distance bins, and class scores or logits"
    plain = True
    class_count: int

    def __init__(self, levels: list[Level], channels_first: bool, clues: Clues) -> None:
        self.levels, self.channels_first = levels, channels_first
        self.class_count = levels[0].class_count
        self.first_class = _BOX_CHANNELS if levels[0].boxes == levels[0].scores else 0
        # A single map for each stride could as well be YOLOv5's or YOLOX's, undecoded.
        self.usual = not self.first_class or self.class_count in (80, clues.class_count)

    def answers_to(self, name: str) -> bool:
        return name in (self.name, "yolov8")

    def implied_input(self) -> Shape | None:
        # Four levels may start at a stride of 4 or of 8.
        (height, width), usual = self.levels[0].grid, STRIDE_SETS[0]
        return (height * usual[0], width * usual[0]) if len(self.levels) == len(usual) else None

    def _strides(self, input_shape: Shape) -> tuple[int, ...]:
        grid = self.levels[0].grid
        for strides in STRIDE_SETS:
            covered = grid[0] * strides[0], grid[1] * strides[0]
            if len(strides) == len(self.levels) and covered == input_shape:
                return strides
        raise ValueError(
            f"{len(self.levels)} maps, the largest of {grid} cells, do not suit an input of "
            f"{input_shape}: use the size that the model was run at"
        )

    def _are_logits(self, outputs: Sequence[Any]) -> bool:
        """The background's logits are far below 0."""
        level = self.levels[0]
        scores = sample(self._rows(outputs[level.scores]))[:, self.first_class :]
        if level.sums is not None:
            sums = sample(self._rows(outputs[level.sums]))[:, 0]
            if middle(np.abs(np.minimum(scores.sum(axis=1), 1) - sums)) > 0.1:
                raise ValueError(
                    "output's maps of one channel are not the sums of its scores, so these may be "
                    "the raw maps of a pose or rotated head: export the model with its decoding, "
                    "or pass a Head of your own"
                )
        return middle(scores) < -0.5

    def _rows(self, output: Any) -> Any:
        if self.channels_first:
            return output.reshape(output.shape[0], -1).T
        return output.reshape(-1, output.shape[2])

    def decode(self, outputs: Sequence[Any], request: Request) -> Candidates:
        if request.normalized:
            self.refuse("normalized=True", "whose boxes are in cells")
        strides, are_logits = self._strides(self.input_shape(request)), self._are_logits(outputs)
        parts, bins, cells, first = [], [], [], 0
        for level, stride in zip(self.levels, strides, strict=True):
            picked = self._pick(self._rows(outputs[level.scores]), are_logits, request)
            bins.append(self._rows(outputs[level.boxes])[picked.anchors, :_BOX_CHANNELS])
            row, column = np.divmod(picked.anchors, level.grid[1])
            cells.append((column, row, np.full(len(row), stride)))
            parts.append((picked.scores, picked.class_ids, picked.anchors + first))
            first += level.grid[0] * level.grid[1]
        boxes = _boxes(as_floats(np.concatenate(bins), "output"), np.concatenate(cells, axis=1).T)
        scores, class_ids, anchors = map(np.concatenate, zip(*parts, strict=True))
        return Candidates(boxes, scores, class_ids, anchors)

    def _pick(self, rows: Any, are_logits: bool, request: Request) -> Picked:
        if are_logits:
            return pick_logits(rows, self.first_class, request)
        return pick(rows, self.first_class, self.class_count, -1, NO_BOXES, request)


def _boxes(bins: Floats, cells: Any) -> Floats:
    """`cells` has each candidate's column, row and stride."""
    bins = bins.reshape(-1, _BINS).T.copy()
    powers = np.exp(bins - bins.max(axis=0))
    distances = (np.arange(_BINS, dtype=bins.dtype) @ powers / powers.sum(axis=0)).reshape(-1, 4)
    centres, strides = cells[:, :2].astype(bins.dtype) + 0.5, cells[:, 2:].astype(bins.dtype)
    boxes: Floats = np.hstack([centres - distances[:, :2], centres + distances[:, 2:]]) * strides
    return boxes


def _level(grid: Shape, maps: list[tuple[int, int]]) -> Level | None:
    """From the output and the channel count of each map of this size."""
    if len(maps) == 1:
        ((output, channels),) = maps
        classes = channels - _BOX_CHANNELS
        return Level(grid, output, output, classes) if classes > 0 else None
    boxes = next((output for output, channels in maps if channels == _BOX_CHANNELS), None)
    others = sorted((pair for pair in maps if pair[0] != boxes), key=lambda pair: -pair[1])
    if boxes is None or [channels for _, channels in others[1:]] not in ([], [1]):
        return None
    return Level(grid, boxes, *others[0], others[1][0] if others[1:] else None)


def readings(clues: Clues) -> Iterator[RawMaps]:
    if any(len(shape) != 3 or 0 in shape for shape in clues.shapes):
        return
    for channels_first in (True, False):
        grids: dict[Shape, list[tuple[int, int]]] = defaultdict(list)
        for output, (a, b, c) in enumerate(clues.shapes):
            grids[(b, c) if channels_first else (a, b)].append((output, a if channels_first else c))
        sizes = sorted(grids, reverse=True)
        levels = [level for size in sizes if (level := _level(size, grids[size]))]
        halving = all((h << n, w << n) == sizes[0] for n, (h, w) in enumerate(sizes))
        alike = len({(level.class_count, level.boxes == level.scores) for level in levels}) == 1
        if len(levels) == len(sizes) > 1 and halving and alike:
            yield RawMaps(levels, channels_first, clues)
