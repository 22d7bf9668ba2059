"""Counts of right and wrong detections for every setting of a grid."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from boxcull.arrays import Array, Floats, Indices
from boxcull.evaluation.counts import Counts, count_above
from boxcull.evaluation.recording import LOW_SCORE, Recording
from boxcull.evaluation.truth import Found, Truth
from boxcull.suppression.methods import Decaying, MatrixNMS, SoftNMS

METHODS = ("greedy", "soft", SoftNMS("linear"), "matrix", "merge")
# Nearest the default first, since the first of equals wins.
IOUS = (0.45, 0.5, 0.4, 0.6, 0.3, 0.7, 0.8)
SCORES = tuple(step / 100 for step in range(1, 96))
COARSE_SCORES = SCORES[4::5]
# The images searched on are dealt into folds, so that a choice by class can be cross-checked.
FOLDS = 2

ObjectiveName = Literal["f1", "map", "recall"]


@dataclass(frozen=True)
class Objective:
    name: ObjectiveName
    min_precision: float | None = None

    def of(self, counts: Counts) -> Any:
        """Higher is better, and below 0 is short of the precision. mAP leaves the score to F1."""
        if self.min_precision is None:
            return counts.f1
        short = counts.precision - self.min_precision
        return np.where(short >= 0, counts.recall, short)


class Row(NamedTuple):
    """A method and an IoU threshold. Either is None where it stays as the Detector has it."""

    method: Any
    iou_threshold: float | None

    def options(self, **more: Any) -> dict[str, Any]:
        return {name: value for name, value in (self._asdict() | more).items() if value is not None}


def rows_for(first: Recording, fixed: dict[str, Any]) -> list[Row]:
    """Every pair to try, but for the options that the caller has fixed."""
    rules = first.steps.rules
    methods: list[Any] = [fixed["method"]] if "method" in fixed else [*METHODS]
    if "method" not in fixed:
        if rules.overlap in ("mask", "mask_ios"):
            methods.remove("merge")
        if rules.method == "none" and "iou_threshold" not in fixed:
            methods.insert(0, "none")
        elif isinstance(rules.method, Decaying) and rules.method not in _STANDARD:
            methods.append(rules.method)
    rows = []
    for method in methods:
        if "iou_threshold" in fixed or method == "none":
            rows.append(Row(method, None))
            continue
        gaussian = getattr(first.rules(method=method).method, "decay", None) == "gaussian"
        rows += [Row(method, iou) for iou in ((0.0, *IOUS) if gaussian else IOUS)]
    return rows


_STANDARD = (SoftNMS(), SoftNMS("linear"), MatrixNMS())


class Search:
    """Tries settings on the candidates of some images, and remembers what each gave."""

    def __init__(self, recordings: Sequence[Recording], truth: Truth, scores: bool) -> None:
        """Unless `scores` are searched, the Detector's own threshold is the only one."""
        self.recordings, self.truth, self._vary_scores = recordings, truth, scores
        self._fold_of = np.arange(len(recordings)) % FOLDS
        self._folds = [np.flatnonzero(self._fold_of == fold) for fold in range(FOLDS)]
        self.objects = np.array([truth.objects[fold].sum(axis=0) for fold in self._folds])
        self._counts: dict[Row, Counts] = {}
        self._precisions: dict[tuple[Row, int | None], Floats] = {}

    def scores_of(self, row: Row) -> Sequence[float | None]:
        if not self._vary_scores:
            return [None]
        return COARSE_SCORES if row.method == "merge" else SCORES

    def options_of(self, row: Row, score: int) -> dict[str, Any]:
        return row.options(score_threshold=self.scores_of(row)[score])

    @property
    def tried(self) -> int:
        counted = sum(len(self.scores_of(row)) for row in self._counts)
        return counted + sum(fold is None for _, fold in self._precisions)

    def counts(self, row: Row) -> Counts:
        """By score threshold, fold and class."""
        if row not in self._counts:
            scores: Any = self.scores_of(row)
            if self._vary_scores and row.method != "merge":
                # A higher threshold only cuts the list of results short, so one run serves all.
                runs = [self._count(row, scores[0], scores)]
            else:
                # Merged boxes are means of the candidates that pass, and so move with it.
                runs = [self._count(row, score, [-np.inf]) for score in scores]
            right, found = (np.concatenate(each) for each in zip(*runs, strict=True))
            self._counts[row] = Counts(right, found, self.objects)
        return self._counts[row]

    def pooled(self, row: Row) -> Counts:
        """By score threshold."""
        return Counts(*(each.sum(axis=(-2, -1)) for each in self.counts(row)))

    def average_precisions(self, row: Row, fold: int | None = None) -> Floats:
        """By class, in one fold or in all."""
        if (row, fold) not in self._precisions:
            truth = self.truth if fold is None else self._parts[fold]
            chosen = self.recordings
            if fold is not None:
                chosen = [chosen[place] for place in self._folds[fold].tolist()]
            found = replay(chosen, row.options(score_threshold=LOW_SCORE))
            self._precisions[row, fold] = truth.average_precisions(found)[..., 0].mean(axis=0)
        return self._precisions[row, fold]

    @functools.cached_property
    def _parts(self) -> list[Truth]:
        return [self.truth.part(fold) for fold in self._folds]

    def _count(self, row: Row, score: float | None, cuts: Sequence[float]) -> list[Array]:
        matches = self.truth.match(replay(self.recordings, row.options(score_threshold=score)))
        groups: Indices = self._fold_of[matches.images] * self.objects.shape[1] + matches.classes
        return [
            count_above(matches.scores[rows], cuts, groups[rows], self.objects.size).reshape(
                -1, *self.objects.shape
            )
            for rows in (matches.right, slice(None))
        ]


def replay(recordings: Sequence[Recording], changes: dict[str, Any]) -> list[Found]:
    """What the Detector would have found in each image, had these options been changed."""
    rules = recordings[0].rules(**changes)
    return [Found.of(recording.detections(rules)) for recording in recordings]
