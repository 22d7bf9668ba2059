"""Final rows of box, score and class: YOLOv10, YOLO26, exports with NMS, and RT-DETR's."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from boxcull.arrays import INT64, Floats, Shape, as_floats
from boxcull.geometry.boxes import centered_to_corners
from boxcull.heads.anchors import fits
from boxcull.heads.protocol import Candidates, Recipe, Request
from boxcull.heads.reading import (
    NORMALIZED_REACH,
    Clues,
    Reading,
    are_probabilities,
    share_ordered,
)
from boxcull.heads.tasks import COCO_POSE, Pose, Rotated, Segment, Task, main_output, tasks_for

RT_DETR_RECIPE = Recipe("stretch")
_USUAL_ROWS, _MOST_ROWS = 300, 3000


class EndToEnd(Reading):
    final = True

    def __init__(self, output: int, task: Task, clues: Clues) -> None:
        self.output, self.task, self.class_count = output, task, clues.class_count
        self.name = "end2end" + task.suffix
        box = "centre, size" if isinstance(task, Rotated) else "corners"
        self.layout = f"final rows of {box}, score, class{task.layout}"
        rows = clues.shapes[output][0]
        is_grid = rows > _USUAL_ROWS and any(fits(rows, n, clues.input_shape) for n in (1, 3))
        known = not isinstance(task, Pose) or task.shape in (COCO_POSE, clues.keypoint_shape)
        self.usual = known and rows <= _MOST_ROWS and not is_grid

    def implied_input(self) -> Shape | None:
        return self.task.implied_input() if isinstance(self.task, Segment) else None

    def is_evident(self, outputs: Sequence[Any]) -> bool:
        rows = outputs[self.output][:]
        if not (are_probabilities(rows[:, 4]) and _are_ids(rows[:, 5], outputs[self.output])):
            return False
        if isinstance(self.task, Rotated):
            return bool(np.abs(rows[:, 6]).max(initial=0) < 7)
        if isinstance(self.task, Pose) and rows[:, 4].any() and not self.task.is_evident(rows):
            return False
        return self._boxes_suit(rows[:, :4])

    def _boxes_suit(self, boxes: Floats) -> bool:
        return share_ordered(boxes) > (0.7 if boxes.max(initial=0) > NORMALIZED_REACH else 0.9)

    def _corners(self, boxes: Floats) -> Floats:
        return boxes

    def decode(self, outputs: Sequence[Any], request: Request) -> Candidates:
        if request.multi_label:
            self.refuse("multi_label", "whose rows have one class each")
        given = outputs[self.output]
        rows = as_floats(given[:], "output")
        if not are_probabilities(rows[:, 4]):
            raise ValueError(
                "output has NaN, or numbers outside 0 to 1, in the fifth column, where "
                f'head="{self.name}" has its scores'
            )
        sources = (rows[:, 4] > request.score_floor).nonzero()[0]
        passed = rows[sources]
        if not _are_ids(passed[:, 5], given) or (
            self.class_count and passed[:, 5].max(initial=0) >= self.class_count - 0.5
        ):
            among = f" below the {self.class_count} of class_names" if self.class_count else ""
            raise ValueError(
                f'output lacks class ids{among} in its sixth column, as head="{self.name}" has'
            )
        boxes, scale = passed[:, :4].copy(), None
        if len(boxes) and (request.normalized or not boxes.max() > NORMALIZED_REACH):
            scale = self.pixel_scale(request, rows[:, :4].max())
            if scale is not None:
                boxes *= np.concatenate((scale, scale))
        class_ids = np.rint(passed[:, 5]).astype(INT64)
        found = Candidates(self._corners(boxes), passed[:, 4].copy(), class_ids, sources)
        return self.task.complete(found, rows, outputs, scale)


class RtDetrRows(EndToEnd):
    recipe = RT_DETR_RECIPE

    def __init__(self, output: int, clues: Clues) -> None:
        super().__init__(output, Task(), clues)
        self.name, self.layout = "rtdetr", "final rows of normalised centre and size, score, class"

    def _boxes_suit(self, boxes: Floats) -> bool:
        return bool(boxes.max(initial=0) <= NORMALIZED_REACH and share_ordered(boxes) < 0.7)

    def _corners(self, boxes: Floats) -> Floats:
        return centered_to_corners(boxes)


def _are_ids(values: Floats, output: Any) -> bool:
    # Quantised ids are whole to within half a step.
    tolerance = getattr(output, "scale", 0) / 1.99
    return bool(((np.abs(values - np.rint(values)) <= tolerance) & (values > -0.5)).all())


def readings(clues: Clues) -> Iterator[EndToEnd]:
    if not (main := main_output(clues)):
        return
    output, segment = main
    columns = clues.shapes[output][1]
    for task in tasks_for(clues, segment, columns - 6):
        yield EndToEnd(output, task, clues)
    if columns == 6 and not segment:
        yield RtDetrRows(output, clues)
