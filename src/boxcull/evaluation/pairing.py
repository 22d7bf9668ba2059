"""Which labelled image goes with each image file, or each record of saved detections."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from boxcull.detections import Detections
from boxcull.formats.labels import Labels, read_labels
from boxcull.formats.records import ImageFiles, ImageIndex, PathLike, Record
from boxcull.formats.yolo_folder import image_files


def list_images(images: ImageFiles) -> list[Path]:
    """The files named and those in the folders named, each once, in the order of their paths."""
    given = map(Path, [images] if isinstance(images, str | os.PathLike) else images)
    files: list[Path] = []
    for path in given:
        path.stat()
        files += image_files(path, path) if path.is_dir() else [path]
    if not files:
        raise ValueError("there are no images there: name image files, or a folder of them")
    return sorted({file.absolute(): file for file in files}.values(), key=Path.absolute)


def as_labels(labels: Labels | PathLike, files: list[Path] | None, masks: bool) -> Labels:
    return labels if isinstance(labels, Labels) else read_labels(labels, files, masks=masks)


def pair_files(files: Sequence[Path], labels: Labels) -> tuple[list[Path], Labels, list[str]]:
    """The files that are labelled, their labels in the same order, and notes on the rest."""
    places = _places(files, labels)
    paired = Labels(labels.class_names, [labels.images[place] for place in places])
    notes = _unlabelled(len(files), places) + without_files(paired)
    return [files[index] for index in places.values()], paired, notes


def without_files(labels: Labels) -> list[str]:
    if not (names := [image.name for image in labels.images if not image.has_file]):
        return []
    return [
        f"Images with no label file, taken to have no objects: {len(names)} of "
        f"{len(labels.images)}, {_first(names)}. If they are not backgrounds, leave them out."
    ]


def pair_records(records: Sequence[Record], labels: Labels) -> tuple[list[Detections], list[str]]:
    """Detections for each labelled image. COCO results leave out an image that has none."""
    if any(record.path is None for record in records):
        raise ValueError("the detections do not name their images: save them with their paths")
    places = _places([str(record.path) for record in records], labels) if records else {}
    notes = _unlabelled(len(records), places)
    if absent := len(labels.images) - len(places):
        notes.append(f"Labelled images with no detections saved, counted as misses: {absent}.")
    nothing = Detections([], [])
    return [
        records[places[place]].detections if place in places else nothing
        for place in range(len(labels.images))
    ], notes


def _places(names: Sequence[PathLike], labels: Labels) -> dict[int, int]:
    """From the place of each labelled image that is named to the place of its name."""
    index = ImageIndex(image.name for image in labels.images)
    by_id = {str(image.image_id): place for place, image in enumerate(labels.images)}
    places: dict[int, int] = {}
    for at, name in enumerate(names):
        # COCO results know an image by its id alone.
        place = by_id[name] if isinstance(name, str) and name in by_id else index.find(name)
        if place is not None and places.setdefault(place, at) != at:
            raise ValueError(
                f"{names[places[place]]} and {name} would both be the labelled image "
                f"{labels.images[place].name}: leave one out"
            )
    if not places:
        raise ValueError(
            f"no image ({_first(names)}) has the name of a labelled one "
            f"({_first(image.name for image in labels.images)}): check that they belong together"
        )
    return places


def _unlabelled(count: int, places: dict[int, int]) -> list[str]:
    left = count - len(places)
    return [f"Images left out, since the labels do not list them: {left}."] if left else []


def _first(names: Iterable[object]) -> str:
    return next((f"such as {name}" for name in names), "there are none")
