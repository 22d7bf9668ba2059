"""MOTChallenge text: frame, id, left, top, width, height, score, and more. All count from 1."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from boxcull.detections import Detections
from boxcull.formats.protocol import Document, Encoder, Kept, Source, revisions
from boxcull.formats.records import Record, as_text, located

_COLUMNS = ("frame", "id", "left", "top", "width", "height", "score")
_NO_ID = -1
# Labels since MOT16 end in a class and a visibility. Other files end in a position, or in -1s.
_LABEL_WIDTH, _CLASS = 9, 7
_LARGEST = 2**53


def looks_like(content: bytes) -> bool:
    """Of a text file. YOLO's lines have no commas between their numbers."""
    return bool(re.search(rb"(,\s*[-+.\deE]+\s*){5}", content[:4000]))


def read(source: Source) -> Document:
    lines: list[list[str]] = []
    values = []
    for number, line in enumerate(as_text(source.content, source.path).splitlines(), 1):
        if line.strip(", \t"):
            with located(source.path, f"line {number}"):
                lines.append(re.split(r"\s*,\s*|\s+", line.strip(", \t")))
                values.append(_numbers(lines[-1], len(lines[0])))
    if not values:
        return Document([], lambda _: b"")
    table = np.array(values)
    corners = table[:, 2:4] - 1
    has_classes = table.shape[1] == _LABEL_WIDTH and (table[:, _CLASS] >= 0).all()
    with located(source.path):
        everything = Detections(
            np.hstack([corners, corners + table[:, 4:6]]),
            table[:, 6],
            table[:, _CLASS] if has_classes else None,
            track_ids=None if (table[:, 1] == _NO_ID).all() else table[:, 1],
        )
    order = np.argsort(table[:, 0], stable=True)
    frames, starts = np.unique(table[order, 0], return_index=True)
    groups = np.split(order, starts[1:])
    records = [
        Record(None, everything[rows], int(frame) - 1)
        for frame, rows in zip(frames, groups, strict=True)
    ]

    def answer(kept: Sequence[Kept]) -> bytes:
        return "".join(
            ",".join(changes.get(at, text) for at, text in enumerate(lines[rows[row]])) + "\n"
            for record, rows, each in zip(records, groups, kept, strict=True)
            for row, changes in revisions(record.detections, each, _spell)
        ).encode()

    rest = range(_CLASS + has_classes, table.shape[1])
    extras = [f"column {at + 1}" for at in rest if (table[:, at] != -1).any()]
    return Document(records, answer, extras)


def _numbers(cells: list[str], width: int) -> list[float]:
    if not len(_COLUMNS) <= len(cells) <= 10:
        raise ValueError(
            f"it has {len(cells)} values, and MOTChallenge text has 7 to 10: "
            f"write {','.join(_COLUMNS)}, with decimal points"
        )
    if len(cells) != width:
        raise ValueError(f"it has {len(cells)} values, and the first line {width}: mend it")
    try:
        values = [float(cell) for cell in cells]
    except ValueError as error:
        raise ValueError(f"{error}: MOTChallenge text has only numbers, and no header") from None
    if not all(abs(value) < _LARGEST for value in values):
        raise ValueError("a value is too large, or is no number: mend or remove the line")
    if values[0] < 1 or not (values[0].is_integer() and values[1].is_integer()):
        raise ValueError("the frame and the id must be whole numbers, and frames count from 1")
    if min(values[4:6]) < 0:
        raise ValueError("the width or the height is negative: mend or remove the line")
    return values


def _spell(found: Detections) -> list[dict[int, str]]:
    """The box and the score, by their columns."""
    boxes: Any = found.boxes.astype(np.float64)
    sides = np.hstack([boxes[:, :2] + 1, boxes[:, 2:] - boxes[:, :2]]).round(3)
    return [
        dict(enumerate([*map(str, box), f"{score:.6g}"], 2))
        for box, score in zip(sides.tolist(), found.scores.tolist(), strict=True)
    ]


class MotEncoder(Encoder):
    _first: Record | None = None

    def add(self, record: Record) -> bytes:
        found = record.detections
        self._first = self._first or record
        if record.frame is None:
            raise ValueError('format="mot" is for the frames of a video: use format="jsonl"')
        if record.path != self._first.path:
            raise ValueError('format="mot" holds one video: for several, use format="jsonl"')
        ids = [_NO_ID] * len(found) if found.track_ids is None else found.track_ids.tolist()
        return "".join(
            f"{record.frame + 1},{track_id},{','.join(cells.values())},-1,-1,-1\n"
            for track_id, cells in zip(ids, _spell(found), strict=True)
        ).encode()
