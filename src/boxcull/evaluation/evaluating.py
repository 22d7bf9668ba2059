"""`evaluate`: a model's detections, or saved ones, against labels."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np

from boxcull.arrays import Array
from boxcull.detections import Detections
from boxcull.detector.mistakes import refuse_model_path
from boxcull.evaluation.classes import ClassMatch, match_classes
from boxcull.evaluation.pairing import (
    as_labels,
    list_images,
    pair_files,
    pair_records,
    without_files,
)
from boxcull.evaluation.recording import LOW_SCORE, Progress, Recording, silently
from boxcull.evaluation.report import Evaluation, measure
from boxcull.evaluation.truth import Found, Truth
from boxcull.formats.files import as_dataset, read_document
from boxcull.formats.labels import LabelledImage, Labels
from boxcull.formats.protocol import Source
from boxcull.formats.records import ImageFiles, PathLike, Record
from boxcull.formats.table import format_to_read
from boxcull.names import ClassNames, as_class_names
from boxcull.operations.suppressing import apply_rules
from boxcull.options import DecodingOptions, SuppressionOptions, check_options
from boxcull.postprocessing.planning import DEFAULT_SCORE, asks_for_suppression
from boxcull.rules import ByClass, Rules, read_rules

if TYPE_CHECKING:
    from boxcull.detector import Detector

Wrap: TypeAlias = Callable[[Any], Callable[[Path], Detections]]
Saved: TypeAlias = PathLike | Mapping[str, Detections] | Iterable[tuple[str | None, Detections]]


def evaluate(
    source: "Detector | Callable[[Path], Detections] | Saved",
    images: ImageFiles | None = None,
    *,
    labels: Labels | PathLike,
    format: str | None = None,
    dataset: Labels | PathLike | None = None,
    box_format: str | None = None,
    wrap: Wrap | None = None,
    progress: Progress = silently,
    **options: Unpack[DecodingOptions],
) -> Evaluation:
    """COCO mAP, and precision, recall and F1 at the score threshold, over all classes and by class.

    mAP does not depend on `score_threshold`: a Detector's is taken at a score of 0.001.

    Args:
        source: A Detector; or saved detections, as a path, records or a dict by image name; or any
            function from an image's path to Detections, whose answers count as saved ones.
        images: Image files or folders. With saved detections, all the labelled ones by default.
        labels: A COCO dataset's JSON file, or a folder of YOLO text files.
        format, dataset, box_format: For a path of saved detections, as in `read_detections`.
        wrap: Puts tiles, scales or flips around a Detector, as `Tiled` does. Each image is then run
            twice: at the score threshold, and at 0.001 for mAP.
        progress: Wraps the list of images, to show how far the work has come.
        **options: Overrides of the Detector's. Saved detections take those of `suppress` and
            `class_names`, and are suppressed again only if an option asks for it.
    """
    refuse_model_path(source)
    given = as_given(options)
    files = None if images is None else list_images(images)
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    reading: dict[str, Any] = {"format": format, "dataset": dataset, "box_format": box_format}
    if path is None and (idle := [name for name, value in reading.items() if value is not None]):
        raise ValueError(f"{idle[0]}= is for saved detections in a file: leave it out")
    if wrap and not hasattr(source, "decoding_options"):
        raise ValueError("wrap= is for a Detector: leave it out")
    if not callable(source):
        if path:
            beside = files if path.is_dir() else None
            document = read_document(Source(path, beside, as_dataset(dataset), box_format), format)
            records, naming = document.records, document.naming
        else:
            records, naming = _as_records(source), "all"
        masks = any(record.detections.masks is not None for record in records)
        read = as_labels(labels, files, masks)
        if path and not (dataset or given.get("class_names")):
            _require_comparable_ids(path, format, read)
        if naming == "only" and not read.class_names:
            raise ValueError(
                f"{path} has class names but no ids, and the labels have ids but no names: "
                "name the labels' classes in a data.yaml"
            )
        partial = naming == "found" and "class_names" not in given
        return _of_saved(records, *_narrowed(read, files), given, partial)
    if files is None:
        raise ValueError("a model needs images to look at: name the image files, or their folder")
    is_embedded = getattr(source, "embedding", None) is not None
    if is_embedded or not hasattr(source, "decoding_options"):
        files, read, notes = pair_files(files, as_labels(labels, files, masks=False))
        if is_embedded:
            twin = _twin(source, given)
            source = wrap(twin) if wrap else twin
            given = {"score_threshold": twin.decoding_options.get("score_threshold")}
            notes.append("The model is embedded, so mAP counts only scores above its threshold.")
        records = [Record(str(file), source(file)) for file in progress(files, "Detecting")]
        if any(record.detections.masks is not None for record in records):
            read = pair_files(files, as_labels(labels, files, masks=True))[1]
        return _of_saved(records, read, notes, given)
    return _of_model(source, files, labels, progress, given, wrap)


def as_given(options: DecodingOptions) -> dict[str, Any]:
    """The options that were set, safe to use for one image after another."""
    check_options(options, DecodingOptions)
    return {
        name: list(value) if isinstance(value, Iterator) else value
        for name, value in options.items()
        if value is not None
    }


def record(detector: Any, file: Path | Array, options: dict[str, Any]) -> Recording:
    fitting = {name: options.get(name) for name in ("head", "input_shape")}
    [batch] = detector.preprocess([file], **fitting)
    # The transform has the input shape that was used.
    decoding = detector.decoding_options | options | {"input_shape": None}
    return Recording.of(detector.infer(batch)[0], batch.transforms[0], decoding)


def check_shape(shape: tuple[int, int] | None, image: LabelledImage) -> None:
    labelled = image.detections.image_shape
    if shape and labelled and shape != labelled:
        raise ValueError(
            f"{image.name} is {shape[1]} wide and {shape[0]} high, but was labelled at "
            f"{labelled[1]} by {labelled[0]}: use the images that the labels were made on"
        )


def classes_of(recording: Recording, labels: Labels) -> ClassMatch:
    head, names, rules, *_ = recording.steps
    # A head that does not count its classes shows them only in what it finds.
    ids = range(head.class_count or 0) or [*names] or [0, *labels.class_names]
    if not (names or head.class_count or labels.class_names):
        ids = [each for image in labels.images for each in image.detections.class_ids.tolist()]
    if not names and labels.class_names and len(set(ids)) < len(labels.class_names):
        raise ValueError(
            f"the model has {len(set(ids))} classes without names, and the labels have "
            f"{len(labels.class_names)}: pass class_names"
        )
    return match_classes(names, ids, labels, rules.classes)


def quoted(rules: Rules, names: ClassNames) -> float | dict[str, float]:
    """The score threshold, as it would be typed."""
    threshold = rules.score_threshold
    if not isinstance(threshold, ByClass):
        return threshold
    labels = names.labels(threshold.class_ids.tolist())
    return dict(zip(labels, threshold.values.tolist(), strict=True), default=threshold.default)


def _of_model(
    detector: Any,
    files: list[Path],
    labels: Labels | PathLike,
    progress: Progress,
    options: dict[str, Any],
    wrap: Wrap | None,
) -> Evaluation:
    # One image tells the classes and whether there are masks, so that a mistake shows at once.
    # One that is to be tiled may be too large to read whole.
    first = record(detector, np.zeros((32, 32, 3), np.uint8) if wrap else files[0], options)
    masks = first.found.masks is not None
    files, read, notes = pair_files(files, as_labels(labels, files, masks))
    classes, masks = classes_of(first, read), masks and _has_masks(read)
    rules, low = first.steps.rules, first.rules(score_threshold=LOW_SCORE)
    # What views merge depends on the threshold, so one run cannot serve for both.
    runs = [
        wrap(_twin(detector, detector.decoding_options | options | changes))
        for changes in ({}, {"score_threshold": LOW_SCORE})
        if wrap
    ]
    chosen, every = [], []
    for file, image in zip(progress(files, "Detecting"), read.images, strict=True):
        if runs:
            above, at_low = (run(file) for run in runs)
        else:
            recording = record(detector, file, options)
            above = recording.trimmed().detections(rules)
            at_low = recording.trimmed(masks).detections(low)
        check_shape(above.image_shape, image)
        chosen.append(Found.of(above))
        every.append(Found.of(at_low, masks))
    return measure(
        Truth(read.images, classes, masks),
        chosen,
        every,
        masks,
        score_threshold=quoted(rules, first.steps.names),
        map_score_threshold=LOW_SCORE,
        notes=notes + classes.notes + upright_note(first.found.rotated_boxes is not None),
    )


def _twin(detector: Any, changes: dict[str, Any]) -> Any:
    """With other options, on the same session."""
    return type(detector)(detector._network, **detector._arguments | changes)


def _of_saved(
    records: Sequence[Record], labels: Labels, notes: list[str], options: Any, partial: bool = False
) -> Evaluation:
    names = as_class_names(options.pop("class_names", None))
    if decoding := options.keys() - SuppressionOptions.__optional_keys__:
        raise ValueError(f"{decoding.pop()}= is for a model's output, not saved detections")
    saved, left_out = pair_records(records, labels)
    names = names or ClassNames.union(each.class_names for each in saved)
    if not asks_for_suppression(options):
        options["method"] = "none"
    rules = read_rules(options, names or labels.class_names, default_score=DEFAULT_SCORE)
    low = rules._replace(score_threshold=-float("inf"))
    ids = {class_id for each in saved for class_id in each.class_ids.tolist()}
    classes = match_classes(
        names, ids if names or ids else labels.class_names, labels, rules.classes, partial
    )
    found = [each for each in saved if len(each)]
    masks = bool(found) and all(each.masks is not None for each in found) and _has_masks(labels)
    for each, image in zip(saved, labels.images, strict=True):
        check_shape(each.image_shape, image)
    notes = notes + left_out + classes.notes
    lowest = min((float(each.scores.min()) for each in found), default=0)
    if lowest > 10 * LOW_SCORE:
        notes.append(
            f"The lowest score is {lowest:.3f}, which understates mAP: detect at {LOW_SCORE}."
        )
    return measure(
        Truth(labels.images, classes, masks),
        [Found.of(apply_rules(rules, each)) for each in saved],
        [Found.of(apply_rules(low, each), masks) for each in saved],
        masks,
        score_threshold=quoted(rules, names or labels.class_names),
        map_score_threshold=None,
        notes=notes + upright_note(any(each.rotated_boxes is not None for each in found)),
    )


def upright_note(rotated: bool) -> list[str]:
    return ["Rotated boxes are judged by their upright bounds."] if rotated else []


def _as_records(saved: Any) -> list[Record]:
    pairs = list(saved.items() if isinstance(saved, Mapping) else saved)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise TypeError('detections must name their images: pass {"a.jpg": detections, ...}')
    return [Record(*pair) for pair in pairs]


def _require_comparable_ids(path: Path, format: str | None, labels: Labels) -> None:
    are_yolo = any(image.image_id is None for image in labels.images)
    if are_yolo and format_to_read(Source(path), format) == "coco-results":
        raise ValueError(
            f"{path} holds COCO category ids, which need not be the class ids of YOLO labels: "
            "pass the COCO file that names them as dataset=, or name each id with class_names"
        )


def _narrowed(labels: Labels, files: list[Path] | None) -> tuple[Labels, list[str]]:
    return (labels, without_files(labels)) if files is None else pair_files(files, labels)[1:]


def _has_masks(labels: Labels) -> bool:
    labelled = [image.detections for image in labels.images if len(image.detections)]
    return all(each.masks is not None for each in labelled)
