"""COCO datasets: images, categories and annotations in one JSON object."""

from pathlib import Path
from typing import Any

import numpy as np

from boxcull.arrays import as_shape
from boxcull.formats.annotations import by_image, read_annotations
from boxcull.formats.records import LabelledImage, Labels, located
from boxcull.names import as_class_names


def is_dataset(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "categories"} <= document.keys()


def read_dataset(path: Path, document: Any, masks: bool, scored: bool = False) -> Labels:
    if not is_dataset(document):
        raise ValueError(
            f'{path} is not a COCO dataset, which has "images" and "categories": '
            "give a file such as instances_val2017.json"
        )
    with located(path):
        groups = by_image(document.get("annotations", []), "annotations")
    with located(path, "categories"):
        names = as_class_names({each["id"]: each["name"] for each in document["categories"]})
    with located(path, "images"):
        listed = {image["id"]: image for image in document["images"]}
        if len(listed) != len(document["images"]):
            raise ValueError("two images have the same id: give each its own")
        if strays := groups.keys() - listed.keys():
            raise ValueError(f"none has the id {strays.pop()!r}, which an annotation names: add it")
    images = []
    for image_id, image in listed.items():
        with located(path, f"image {image_id!r}"):
            objects = groups.get(image_id, [])
            shape = None
            if image.get("height") or image.get("width"):
                shape = as_shape((image["height"], image["width"]), "height and width")
            scores = [each.get("score", 1.0) if scored else 1.0 for each in objects]
            areas = [each.get("area") for each in objects]
            images.append(
                LabelledImage(
                    str(image.get("file_name", image_id)),
                    read_annotations(objects, scores, names, shape, masks),
                    np.array([int(each.get("iscrowd") or 0) for each in objects], bool),
                    None if None in areas else np.array(areas, float),
                    image_id,
                )
            )
    return Labels(names, images)
