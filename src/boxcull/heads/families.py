"""The built-in heads. A new family is one file, and its lines here."""

from collections.abc import Callable, Iterable
from typing import get_args

from boxcull.heads import detr, end_to_end, raw_maps, split, yolo, yolox
from boxcull.heads.protocol import Head, Recipe
from boxcull.heads.reading import Clues, Reading
from boxcull.options import HeadName

_FAMILIES: tuple[Callable[[Clues], Iterable[Reading]], ...] = (
    yolo.readings,
    yolox.readings,
    end_to_end.readings,
    detr.readings,
    split.readings,
    raw_maps.readings,
)
_RECIPES = {"yolox": yolox.RECIPE, "detr": detr.RECIPE, "rtdetr": end_to_end.RT_DETR_RECIPE}
_SAME_AS = {"yolo11": "yolov8", "yolov7": "yolov5", "yolov10": "end2end", "dfine": "rtdetr"}
_NAMES = get_args(HeadName)


def readings_of(clues: Clues) -> list[Reading]:
    """Every way in which outputs of these shapes could be read."""
    return [reading for family in _FAMILIES for reading in family(clues)]


def check_head(head: object) -> str | Head | None:
    """A head of the caller's own as it is, and a built-in one by its main name."""
    if isinstance(head, Reading):
        # As from `inspect_model`. It is fitted to one output's shapes, and kernels rely on those.
        return head.name
    if head is None or isinstance(head, Head):
        return head
    if isinstance(head, str):
        family, dash, task = head.lower().partition("-")
        if (name := _SAME_AS.get(family, family) + dash + task) in _NAMES:
            return name
        if family == "yolo26":
            raise ValueError(
                'YOLO26 exports either of two heads: pass head="yolov8" for an output such as '
                '(1, 84, 8400), head="end2end" for one such as (1, 300, 6), or leave it out'
            )
    raise ValueError(f"head must be one of {', '.join(_NAMES)}, or a Head's instance, not {head!r}")


def recipe_of(head: object) -> Recipe:
    """The preprocessing that goes with a value of `head=`."""
    checked = check_head(head)
    return checked.recipe if isinstance(checked, Head) else _RECIPES.get(checked or "", Recipe())
