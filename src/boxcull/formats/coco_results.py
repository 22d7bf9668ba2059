"""COCO results: a list of detections that name a dataset's images and categories by their ids."""

from collections.abc import Iterator, Sequence

from boxcull.coco_names import COCO_CATEGORY_NAMES, COCO_NAMES
from boxcull.formats import annotations
from boxcull.formats.json_text import Items
from boxcull.formats.protocol import Document, Encoder, Kept, Source
from boxcull.formats.records import Labels, Record, located, name_of, stem_of
from boxcull.names import NO_NAMES, ClassNames

_COCO_CLASSES = frozenset(COCO_NAMES.values())


def read(source: Source) -> Document:
    """Without a dataset, an image's path is its id, and classes are category ids with no names."""
    path, dataset, results = source.path, source.dataset, source.json
    with located(path):
        if not isinstance(results, list):
            raise ValueError("COCO results are a list, and this is not: leave out format=")
        groups = annotations.by_image(results, "results")
    listed = {image.image_id: image for image in dataset.images} if dataset else {}
    if dataset and (strays := groups.keys() - listed.keys()):
        raise ValueError(f"{path} names the image {strays.pop()!r}, which the dataset lacks")
    groups = {image_id: groups.get(image_id, []) for image_id in listed or groups}
    names = dataset.class_names if dataset else NO_NAMES
    records = []
    for image_id, group in groups.items():
        image = listed.get(image_id)
        with located(path, f"image {image_id!r}"):
            scores = [each["score"] for each in group]
            shape = image.detections.image_shape if image else None
            found = annotations.read_annotations(group, scores, names, shape, source.masks)
        records.append(Record(image.name if image else str(image_id), found))

    def answer(kept: Sequence[Kept]) -> bytes:
        return b"[%b\n]\n" % Items().add(annotations.survivors(groups.values(), records, kept))

    return Document(records, answer, annotations.extras_of(results))


class ResultsEncoder(Encoder):
    def __init__(self, dataset: Labels | None = None) -> None:
        super().__init__(dataset)
        self._known = dataset and annotations.DatasetImages(dataset)
        self._items, self._start = Items(), b"["
        self._taken: set[object] = set()

    def add(self, record: Record) -> bytes:
        name = name_of(record, "coco-results")
        stem = stem_of(name)
        image_id: object = int(stem) if stem.isdecimal() else stem
        if self._known:
            image_id = self._known.find(name).image_id
        if image_id in self._taken:
            raise ValueError(
                f"{name} would share the id {image_id!r} with an earlier image: "
                'rename one, or use format="coco"'
            )
        self._taken.add(image_id)
        rows = zip(self._categories(record), annotations.spell(record.detections), strict=True)
        start, self._start = self._start, b""
        return start + self._items.add(
            {"image_id": image_id, "category_id": category} | fields for category, fields in rows
        )

    def _categories(self, record: Record) -> list[int]:
        found = record.detections
        if self.dataset:
            return annotations.category_ids(found, self.dataset.class_names)
        if _are_cocos(found.class_names):
            return annotations.category_ids(found, COCO_CATEGORY_NAMES)
        if found.class_names:
            raise ValueError(
                "COCO results hold only category ids, and these classes are not COCO's: pass "
                'their annotations file as dataset=, or use format="coco", which holds the names'
            )
        return list(found.class_ids.tolist())

    def end(self) -> Iterator[bytes]:
        yield self._start + b"\n]\n"


def _are_cocos(names: ClassNames) -> bool:
    """All of COCO's classes, or some at their usual ids, as a CSV file keeps those found."""
    if _COCO_CLASSES.issubset(names.values()):
        return True
    # With no gaps, they could be the whole of another dataset, such as one of people alone.
    usual = COCO_NAMES, COCO_CATEGORY_NAMES
    return not names.count_from_zero and any(names.items() <= each.items() for each in usual)
