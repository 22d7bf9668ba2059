"""The image or video files that a list of files, folders and patterns stands for."""

import glob
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from boxcull.formats.writing import write_atomically
from boxcull.formats.yolo_folder import DRAWN_MARKER, IMAGE_SUFFIXES

_MARKER_TEXT = b"boxcull drew the pictures in this folder, and does not take them for inputs.\n"
_VIDEOS = (
    ".3gp .asf .avi .dv .flv .h264 .h265 .hevc .ivf .m2ts .m3u8 .m4v .mkv .mov .mp4 .mpeg .mpg "
    ".mts .mxf .ogv .ts .vob .webm .wmv .y4m"
)
_OTHER_PICTURES = (
    ".apng .arw .cr2 .cr3 .dcm .dng .exr .gif .heic .heif .hif .j2k .jp2 .jxl .mpo .ndpi .nef "
    ".orf .pbm .pgm .pnm .ppm .psd .raf .rw2 .svs .tga"
)
_OTHER_MEDIA = {*_VIDEOS.split(), *_OTHER_PICTURES.split()}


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
        while self.to_mark:
            write_atomically(self.to_mark.pop() / DRAWN_MARKER, [_MARKER_TEXT])


class Search:
    """Expands patterns, walks folders, and remembers what it passed over.

    Attributes:
        named: The files and folders among the arguments, with patterns expanded.
    """

    def __init__(self, arguments: Sequence[Path]) -> None:
        self._first = arguments[0]
        self._seen: set[Path] = set()
        self._marked: set[Path] = set()
        self.named = [path for argument in arguments for path in self._matches(argument)]

    def images(self, picture_folders: Sequence[Path] = ()) -> Inputs:
        """Hidden files are left out, and so are folders that boxcull drew into, unless named."""
        folders = [path for path in self.named if path.is_dir()]
        found: dict[str, Path] = {}
        for argument in self.named:
            for path in self._walk(argument, ()) if argument.is_dir() else [argument]:
                found.setdefault(os.path.abspath(path), path)  # noqa: PTH100
        paths, to_mark = list(found.values()), []
        for folder in picture_folders:
            paths = _apart_from(folder, paths, folders)
            self._marked = {each for each in self._marked if each.resolve() != folder.resolve()}
            # A folder that has images of the user's own is never marked.
            is_batch = bool(folders) or len(paths) > 1
            if not folder.is_dir() or (is_batch and not any(Search([folder])._walk(folder, ()))):
                to_mark.append(folder)
        if not paths:
            raise self._no_image()
        root = common_folder([*folders, *{path.parent for path in paths}]) if folders else None
        return Inputs(paths, root, to_mark)

    def omissions(self) -> list[str]:
        """A sentence on the pictures and videos that were not taken, and one on marked folders."""
        sentences = []
        left = {path.absolute(): path for path in sorted(self._seen)}
        for path in self.named:
            left.pop(path.absolute(), None)
        if left:
            kinds = Counter(path.suffix.lower() for path in left.values())
            listed = ", ".join(f"{count:,} {kind}" for kind, count in sorted(kinds.items()))
            cures = []
            if video := next(filter(is_video, left.values()), None):
                pattern = (video.parent / f"*{video.suffix}").as_posix()
                cures.append(f'name videos in a run of their own, as "{pattern}"')
            if not all(map(is_video, left.values())):
                cures.append("name such pictures, or convert them to JPEG or PNG")
            files = f"{len(left):,} picture or video file{'s' * (len(left) > 1)}"
            sentences.append(f"Left out {files} ({listed}): {'; '.join(cures)}.")
        if folders := ", ".join(map(str, sorted(self._marked.difference(self.named)))):
            sentences.append(f"Left out what boxcull drew in {folders}: name a folder to take it.")
        return sentences

    def _no_image(self) -> ValueError:
        if omissions := self.omissions():
            return ValueError(f"there is no image to take in {self._first}. {' '.join(omissions)}")
        return ValueError(
            f"there is no image in {self._first}: its name must end in one of "
            f"{', '.join(sorted(IMAGE_SUFFIXES))}, and not start with a dot"
        )

    def _matches(self, argument: Path) -> list[Path]:
        pattern = str(argument)
        if os.path.lexists(pattern) or glob.escape(pattern) == pattern:
            return [argument]
        matches = sorted(map(Path, glob.iglob(pattern, recursive=True)))  # noqa: PTH207
        if not matches:
            raise FileNotFoundError(f"no file matches {pattern!r}: check the pattern")
        # A folder is named if the pattern spells it out.
        spelled = {"", *argument.parts}
        matches = [
            path
            for path in matches
            if not self._passes_over(f for f in (path, *path.parents) if f.name not in spelled)
        ]
        self._seen.update(filter(_is_other_medium, matches))
        images = [path for path in matches if path.is_dir() or _is_image(path)]
        # The rest, as with "*.gif", were asked for by their kind.
        return images or list(filter(is_video, matches)) or matches

    def _walk(self, folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        """Links are followed, but not in a circle. A folder that cannot be listed is an error."""
        if (place := folder.resolve()) in above:
            return
        with os.scandir(folder) as listing:
            entries = sorted((entry.name, entry.is_dir()) for entry in listing)
        for name, is_folder in entries:
            if name.startswith("."):
                continue
            path = folder / name
            if is_folder:
                if not self._passes_over([path]):
                    yield from self._walk(path, (*above, place))
            elif _is_image(path):
                yield path
            elif _is_other_medium(path):
                self._seen.add(path)

    def _passes_over(self, folders: Iterable[Path]) -> bool:
        marked = set(filter(_is_marked, folders))
        self._marked |= marked
        return bool(marked)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEOS.split() and not path.is_dir()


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
    if len(others) < len(paths) and not _is_marked(pictures):
        raise ValueError(
            f"{pictures} holds images that boxcull did not draw, among the inputs: "
            "name a new folder for the pictures"
        )
    return others


def _is_marked(folder: Path) -> bool:
    return os.path.lexists(folder / DRAWN_MARKER)


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def _is_other_medium(path: Path) -> bool:
    return path.suffix.lower() in _OTHER_MEDIA
