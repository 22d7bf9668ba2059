"""Which head gave an output. Where the evidence leaves two readings, the caller must choose."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from boxcull.heads.anchors import fits, square_input
from boxcull.heads.families import readings_of
from boxcull.heads.outputs import RESHAPE
from boxcull.heads.reading import Clues, Reading
from boxcull.heads.tasks import Pose

_COCO_CLASSES = 80
# The most numbers, beyond its known classes, that a lone row is likely to have, and could have.
_LIKELY_ROW, _LONGEST_ROW = 500, 25_000
_NAME_IT = "pass the head that it is"


class Shortlist(NamedTuple):
    """The readings that the shapes allow, for the values to choose among."""

    readings: tuple[Reading, ...]
    clues: Clues
    settled: bool  # Whether there is one, and it needs no look at the values.

    def choose(self, outputs: Sequence[Any]) -> Reading:
        if self.settled:
            return self.readings[0]
        chosen = [reading for reading in self.readings if reading.is_evident(outputs)]
        if len(chosen) == 1:
            return chosen[0]
        plain = [reading for reading in self.readings if reading.plain]
        if not chosen and any(reading.is_conceivable(outputs) for reading in self.readings):
            raise _undecided(self.clues, "may be final rows, but has odd boxes", self.readings)
        chosen = chosen or [r for r in plain if self.clues.class_count or not r.is_belied(outputs)]
        if len(chosen) == 1:
            return chosen[0]
        if chosen:
            raise _undecided(self.clues, "can be read in more than one way", chosen)
        if self.clues.class_count:
            raise _no_reading(self.clues, None)
        pose = ', or head="yolov8-pose" with its keypoint_shape' if plain else ""
        raise _undecided(self.clues, "has values that suit no head", cure=_NAME_IT + pose)


def shortlist(clues: Clues, name: str | None) -> Shortlist:
    """Narrow the readings by the head's name, the class count, and the anchor count."""
    _refuse_flat(clues, _LONGEST_ROW)
    readings = [
        reading
        for reading in readings_of(clues)
        if (reading.usual if name is None else reading.answers_to(name))
        and clues.class_count in (None, reading.class_count)
        and (clues.keypoint_shape is None or isinstance(getattr(reading, "task", None), Pose))
    ]
    if not readings:
        raise _no_reading(clues, name)
    fitting = [reading for reading in readings if _fits(reading, clues)]
    if not any(reading.anchors for reading in fitting):
        _refuse_other_input(readings, clues, len(fitting))
    if name is not None:
        if not fitting:
            _refuse_other_family(readings, clues)
        readings = _likeliest(fitting or readings, clues)
        readings = _prefer(readings, lambda reading: reading.in_own_order)
        return Shortlist(tuple(readings), clues, len(readings) == 1)
    usual = fitting
    if clues.class_count and not any(reading.anchors for reading in usual):
        # Names tell a grid head's layout even in a few rows, such as a caller has picked.
        usual = usual + [
            r for r in readings if r.anchors and r.plain and not _has_other_count(r, clues)
        ]
    if not usual:
        at = f" at an input of {clues.input_shape}" if clues.input_shape else ""
        raise _undecided(clues, f"does not have the anchor count of a known head{at}")
    readings = _likeliest(usual, clues)
    return Shortlist(tuple(readings), clues, len(readings) == 1 and readings[0].plain)


def _refuse_flat(clues: Clues, longest: int) -> None:
    sizes = [math.prod(shape) for shape in clues.shapes]
    is_flat = all(size in shape for size, shape in zip(sizes, clues.shapes, strict=True))
    if is_flat and max(sizes) > longest + (clues.class_count or 0):
        raise ValueError(f"output is a flat buffer of {max(sizes):,} numbers: {RESHAPE}")


def _fits(reading: Reading, clues: Clues) -> bool:
    anchors = reading.anchors
    return anchors is None or fits(anchors, reading.anchors_per_cell, clues.input_shape)


def _fits_its_implied_input(reading: Reading) -> bool:
    shape = reading.implied_input()
    return shape is not None and fits(reading.anchors or 0, reading.anchors_per_cell, shape)


def _prefer(readings: list[Reading], is_better: Callable[[Reading], bool]) -> list[Reading]:
    return [reading for reading in readings if is_better(reading)] or readings


