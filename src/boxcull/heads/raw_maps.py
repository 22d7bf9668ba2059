"""YOLOv8 cut before its decoding, as for RKNN and Hailo: a map of distances and of scores a stride.

The distance from a cell's centre to each side of its box is the mean of a softmax over 16 bins.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Floats, Shape, as_floats
from boxcull.heads.picking import NO_BOXES, Picked, pick, pick_logits
from boxcull.heads.protocol import Candidates, Request
from boxcull.heads.reading import Clues, Reading, sample

_BINS = 16
_BOX_CHANNELS = 4 * _BINS
_FINEST_STRIDE = 8


class Level(NamedTuple):
    grid: Shape
    boxes: int  # The output that holds them.
    scores: int
    class_count: int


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

    def implied_input(self) -> Shape:
        height, width = self.levels[0].grid
        return height * _FINEST_STRIDE, width * _FINEST_STRIDE

    def _rows(self, output: Any) -> Any:
        if self.channels_first:
            return output.reshape(output.shape[0], -1).T
        return output.reshape(-1, output.shape[2])

    def decode(self, outputs: Sequence[Any], request: Request) -> Candidates:
        if request.normalized:
            self.refuse("normalized=True", "whose boxes are in cells")
        height, width = self.input_shape(request)
        # The background's logits are far below 0.
        background = sample(self._rows(outputs[self.levels[0].scores]))[:, self.first_class :]
        are_logits = np.median(background) < -0.5
        parts, bins, cells, first = [], [], [], 0
        for level in self.levels:
            stride = height // level.grid[0]
            if (level.grid[0] * stride, level.grid[1] * stride) != (height, width):
                raise ValueError(
                    f"a map of {level.grid} cells does not suit an input of {(height, width)}: "
                    "use the size that the model was run at"
                )
            picked = self._pick(self._rows(outputs[level.scores]), are_logits, request)
            bins.append(self._rows(outputs[level.boxes])[picked.anchors, :_BOX_CHANNELS])
            row, column = np.divmod(picked.anchors, level.grid[1])
            cells.append((column, row, np.full(len(row), stride)))
            parts.append((picked.scores, picked.class_ids, picked.anchors + first))
            first += level.grid[0] * level.grid[1]
        boxes = _boxes(as_floats(np.concatenate(bins), "output"), np.concatenate(cells, axis=1).T)
        scores, class_ids, anchors = map(np.concatenate, zip(*parts, strict=True))
        return Candidates(boxes, scores, class_ids, anchors)

    def _pick(self, rows: Any, are_logits: Any, request: Request) -> Picked:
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
    # RKNN's exports add the sum of the scores, which is only a shortcut.
    if boxes is None or [channels for _, channels in others[1:]] not in ([], [1]):
        return None
    return Level(grid, boxes, *others[0])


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
