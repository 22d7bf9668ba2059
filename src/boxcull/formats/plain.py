"""One image's boxes by label: {"cup": [[x1, y1, x2, y2, score], ...]}."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

from boxcull.arrays import as_rows, require_finite
from boxcull.detections import Detections
from boxcull.formats.json_text import dump
from boxcull.formats.protocol import Document, Encoder, Kept, Source, revisions
from boxcull.formats.records import Record, geometries_of, located
from boxcull.geometry.boxes import as_corners
from boxcull.geometry.conversion import convert_boxes


def read(source: Source) -> Document:
    document, box_format = source.json, cast(Any, source.box_format or "xyxy")
    with located(source.path):
        if not isinstance(document, dict) or not all(type(v) is list for v in document.values()):
            raise ValueError(
                "it is not a boxcull results file, a COCO dataset, COCO results, or "
                '{"label": [[x1, y1, x2, y2, score], ...]}: write it as one of them'
            )
        # Read again, for each number's own text and for a label that comes twice.
        pairs = json.loads(source.content, parse_float=str, parse_int=str, object_pairs_hook=list)
        if len(pairs) != len(document):
            raise ValueError("a label comes twice: put all its rows in one list")
        tables = [_read_rows(rows, repr(label), box_format) for label, rows in document.items()]
        table = np.concatenate([np.empty((0, 5)), *tables])
        class_ids = np.repeat(np.arange(len(tables)), [len(each) for each in tables])
        found = Detections(table[:, :4], table[:, 4], class_ids, class_names=list(document))

    def spell(detections: Detections) -> list[dict[int, float]]:
        boxes = convert_boxes(detections.boxes, "xyxy", box_format)
        return [
            dict(enumerate(row)) for row in np.column_stack([boxes, detections.scores]).tolist()
        ]

    def answer(kept: Sequence[Kept]) -> bytes:
        given = [(label, row) for label, rows in pairs for row in rows]
        left: dict[str, list[list[Any]]] = {label: [] for label in document}
        for at, changes in revisions(found, kept[0], spell):
            label, row = given[at]
            left[label].append([changes.get(column, text) for column, text in enumerate(row)])
        return _encode(left)

    return Document([Record(None, found)], answer)


def _read_rows(rows: list[Any], name: str, box_format: Any) -> Any:
    table = as_rows(rows, name, 5)
    require_finite(table, name)
    return np.column_stack([as_corners(table[:, :4], name, box_format, False), table[:, 4]])


def _encode(by_label: Mapping[str, list[list[Any]]]) -> bytes:
    lines = [
        dump(label)
        + f": [{', '.join('[' + ', '.join(map(str, row)) + ']' for row in rows)}]".encode()
        for label, rows in by_label.items()
    ]
    return b"{" + b",\n ".join(lines) + b"}\n"


class PlainEncoder(Encoder):
    _content: bytes | None = None

    def add(self, record: Record) -> bytes:
        found = record.detections
        if self._content is not None:
            raise ValueError('format="plain" holds one image: for several, use format="json"')
        if len(found) and (lost := geometries_of(found)):
            raise ValueError(f'format="plain" cannot hold {" or ".join(lost)}: use format="json"')
        by_label: dict[str, list[list[Any]]] = {}
        for box, score, _, label in found:
            by_label.setdefault(label, []).append([*box, score])
        self._content = _encode(by_label)
        return b""

    def end(self) -> Iterator[bytes]:
        yield self._content or _encode({})
