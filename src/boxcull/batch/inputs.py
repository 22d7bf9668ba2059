"""The image files that a list of files, folders and patterns stands for."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from boxcull.formats.writing import write_atomically
from boxcull.formats.yolo_folder import IMAGE_SUFFIXES

_MARKER = ".boxcull-pictures"
_MARKER_TEXT = b"boxcull drew the pictures in this folder, and does not take them for inputs.\n"


class Inputs(NamedTuple):
    """The images of a job.

    Attributes:
        paths: Each once, in the order of the arguments, and by name within one.
        root: If a folder was named: the folder whose tree results are laid out in.
        to_mark: Folders for pictures, which `mark` sets apart from the images of later runs.
    """

    paths: list[Path]
    root: Path | None
    to_mark: list[Path]

    def mark(self) -> None:
        for folder in self.to_mark:
            write_atomically(folder / _MARKER, [_MARKER_TEXT])


def find_images(arguments: Sequence[Path], picture_folders: Sequence[Path] = ()) -> Inputs:
    """Hidden files are left out, and so is what an earlier run drew into `picture_folders`."""
    named = [path for argument in arguments for path in _matches(argument)]
    folders = [path for path in named if path.is_dir()]
    found: dict[str, Path] = {}
    for argument in named:
        for path in _walk(argument, ()) if argument.is_dir() else [argument]:
            found.setdefault(os.path.abspath(path), path)  # noqa: PTH100
    paths, to_mark = list(found.values()), []
    for folder in picture_folders:
        paths = _apart_from(folder, paths, folders)
        # A folder that has images of the user's own is never marked.
        if (folders or len(paths) > 1) and not (folder.is_dir() and any(_walk(folder, ()))):
            to_mark.append(folder)
    if not paths:
        raise ValueError(
            f"there is no image in {arguments[0]}: its name must end in one of "
            f"{', '.join(sorted(IMAGE_SUFFIXES))}, and not start with a dot"
        )
    root = common_folder([*folders, *{path.parent for path in paths}]) if folders else None
    return Inputs(paths, root, to_mark)


def common_folder(folders: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([os.path.abspath(each) for each in folders]))  # noqa: PTH100


def _apart_from(pictures: Path, paths: list[Path], folders: list[Path]) -> list[Path]:
    """The images, without those in a folder of pictures that lies among them."""
    place = pictures.resolve()
    parents = {parent: parent.resolve() for parent in {path.parent for path in paths}}
    around = [*map(Path.resolve, folders), *parents.values()]
    if not paths or common_folder(around) not in place.parents:
        return paths
    others = [path for path in paths if not parents[path.parent].is_relative_to(place)]
    if len(others) < len(paths) and not (pictures / _MARKER).exists():
        raise ValueError(
            f"{pictures} holds images that boxcull did not draw, among the inputs: "
            "name a new folder for the pictures"
        )
    return others


def _matches(argument: Path) -> list[Path]:
    pattern = str(argument)
    if os.path.lexists(pattern) or glob.escape(pattern) == pattern:
        return [argument]
    matches = sorted(map(Path, glob.iglob(pattern, recursive=True)))  # noqa: PTH207
    if wanted := [path for path in matches if path.is_dir() or _is_image(path)]:
        return wanted
    if matches:  # Such as "*.gif": these were asked for by their kind.
        return matches
    raise FileNotFoundError(f"no file matches {pattern!r}: check the pattern")


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, but not round in a circle. A folder that cannot be listed is an error."""
    if (place := folder.resolve()) in above:
        return
    with os.scandir(folder) as listing:
        entries = sorted((entry.name, entry.is_dir()) for entry in listing)
    for name, is_folder in entries:
        if name.startswith("."):
            continue
        if is_folder:
            yield from _walk(folder / name, (*above, place))
        elif _is_image(folder / name):
            yield folder / name


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES
