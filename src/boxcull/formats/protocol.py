"""What a format's module provides: a reader that gives a `Document`, and an `Encoder`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from boxcull.arrays import Indices
from boxcull.detections import Detections
from boxcull.formats import json_text
from boxcull.formats.records import ImageFiles, Labels, Record

# A file's bytes, or those of each file in a folder.
Content: TypeAlias = bytes | dict[str, bytes]


@dataclass
class Source:
    """A file or folder to read, and what helps to read it."""

    path: Path
    images: ImageFiles | None = None
    dataset: Labels | None = None
    box_format: str | None = None
    masks: bool = True  # If not, outlines may stay undecoded.
    pixels: bool = True  # If not, boxes may stay in fractions of the image.

    @cached_property
    def content(self) -> bytes:
        return self.path.read_bytes()

    @cached_property
    def json(self) -> Any:
        return json_text.parse(self.content, self.path)


class Kept(NamedTuple):
    """The rows of a record that survived, and what became of them."""

    rows: Indices
    detections: Detections


class Document(NamedTuple):
    """A file that has been read.

    Attributes:
        records: One for each image.
        answer: Gives the file again, with only what was kept of each record.
        extras: The names of the columns or keys that the records do not hold.
        notes: How the file was understood, where it leaves room for doubt.
        naming: Whether it names all classes, or those found; or has only names, and no ids.
        unlisted: The places of the images that have a record, but no file in a YOLO folder.
    """

    records: list[Record]
    answer: Callable[[Sequence[Kept]], Content]
    extras: Sequence[str] = ()
    notes: Sequence[str] = ()
    naming: Literal["all", "found", "only"] = "all"
    unlisted: frozenset[int] = frozenset()


class Encoder:
    """Turns records into a file's bytes, one at a time."""

    def __init__(self, dataset: Labels | None = None) -> None:
        self.dataset = dataset

    def add(self, record: Record) -> Content:
        raise NotImplementedError

    def end(self) -> Iterable[bytes]:
        return ()

    @classmethod
    def document(cls, records: list[Record]) -> Document:
        """For a format that holds nothing beyond its records."""

        def answer(kept: Sequence[Kept]) -> bytes:
            encoder = cls()
            parts: list[Any] = [
                encoder.add(record._replace(detections=each.detections))
                for record, each in zip(records, kept, strict=True)
            ]
            return b"".join([*parts, *encoder.end()])

        return Document(records, answer)


def revisions(
    before: Detections, kept: Kept, spell: Callable[[Detections], Sequence[Mapping[Any, Any]]]
) -> Iterable[tuple[int, dict[Any, Any]]]:
    """Each surviving row, with those of its values, as `spell` writes them, that have changed."""
    # No method changes a mask, and spelling one is slow.
    old, new = (spell(each.replace(masks=None)) for each in (before[kept.rows], kept.detections))
    for row, was, now in zip(kept.rows.tolist(), old, new, strict=True):
        yield row, {key: value for key, value in now.items() if was.get(key) != value}
