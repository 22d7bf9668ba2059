"""The table of formats, and which one a path or a file's content stands for."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from boxcull.formats import coco, coco_results, mot, plain, results, yolo
from boxcull.formats.csv_writing import CsvEncoder
from boxcull.formats.protocol import Document, Encoder, Source
from boxcull.formats.records import PathLike


class Format(NamedTuple):
    read: Callable[[Source], Document]
    encoder: type[Encoder]
    kind: Literal["whole", "streamed", "folder"]
    takes: tuple[str, ...] = ()  # Which of a source's aids it has a use for.
    has_frames: bool = False


def _read_csv(source: Source) -> Document:
    from boxcull.formats import csv_reading  # Polars takes a while to load.

    return csv_reading.read(source)


FORMATS = {
    "json": Format(results.read, results.JsonEncoder, "whole", has_frames=True),
    "jsonl": Format(results.read_lines, results.LinesEncoder, "streamed", has_frames=True),
    "csv": Format(_read_csv, CsvEncoder, "streamed", ("box_format",), has_frames=True),
    "coco": Format(coco.read, coco.DatasetEncoder, "whole", ("dataset",)),
    "coco-results": Format(coco_results.read, coco_results.ResultsEncoder, "whole", ("dataset",)),
    "yolo": Format(yolo.read_folder, yolo.FolderEncoder, "folder", ("images",)),
    "plain": Format(plain.read, plain.PlainEncoder, "whole", ("box_format",)),
    "mot": Format(mot.read, mot.MotEncoder, "streamed", has_frames=True),
}
_SUFFIXES = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv"}
_READ_SUFFIXES = _SUFFIXES | {".tsv": "csv", ".txt": "yolo"}


def checked(format: str) -> str:
    if format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    return format


def format_to_write(path: PathLike, format: str | None) -> str:
    if format is not None:
        return checked(format)
    if os.fspath(path).endswith(("/", os.sep)) or Path(path).is_dir():
        return "yolo"
    if (suffix := Path(path).suffix.lower()) not in _SUFFIXES:
        raise ValueError(
            f"{path} names no format: end it in .json, .jsonl or .csv, or in / for a YOLO "
            "folder, or pass format="
        )
    return _SUFFIXES[suffix]


def format_to_read(source: Source, format: str | None) -> str:
    if format is not None:
        return checked(format)
    if source.path.is_dir():
        return "yolo"
    format = _READ_SUFFIXES.get(source.path.suffix.lower())
    if format == "yolo" and source.path.is_file() and mot.looks_like(source.content):
        return "mot"
    if format is None:  # As for a pipe.
        start = source.content[:1000].lstrip(b"\xef\xbb\xbf \t\r\n")
        format = "json" if start.startswith((b"{", b"[")) else "csv"
        format = "jsonl" if start.startswith(b'{"version": 1, "path"') else format
    if format != "json" or results.is_ours(source.json):
        return format
    if isinstance(source.json, list):
        return "coco-results"
    return "coco" if coco.is_dataset(source.json) else "plain"


def require_frames(format: str) -> None:
    if not FORMATS[format].has_frames:
        raise ValueError(
            f'format="{format}" has no place for frames or tracks: use json, jsonl, csv or mot'
        )


def require_use(formats: list[str], **aids: object) -> None:
    """Raise for an option that none of these formats would look at."""
    for name, value in aids.items():
        if value is not None and not any(name in FORMATS[each].takes for each in formats):
            users = " and ".join(key for key, each in FORMATS.items() if name in each.takes)
            raise ValueError(f"{name}= is for {users}, not for {formats[0]}: leave it out")