def _likeliest(readings: list[Reading], clues: Clues) -> list[Reading]:
    """Of the grid heads, those that the shapes make likeliest; and all the others."""
    grids = [reading for reading in readings if reading.anchors is not None]
    coco = [reading for reading in grids if reading.class_count == _COCO_CLASSES]
    grids = coco if any(reading.plain for reading in coco) else grids
    grids = _prefer(grids, lambda reading: (reading.anchors or 0) > (reading.class_count or 0))
    # Three anchors for each cell of a square are also one for each cell of some oblong.
    if clues.input_shape is None and len({reading.anchors_per_cell for reading in grids}) > 1:
        grids = _prefer(grids, _fits_its_implied_input)
    return grids + [reading for reading in readings if reading.anchors is None]


def _refuse_other_input(readings: list[Reading], clues: Clues, others: int) -> None:
    for reading in readings if clues.input_shape else ():
        square = reading.anchors and square_input(reading.anchors, reading.anchors_per_cell)
        if square and (not others or (reading.anchors or 0) > 1000):
            raise ValueError(
                f"output has {reading.anchors} anchors, as {reading.name} has at an input of "
                f"{square}, but the input is said to be {clues.input_shape}: use the size "
                "that the model was run at"
            )


def _has_other_count(reading: Reading, clues: Clues) -> bool:
    """Whether the anchors are plainly those of a head with another number for each cell."""
    anchors, per_cell = reading.anchors or 0, 4 - reading.anchors_per_cell
    known = clues.input_shape or square_input(anchors, per_cell)
    return bool(known) and fits(anchors, per_cell, clues.input_shape)


def _refuse_other_family(readings: list[Reading], clues: Clues) -> None:
    for reading in readings:
        if _has_other_count(reading, clues):
            cause = f'is not of head="{reading.name}", which does not fit {reading.anchors} anchors'
            raise _undecided(clues, cause)


def _no_reading(clues: Clues, name: str | None) -> ValueError:
    bare = readings_of(clues._replace(class_count=None, keypoint_shape=None))
    if not bare:
        return ValueError(
            f"{_named(clues)} is not that of a detector that boxcull knows, such as (1, 84, 8400) "
            "or (1, 300, 6): is this a detection model? If so, pass a Head of your own"
        )
    if name and name.endswith("-pose") and not (clues.keypoint_shape or clues.class_count):
        cure = "pass keypoint_shape, such as (17, 3)"
        return ValueError(f"{_named(clues)} does not tell its classes from its keypoints: {cure}")
    if name and not any(r.answers_to(name) and _fits(r, clues) for r in bare) and "-" not in name:
        return _undecided(clues, f'is not what head="{name}" gives')
    stated = [f'head="{name}"'] if name else []
    stated += [f"the {clues.class_count} classes of class_names"] if clues.class_count else []
    stated += [f"keypoint_shape={clues.keypoint_shape}"] if clues.keypoint_shape else []
    cure = "give one name for each class" if clues.class_count else _NAME_IT
    return _undecided(clues, f"does not suit {' with '.join(stated)}", cure=cure)


def _named(clues: Clues) -> str:
    return f"an output of shape {' and '.join(str((1, *shape)) for shape in clues.shapes)}"


def _undecided(
    clues: Clues,
    cause: str,
    readings: Sequence[Reading] = (),
    cure: str = _NAME_IT,
) -> ValueError:
    _refuse_flat(clues, _LIKELY_ROW)
    listed = list(readings) or readings_of(clues._replace(class_count=None, keypoint_shape=None))
    if any(reading.anchors and _fits(reading, clues) for reading in listed):
        listed = [
            reading for reading in listed if reading.usual and _fits(reading, clues)
        ] or listed
    if any((reading.anchors or 0) > (reading.class_count or 0) for reading in listed):
        listed = [r for r in listed if r.anchors is None or r.anchors > (r.class_count or 0)]
    ways = ", or as ".join(dict.fromkeys(map(_spelled, listed)))
    return ValueError(f"{_named(clues)} {cause}. It could be read as {ways}: {cure}")


def _spelled(reading: Reading) -> str:
    words, count = f'head="{reading.name}"', reading.class_count
    if isinstance(task := getattr(reading, "task", None), Pose):
        words += f" and keypoint_shape={task.shape}"
    return words + (f" with {count} class{'es' * (count != 1)}" if count else "")
