"""The suppression options, checked and resolved, and their effect on candidates."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, get_args

import numpy as np

from boxcull.arrays import (
    NO_LIMIT,
    Array,
    Floats,
    Indices,
    as_flag,
    as_fraction,
    as_limit,
    as_number,
    exceeds,
)
from boxcull.geometry.keypoints import OKS
from boxcull.geometry.overlap import Shapes
from boxcull.names import ClassNames
from boxcull.options import OverlapName, SuppressionOptions
from boxcull.suppression import engines
from boxcull.suppression.greedy import greedy
from boxcull.suppression.methods import DEFAULT_IOU, Decaying, MatrixNMS, SoftNMS
from boxcull.suppression.pool import Pool
from boxcull.suppression.ranking import rank

_METHODS: dict[str, str | Decaying] = {
    "greedy": "greedy",
    "soft": SoftNMS(),
    "matrix": MatrixNMS(),
    "merge": "merge",
    "none": "none",
}
_OVERLAPS = get_args(OverlapName)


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
    overlap: str | OKS
    method: str | Decaying


def lowest(threshold: float | ByClass) -> float:
    if isinstance(threshold, ByClass):
        return min(float(threshold.values.min()), threshold.default)
    return threshold


def by_row(threshold: float | ByClass, class_ids: Indices) -> Any:
    return threshold.of(class_ids) if isinstance(threshold, ByClass) else threshold


def above(scores: Floats, threshold: float | ByClass, class_ids: Indices) -> Array:
    return exceeds(scores, by_row(threshold, class_ids))


def read_overlap(overlap: object) -> str | OKS:
    if isinstance(overlap, OKS):
        return overlap
    if not isinstance(overlap, str) or overlap not in _OVERLAPS:
        raise ValueError(f"overlap must be one of {', '.join(_OVERLAPS)}, not {overlap!r}")
    return OKS() if overlap == "oks" else overlap


def _read_method(method: object) -> str | Decaying:
    if isinstance(method, SoftNMS | MatrixNMS):
        return method
    if not isinstance(method, str) or method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}, not {method!r}")
    return _METHODS[method]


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
        if abs(class_ids[0]) >= 2**63:
            raise ValueError(f"{option} has class {key}, but ids must fit in int64")
        return class_ids

    get = options.get
    as_score = as_number if class_count is None else as_fraction
    score = _threshold(get("score_threshold"), "score_threshold", default_score, as_score, ids_of)
    method = "greedy" if get("method") is None else _read_method(get("method"))
    default_iou = method.default_iou if isinstance(method, Decaying) else DEFAULT_IOU
    iou = _threshold(get("iou_threshold"), "iou_threshold", default_iou, as_fraction, ids_of)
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
    overlap = None if get("overlap") is None else read_overlap(get("overlap"))
    if method == "merge" and overlap in ("mask", "mask_ios"):
        raise ValueError(
            f'method="merge" averages coordinates, which has no meaning for overlap="{overlap}": '
            "choose another method"
        )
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
        overlap or "iou",
        method,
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


def candidates_for(
    rules: Rules, shapes: Shapes, scores: Floats, class_ids: Indices, floor: float = -math.inf
) -> Pool:
    """The candidates that pass the filters. All scores are known to be above `floor`."""
    passed = None
    if isinstance(rules.score_threshold, ByClass) or rules.score_threshold > floor:
        passed = above(scores, rules.score_threshold, class_ids)
    if rules.classes is not None:
        wanted = np.isin(class_ids, rules.classes, kind="sort" if len(rules.classes) < 9 else None)
        passed = wanted if passed is None else passed & wanted
    rows = None if passed is None else passed.nonzero()[0]
    if rules.max_candidates < len(scores):
        rows = rank(scores, rows)[: rules.max_candidates]
    groups = None if rules.class_agnostic else class_ids
    return Pool(shapes, scores, groups, by_row(rules.iou_threshold, class_ids), rows)


def choose(
    rules: Rules, shapes: Shapes, scores: Floats, class_ids: Indices, floor: float = -math.inf
) -> tuple[Indices, Floats, Indices | None]:
    """Filter and suppress, up to but without `max_detections`.

    Returns:
        The rows that survive, best first; the scores by row, which may have been lowered; and, if
        rows are to be merged, the survivor that each belongs to.
    """
    pool, method = candidates_for(rules, shapes, scores, class_ids, floor), rules.method
    if method == "greedy":
        return greedy(pool), scores, None
    if isinstance(method, Decaying):
        floors = by_row(rules.score_threshold, class_ids)
        rows, lowered = engines.decay(method, pool, floors, NO_LIMIT)
        scores = scores.copy()
        scores[rows] = lowered
        return rows, scores, None
    if method == "merge":
        rows, leaders = engines.merge(pool)
        return rows, scores, leaders
    return rank(scores, pool.rows), scores, None
