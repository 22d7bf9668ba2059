"""YOLO folders: a text file for each image."""

import os
from collections.abc import Sequence
from pathlib import Path

from boxcull.arrays import Shape
from boxcull.coco_names import COCO_CATEGORY_NAMES, COCO_NAMES
from boxcull.detections import Detections
from boxcull.formats.protocol import Content, Document, Encoder, Kept, Source, revisions
from boxcull.formats.records import Labels, Record, geometries_of, name_of, stem_of
from boxcull.formats.yolo_folder import (
    Description,
    describe,
    encode_description,
    image_files,
    label_files,
    pair,
)
from boxcull.formats.yolo_lines import Line, as_detections, as_rectangles, read_lines, spell

_MOST_CLASSES = 10_000
_TASKS = {"masks": "segment", "keypoints": "pose", "rotated_boxes": "obb"}


def read_folder(source: Source, strays: bool = False) -> Document:
    """A record for each image. One with no text file has no objects.

    A text file with no image is an error, unless `strays` or a list of images picks only some.
    """
    folder, about = source.path, describe(source.path)
    labels, pictures = label_files(folder), image_files(folder, source.images)
    files: list[Path | None] = pair(pictures, labels) if pictures else list(labels)
    if not any(files):
        which = " that is named after one of the images" if pictures else ""
        raise ValueError(f"{folder} has no .txt file{which}: check the paths")
    if folder.is_file() and pictures:
        pictures, files = [pictures[files.index(folder)]], [folder]
    is_choice = source.images is not None and not isinstance(source.images, str | os.PathLike)
    if not (strays or is_choice) and (lost := set(labels).difference(files)):
        raise ValueError(f"{min(lost)} has no image: add that, or name the folder as images=")
    contents = [read_lines(file, about) if file else [] for file in files]
    if pictures:
        from boxcull.media.images import image_shape

        shapes = [image_shape(picture) for picture in pictures]
    elif source.pixels or _may_be_rotated(about, contents):
        raise ValueError(
            f"the coordinates in {folder} are fractions of each image's size, and no images were "
            "found: name their folder as images="
        )
    else:
        shapes = [(1, 1)] * len(labels)
    rotated = _is_rotated(folder, about, contents, shapes)
    records = [
        Record(path.as_posix(), as_detections(lines, about, shape, rotated, source.masks))
        for path, lines, shape in zip(pictures or labels, contents, shapes, strict=True)
    ]

    def answer(kept: Sequence[Kept]) -> Content:
        texts = {
            file.relative_to(folder).as_posix(): _survivors(lines, record, each)
            for file, lines, record, each in zip(files, contents, records, kept, strict=True)
            if file
        }
        if folder.is_file():
            return texts["."]
        return texts | ({"data.yaml": encode_description(about)} if any(about) else {})

    unlisted = frozenset(at for at, file in enumerate(files) if file is None)
    return Document(records, answer, unlisted=unlisted)


def _may_be_rotated(about: Description, contents: list[list[Line]]) -> bool:
    corners = {0 if line.outline is None else len(line.outline) for c in contents for line in c}
    return about.task in (None, "obb") and corners == {4}


def _is_rotated(
    folder: Path, about: Description, contents: list[list[Line]], shapes: list[Shape]
) -> bool:
    """Polygons and rotated boxes look alike, but only the latter are always rectangles."""
    if not _may_be_rotated(about, contents):
        return False
    rotated = all(as_rectangles(*both) is not None for both in zip(contents, shapes, strict=True))
    if about.task == "obb" and not rotated:
        raise ValueError(f"some corners in {folder} make no rectangle: check the images' sizes")
    return rotated


def _survivors(lines: list[Line], record: Record, kept: Kept) -> bytes:
    rows = []
    for row, changes in revisions(record.detections, kept, spell):
        line, score = lines[row], changes.pop("score", None)
        if changes and line.outline is not None and record.detections.rotated_boxes is None:
            raise ValueError('method="merge" moves boxes, and a polygon has none: choose another')
        words = [changes.get(at, word) for at, word in enumerate(line.words)]
        if score is not None:
            words = [*(words if line.score is None else words[:-1]), score]
        rows.append(" ".join(map(str, words)) + "\n")
    return "".join(rows).encode()


def _numbered_from_zero(found: Detections) -> Detections:
    """Gaps are filled, so that ids stay the model's. COCO's categories become YOLO's 80."""
    names = found.class_names
    if names.count_from_zero:
        return found
    is_coco = len(names) == len(COCO_NAMES) and max(names) == len(COCO_CATEGORY_NAMES) - 1
    if not is_coco and min(names) >= 0 and max(names) < _MOST_CLASSES:
        return found.replace(class_names=names.labels(range(max(names) + 1)))
    numbers = {class_id: n for n, class_id in enumerate(sorted(names))}
    return found.replace(
        class_ids=[numbers.get(class_id, -1) for class_id in found.class_ids.tolist()],
        class_names=names.labels(numbers),
    )


class FolderEncoder(Encoder):
    """data.yaml names every class from 0 up, as YOLO needs."""

    def __init__(self, dataset: Labels | None = None) -> None:
        super().__init__(dataset)
        self._about: Description | None = None

    def add(self, record: Record) -> Content:
        name, found = name_of(record, "yolo"), record.detections
        stem, geometries = stem_of(name), geometries_of(found)
        if found.image_shape is None:
            raise ValueError(f'format="yolo" needs the size of {name}, which is not known')
        if len(geometries) > 1:
            raise ValueError(f'format="yolo" cannot hold both {" and ".join(geometries)}')
        if stem.lower() == "classes" or stem.startswith("."):
            raise ValueError(f"{stem}.txt would not be read as labels: rename {name}")
        found = _numbered_from_zero(found)
        ids, names = found.class_ids, found.class_names
        if (ids < 0).any() or (names and (ids >= len(names)).any()):
            raise ValueError(f'format="yolo" needs classes from 0 up, all named or none: {name}')
        points = None if found.keypoints is None else found.keypoints.shape[1:]
        task = _TASKS[geometries[0]] if geometries else "detect"
        about = Description(names, points, task) if len(found) else Description(names)
        lines = spell(found)
        # Labels for training have no scores, and a missing score is read as 1.
        if (found.scores == 1).all():
            for line in lines:
                del line["score"]
        text = "".join(" ".join(map(str, line.values())) + "\n" for line in lines)
        return self._described(about, name) | {f"{stem}.txt": text.encode()}

    def _described(self, about: Description, name: str) -> dict[str, bytes]:
        """data.yaml, if this record tells more than those before."""
        known = self._about
        if known and (known.names != about.names or (known.task and about.task and known != about)):
            raise ValueError(
                f"{name} differs from the earlier images in its class names or its geometry, and "
                'a YOLO folder has one of each: use format="json"'
            )
        if known and (known.task or not about.task):
            return {}
        self._about = about
        return {"data.yaml": encode_description(about)}
