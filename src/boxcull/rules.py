"""The suppression options, checked and resolved, and their effect on candidates."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Floats, Indices, as_flag, as_fraction, as_limit, as_number
from boxcull.geometry.overlap import box_measure, check_overlap
from boxcull.names import ClassNames
from boxcull.options import SuppressionOptions
from boxcull.suppression.greedy import greedy
from boxcull.suppression.ranking import rank

DEFAULT_IOU = 0.45
_METHODS = ("greedy", "none")


class ByClass(NamedTuple):
    """A threshold that differs by class."""

    class_ids: Indices  # Ascending, and not empty.
    values: Floats
    default: float

    def of(self, class_ids: Indices) -> Floats:
        at = self.class_ids.searchsorted(class_ids)
        listed = self.class_ids.take(at, mode="clip") == class_ids
        return np.where(listed, self.values.take(at, mode="clip"), self.default)


class Rules(NamedTuple):
    score_threshold: float | ByClass
    iou_threshold: float | ByClass
    classes: Indices | None
    class_agnostic: bool
    max_detections: int
    max_candidates: int
    overlap: str
    method: str

    @property
    def score_floor(self) -> float:
        """The lowest score threshold of any class."""
        threshold = self.score_threshold
        if isinstance(threshold, ByClass):
            return min(float(threshold.values.min()), threshold.default)
        return threshold


def read_rules(
    options: SuppressionOptions,
    names: ClassNames,
    class_count: int | None = None,
    default_score: float = -math.inf,
) -> Rules:
    """Check the options. A `class_count` means that they are for a model's probabilities."""

    def ids_of(key: object, option: str) -> list[int]:
        if isinstance(key, bool):
            raise ValueError(f"{option} takes class names or ids, not a mask of True and False")
        class_ids = names.ids_of(key, option)
        if class_count is not None and not 0 <= class_ids[0] < class_count:
            raise ValueError(f"{option} has class {key}, but ids run from 0 to {class_count - 1}")
        return class_ids

    get = options.get
    as_score = as_number if class_count is None else as_fraction
    score = _threshold(get("score_threshold"), "score_threshold", default_score, as_score, ids_of)
    iou = _threshold(get("iou_threshold"), "iou_threshold", DEFAULT_IOU, as_fraction, ids_of)
    classes = None
    if (wanted := get("classes")) is not None:
        wanted = wanted.tolist() if hasattr(wanted, "tolist") else wanted
        keys = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
        classes = np.array([found for key in keys for found in ids_of(key, "classes")], np.int64)
    agnostic = as_flag(get("class_agnostic"), "class_agnostic")
    if agnostic and isinstance(iou, ByClass):
        raise ValueError(
            "with class_agnostic, boxes of two classes meet and no one class's iou_threshold "
            "applies: give a single iou_threshold"
        )
    overlap, method = get("overlap"), get("method")
    if method is not None and method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}, not {method!r}")
    if method == "none" and (agnostic or overlap or get("iou_threshold") is not None):
        raise ValueError(
            'method="none" suppresses nothing, so iou_threshold, overlap= and class_agnostic '
            "would have no effect: leave them out"
        )
    return Rules(
        score,
        iou,
        classes,
        agnostic,
        as_limit(get("max_detections"), "max_detections"),
        as_limit(get("max_candidates"), "max_candidates"),
        "iou" if overlap is None else check_overlap(overlap),
        method or "greedy",
    )


def _threshold(
    given: Any,
    option: str,
    default: float,
    as_value: Callable[[Any, str], float],
    ids_of: Callable[[object, str], list[int]],
) -> float | ByClass:
    if given is None:
        return default
    if type(given) is float or not isinstance(given, Mapping):
        return as_value(given, option)
    by_id: dict[int, float] = {}
    for key, value in given.items():
        number = as_value(value, f"{option}[{key!r}]")
        if key == "default":
            default = number
            continue
        for class_id in ids_of(key, option):
            if by_id.setdefault(class_id, number) != number:
                raise ValueError(f"{option} gives class {key!r} two values, by name and by id")
    if not by_id:
        return default
    class_ids = sorted(by_id)
    return ByClass(np.array(class_ids), np.array([by_id[key] for key in class_ids]), default)


def choose(
    rules: Rules, corners: Floats, scores: Floats, class_ids: Indices, floor: float = -math.inf
) -> Indices:
    """The rows that survive, best first, before `max_detections`. All scores are above `floor`."""
    passed = None
    if isinstance(rules.score_threshold, ByClass):
        passed = scores > rules.score_threshold.of(class_ids).astype(scores.dtype)
    elif rules.score_threshold > floor:
        passed = scores > rules.score_threshold
    if rules.classes is not None:
        wanted = np.isin(class_ids, rules.classes, kind="sort" if len(rules.classes) < 9 else None)
        passed = wanted if passed is None else passed & wanted
    rows = None if passed is None else np.flatnonzero(passed)
    if rules.method == "none" or rules.max_candidates < len(scores):
        rows = rank(scores, rows)[: rules.max_candidates]
        if rules.method == "none":
            return rows
    iou = rules.iou_threshold
    thresholds = iou.of(class_ids) if isinstance(iou, ByClass) else iou
    groups = None if rules.class_agnostic else class_ids
    return greedy(box_measure(rules.overlap, corners), corners, scores, groups, thresholds, rows)
