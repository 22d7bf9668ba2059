"""`tune`: one run of the model, then a search for the thresholds and the method."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, get_args

import numpy as np

from boxcull.arrays import Indices, as_fraction
from boxcull.detector.mistakes import refuse_embedded, refuse_model_path
from boxcull.evaluation.choosing import best_of, options_by_class, plainest_of
from boxcull.evaluation.evaluating import (
    as_given,
    check_shape,
    classes_of,
    record,
    upright_note,
)
from boxcull.evaluation.outcome import Grid, Sweep, Tuning
from boxcull.evaluation.pairing import as_labels, list_images, pair_files
from boxcull.evaluation.recording import Progress, Recording, silently
from boxcull.evaluation.sample import Sample
from boxcull.evaluation.search import (
    COARSE_SCORES,
    FOLDS,
    Objective,
    ObjectiveName,
    Row,
    Search,
    replay,
    rows_for,
)
from boxcull.evaluation.truth import Truth
from boxcull.formats.labels import Labels
from boxcull.formats.records import ImageFiles, PathLike
from boxcull.formats.settings import overridden
from boxcull.options import DecodingOptions

if TYPE_CHECKING:
    from boxcull.detector import Detector

_SEARCHED = ("score_threshold", "iou_threshold", "method")
_SEED = 0


def tune(
    detector: "Detector",
    images: ImageFiles,
    *,
    labels: Labels | PathLike | None = None,
    objective: ObjectiveName | None = None,
    min_precision: float | None = None,
    by_class: bool = False,
    hold_out: float | None = None,
    progress: Progress = silently,
    **options: Unpack[DecodingOptions],
) -> Any:
    """Search for the best score threshold, IoU threshold and method, running the model once.

    Args:
        detector: Its own options are the starting point, which the gain is measured against.
        images: Image files or folders.
        labels: A COCO dataset's JSON file, or a folder of YOLO text files.
        objective: "f1" (the default), "map", or "recall" at `min_precision`.
        min_precision: The precision to reach. It implies "recall".
        by_class: Give a class its own thresholds where the labels bear that out.
        hold_out: The share of the images that is kept from the search to measure the gain (0.5).
        progress: Wraps the lists of images and settings, to show how far the work has come.
        **options: Overrides of the Detector's. One that is given here is fixed, and not searched.

    Returns:
        A `Tuning`; or without labels a `Sweep`, of how the count of detections moves.
    """
    refuse_model_path(detector)
    refuse_embedded(detector, "tuning")
    fixed, files = as_given(options), list_images(images)
    if {*fixed} >= {*_SEARCHED} or (fixed.get("method") == "none" and "score_threshold" in fixed):
        raise ValueError("the thresholds and the method are all given: leave one out, to be tuned")
    if labels is None:
        if by_class or (objective, min_precision, hold_out) != (None, None, None):
            raise ValueError("what is best can be told only against labels: give some")
        return _sweep(_record_all(detector, files, fixed, progress), fixed)
    goal = _objective(objective, min_precision)
    files, read, notes = pair_files(files, as_labels(labels, files, masks=False))
    parts = split(len(files), 0.5 if hold_out is None else hold_out)
    classes = classes_of(record(detector, files[0], fixed), read)
    recordings = _record_all(detector, files, fixed, progress)
    for recording, image in zip(recordings, read.images, strict=True):
        check_shape(recording.transform.image_shape, image)
    notes += classes.notes + upright_note(recordings[0].found.rotated_boxes is not None)
    truth = Truth(read.images, classes)
    start = overridden(detector.options, fixed)
    found = search_recordings(recordings, truth, parts, goal, fixed, start, by_class, progress)
    held_out = [str(files[place]) for place in parts[1]]
    return dataclasses.replace(found, held_out_images=held_out, notes=notes + found.notes)


def split(count: int, hold_out: float) -> tuple[Indices, Indices]:
    """The places of the images to search on and of those held out, the same every time."""
    held = round(count * as_fraction(hold_out, "the share to hold out"))
    if held < 1 or count - held < FOLDS:
        raise ValueError(
            f"holding out {hold_out:g} of {count} labelled images leaves {count - held} to search "
            f"on and {held} to measure on: give more images, or another share"
        )
    # Unlike Generator's, this stream is the same in every release of NumPy.
    order = np.random.RandomState(_SEED).permutation(count)
    return np.sort(order[held:]), np.sort(order[:held])


def search_recordings(
    recordings: Sequence[Recording],
    truth: Truth,
    parts: tuple[Indices, Indices],
    objective: Objective,
    fixed: dict[str, Any],
    start: dict[str, Any],
    by_class: bool = False,
    progress: Progress = silently,
) -> Tuning:
    """All of tuning that comes after the model has run."""
    searched, held = (
        Sample([recordings[place] for place in part], truth.part(part)) for part in parts
    )
    if not (searched.truth.objects.any() and held.truth.objects.any()):
        raise ValueError("too few images have labelled objects to search and to measure: give more")
    search = Search(*searched, scores="score_threshold" not in fixed)
    rows = rows_for(recordings[0], fixed)
    by_method: dict[Any, list[Row]] = {}
    for row in progress(rows, "Searching"):
        (search.average_precisions if objective.name == "map" else search.counts)(row)
        by_method.setdefault(row.method, []).append(row)
    choices = [best_of(search, each, objective) for each in by_method.values()]
    best = plainest_of(choices)
    if best.value < 0:
        raise ValueError(
            f"no setting reaches a precision of {objective.min_precision}: "
            f"ask for at most {max(search.pooled(row).precision.max() for row in rows):.3f}"
        )
    trials = [held.trial(search.options_of(each.row, each.score)) for each in choices]
    before, after = held.trial({}), trials[choices.index(best)]
    rows, notes = by_method[best.row.method], []
    if by_class:
        changes, note = options_by_class(search, rows, best, objective)
        after, notes = held.trial(changes), [note]
    rows = sorted(rows, key=lambda row: row.iou_threshold or 0)
    return Tuning(
        grid=_grid(search, rows, objective),
        objective=objective,
        options=overridden(start, after.changes),
        before=before,
        after=after,
        methods=[trial for trial, each in zip(trials, choices, strict=True) if each.value >= 0],
        overall=Sample(recordings, truth).trial(after.changes).held_out,
        interval=None if objective.name == "map" else held.interval(after.changes, objective.name),
        curves=(held.curve({}), held.curve(after.changes)),
        held_out_images=[image.name for image in held.truth.images],
        tried=search.tried,
        notes=notes,
    )


def _objective(name: ObjectiveName | None, min_precision: float | None) -> Objective:
    name = name or ("f1" if min_precision is None else "recall")
    if name not in get_args(ObjectiveName):
        raise ValueError(f"the objective must be f1, map or recall, not {name!r}")
    if (name == "recall") != (min_precision is not None):
        raise ValueError("the objective recall goes with a minimum precision, and no other does")
    if min_precision is None:
        return Objective(name)
    return Objective(name, as_fraction(min_precision, "the minimum precision"))


def _record_all(
    detector: "Detector", files: Sequence[Path], options: dict[str, Any], progress: Progress
) -> list[Recording]:
    return [record(detector, file, options).trimmed() for file in progress(files, "Detecting")]


def _grid(search: Search, rows: Sequence[Row], objective: Objective) -> Grid:
    return Grid(
        "F1" if objective.min_precision is None else "Recall",
        [row.iou_threshold for row in rows],
        list(search.scores_of(rows[0])),
        np.array([objective.of(search.pooled(row)) for row in rows]),
    )


def _sweep(recordings: Sequence[Recording], fixed: dict[str, Any]) -> Sweep:
    first = recordings[0]
    rows = rows_for(first, fixed | {"method": first.steps.rules.method})
    rows.sort(key=lambda row: row.iou_threshold or 0)
    scores: list[float | None] = [None] if "score_threshold" in fixed else [*COARSE_SCORES]

    def mean_count(options: dict[str, Any]) -> float:
        return sum(len(each.scores) for each in replay(recordings, options)) / len(recordings)

    counts = [[mean_count(row.options(score_threshold=score)) for score in scores] for row in rows]
    ious = [row.iou_threshold for row in rows]
    return Sweep(Grid("Mean detections per image", ious, scores, np.array(counts)))
