"""Synthetic boxes: ordinary scenes, and the layouts that break spatial indexes.

Each generator takes a count and a random generator. Except in `pile`, the canvas grows with the
count, so a box has as many neighbours among ten million as among ten thousand.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

BOXES_PER_OBJECT = 8
SPACING = 60.0


class Boxes(NamedTuple):
    """float32 xyxy corners and scores, with int64 class ids, or None for one class."""

    boxes: np.ndarray
    scores: np.ndarray
    class_ids: np.ndarray | None = None


Layout = Callable[[int, Generator], Boxes]


def scene(count: int, rng: Generator, classes: int = 1, spacing: float = SPACING) -> Boxes:
    """One object for each `spacing` squared, with about 8 jittered boxes on each."""
    return _scatter(count, rng, _usual_sides(_objects(count), rng), classes, spacing)


def huge_among_tiny(count: int, rng: Generator) -> Boxes:
    """A scene in which ten boxes each span a third or more of the canvas."""
    result = scene(count, rng)
    huge = result.boxes[:10]
    huge[:] = (rng.random(huge.shape) + np.array([0, 0, 2, 2])) * result.boxes.max() / 3
    return result


def four_decades(count: int, rng: Generator) -> Boxes:
    """Sides from 0.05 to 500, with as many objects in each decade."""
    sides = 0.05 * 10 ** rng.uniform(0, 4, (_objects(count), 1))
    return _scatter(count, rng, sides * rng.lognormal(0, 0.2, (len(sides), 2)))


def far_outlier(count: int, rng: Generator) -> Boxes:
    """A scene and one box a billion pixels away."""
    result = scene(count, rng)
    result.boxes[0] = 1e9, 1e9, 1e9 + 1024, 1e9 + 1024
    return result


def long_and_thin(count: int, rng: Generator) -> Boxes:
    """Objects of about 400 x 2, half lying and half standing."""
    sides = rng.lognormal(0, 0.3, (_objects(count), 2)) * (400, 2)
    sides[::2] = sides[::2, ::-1]
    return _scatter(count, rng, sides)


def dense_cluster(count: int, rng: Generator) -> Boxes:
    """Half the boxes at 16 times a scene's density, amid the rest at a hundredth of it."""
    sparse = scene(count - count // 2, rng, spacing=SPACING * 10)
    dense = scene(count // 2, rng, spacing=SPACING / 4)
    boxes = np.concatenate([sparse.boxes, dense.boxes + sparse.boxes.max() / 2])
    return Boxes(rng.permutation(boxes), _scores(count, rng))


def identical(count: int, rng: Generator) -> Boxes:
    """One box, repeated."""
    return Boxes(np.tile(np.float32([10, 20, 40, 60]), (count, 1)), _scores(count, rng))


def zero_area(count: int, rng: Generator) -> Boxes:
    """A scene in which half the boxes are lines or points."""
    result = scene(count, rng)
    result.boxes[::2, 2] = result.boxes[::2, 0]
    result.boxes[::4, 3] = result.boxes[::4, 1]
    return result


def many_classes(count: int, rng: Generator) -> Boxes:
    """A scene whose objects are drawn from 100,000 classes."""
    return scene(count, rng, classes=100_000)


def pile(count: int, rng: Generator) -> Boxes:
    """Every box on one object, so that density rises with the count."""
    return _scatter(count, rng, np.array([[100.0, 100.0]]))


def rotated_scene(count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """A scene as cxcywhr boxes and scores. An object's boxes share an angle, within a little."""
    edges, scores, degrees = scene(count, rng, classes=180)  # Each object draws one of 180.
    angles = np.radians(degrees) + rng.normal(0, 0.05, count)
    near, far = edges[:, :2], edges[:, 2:]
    return np.column_stack([(near + far) / 2, far - near, angles]).astype(np.float32), scores


def head(rng: Generator, candidates: int = 40) -> np.ndarray:
    """A (1, 84, 8400) YOLOv8 output in which a few anchors score well."""
    output = rng.random((1, 84, 8400), np.float32) / 1000
    output[0, :2] = rng.uniform(0, 640, (2, 8400))
    output[0, 2:4] = rng.uniform(10, 200, (2, 8400))
    output[0, rng.integers(4, 84, candidates), rng.integers(0, 8400, candidates)] = 0.9
    return output


def _objects(count: int) -> int:
    return max(count // BOXES_PER_OBJECT, 1)


def _usual_sides(objects: int, rng: Generator) -> np.ndarray:
    return rng.lognormal(np.log(27), 0.4, (objects, 2))


def _scores(count: int, rng: Generator) -> np.ndarray:
    return 0.05 + 0.95 * rng.random(count, np.float32)


def _scatter(
    count: int, rng: Generator, sides: np.ndarray, classes: int = 1, spacing: float = SPACING
) -> Boxes:
    """Place objects of the given sides at random, and deal out jittered boxes among them."""
    objects = len(sides)
    centres = rng.uniform(0, spacing * np.sqrt(objects), (objects, 2))
    owners = rng.integers(0, objects, count)
    placed = np.hstack([centres, sides]).astype(np.float32).take(owners, axis=0)
    jitter = 0.1 * rng.standard_normal((count, 4), np.float32)
    middles = placed[:, :2] + placed[:, 2:] * jitter[:, :2]
    halves = placed[:, 2:] * np.exp(jitter[:, 2:]) / 2
    class_ids = rng.integers(0, classes, objects)[owners] if classes > 1 else None
    return Boxes(np.hstack([middles - halves, middles + halves]), _scores(count, rng), class_ids)
