"""Detections as CSV: a row for each, and a row with no box for an image that has none."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from boxcull.detections import Detections
from boxcull.formats.csv_cells import as_cell
from boxcull.formats.csv_columns import MOMENT, OPTIONAL, OWN, SHAPE
from boxcull.formats.json_text import parse_part
from boxcull.formats.protocol import Encoder
from boxcull.formats.records import Labels, Record
from boxcull.geometry.masks import Masks

# The header waits for a detection that shows which columns are needed, but not without end.
_MOST_WAITING = 1000
_IDS = ("source_indices", "track_ids")


def to_cells(detections: Detections, field: str) -> list[str | None]:
    """One of the optional columns."""
    column = getattr(detections, field)
    if column is None:
        return [None] * len(detections)
    if field == "masks":
        # The word keeps a spreadsheet from taking the runs for a number or a formula.
        return [f"rle {each['counts']}" for each in column.to_rle()]
    if field in _IDS:
        return list(map(str, column.tolist()))
    return [json.dumps(row) for row in column.tolist()]


def from_cells(cells: list[str], field: str, shape: Any) -> Any:
    if field == "masks":
        return Masks.from_rle(
            [{"size": shape, "counts": cell.removeprefix("rle ")} for cell in cells]
        )
    if field in _IDS:
        return np.array(cells, np.int64)
    return [parse_part(cell) for cell in cells]


class CsvEncoder(Encoder):
    def __init__(self, dataset: Labels | None = None) -> None:
        super().__init__(dataset)
        self._fields: list[str] | None = None
        self._waiting: list[Record] = []
        self._count = 0
        self._has_frames = False

    def add(self, record: Record) -> bytes:
        self._waiting.append(record)
        unsure = self._fields is None and not len(record.detections)
        return b"" if unsure and len(self._waiting) < _MOST_WAITING else self._flush()

    def end(self) -> Iterator[bytes]:
        yield self._flush()

    def _flush(self) -> bytes:
        records, self._waiting = self._waiting, []
        text = io.StringIO()
        writer = csv.writer(text)
        if self._fields is None:
            self._fields = _fields_of(records[-1].detections) if records else []
            self._has_frames = any(record.frame is not None for record in records)
            moment = MOMENT if self._has_frames else ()
            writer.writerow([*OWN, *SHAPE, *moment, *(OPTIONAL[field] for field in self._fields)])
        for record in records:
            writer.writerows(self._rows(record, self._fields))
        return text.getvalue().encode("utf-8", "backslashreplace")

    def _rows(self, record: Record, fields: list[str]) -> Iterable[list[Any]]:
        found = record.detections
        lost = [name for name in _fields_of(found) if len(found) and name not in fields]
        lost += ["frames"] if record.frame is not None and not self._has_frames else []
        if lost:
            raise ValueError(
                f"{record.path} has {lost[0]}, and the first images had none, so the CSV file has "
                'no column for them: use format="jsonl"'
            )
        self._count += 1
        image = [self._count, as_cell(record.path or "")]
        about = [*(found.image_shape or ("", "")), *[record.frame, record.time] * self._has_frames]
        if not len(found):
            return [[*image, *[""] * (len(OWN) - 2), *about, *[""] * len(fields)]]
        cells = {label: as_cell(label) for label in set(found.labels)}
        optional = (to_cells(found, field) for field in fields)
        return (
            [*image, *box, score, class_id, cells[label], *about, *rest]
            for (box, score, class_id, label), *rest in zip(found, *optional, strict=True)
        )


def _fields_of(detections: Detections) -> list[str]:
    return [field for field in OPTIONAL if getattr(detections, field) is not None]
