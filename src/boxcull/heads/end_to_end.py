"""Final rows of box, score and class: YOLOv10, YOLO26, exports with NMS, and RT-DETR's."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import INT64, Floats, Indices, Shape, as_floats
from boxcull.geometry.boxes import centered_to_corners, put_box
from boxcull.heads.anchors import fits
from boxcull.heads.protocol import Candidates, Recipe, Request
from boxcull.heads.quantized import Quantized
from boxcull.heads.reading import NORMALIZED_REACH, SLACK, Clues, Reading, are_angles, to_pixels
from boxcull.heads.tasks import COCO_POSE, Pose, Rotated, Segment, Task, main_output, tasks_for
from boxcull.jit import brief_kernel
from boxcull.lanes import maximum

RT_DETR_RECIPE = Recipe("stretch")
_USUAL_ROWS, _MOST_ROWS = 300, 3000


class Survey(NamedTuple):
    has_scores: bool
    has_ids: bool
    highest_id: float
    reach: float  # The highest value in any box.
    ordered: float  # The share of boxes that are valid as xyxy. Blank rows do not count.
    passing: int  # The number of rows above the floor.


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
        rows, survey = _surveyed(outputs[self.output])
        if not (survey.has_scores and survey.has_ids):
            return False
        if isinstance(self.task, Rotated):
            return are_angles(rows[:, 6])
        if isinstance(self.task, Pose) and rows[:, 4].any() and not self.task.is_evident(rows):
            return False
        return self._boxes_suit(survey)

    def is_conceivable(self, outputs: Sequence[Any]) -> bool:
        rows, survey = _surveyed(outputs[self.output])
        return survey.has_scores and survey.has_ids and int(np.count_nonzero(rows[:, 4])) > 50

    def _boxes_suit(self, survey: Survey) -> bool:
        return survey.ordered > (0.7 if survey.reach > NORMALIZED_REACH else 0.9)

    def _corners(self, boxes: Floats) -> Floats:
        return boxes

    def decode(self, outputs: Sequence[Any], request: Request) -> Candidates:
        if request.multi_label:
            self.refuse("multi_label", "whose rows have one class each")
        rows, survey = _surveyed(outputs[self.output], request.score_floor)
        if not survey.has_scores:
            raise ValueError(
                "output has NaN, or numbers outside 0 to 1, in the fifth column, where "
                f'head="{self.name}" has its scores'
            )
        if not survey.has_ids or survey.highest_id >= (self.class_count or 2.0**53) - 0.5:
            among = f" below the {self.class_count} of class_names" if self.class_count else ""
            raise ValueError(
                f'output lacks class ids{among} in its sixth column, as head="{self.name}" has'
            )
        count = survey.passing
        boxes, scores = np.empty((count, 4), rows.dtype), np.empty(count, rows.dtype)
        class_ids, sources = np.empty(count, INT64), np.empty(count, INT64)
        _gather(rows, request.score_floor, boxes, scores, class_ids, sources)
        scale = self.pixel_scale(request, survey.reach) if count else None
        if scale is not None:
            to_pixels(boxes, scale)
        found = Candidates(self._corners(boxes), scores, class_ids, sources)
        return self.task.complete(found, rows, outputs, scale)


class RtDetrRows(EndToEnd):
    recipe = RT_DETR_RECIPE

    def __init__(self, output: int, clues: Clues) -> None:
        super().__init__(output, Task(), clues)
        self.name, self.layout = "rtdetr", "final rows of normalised centre and size, score, class"

    def _boxes_suit(self, survey: Survey) -> bool:
        return survey.reach <= NORMALIZED_REACH and survey.ordered < 0.7

    def _corners(self, boxes: Floats) -> Floats:
        return centered_to_corners(boxes)


def _surveyed(output: Any, score_floor: float = -1.0) -> tuple[Floats, Survey]:
    rows = as_floats(output[:] if type(output) is Quantized else output, "output")
    # Quantised ids are whole to within half a step.
    tolerance = output.scale / 1.99 if type(output) is Quantized else 0.0
    return rows, Survey(*_survey(rows, score_floor, tolerance))


@brief_kernel
def _survey(
    rows: Floats, score_floor: float, tolerance: float
) -> tuple[bool, bool, float, float, float, int]:
    """The fields of a `Survey`. Class ids count only in the rows above the floor."""
    has_scores, has_ids, highest_id, reach, filled, ordered = True, True, 0.0, 0.0, 0, 0
    floor, passing = rows.dtype.type(score_floor), 0
    for row in range(len(rows)):
        x1, y1, x2, y2 = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
        score, class_id = rows[row, 4], np.float64(rows[row, 5])
        has_scores &= (score >= -SLACK) & (score <= 1 + SLACK)
        if score > floor:
            passing += 1
            has_ids &= (abs(class_id - np.rint(class_id)) <= tolerance) & (class_id > -0.5)
            highest_id = maximum(highest_id, class_id)
        reach = maximum(reach, np.float64(maximum(maximum(x1, y1), maximum(x2, y2))))
        is_filled = (x1 != 0) | (y1 != 0) | (x2 != 0) | (y2 != 0)
        filled += is_filled
        ordered += is_filled & (x2 >= x1) & (y2 >= y1)
    return has_scores, has_ids, highest_id, reach, ordered / filled if filled else 1.0, passing


@brief_kernel
def _gather(
    rows: Floats,
    score_floor: float,
    boxes: Floats,
    scores: Floats,
    class_ids: Indices,
    sources: Indices,
) -> None:
    floor, count = rows.dtype.type(score_floor), 0
    for row in range(len(rows)):
        if rows[row, 4] > floor and count < len(scores):
            put_box(boxes, count, rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3])
            scores[count], sources[count] = rows[row, 4], row
            class_ids[count] = np.rint(rows[row, 5])
            count += 1


def readings(clues: Clues) -> Iterator[EndToEnd]:
    if not (main := main_output(clues)):
        return
    output, segment = main
    columns = clues.shapes[output][1]
    for task in tasks_for(clues, segment, columns - 6):
        yield EndToEnd(output, task, clues)
    if columns == 6 and not segment:
        yield RtDetrRows(output, clues)
