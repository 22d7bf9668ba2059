"""Where results go: the table, `-o` and `--draw`. Paths are checked before any slow work."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import boxcull
from boxcull.batch.inputs import common_folder
from boxcull.cli.failures import UsageError
from boxcull.cli.notes import counted, note
from boxcull.cli.table import print_table
from boxcull.detections import Detections
from boxcull.formats.files import as_dataset, folder_of_files, open_writer, write_detections
from boxcull.formats.protocol import Content
from boxcull.formats.records import Labels, Record
from boxcull.formats.table import FORMATS, format_to_write, require_use
from boxcull.formats.writing import check_folder, check_outputs, remove_partials, write_atomically

if TYPE_CHECKING:
    from boxcull.batch.journal import Journal

_STANDARD_OUTPUT = "-"
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")


class Result(NamedTuple):
    title: str
    detections: Detections
    image_path: Path | None = None
    picture: bytes | None = None  # If it has been drawn and encoded already.


class Output(NamedTuple):
    """What `-o` and `--format` ask for."""

    path: str
    format: str
    is_folder: bool

    @property
    def is_on_disk(self) -> bool:
        return self.path != _STANDARD_OUTPUT

    @property
    def target(self) -> str | BinaryIO:
        return self.path if self.is_on_disk else sys.stdout.buffer

    def check(
        self, other_outputs: Sequence[Path], inputs: Iterable[Path], resume: bool = False
    ) -> None:
        if self.path == _STANDARD_OUTPUT and self.is_folder:
            raise UsageError("YOLO's text files need a folder: add -o FOLDER")
        if self.is_folder and resume:
            check_outputs([Path(self.path, "data.yaml")], [])
        elif self.is_folder:
            check_folder(Path(self.path))
        elif self.path.endswith(("/", os.sep)):
            raise UsageError(f"-o {self.path} is a folder, and {self.format} is one file: name it")
        elif self.path != _STANDARD_OUTPUT:
            other_outputs = [*other_outputs, Path(self.path)]
        check_outputs(other_outputs, inputs)

    def write(self, records: Iterable[Record], dataset: Labels | None) -> None:
        write_detections(self.target, records, self.format, dataset=dataset)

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
        root: Path | None = None,
        resume: bool = False,
    ) -> None:
        """With a `root`, pictures and label files follow the tree of the images below it."""
        if font and draw is None:
            raise UsageError("--font is for pictures: add --draw PATH")
        self.output, self._draw, self._font = _output(output, format), draw, font
        if dataset and not self.output:
            raise UsageError("--dataset is for COCO files: add --format coco-results")
        self.pictures = {} if draw is None else _picture_paths(draw, images, root)
        self._pictures_root = None if draw is None else _root_for(images, root, "name")
        self._labels_root = _root_for(images, root, "stem")
        is_folder = self.output and self.output.is_folder
        self._labels = _label_paths(images, self._labels_root) if is_folder else {}
        self._drawn = 0
        files = list(self.pictures.values())
        inputs = [*images, *other_inputs, *filter(None, [font, dataset])]
        if self.output:
            self.output.check(files, inputs, resume)
            require_use([self.output.format], dataset=dataset)
        else:
            check_outputs(files, inputs)
        self._dataset = as_dataset(dataset)
        if font:
            from boxcull.drawing.fonts import load_font

            load_font(str(font), 12)

    @property
    def layout(self) -> list[str | None]:
        """What decides the names of pictures and label files, besides each image's own."""
        is_folder = self.output and self.output.is_folder
        roots = self._labels_root if is_folder else None, self._pictures_root
        return [os.path.relpath(root) if root else None for root in roots]

    def deliver(self, results: Iterable[Result], journal: "Journal | None" = None) -> None:
        """Pass the results on one at a time, so that no image stays in memory."""
        drawn = map(self._draw_one, results)
        if self.output is None:
            for result in drawn:
                print_table(result.title, result.detections)
        else:
            self._write(self.output, drawn, journal)
        if len(self.pictures) == 1:
            note(f"Drew {next(iter(self.pictures.values()))}")
        elif self.pictures:
            note(f"Drew {counted(self._drawn, 'picture')} in {self._draw}")

    def _write(self, output: Output, results: Iterable[Result], journal: "Journal | None") -> None:
        records: Iterable[Record] = map(_as_record, results)
        if journal:
            remove_partials([*self.pictures.values(), *self._files_of(output)])
            # An image is entered after its picture is whole, and before its record is written.
            records = journal.around(records)
        images = detections = 0
        continues = bool(journal and journal.continues)
        with open_writer(
            output.target, output.format, dataset=self._dataset, continues=continues
        ) as writer:
            for record in records:
                label = self._labels.get(Path(record.path or ""), Path())
                writer.write(record, label.parent)
                images, detections = images + 1, detections + len(record.detections)
        if output.is_on_disk:
            found = f"{counted(detections, 'detection')} in {counted(images, 'image')}"
            note(f"Wrote {found} to {output.path}")

    def _files_of(self, output: Output) -> list[Path]:
        names = [Path("data.yaml"), *self._labels.values()] if output.is_folder else [Path()]
        return [output.path / name for name in names]

    def _draw_one(self, result: Result) -> Result:
        if result.image_path in self.pictures:
            from boxcull.media.images import encode_image

            path, content = self.pictures[result.image_path], result.picture
            if content is None:
                picture = boxcull.draw(result.image_path, result.detections, font=self._font)
                content = encode_image(picture, path.suffix)
            write_atomically(path, [content])
            self._drawn += 1
        return result


