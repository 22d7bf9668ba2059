"""Detections from a file of any format."""

from pathlib import Path

from boxcull.formats import yolo
from boxcull.formats.records import ImageFiles, PathLike, Record
from boxcull.formats.results import read_results


def read_detections(
    path: PathLike, format: str | None = None, *, images: ImageFiles | None = None
) -> list[Record]:
    """A (path, detections) record for each image."""
    if format == "yolo" or Path(path).is_dir():
        return yolo.read_folder(Path(path), images, masks=True)
    return read_results(path)
