"""Where results go: the table, `-o` and `--draw`. Paths are checked before any slow work."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import boxcull
from boxcull.arrays import Array
from boxcull.cli.failures import UsageError
from boxcull.cli.notes import counted, note
from boxcull.cli.table import print_table
from boxcull.detections import Detections
from boxcull.formats.results import Record, encode_results
from boxcull.formats.writing import check_outputs, write_atomically

_STANDARD_OUTPUT = "-"
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")


class Result(NamedTuple):
    title: str
    detections: Detections
    image_path: Path | None = None
    image: Array | None = None  # If it has been read already.


class Destinations:
    def __init__(
        self,
        output: str | None,
        draw: str | None,
        font: Path | None,
        *,
        images: Sequence[Path],
        other_inputs: Iterable[Path],
    ) -> None:
        if font and draw is None:
            raise UsageError("--font is for pictures: add --draw PATH")
        self._output, self._draw, self._font = output, draw, font
        self._pictures = {} if draw is None else _picture_paths(draw, images)
        self._detections = self._images = self._drawn = 0
        files = list(self._pictures.values())
        if output is not None and output != _STANDARD_OUTPUT:
            if not output.lower().endswith(".json"):
                raise UsageError(
                    f"-o {output}: results are written as JSON, so name a .json file"
                    + (", and use --draw for a picture" if _is_picture(Path(output)) else "")
                )
            files.append(Path(output))
        check_outputs(files, [*images, *other_inputs, *([font] if font else [])])
        if font:
            from boxcull.drawing.fonts import load_font

            load_font(str(font), 12)

    def deliver(self, results: Iterable[Result]) -> None:
        """Pass the results on one at a time, so that no image stays in memory."""
        drawn = map(self._count_and_draw, results)
        if self._output is None:
            for result in drawn:
                print_table(result.title, result.detections)
        elif self._output == _STANDARD_OUTPUT:
            sys.stdout.buffer.writelines(_encode(drawn))
            sys.stdout.buffer.flush()
        else:
            write_atomically(self._output, _encode(drawn))
            found = f"{counted(self._detections, 'detection')} in {counted(self._images, 'image')}"
            note(f"Wrote {found} to {self._output}")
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


def _encode(results: Iterable[Result]) -> Iterator[bytes]:
    return encode_results(
        Record(result.image_path.as_posix() if result.image_path else None, result.detections)
        for result in results
    )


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
