"""Ground truth, from a COCO dataset or a YOLO folder."""

from pathlib import Path

import numpy as np

from boxcull.formats import coco, yolo
from boxcull.formats.protocol import Source
from boxcull.formats.records import ImageFiles, LabelledImage, Labels, PathLike

__all__ = ["LabelledImage", "Labels", "read_labels"]


def read_labels(path: PathLike, images: ImageFiles | None = None, *, masks: bool = False) -> Labels:
    """Read the true objects of each image.

    Args:
        path: A COCO dataset's JSON file, or a folder of YOLO text files.
        images: For YOLO labels, the image files or their folder; by default those beside the
            labels. A COCO dataset lists its own images, and all of them are returned.
        masks: Whether to turn polygons and run-length encodings into masks, which takes time.
            Where only some of an image's objects have an outline, the others get their box.
    """
    path = Path(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        raise ValueError(
            f"{path} only describes a dataset: name the folder of its text files, such as "
            f"{path.parent / 'labels'}, and the class names are found from there"
        )
    if path.suffix.lower() == ".json" or (path.is_file() and path.suffix.lower() != ".txt"):
        return coco.read_dataset(path, Source(path).json, masks)
    folder = yolo.read_folder(Source(path, images, masks=masks), strays=True)
    labelled = [
        LabelledImage(
            str(name),
            found.replace(scores=np.ones(len(found))),
            np.zeros(len(found), bool),
            has_file=at not in folder.unlisted,
        )
        for at, (name, found) in enumerate(folder.records)
    ]
    return Labels(labelled[0].detections.class_names, labelled)
