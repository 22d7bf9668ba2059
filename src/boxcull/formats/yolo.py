"""YOLO folders: a text file for each image."""

from pathlib import Path

from boxcull.formats.records import ImageFiles, Record
from boxcull.formats.yolo_folder import describe, image_files, label_files, pair
from boxcull.formats.yolo_lines import as_detections, as_rectangles, read_lines


def read_folder(folder: Path, images: ImageFiles | None, masks: bool) -> list[Record]:
    """A record for each image. One with no text file has no objects."""
    from boxcull.media.images import image_shape

    labels, pictures, about = label_files(folder), image_files(folder, images), describe(folder)
    if not pictures:
        raise ValueError(
            f"the coordinates in {folder} are fractions of each image's size, and no images were "
            "found: name their folder as images="
        )
    files = pair(pictures, labels)
    if not any(files):
        raise ValueError(f"no .txt file in {folder} is named after one of the images: check both")
    shapes = [image_shape(picture) for picture in pictures]
    contents = [read_lines(file, about) if file else [] for file in files]
    rotated = about.task in (None, "obb") and any(contents)
    rotated &= all(as_rectangles(*both) is not None for both in zip(contents, shapes, strict=True))
    return [
        Record(picture.as_posix(), as_detections(lines, about, shape, rotated, masks))
        for picture, lines, shape in zip(pictures, contents, shapes, strict=True)
    ]
