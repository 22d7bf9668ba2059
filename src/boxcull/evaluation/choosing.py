"""The best setting of a search, for all classes at once and then for each."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Array
from boxcull.evaluation.counts import Counts
from boxcull.evaluation.search import FOLDS, Objective, Row, Search
from boxcull.evaluation.truth import mean_of
from boxcull.postprocessing.planning import DEFAULT_SCORE

# With fewer objects, a class's best threshold is mostly chance.
MIN_OBJECTS = 30
# A lead this small is a detection or two, and no reason to take up a slower method.
MARGIN = 0.002


class Choice(NamedTuple):
    row: Row
    score: int  # A place among the row's score thresholds.
    value: float


def best_of(search: Search, rows: Sequence[Row], objective: Objective) -> Choice:
    """The first of the best."""
    if objective.name == "map":
        values = [mean_of(search.average_precisions(row)) or 0.0 for row in rows]
        row = rows[int(np.argmax(values))]
        return _best_score(search, row, objective)._replace(value=max(values))
    return max((_best_score(search, row, objective) for row in rows), key=lambda each: each.value)


def plainest_of(choices: Sequence[Choice]) -> Choice:
    """The best, or the first if that is all but as good."""
    first, best = choices[0], max(choices, key=lambda choice: choice.value)
    return first if first.value >= max(best.value - MARGIN, 0) else best


def _best_score(search: Search, row: Row, objective: Objective) -> Choice:
    values, scores = objective.of(search.pooled(row)), search.scores_of(row)
    best = np.flatnonzero(values == values.max()).tolist()
    place = min(best, key=lambda place: abs((scores[place] or 0) - DEFAULT_SCORE))
    return Choice(row, place, float(values[place]))


def options_by_class(
    search: Search, rows: Sequence[Row], shared: Choice, objective: Objective
) -> tuple[dict[str, Any], str]:
    """The shared choice with the exceptions for some classes, and a sentence on them."""
    _, names, rules, *_ = search.recordings[0].steps
    # Where boxes of two classes meet, no one class's IoU threshold applies.
    own = _by_class(search, [shared.row] if rules.class_agnostic else rows, shared, objective)
    options = search.options_of(shared.row, shared.score)
    for name, default in list(options.items()):
        exceptions = {
            names.labels([class_id])[0]: value
            for class_id, number in search.truth.classes.of_found.items()
            if number in own and (value := search.options_of(*own[number])[name]) != default
        }
        options[name] = {"default": default} | exceptions if exceptions else default
    enough = int((search.objects.sum(axis=0) >= MIN_OBJECTS).sum())
    return options, (
        f"Classes with the {MIN_OBJECTS} objects that their own thresholds need: {enough}. "
        f"Of those, with a gain that held in both halves of the search: {len(own)}."
    )


def _by_class(
    search: Search, rows: Sequence[Row], shared: Choice, objective: Objective
) -> dict[int, tuple[Row, int]]:
    """The row and score of the classes that gain by their own. `rows` are of one method."""
    objects = search.objects.sum(axis=0)
    common = [int(n) for n in np.argsort(-objects, kind="stable") if objects[n] >= MIN_OBJECTS]
    # By row, score threshold, fold and class.
    right, found = (np.array([search.counts(row)[n] for row in rows]) for n in range(2))
    start = rows.index(shared.row)
    now = [each[start, shared.score].copy() for each in (right, found)]
    own = {}
    for number in common:
        tried = [
            total.sum(axis=1) - total[:, number] + each[..., number]
            for total, each in zip(now, (right, found), strict=True)
        ]

        def counted(folds: Any, tried: list[Array] = tried) -> Any:
            sums = [each[..., folds].sum(axis=-1) for each in tried]
            return objective.of(Counts(sums[0], sums[1], search.objects[folds].sum()))

        def precise(folds: Any, number: int = number) -> Any:
            fold = folds[0] if len(folds) == 1 else None
            return np.nan_to_num([search.average_precisions(row, fold)[number] for row in rows])

        if objective.name == "map":
            [row] = _confirmed(precise, (start,))
            [score] = _confirmed(lambda folds: counted(folds)[row], (shared.score,))  # noqa: B023
        else:
            row, score = _confirmed(counted, (start, shared.score))
        if (row, score) != (start, shared.score):
            own[number] = rows[row], score
            for total, each in zip(now, (right, found), strict=True):
                total[:, number] = each[row, score, :, number]
    return own


def _confirmed(values_in: Callable[[list[int]], Array], start: tuple[int, ...]) -> tuple[int, ...]:
    """The best place over all folds, if what is best in each fold also gains in the other."""

    def best(values: Array) -> tuple[int, ...]:
        places = np.argwhere(values == values.max())
        return tuple(places[np.abs(places - start).sum(axis=1).argmin()].tolist())

    one, other = (values_in([fold]) for fold in range(FOLDS))
    if other[best(one)] > other[start] and one[best(other)] > one[start]:
        return best(values_in(list(range(FOLDS))))
    return start