def picture_folders(*flags: str | None) -> list[Path]:
    """Those among the values of flags such as --draw that name a folder."""
    named = [flag for flag in flags if flag and flag != _STANDARD_OUTPUT]
    return [Path(flag) for flag in named if _is_folder(flag) or not _is_picture(Path(flag))]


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


def _is_folder(path: str) -> bool:
    return Path(path).is_dir() or path.endswith(("/", os.sep))


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in _PICTURE_SUFFIXES


def _picture_paths(draw: str, images: Sequence[Path], root: Path | None = None) -> dict[Path, Path]:
    """The picture for each image."""
    target = Path(draw)
    if not images:
        raise UsageError("--draw needs the photo to draw on: add --image PHOTO")
    if len(set(images)) < len(images):
        raise UsageError("--draw makes one picture for each image: name each image once")
    if draw in ("", _STANDARD_OUTPUT):
        raise UsageError("--draw needs the path of a file or a folder")
    if not _is_folder(draw):
        if _is_picture(target) and len(images) > 1:
            raise UsageError(f"--draw {draw} is one file, for {len(images)} images: name a folder")
        if _is_picture(target):
            return {images[0]: target}
        if target.suffix and len(images) == 1:
            raise UsageError(
                f"--draw {draw}: end it in {', '.join(_PICTURE_SUFFIXES)}, or in / for a folder"
            )
    names = _names_below(_root_for(images, root, "name"), images)
    return {
        image: target / (name if _is_picture(name) else f"{name}.png")
        for image, name in zip(images, names, strict=True)
    }


def _label_paths(images: Sequence[Path], root: Path | None) -> dict[Path, Path]:
    """The text file for each image, within a YOLO folder."""
    labels, owners = {}, dict[str, Path]()
    for image, name in zip(images, _names_below(root, images), strict=True):
        labels[image] = name.with_suffix(".txt")
        if (owner := owners.setdefault(str(labels[image]).casefold(), image)) is not image:
            raise ValueError(
                f"{owner} and {image} would share the label file {labels[image]}: rename one, "
                "or write a .jsonl file"
            )
    return labels


def _root_for(images: Sequence[Path], root: Path | None, part: str) -> Path | None:
    """The folder whose tree the results follow: none if this part of a name tells them apart."""
    # Many disks ignore letter case.
    if root or len({getattr(image, part).casefold() for image in images}) == len(images):
        return root
    return common_folder([image.parent for image in images])


def _names_below(root: Path | None, images: Sequence[Path]) -> list[Path]:
    return [Path(os.path.relpath(image, root) if root else image.name) for image in images]
