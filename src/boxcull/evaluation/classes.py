"""Which of the labels' classes each of a model's is."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from boxcull.arrays import INT64, Indices
from boxcull.coco_names import COCO_CATEGORY_NAMES
from boxcull.formats.labels import Labels
from boxcull.names import ClassNames

UNJUDGED = -1


class ClassMatch(NamedTuple):
    """The classes that are judged, numbered from 0, and both sides' ids for them."""

    names: list[str]
    of_found: dict[int, int]
    of_labelled: dict[int, int]
    notes: list[str]


def renumbered(class_ids: Indices, numbers: dict[int, int]) -> Indices:
    distinct, places = np.unique(class_ids, return_inverse=True)
    return np.array([numbers.get(each, UNJUDGED) for each in distinct.tolist()], INT64)[places]


def match_classes(
    names: ClassNames,
    ids: Collection[int],
    labels: Labels,
    only: Indices | None = None,
    partial: bool = False,
) -> ClassMatch:
    """Match by name, or by id where one side has no names and the ids agree.

    Args:
        names: The detections' names.
        ids: The classes that the detections could have.
        labels: The ground truth.
        only: The detections' classes to judge, if not all.
        partial: The names are only those of the classes that were found.
    """
    used = {each for image in labels.images for each in image.detections.class_ids.tolist()}
    theirs = labels.class_names
    if not names and theirs and (strays := set(ids) - theirs.keys()):
        raise ValueError(
            f"the detections have no class names, and the labels have no class {min(strays)}, "
            "so their ids mean different things: pass class_names"
        )
    # A class that is missing from partial names was never found, unless they count another way.
    is_comparable = partial and not _are_coco_categories(names)
    if not theirs and names and not is_comparable and (strays := used - names.keys()):
        raise ValueError(
            f"the labels have no class names, and the model has no class {min(strays)}: "
            "name the labels' classes in a data.yaml"
        )
    found = _named({*ids, *names}, names or theirs)
    labelled = _named({*used, *(theirs or found)}, theirs or names)
    if only is not None:
        found = {class_id: name for class_id, name in found.items() if class_id in only}
    known = set(map(_key, found.values()))
    if known.isdisjoint(map(_key, labelled.values())):
        raise ValueError(
            f"the detections' classes ({_some(found.values())}) and the labels' "
            f"({_some(labelled.values())}) have no name in common: check the labels, or pass "
            "class_names in the labels' words"
        )
    if only is not None:
        labelled = {class_id: name for class_id, name in labelled.items() if _key(name) in known}
    judged = {_key(name): name for name in labelled.values()}
    numbers = {key: number for number, key in enumerate(judged)}
    notes = [] if names and theirs else ["Classes are matched by id, since one side has no names."]
    if lacking := [n for i, n in labelled.items() if i in used and _key(n) not in known]:
        notes.append(f"Counted as missed, since the detections lack the class: {_some(lacking)}.")
    if extra := [name for name in found.values() if _key(name) not in numbers]:
        notes.append(f"Not judged, since the labels lack the class: {_some(extra)}.")
    return ClassMatch(
        list(judged.values()),
        {i: numbers[_key(name)] for i, name in found.items() if _key(name) in numbers},
        {i: numbers[_key(name)] for i, name in labelled.items()},
        notes,
    )


def _are_coco_categories(names: ClassNames) -> bool:
    """Numbered to 90, where YOLO's labels of the same classes go to 79."""
    return names.items() <= COCO_CATEGORY_NAMES.items()


def _named(ids: Iterable[int], names: ClassNames) -> dict[int, str]:
    ids = sorted(ids)
    return dict(zip(ids, names.labels(ids), strict=True))


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def _some(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" * (len(names) > 5))
