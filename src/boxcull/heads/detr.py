"""The DETR family: for each query, logits in one output and a normalised box in another."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from boxcull.arrays import as_floats
from boxcull.geometry.boxes import centered_to_corners
from boxcull.heads.end_to_end import RT_DETR_RECIPE
from boxcull.heads.picking import NO_BOXES, pick, pick_logits, require_finite_logits
from boxcull.heads.protocol import Candidates, Recipe, Request
from boxcull.heads.reading import Clues, Reading, are_probabilities, middle, peaks, sample

# ImageNet's statistics.
RECIPE = Recipe(
    "stretch",
    mean=(0.485 * 255, 0.456 * 255, 0.406 * 255),
    scale=(1 / (0.229 * 255), 1 / (0.224 * 255), 1 / (0.225 * 255)),
)
_FEWEST_TO_JUDGE, _MOST_QUERIES = 10, 1000


class Detr(Reading):
    """A softmax whose last class is "no object", or a sigmoid as in RT-DETR and D-FINE."""

    final = True
    class_count: int

    def __init__(self, logits: int, columns: int, softmax: bool) -> None:
        self.logits, self.softmax, self.class_count = logits, softmax, columns - softmax
        self.name, self.recipe = ("detr", RECIPE) if softmax else ("rtdetr", RT_DETR_RECIPE)
        scores = "a softmax with a no-object class" if softmax else "a sigmoid"
        self.layout = f"logits for {scores}; normalised centre and size"
        self.in_own_order = logits == 0 or columns != 4

    def is_evident(self, outputs: Sequence[Any]) -> bool:
        """Most queries find nothing: a softmax then picks its last class, and a sigmoid none."""
        logits = sample(outputs[self.logits])
        last = middle(logits[:, -1])
        if not (last > 0 if self.softmax else last < 0) or are_probabilities(logits):
            return False
        if self.softmax:
            wins = np.count_nonzero(logits.argmax(axis=1) == logits.shape[1] - 1)
            quiet = wins > 0.3 * len(logits)
        else:
            quiet = np.count_nonzero(logits < 0) > logits.size // 2
        return bool(quiet) and are_probabilities(sample(outputs[1 - self.logits]))

    @np.errstate(over="ignore", invalid="ignore")  # What overflows is refused further on.
    def decode(self, outputs: Sequence[Any], request: Request) -> Candidates:
        some = sample(outputs[self.logits])
        if len(some) >= _FEWEST_TO_JUDGE and are_probabilities(some) and some.any():
            raise ValueError(
                f'output has only numbers from 0 to 1 where head="{self.name}" has logits: give '
                'the logits first and the boxes second or, for scores, pass head="split-cxcywh"'
            )
        if self.softmax:
            logits = as_floats(outputs[self.logits][:], "output")
            require_finite_logits(logits)
            powers = np.exp(logits - peaks(logits)[:, None])
            powers /= powers.sum(axis=1, keepdims=True)
            picked = pick(powers, 0, self.class_count, -1, NO_BOXES, request)
        else:
            picked = pick_logits(outputs[self.logits], 0, request)
        boxes = as_floats(outputs[1 - self.logits][picked.anchors], "output")
        if len(boxes) and (scale := self.pixel_scale(request, boxes.max())) is not None:
            boxes *= scale
        return Candidates(centered_to_corners(boxes), *picked[1:4])


def readings(clues: Clues) -> Iterator[Detr]:
    if [len(shape) for shape in clues.shapes] != [2, 2]:
        return
    for logits in (0, 1):
        queries, columns = clues.shapes[logits]
        # With four columns in both, a grid's corners could pass for logits.
        if clues.shapes[1 - logits] == (queries, 4) and (columns != 4 or queries <= _MOST_QUERIES):
            yield from (
                Detr(logits, columns, softmax) for softmax in (True, False) if columns > softmax
            )
