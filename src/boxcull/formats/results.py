"""boxcull's own results file. docs/results-file.md is its specification."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from boxcull.detections import Detections
from boxcull.formats.records import Record as Record
from boxcull.formats.writing import write_atomically
from boxcull.names import ClassNames, as_class_names

FORMAT = "boxcull"
VERSION = 1


def encode_results(records: Iterable[Record]) -> Iterator[bytes]:
    """The file's bytes, a record at a time, so that memory does not grow with their number."""
    entries = ({"path": path} | detections.to_dict() for path, detections in records)
    first = list(itertools.islice(entries, 1))
    names = first[0]["class_names"] if first else {}
    yield b'{\n"format": %b,\n"version": %d,\n"class_names": %b,\n"images": [' % (
        _dump(FORMAT),
        VERSION,
        _dump(names),
    )
    for index, entry in enumerate(itertools.chain(first, entries)):
        if entry["class_names"] == names:
            del entry["class_names"]
        yield (b",\n" if index else b"\n") + _dump(entry)
    yield b"\n]\n}\n"


def _dump(value: object) -> bytes:
    # A file name that is not Unicode holds lone surrogates, whose escapes are JSON's own.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace")


def write_results(path: str | os.PathLike[str], records: Iterable[Record]) -> None:
    """Save (path, detections) pairs. The file appears whole or not at all."""
    write_atomically(path, encode_results(records))


def read_results(path: str | os.PathLike[str]) -> list[Record]:
    """Read a file that this release or any earlier one wrote."""
    try:
        document = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON ({error}): mend it or write it again") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'{path} is not a boxcull results file: it lacks "format": "{FORMAT}"')
    version, entries = document.get("version"), document.get("images")
    if type(version) is not int or version < 1 or not isinstance(entries, list):
        raise ValueError(f'{path} needs a whole number as "version" and a list as "images"')
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to {VERSION}: "
            "upgrade boxcull"
        )
    place = "class_names"
    try:
        names = as_class_names(document.get("class_names"))
        records = []
        for index, entry in enumerate(entries):
            place = f"images[{index}]"
            records.append(_read_record(entry, names))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}, {place}: {error}") from None
    return records


def _read_record(entry: Any, names: ClassNames) -> Record:
    if not isinstance(entry, dict):
        raise ValueError('a record must be an object with "boxes" and "scores"')
    path = entry.pop("path", None)
    if not isinstance(path, str | None):
        raise ValueError(f'"path" must be text or null, not {path!r}')
    return Record(path, Detections.from_dict({"class_names": names} | entry))
