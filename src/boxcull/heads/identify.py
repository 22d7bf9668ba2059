"""Which head gave an output. Where the evidence leaves two readings, the caller must choose."""

import functools
from collections.abc import Callable, Sequence

from boxcull.arrays import Shape
from boxcull.heads.anchors import fits
from boxcull.heads.coco import COCO_NAMES
from boxcull.heads.yolo import Yolo

FAMILIES = {"yolov8": "yolov8", "yolo11": "yolov8", "yolov5": "yolov5", "yolov7": "yolov5"}


def check_head(head: object) -> str | None:
    if head is None:
        return None
    if not isinstance(head, str) or head.lower() not in FAMILIES:
        raise ValueError(f"head must be one of {', '.join(FAMILIES)}, not {head!r}")
    return FAMILIES[head.lower()]


def identify(
    shapes: Sequence[tuple[int, ...]],
    head: object,
    class_count: int | None,
    input_shape: Shape | None,
) -> Yolo:
    """The head behind one image's outputs, from their shapes without the batch axis."""
    # Some YOLOv5 exports also give the undecoded map of each stride, which adds nothing.
    if len(shapes[0]) != 2 or any(len(other) != 4 for other in shapes[1:]):
        listed = " and ".join(str((1, *shape)) for shape in shapes)
        raise ValueError(
            f"an output of shape {listed} is not a YOLO box head, such as (1, 84, 8400) or "
            "(1, 25200, 85): is this a detection model?"
        )
    rows, columns = shapes[0]
    reading = _by_shape((rows, columns), check_head(head), class_count, input_shape)
    guessed = head is None and class_count is None and reading.class_count != len(COCO_NAMES)
    return reading._replace(doubtful=guessed and not (reading.objectness or reading.channels_first))


def _readings(shape: Shape) -> list[Yolo]:
    return [
        Yolo(objectness, channels_first, channels - 4 - objectness, anchors)
        for channels_first, (channels, anchors) in ((True, shape), (False, shape[::-1]))
        for objectness in (False, True)
        if channels > 4 + objectness
    ]


@functools.lru_cache(maxsize=256)
def _by_shape(
    shape: Shape, family: str | None, class_count: int | None, input_shape: Shape | None
) -> Yolo:
    readings = [reading for reading in _readings(shape) if family in (None, reading.name)]
    if not readings:
        raise ValueError(f"an output of shape {(1, *shape)} has no room for a box and a score")
    if class_count is not None:
        readings = [reading for reading in readings if reading.class_count == class_count]
        if not readings:
            cause = f"does not have the {class_count} classes of class_names"
            raise _undecided(shape, cause, "give one name for each class")
    fitting = [r for r in readings if fits(r.anchors, r.anchors_per_cell, input_shape)]
    if not fitting and input_shape is not None:
        _refuse_other_input(readings, input_shape)
    if not fitting and (misfit := _with_other_anchors(readings, input_shape)):
        if family is not None:
            raise ValueError(
                f'head="{family}" does not fit {misfit.anchors} anchors: with '
                f"{misfit.anchors_per_cell} for each cell, that is another family's count"
            )
        if class_count is not None:
            raise ValueError(
                f"an output of shape {(1, *shape)} has the classes of class_names only as "
                f"{misfit.name}, which does not fit {misfit.anchors} anchors: give one name for "
                "each class, and check that the model is YOLOv5, v7, v8 or 11"
            )
    if not fitting and family is None and class_count is None:
        at = f" at an input of {input_shape}" if input_shape else ""
        raise _undecided(shape, f"does not have the anchor count of a known head{at}")
    # Final detections are a round number of rows of box, score and class, whatever the classes.
    if not fitting and family is None and shape[1] == 6 and shape[0] % 50 == 0:
        cure = "pass the head that it is, or export the model with a dense head"
        raise _undecided(shape, "may be final detections, which need no decoding", cure)
    readings = _prefer(fitting or readings, lambda r: r.class_count == len(COCO_NAMES))
    readings = _prefer(readings, lambda reading: reading.anchors > reading.class_count)
    if family is not None:
        return _prefer(readings, _in_own_order)[0]
    if class_count is None and readings[0].class_count != len(COCO_NAMES):
        # YOLOv5 is not exported with channels first, and YOLOv8's 81 classes last are YOLOX's 80.
        readings = [r for r in readings if _in_own_order(r) or not r.objectness]
        readings = [r for r in readings if _in_own_order(r) or r.class_count != 81]
        readings = _prefer(readings, lambda r: _in_own_order(r) and r.square_input() is not None)
    if len(readings) != 1:
        raise _undecided(shape, "can be read in more than one way")
    return readings[0]


def _in_own_order(reading: Yolo) -> bool:
    return reading.channels_first != reading.objectness


def _prefer(readings: list[Yolo], is_better: Callable[[Yolo], bool]) -> list[Yolo]:
    return [reading for reading in readings if is_better(reading)] or readings


def _refuse_other_input(readings: list[Yolo], input_shape: Shape) -> None:
    for reading in readings:
        if square := reading.square_input():
            raise ValueError(
                f"output has {reading.anchors} anchors, as {reading.name} has at an input of "
                f"{square}, but the input is said to be {input_shape}: use the size "
                "that the model was run at"
            )


def _with_other_anchors(readings: list[Yolo], input_shape: Shape | None) -> Yolo | None:
    """A named head may have any anchor count, unless the count is plainly another family's."""
    for reading in readings:
        other = reading._replace(objectness=not reading.objectness)
        cells = other.anchors_per_cell
        if fits(other.anchors, cells, input_shape) and (input_shape or other.square_input()):
            return reading
    return None


def _undecided(shape: Shape, cause: str, cure: str = "pass the head that it is") -> ValueError:
    readings = _prefer(_readings(shape), lambda reading: reading.anchors > reading.class_count)
    listed = ", or as ".join(
        f'head="{r.name}" with {r.class_count} class{"es" * (r.class_count != 1)}' for r in readings
    )
    return ValueError(f"an output of shape {(1, *shape)} {cause}. It reads as {listed}: {cure}")
