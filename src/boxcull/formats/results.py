"""boxcull's own results file, as JSON and as JSON Lines. docs/files.md is its specification."""

import json
import re
from collections.abc import Iterator
from typing import Any

from boxcull.detections import Detections
from boxcull.formats.json_text import Items, dump, parse_part
from boxcull.formats.protocol import Document, Encoder, Source
from boxcull.formats.records import Record, as_text, located
from boxcull.names import NO_NAMES, ClassNames, as_class_names

FORMAT = "boxcull"
VERSION = 1


def is_ours(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def read(source: Source) -> Document:
    """Read a file that this release or any earlier one wrote."""
    path, document = source.path, source.json
    if not is_ours(document):
        raise ValueError(f'{path} is not a boxcull results file: it lacks "format": "{FORMAT}"')
    with located(path):
        _check_version(document.get("version"))
        if not isinstance(entries := document.get("images"), list):
            raise ValueError('it needs a list as "images"')
    with located(path, "class_names"):
        names = as_class_names(document.get("class_names"))
    records = []
    for index, entry in enumerate(entries):
        with located(path, f"images[{index}]"):
            records.append(_read_record(entry, names))
    return JsonEncoder.document(records)


def read_lines(source: Source) -> Document:
    records, names = [], NO_NAMES
    text = as_text(source.content, source.path)
    # Not splitlines, which also cuts at characters that JSON allows in a label.
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip():
            continue
        with located(source.path, f"line {number}"):
            try:
                entry = parse_part(line)
            except json.JSONDecodeError as error:
                raise ValueError(f"it is not valid JSON ({error.msg}): mend or remove it") from None
            if isinstance(entry, dict):
                _check_version(entry.pop("version", VERSION))
                names = as_class_names(entry.pop("class_names", names))
            records.append(_read_record(entry, names))
            names = records[-1].detections.class_names
    return LinesEncoder.document(records)


def _check_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise ValueError('it needs a whole number as "version"')
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, and this release reads up to {VERSION}: "
            "upgrade boxcull"
        )


def _read_record(entry: Any, names: ClassNames) -> Record:
    if not isinstance(entry, dict):
        raise ValueError('a record must be an object with "boxes" and "scores"')
    path = entry.pop("path", None)
    if not isinstance(path, str | None):
        raise ValueError(f'"path" must be text or null, not {path!r}')
    moment = entry.pop("frame", None), entry.pop("time", None)
    return Record(path, Detections.from_dict({"class_names": names} | entry), *moment)


def _entry(record: Record) -> dict[str, Any]:
    moment = {} if record.frame is None else {"frame": record.frame, "time": record.time}
    return {"path": record.path} | moment | record.detections.to_dict()


class JsonEncoder(Encoder):
    """The first record's class names serve the whole file."""

    _items: Items | None = None

    def add(self, record: Record) -> bytes:
        entry, start = _entry(record), b""
        if self._items is None:
            self._items, self._names = Items(), entry["class_names"]
            start = self._start(self._names)
        if entry["class_names"] == self._names:
            del entry["class_names"]
        return start + self._items.add([entry])

    def end(self) -> Iterator[bytes]:
        yield (b"" if self._items else self._start({})) + b"\n]\n}\n"

    @staticmethod
    def _start(names: dict[str, str]) -> bytes:
        template = b'{\n"format": %b,\n"version": %d,\n"class_names": %b,\n"images": ['
        return template % (dump(FORMAT), VERSION, dump(names))


class LinesEncoder(Encoder):
    """Class names hold from the line that gives them on, so that files can be joined."""

    _names: dict[str, str] | None = None

    def add(self, record: Record) -> bytes:
        entry: dict[str, Any] = {"version": VERSION} | _entry(record)
        previous, self._names = self._names, entry["class_names"]
        if self._names == previous:
            del entry["class_names"]
        return dump(entry) + b"\n"
