"""Dense YOLO heads: for each anchor a centre, a size, perhaps an objectness, and class scores."""

from collections.abc import Iterator, Sequence
from typing import Any

from boxcull.arrays import Shape
from boxcull.heads.anchors import square_input
from boxcull.heads.picking import AS_GIVEN, TO_CORNERS, Picked, pick
from boxcull.heads.protocol import Candidates, Request
from boxcull.heads.quantized import highest_in
from boxcull.heads.reading import NORMALIZED_REACH, Clues, Reading, middle, peaks, sample, to_pixels
from boxcull.heads.tasks import COCO_POSE, Pose, Rotated, Segment, Task, main_output, tasks_for

_FEWEST_TO_JUDGE = 1000


class Yolo(Reading):
    """YOLOv8 and YOLO11 or, with objectness, YOLOv5 and YOLOv7."""

    class_count: int
    anchors: int

    def __init__(
        self, output: int, shape: Shape, channels_first: bool, objectness: bool, task: Task
    ) -> None:
        self.output, self.channels_first, self.task = output, channels_first, task
        self.first_class, self.objectness = (5, 4) if objectness else (4, -1)
        self.anchors, channels = shape
        self.class_count = channels - self.first_class - task.channels
        self.anchors_per_cell = 3 if objectness else 1
        self.name = ("yolov5" if objectness else "yolov8") + task.suffix
        self.layout = f"centre, size, {'objectness, ' * objectness}class scores{task.layout}"
        self.in_own_order = channels_first != objectness
        self.plain = type(task) in (Task, Segment)
        self.box_handling = AS_GIVEN if isinstance(task, Rotated) else TO_CORNERS

    def _rows(self, outputs: Sequence[Any]) -> Any:
        return outputs[self.output].T if self.channels_first else outputs[self.output]

    def implied_input(self) -> Shape | None:
        if isinstance(self.task, Segment):
            return self.task.implied_input()
        return square_input(self.anchors, self.anchors_per_cell)

    def is_evident(self, outputs: Sequence[Any]) -> bool:
        return not self.plain and self.task.is_evident(self._rows(outputs))

    def is_belied(self, outputs: Sequence[Any]) -> bool:
        """Most of a grid is background. Keypoints of an unknown shape are high all over it."""
        if self.objectness >= 0 or self.task.channels:
            return False
        some = sample(self._rows(outputs))
        high = 0.3 if self.anchors >= _FEWEST_TO_JUDGE else NORMALIZED_REACH
        return 0 <= middle(some[:, 4]) < high / 3 and middle(peaks(some[:, 4:])) > high

    def decode(self, outputs: Sequence[Any], request: Request) -> Candidates:
        layout = self.first_class, self.class_count, self.objectness, self.box_handling
        return self.complete(pick(self._rows(outputs), *layout, request), outputs, request)

    def complete(self, picked: Picked, outputs: Sequence[Any], request: Request) -> Candidates:
        rows = self._rows(outputs)
        boxes, scores, class_ids, anchors, reach = picked
        scale = None
        if len(boxes) and (reach <= NORMALIZED_REACH or request.normalized):
            scale = self.pixel_scale(request, highest_in(rows, slice(4)))
            if scale is not None:
                to_pixels(boxes, scale)
        found = Candidates(boxes, scores, class_ids, anchors)
        return self.task.complete(found, rows, outputs, scale)


def readings(clues: Clues) -> Iterator[Yolo]:
    if not (main := main_output(clues)):
        return
    output, segment = main
    for channels_first in (True, False):
        anchors, channels = clues.shapes[output][:: -1 if channels_first else 1]
        for objectness in (False, True):
            free = channels - 4 - objectness
            extras = None if clues.class_count is None else free - clues.class_count
            for task in tasks_for(clues, segment, extras):
                if free <= task.channels or (objectness and type(task) in (Pose, Rotated)):
                    continue
                head = Yolo(output, (anchors, channels), channels_first, objectness, task)
                # Keypoints of a shape that nobody stated are only guessed for COCO's people.
                stated = clues.class_count or clues.keypoint_shape
                if task == Pose(COCO_POSE) and not stated and head.class_count != 1:
                    continue
                head.usual = head.in_own_order or not objectness or head.class_count == 80
                yield head
