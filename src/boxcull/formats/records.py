"""What every format reads into and writes from."""

import contextlib
import math
import operator
import os
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral, Real
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NamedTuple, Self, TypeAlias

from boxcull.arrays import Array, Floats
from boxcull.detections import Detections
from boxcull.names import ClassNames, NamesLike, as_class_names

PathLike: TypeAlias = str | os.PathLike[str]
ImageFiles: TypeAlias = PathLike | Iterable[PathLike]


class _Pair(NamedTuple):
    path: str | None
    detections: Detections


class Record(_Pair):
    """What was found in one image, or in one frame of a video. It unpacks as (path, detections).

    Attributes:
        path: The image's or the video's file; None where there was none.
        frame: The frame's number, from 0; None for an image.
        time: The seconds since the video's first frame, or None.
    """

    frame: int | None = None
    time: float | None = None

    def __new__(
        cls,
        path: PathLike | None,
        detections: Detections,
        frame: int | None = None,
        time: float | None = None,
    ) -> Self:
        name = Path(path).as_posix() if isinstance(path, os.PathLike) else path
        record = super().__new__(cls, name, detections)
        if frame is not None:
            if isinstance(frame, bool) or not isinstance(frame, Integral) or frame < 0:
                raise ValueError(f"frame must be a whole number from 0 up, not {frame!r}")
            record.frame = int(frame)
        if time is not None:
            if frame is None or not isinstance(time, Real) or not math.isfinite(time):
                raise ValueError(f"time must be the seconds of a numbered frame, not {time!r}")
            record.time = float(time)
        return record

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | vars(self) | changes)

    def __repr__(self) -> str:
        rest = "".join(f", {name}={value}" for name, value in vars(self).items())
        return f"{super().__repr__()[:-1]}{rest})"


class LabelledImage(NamedTuple):
    """The true objects in one image.

    Attributes:
        name: The image's file, as a COCO dataset names it or as it was given for YOLO labels.
        detections: The objects, with scores of 1 and the image's shape.
        crowd: Which of them are crowd regions.
        areas: As a COCO dataset gives them, else None.
        image_id: As a COCO dataset gives it, else None.
        has_file: False for an image that YOLO labels have no text file for.
    """

    name: str
    detections: Detections
    crowd: Array
    areas: Floats | None = None
    image_id: int | str | None = None
    has_file: bool = True


class Labels(NamedTuple):
    """Ground truth. Class ids are the file's own, so match them to a model's by name."""

    class_names: ClassNames
    images: list[LabelledImage]


def file_of(name: PathLike) -> PurePosixPath:
    """A name from a file, which may have been written on Windows."""
    return PurePosixPath(os.fspath(name).replace("\\", "/"))


def stem_of(name: str) -> str:
    """In the name of a file on this disk, a backslash means what it does here."""
    return (Path(name) if "\\" in name and os.path.lexists(name) else file_of(name)).stem


class ImageIndex:
    """Finds an image among names that may start in another folder, or have another suffix."""

    def __init__(
        self, names: Iterable[PathLike], parse: Callable[[PathLike], PurePath] = file_of
    ) -> None:
        self._names, self._parse = [os.fspath(name) for name in names], parse
        self._files = list(map(parse, self._names))
        self._by_stem: dict[str, list[int]] = {}
        for index, file in enumerate(self._files):
            self._by_stem.setdefault(file.stem, []).append(index)

    def find(self, name: PathLike) -> int | None:
        """The place of the name that shares the most folders with this one."""
        file = self._parse(name)

        def likeness(index: int) -> tuple[int, bool, bool]:
            other = self._files[index]
            alike = map(operator.eq, other.parent.parts[::-1], file.parent.parts[::-1])
            is_same = self._names[index] == os.fspath(name)
            return [*alike, False].index(False), other.suffix == file.suffix, is_same

        found = sorted(self._by_stem.get(file.stem, []), key=likeness, reverse=True)
        if len(found) > 1 and likeness(found[0]) == likeness(found[1]):
            raise ValueError(
                f"{file} could be {self._files[found[0]]} or {self._files[found[1]]}: "
                "give each image a name of its own"
            )
        return found[0] if found else None


@contextlib.contextmanager
def located(*place: object) -> Iterator[None]:
    """Put the file, and the place in it, before whatever is wrong with its content."""
    where = ", ".join(map(str, place))
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{where}: the key {error} is missing: add it") from None
    except RecursionError:
        raise ValueError(f"{where} is nested too deeply: check that it is the right file") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{where}: {error}") from None


def read_text(path: Path) -> str:
    return as_text(path.read_bytes(), path)


def as_text(content: bytes, path: Path) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line} is not UTF-8 text: save the file as UTF-8") from None
    if "\0" in text[:4]:
        raise ValueError(f"{path} is not UTF-8 text: save the file as UTF-8")
    return text


def named(records: list[Record], class_names: NamesLike) -> list[Record]:
    """With names for classes that have only ids."""
    if any(record.detections.class_names for record in records):
        raise ValueError("the file names its classes already: leave out class_names=")
    names = as_class_names(class_names)
    return [
        each._replace(detections=each.detections.replace(class_names=names)) for each in records
    ]


def geometries_of(detections: Detections) -> list[str]:
    """What they have besides boxes."""
    names = ("masks", "keypoints", "rotated_boxes")
    return [name for name in names if getattr(detections, name) is not None]


def name_of(record: Record, format: str) -> str:
    if record.path is None:
        raise ValueError(
            f'format="{format}" names each image, and these detections have no image file: '
            'give the image, or use format="json"'
        )
    return record.path
