"""All that follows from the options and the outputs' shapes, before any value is read."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import NO_LIMIT, Shape, as_flag, as_shape
from boxcull.coco_names import COCO_CATEGORY_NAMES, COCO_NAMES
from boxcull.heads.families import check_head
from boxcull.heads.identify import shortlist
from boxcull.heads.protocol import Head, Request
from boxcull.heads.quantized import as_steps
from boxcull.heads.reading import Clues
from boxcull.names import ClassNames, as_class_names
from boxcull.options import DecodingOptions, check_options
from boxcull.postprocessing.direct import Direct
from boxcull.rules import Rules, lowest, read_rules
from boxcull.suppression.methods import MatrixNMS, SoftNMS

DEFAULT_SCORE = 0.25
_ASK_FOR_SUPPRESSION = ("iou_threshold", "method", "overlap", "class_agnostic")


class Steps(NamedTuple):
    head: Head
    names: ClassNames
    rules: Rules
    request: Request
    direct: Direct | None  # Made from the fields above: `_replace` does not update it.


class Plan:
    def __init__(
        self, shapes: tuple[tuple[int, ...], ...], transform_input: Shape | None, /, **options: Any
    ) -> None:
        check_options(options, DecodingOptions)
        self._options, self._names = options, given_names(options)
        self._input_shape = _input_shape(options, transform_input)
        self.quantization = as_steps(options.get("quantization"))
        self._steps: dict[Head, Steps] = {}
        head, keypoint_shape = check_head(options.get("head")), _keypoint_shape(options)
        self.settled: Steps | None = None
        if isinstance(head, Head):
            if keypoint_shape:
                raise ValueError("keypoint_shape is for the built-in pose heads: leave it out")
            self.settled = self.steps_with(head)
            return
        clues = Clues(shapes, len(self._names) or None, keypoint_shape, self._input_shape)
        self.shortlist = shortlist(clues, head)
        if self.shortlist.settled:
            self.settled = self.steps_with(self.shortlist.readings[0])

    def steps_for(self, outputs: Sequence[Any]) -> Steps:
        if self.settled:
            return self.settled
        head = self.shortlist.choose(outputs)
        if head not in self._steps:
            self._steps[head] = self.steps_with(head)
        return self._steps[head]

    def steps_with(self, head: Head) -> Steps:
        names = self._names
        options: Any = self._options
        if not names and head.class_count == len(COCO_NAMES):
            names = COCO_NAMES
        elif not names and head.name == "detr" and head.class_count == len(COCO_CATEGORY_NAMES):
            names = COCO_CATEGORY_NAMES
        if head.class_count not in (None, len(names) or head.class_count):
            raise ValueError(f"class_names has {len(names)} names for {head.class_count} classes")
        if head.final and not asks_for_suppression(options):
            options = options | {"method": "none"}
        rules = read_rules(
            options, names, head.class_count or len(names) or NO_LIMIT, DEFAULT_SCORE
        )
        request = _request(options, lowest(rules.score_threshold), self._input_shape)
        return Steps(head, names, rules, request, Direct.if_possible(head, names, rules, request))


# Planning costs more than suppressing a usual image's boxes, and a stream repeats its options.
_cached_plan = functools.lru_cache(maxsize=64, typed=True)(Plan)
_IMMUTABLE = frozenset({float, int, bool, str, type(None), ClassNames, SoftNMS, MatrixNMS})


def plan(
    shapes: tuple[tuple[int, ...], ...], transform_input: Shape | None, options: dict[str, Any]
) -> Plan:
    if _IMMUTABLE.issuperset(map(type, options.values())):
        return _cached_plan(shapes, transform_input, **options)
    try:
        frozen = {name: _frozen(value) for name, value in options.items()}
    except TypeError:
        return Plan(shapes, transform_input, **options)
    return _cached_plan(shapes, transform_input, **frozen)


class _FrozenDict(dict[Any, Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return len(self)


def _frozen(value: Any) -> Any:
    """A copy that can be a cache's key. Raises TypeError for what might change unseen."""
    kind = type(value)
    if kind in _IMMUTABLE:
        return value
    if isinstance(value, np.ndarray | np.generic) and value.dtype.char in "efdilqU":
        return _frozen(value.tolist())
    if kind is dict:
        return _FrozenDict(zip(_frozen([*value]), _frozen([*value.values()]), strict=True))
    if kind is not list and kind is not tuple:
        raise TypeError
    if _NUMBERS_OR_TEXT.issuperset(map(type, value)):
        return tuple(value)
    if bool in map(type, value):
        raise TypeError
    return tuple(map(_frozen, value))


# Not bool, which a cache would take for the number that it equals.
_NUMBERS_OR_TEXT = frozenset({float, int, str})


def check_decoding_options(options: DecodingOptions) -> None:
    """Raise now for whatever is wrong with the options, as far as that shows without an output."""
    check_options(options, DecodingOptions)
    check_head(options.get("head"))
    names = given_names(options)
    read_rules(options, names or COCO_CATEGORY_NAMES, len(names) or NO_LIMIT)
    _request(options, 0.0, _input_shape(options, None))
    _keypoint_shape(options)
    as_steps(options.get("quantization"))


def given_names(options: Any) -> ClassNames:
    names = as_class_names(options.get("class_names"))
    if not names.count_from_zero:
        raise ValueError(f"class_names must name each id from 0 to {len(names) - 1}, with no gaps")
    return names


def asks_for_suppression(options: Any) -> bool:
    return any(
        options.get(name) is not None and options.get(name) is not False
        for name in _ASK_FOR_SUPPRESSION
    )


def _input_shape(options: Any, transform_input: Shape | None) -> Shape | None:
    given = options.get("input_shape")
    shape = None if given is None else as_shape(given, "input_shape")
    if shape and transform_input and shape != transform_input:
        raise ValueError(f"input_shape is {shape}, but the transform's is {transform_input}")
    return shape or transform_input


def _keypoint_shape(options: Any) -> Shape | None:
    match given := options.get("keypoint_shape"):
        case None:
            return None
        case [int(count), (2 | 3) as values] if count > 0:
            return count, values
    raise ValueError(
        f"keypoint_shape must be the number of keypoints, and 2 or 3 values for each, not {given!r}"
    )


def _request(options: Any, floor: float, input_shape: Shape | None) -> Request:
    normalized = options.get("normalized")
    return Request(
        floor,
        as_flag(options.get("multi_label"), "multi_label"),
        None if normalized is None else as_flag(normalized, "normalized"),
        input_shape,
    )
