"""Detections from and to a file of any format."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from boxcull.detections import Detections
from boxcull.formats import coco
from boxcull.formats.continuing import continued_file, require_same
from boxcull.formats.protocol import Document, Encoder, Source
from boxcull.formats.records import ImageFiles, Labels, PathLike, Record
from boxcull.formats.table import (
    FORMATS,
    checked,
    format_to_read,
    format_to_write,
    require_frames,
    require_use,
)
from boxcull.formats.writing import check_folder, streamed_file, whole_file, write_atomically


def read_detections(
    path: PathLike,
    format: str | None = None,
    *,
    images: ImageFiles | None = None,
    dataset: PathLike | Labels | None = None,
    box_format: str | None = None,
) -> list[Record]:
    """Read a (path, detections) record for each image.

    Args:
        path: A file, or a folder of YOLO text files.
        format: json, jsonl, csv, coco, coco-results, yolo, plain or mot. Path and content tell it.
        images: For YOLO, the image files or their folder; by default those beside the labels.
        dataset: For COCO results, the dataset that names their images and categories.
        box_format: For the plain form, and for a CSV file whose header leaves it open.
    """
    return read_document(
        Source(Path(path), images, as_dataset(dataset), box_format), format
    ).records


def read_document(source: Source, format: str | None) -> Document:
    format = format_to_read(source, format)
    require_use(
        [format], images=source.images, dataset=source.dataset, box_format=source.box_format
    )
    return FORMATS[format].read(source)


def write_detections(
    path: PathLike | BinaryIO,
    records: Detections | Iterable[tuple[PathLike | None, Detections]],
    format: str | None = None,
    *,
    dataset: PathLike | Labels | None = None,
) -> None:
    """Save one image's detections, or (path, detections) pairs. The rest is as `open_writer`."""
    with open_writer(path, format, dataset=dataset) as writer:
        for record in [(None, records)] if isinstance(records, Detections) else records:
            writer.write(record)


class Writer:
    def __init__(self, encoder: Encoder, write: Callable[[Any], object], format: str) -> None:
        self._encoder, self._write, self._format = encoder, write, format

    def write(self, record: tuple[PathLike | None, Detections], subfolder: PathLike = "") -> None:
        """Add (path, detections) or a `Record`. In a YOLO folder, it goes into `subfolder`."""
        match record:
            case (str() | os.PathLike() | None, Detections()):
                record = record if isinstance(record, Record) else Record(*record)
            case _:
                raise TypeError(
                    f"a record is (path, detections), not {type(record).__name__}: "
                    "pair each with its image's path, or with None"
                )
        if record.frame is not None or record.detections.track_ids is not None:
            require_frames(self._format)
        content = self._encoder.add(record)
        if isinstance(content, dict):
            content = {
                str(Path(subfolder, file)) if file.endswith(".txt") else file: text
                for file, text in content.items()
            }
        self._write(content)


@contextlib.contextmanager
def open_writer(
    path: PathLike | BinaryIO,
    format: str | None = None,
    *,
    dataset: PathLike | Labels | None = None,
    continues: bool = False,
) -> Iterator[Writer]:
    """Write records one at a time, in memory that does not grow with their number.

    After a failure, JSON Lines, CSV and a YOLO folder hold the whole records up to it. In the
    other formats the file appears whole or not at all.

    Args:
        path: A file, a new or empty folder for YOLO, or an open binary stream.
        format: json, jsonl, csv, coco, coco-results, yolo, plain or mot. The path tells it.
        dataset: For COCO, the dataset whose image and category ids to use, matched by name.
        continues: The output holds the start of these records, from a run that was cut short.
            That part is compared, and the rest appended.
    """
    opened: contextlib.AbstractContextManager[Callable[[Any], object]]
    if isinstance(path, str | os.PathLike):
        format = format_to_write(path, format)
        kind = FORMATS[format].kind
        opened = (_CONTINUERS if continues else _OPENERS)[kind](Path(path))
    else:
        format = checked(format or "json")
        if FORMATS[format].kind == "folder":
            raise ValueError(f'format="{format}" is a folder of files: name one as the output')
        opened = contextlib.nullcontext(lambda chunk: (path.write(chunk), path.flush()))
    require_use([format], dataset=dataset)
    encoder = FORMATS[format].encoder(as_dataset(dataset))
    with opened as write:
        yield Writer(encoder, write, format)
        for chunk in encoder.end():
            write(chunk)


def as_dataset(dataset: PathLike | Labels | None) -> Labels | None:
    if dataset is None or isinstance(dataset, Labels):
        if dataset and any(image.image_id is None for image in dataset.images):
            raise ValueError("dataset= must be COCO's JSON, since YOLO labels have no image ids")
        return dataset
    return coco.read_dataset(Path(dataset), Source(Path(dataset)).json, masks=False)


@contextlib.contextmanager
def folder_of_files(
    folder: Path, continues: bool = False
) -> Iterator[Callable[[dict[str, bytes]], None]]:
    def write(files: dict[str, bytes]) -> None:
        for name, content in files.items():
            if name.endswith(".txt") and (folder / name).exists():
                if continues:
                    require_same(folder / name, (folder / name).read_bytes(), content)
                    continue
                raise ValueError(
                    f"two images would share {folder / name}: give each image a name of its own, "
                    "or write a folder for each of their folders"
                )
            write_atomically(folder / name, [content])

    if not continues:
        check_folder(folder)
    yield write
    folder.mkdir(parents=True, exist_ok=True)


_OPENERS: dict[str, Any] = {
    "whole": whole_file,
    "streamed": streamed_file,
    "folder": folder_of_files,
}
_CONTINUERS: dict[str, Any] = {
    "whole": continued_file,
    "streamed": continued_file,
    "folder": functools.partial(folder_of_files, continues=True),
}
