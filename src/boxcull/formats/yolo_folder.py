"""What lies around YOLO's text files: the class names, and the images."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from boxcull.extras import requires
from boxcull.formats.name_lists import read_class_names
from boxcull.formats.records import ImageFiles, ImageIndex, located, read_text
from boxcull.names import NO_NAMES, ClassNames, as_class_names

IMAGE_SUFFIXES = {
    ".avif",
    ".bmp",
    ".jfif",
    ".jpe",
    ".jpeg",
    ".jpg",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
}
DRAWN_MARKER = ".boxcull-pictures"
_NAME_LISTS = ("classes.txt", "obj.names")


class Description(NamedTuple):
    names: ClassNames = NO_NAMES
    keypoint_shape: tuple[int, int] | None = None
    task: str | None = None


def _visible_files(folder: Path) -> list[Path]:
    """Without hidden ones, such as the ._ twins of macOS, or what boxcull drew in subfolders."""
    paths = {path: path.relative_to(folder) for path in sorted(folder.rglob("*"))}
    drawn = {own.parent for own in paths.values() if own.name == DRAWN_MARKER} - {Path()}
    return [
        path
        for path, own in paths.items()
        if not any(part.startswith(".") for part in own.parts)
        and (path.suffix.lower() not in IMAGE_SUFFIXES or drawn.isdisjoint(own.parents))
    ]


def label_files(folder: Path) -> list[Path]:
    if folder.is_file():
        return [folder]
    if not folder.is_dir():
        raise FileNotFoundError(f"the folder {folder} does not exist: check the path")
    if (folder / "labels").is_dir():
        folder /= "labels"
    return [
        path
        for path in _visible_files(folder)
        if path.suffix.lower() == ".txt" and path.name.lower() not in _NAME_LISTS
    ]


def image_files(folder: Path, images: ImageFiles | None) -> list[Path]:
    """Those given, else those in the "images" twin of a "labels" folder, else those inside."""
    if images is None:
        parts = Path(os.path.normpath(folder)).parts
        places = [folder / "images", folder]
        for at, part in enumerate(parts):
            if part.startswith("labels"):
                places.insert(1, Path(*parts[:at], "images", *parts[at + 1 :]))
        found = (image_files(folder, place) for place in places if place.is_dir())
        return next(filter(None, found), [])
    if not isinstance(images, str | os.PathLike):
        return [Path(image) for image in images]
    if not Path(images).is_dir():
        return [Path(images)]
    return [path for path in _visible_files(Path(images)) if path.suffix.lower() in IMAGE_SUFFIXES]


def pair(images: list[Path], labels: list[Path]) -> list[Path | None]:
    """Each image's label file: the one with its name, and with most of its folders' names."""

    def plain(path: Path) -> Path:
        *folders, name = path.absolute().parts
        return Path(*(part for part in folders if not part.startswith(("images", "labels"))), name)

    # An image with no labels of its own must not take those of its namesake in another folder.
    of_labels, of_images = (ImageIndex(map(plain, each), Path) for each in (labels, images))
    places = [of_labels.find(plain(image)) for image in images]
    return [
        labels[place] if place is not None and of_images.find(plain(labels[place])) == at else None
        for at, place in enumerate(places)
    ]


def describe(folder: Path) -> Description:
    """From the nearest data.yaml or classes.txt, as far up as labels/train is from its dataset."""
    folder = folder.resolve()
    for place in (folder, *folder.parents[:2]):
        for name in ("data.yaml", "data.yml", "dataset.yaml", *_NAME_LISTS):
            if not (path := place / name).is_file():
                continue
            if name in _NAME_LISTS:
                return Description(as_class_names(read_class_names(path)))
            return _read_yaml(path)
        # A dataset's own file may have any name, as coco128.yaml has.
        if (place / "labels").is_dir() and len(found := list(place.glob("*.yaml"))) == 1:
            with contextlib.suppress(ValueError):
                return _read_yaml(found[0])
    return Description()


def _read_yaml(path: Path) -> Description:
    with requires("files"):
        import yaml

    text = read_text(path)
    with located(path):
        try:
            # This loader keeps every value as text, so a class named "no" or "1.10" stays so.
            fields = yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise ValueError(f"this is not valid YAML ({' '.join(str(error).split())})") from None
        if not isinstance(fields, dict):
            raise ValueError('it has no "names": add them, as in names: [cat, dog]')
        names, shape = as_class_names(fields["names"]), None
        if "kpt_shape" in fields:
            count, values = map(int, fields["kpt_shape"])
            shape = count, values
        return Description(names, shape, fields.get("task"))


def encode_description(about: Description) -> bytes:
    """The text of a data.yaml."""
    with requires("files"):
        import yaml

    fields = {
        "task": about.task,
        "kpt_shape": about.keypoint_shape and list(about.keypoint_shape),
        "names": dict(about.names),
    }
    given = {key: value for key, value in fields.items() if value is not None}
    return str(yaml.safe_dump(given, allow_unicode=True, sort_keys=False)).encode()
