"""COCO datasets: images, categories and annotations in one JSON object."""

import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from boxcull.arrays import as_shape
from boxcull.formats import annotations
from boxcull.formats.annotations import by_image, read_annotations
from boxcull.formats.json_text import Items, dump
from boxcull.formats.protocol import Document, Encoder, Kept, Source
from boxcull.formats.records import LabelledImage, Labels, Record, located, name_of
from boxcull.names import NO_NAMES, ClassNames, as_class_names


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
                # Some labelling tools write 480.0.
                sides = (image["height"], image["width"])
                whole = [
                    int(side) if isinstance(side, float) and side.is_integer() else side
                    for side in sides
                ]
                shape = as_shape(whole, "height and width")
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


def read(source: Source) -> Document:
    document = source.json
    images = read_dataset(source.path, document, source.masks, scored=True).images
    records = [Record(image.name, image.detections) for image in images]
    objects = document.get("annotations", [])

    def answer(kept: Sequence[Kept]) -> bytes:
        groups = by_image(objects, "annotations")
        ordered = (groups.get(image.image_id, []) for image in images)
        left = annotations.survivors(ordered, records, kept)
        return dump(document | {"annotations": left}) + b"\n"

    return Document(records, answer, annotations.extras_of(objects))


class DatasetEncoder(Encoder):
    """Class ids become category ids, with their names, unless a dataset has ids of its own."""

    def __init__(self, dataset: Labels | None = None) -> None:
        super().__init__(dataset)
        self._known = dataset and annotations.DatasetImages(dataset)
        self._names = dataset.class_names if dataset else NO_NAMES
        self._used: set[int] = set()
        self._annotations, self._images = Items(), Items()
        self._start = b'{"annotations": ['
        # The images follow the annotations in the file, and wait outside memory until then.
        self._waiting = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115
        weakref.finalize(self, self._waiting.close)

    def add(self, record: Record) -> bytes:
        name, found = name_of(record, "coco"), record.detections
        image: dict[str, Any] = {"id": self._images.count + 1, "file_name": name}
        if self._known:
            listed = self._known.find(name)
            image = {"id": listed.image_id, "file_name": listed.name}
            categories = annotations.category_ids(found, self._names)
        else:
            self._names = ClassNames.union([self._names, found.class_names])
            categories = found.class_ids.tolist()
        self._used.update(categories)
        if found.image_shape:
            image["height"], image["width"] = found.image_shape
        self._waiting.write(self._images.add([image]))
        areas = np.prod(found.boxes[:, 2:] - found.boxes[:, :2], axis=1, dtype=float)
        sizes = (areas if found.masks is None else found.masks.areas).tolist()
        rows = zip(categories, sizes, annotations.spell(found), strict=True)
        start, self._start = self._start, b""
        return start + self._annotations.add(
            {"id": number, "image_id": image["id"], "category_id": category}
            | {"area": area, "iscrowd": 0, **fields}
            for number, (category, area, fields) in enumerate(rows, self._annotations.count + 1)
        )

    def end(self) -> Iterator[bytes]:
        yield self._start + b'\n],\n"images": ['
        self._waiting.seek(0)
        yield from self._waiting
        ids = sorted(self._used.union(self._names))
        names = zip(ids, self._names.labels(ids), strict=True)
        yield b'\n],\n"categories": [' + Items().add({"id": n, "name": name} for n, name in names)
        yield b'\n],\n"info": {"description": "Detections, written by boxcull"}}\n'
