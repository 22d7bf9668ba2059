"""Where results go: the table, `-o` and `--draw`. Paths are checked before any slow work."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import boxcull
from boxcull.arrays import Array
from boxcull.cli.failures import UsageError
from boxcull.cli.notes import counted, note
from boxcull.cli.table import print_table
from boxcull.detections import Detections
from boxcull.formats.files import as_dataset, folder_of_files, write_detections
from boxcull.formats.protocol import Content
from boxcull.formats.records import Labels, Record
from boxcull.formats.table import FORMATS, format_to_write, require_use
from boxcull.formats.writing import check_folder, check_outputs, write_atomically

_STANDARD_OUTPUT = "-"
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")


class Result(NamedTuple):
    title: str
    detections: Detections
    image_path: Path | None = None
    image: Array | None = None  # If it has been read already.


class Output(NamedTuple):
    """What `-o` and `--format` ask for."""

    path: str
    format: str
    is_folder: bool

    def check(self, other_outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
        if self.path == _STANDARD_OUTPUT and self.is_folder:
            raise UsageError("YOLO's text files need a folder: add -o FOLDER")
        if self.is_folder:
            check_folder(Path(self.path))
        elif self.path.endswith(("/", os.sep)):
            raise UsageError(f"-o {self.path} is a folder, and {self.format} is one file: name it")
        elif self.path != _STANDARD_OUTPUT:
            other_outputs = [*other_outputs, Path(self.path)]
        check_outputs(other_outputs, inputs)

    def write(self, records: Iterable[Record], dataset: Labels | None) -> None:
        target = sys.stdout.buffer if self.path == _STANDARD_OUTPUT else self.path
        write_detections(target, records, self.format, dataset=dataset)

    def put(self, content: Content) -> None:
        """Write what is in this format already."""
        if isinstance(content, dict):
            with folder_of_files(Path(self.path)) as write:
                write(content)
        elif self.path == _STANDARD_OUTPUT:
            sys.stdout.buffer.write(content)
            sys.stdout.buffer.flush()
        else:
            write_atomically(self.path, [content])


class Destinations:
    def __init__(
        self,
        output: str | None,
        draw: str | None,
        font: Path | None,
        *,
        images: Sequence[Path],
        other_inputs: Iterable[Path],
        format: str | None = None,
        dataset: Path | None = None,
    ) -> None:
        if font and draw is None:
            raise UsageError("--font is for pictures: add --draw PATH")
        self._output, self._draw, self._font = _output(output, format), draw, font
        if dataset and not self._output:
            raise UsageError("--dataset is for COCO files: add --format coco-results")
        self._pictures = {} if draw is None else _picture_paths(draw, images)
        self._detections = self._images = self._drawn = 0
        files = list(self._pictures.values())
        inputs = [*images, *other_inputs, *filter(None, [font, dataset])]
        if self._output:
            self._output.check(files, inputs)
            require_use([self._output.format], dataset=dataset)
        else:
            check_outputs(files, inputs)
        self._dataset = as_dataset(dataset)
        if font:
            from boxcull.drawing.fonts import load_font

            load_font(str(font), 12)

    def deliver(self, results: Iterable[Result]) -> None:
        """Pass the results on one at a time, so that no image stays in memory."""
        drawn = map(self._count_and_draw, results)
        if self._output is None:
            for result in drawn:
                print_table(result.title, result.detections)
        else:
            self._output.write(map(_as_record, drawn), self._dataset)
            found = f"{counted(self._detections, 'detection')} in {counted(self._images, 'image')}"
            if self._output.path != _STANDARD_OUTPUT:
                note(f"Wrote {found} to {self._output.path}")
        if len(self._pictures) == 1:
            note(f"Drew {next(iter(self._pictures.values()))}")
        elif self._pictures:
            note(f"Drew {counted(self._drawn, 'picture')} in {self._draw}")

    def _count_and_draw(self, result: Result) -> Result:
        self._images += 1
        self._detections += len(result.detections)
        if result.image_path in self._pictures:
            from boxcull.media.images import encode_image

            image = result.image_path if result.image is None else result.image
            picture = boxcull.draw(image, result.detections, font=self._font)
            path = self._pictures[result.image_path]
            write_atomically(path, [encode_image(picture, path.suffix)])
            self._drawn += 1
        return result


def _as_record(result: Result) -> Record:
    return Record(result.image_path.as_posix() if result.image_path else None, result.detections)


def _output(path: str | None, format: str | None) -> Output | None:
    if path is None and format is None:
        return None
    if path is None or path == _STANDARD_OUTPUT:
        path, format = _STANDARD_OUTPUT, format or "json"
    if _is_picture(Path(path)):
        raise UsageError(
            f"-o {path}: name a .json, .jsonl or .csv file, and use --draw for a picture"
        )
    format = format_to_write(path, format)
    return Output(path, format, FORMATS[format].kind == "folder")


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in _PICTURE_SUFFIXES


def _picture_paths(draw: str, images: Sequence[Path]) -> dict[Path, Path]:
    """The picture for each image."""
    target = Path(draw)
    if not images:
        raise UsageError("--draw needs the photo to draw on: add --image PHOTO")
    if len(set(images)) < len(images):
        raise UsageError("--draw makes one picture for each image: name each image once")
    if draw in ("", _STANDARD_OUTPUT):
        raise UsageError("--draw needs the path of a file or a folder")
    if not (target.is_dir() or draw.endswith(("/", os.sep))):
        if _is_picture(target) and len(images) > 1:
            raise UsageError(f"--draw {draw} is one file, for {len(images)} images: name a folder")
        if _is_picture(target):
            return {images[0]: target}
        if target.suffix and len(images) == 1:
            raise UsageError(
                f"--draw {draw}: end it in {', '.join(_PICTURE_SUFFIXES)}, or in / for a folder"
            )
    names = [Path(image.name) for image in images]
    # Many disks ignore letter case.
    if len({name.name.casefold() for name in names}) < len(names):
        absolute = [image.parent.resolve() / image.name for image in images]
        root = os.path.commonpath([path.parent for path in absolute])
        names = [path.relative_to(root) for path in absolute]
    return {
        image: target / (name if _is_picture(name) else f"{name}.png")
        for image, name in zip(images, names, strict=True)
    }
