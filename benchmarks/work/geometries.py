"""Greedy suppression of rotated boxes and of masks."""

from functools import partial
from operator import attrgetter

import cv2
import numpy as np
import powerboxes
import supervision

import boxcull
from benchmarks.agreement import DisagreementError
from benchmarks.harness import Contender, Work
from benchmarks.scenes import BOXES_PER_OBJECT, rotated_scene
from benchmarks.settings import Settings

_IOU = 0.45
_HEIGHT, _WIDTH = 1080, 1920


def rotated(settings: Settings, count: int, inputs: int) -> Work:
    def in_degrees(given: tuple[np.ndarray, np.ndarray]) -> tuple:
        return given[0] * (1, 1, 1, 1, 180 / np.pi), given[1].astype(float), _IOU, 0.0

    rng = settings.rng()
    ours = Contender(partial(boxcull.nms, iou_threshold=_IOU, box_format="cxcywhr"), tuple)
    peers = {
        "powerboxes": Contender(powerboxes.rotated_nms, in_degrees),
        "powerboxes R-tree": Contender(powerboxes.rtree_rotated_nms, in_degrees),
    }
    return Work([rotated_scene(count, rng) for _ in range(inputs)], ours, peers, _compare)


def masks(settings: Settings, count: int, inputs: int) -> Work:
    rng, rows = settings.rng(), np.arange(count)

    def for_supervision(given: boxcull.Detections, compact: bool) -> tuple:
        boxes, mask = given.boxes.copy(), given.masks.to_dense()
        if compact:
            last_pixels = given.masks.bounds - (0, 0, 1, 1)
            mask = supervision.CompactMask.from_dense(mask, last_pixels, given.image_shape)
        found = supervision.Detections(boxes, mask, given.scores.copy(), tracker_id=rows)
        return found, _IOU, True

    peers = {
        name: Contender(
            supervision.Detections.with_nms,
            partial(for_supervision, compact=compact),
            attrgetter("tracker_id"),
        )
        for name, compact in (("supervision", False), ("supervision CompactMask", True))
    }
    ours = Contender(
        partial(boxcull.suppress, overlap="mask", iou_threshold=_IOU),
        lambda given: (given,),
        attrgetter("source_indices"),
    )
    return Work([_ellipses(count, rng) for _ in range(inputs)], ours, peers, _compare)


def _ellipses(count: int, rng: np.random.Generator) -> boxcull.Detections:
    """Objects of about 160 x 160 pixels, with about 8 jittered masks on each."""
    objects = count // BOXES_PER_OBJECT
    owners = rng.integers(0, objects, count)
    sides = rng.lognormal(np.log(160), 0.4, (objects, 2))[owners]
    centres = (rng.uniform(0.1, 0.9, (objects, 2)) * (_WIDTH, _HEIGHT))[owners]
    centres += sides * rng.normal(0, 0.1, (count, 2))
    sides *= rng.lognormal(0, 0.1, (count, 2))
    dense = np.zeros((count, _HEIGHT, _WIDTH), np.uint8)
    for canvas, centre, size in zip(dense, centres.tolist(), sides.tolist(), strict=True):
        cv2.ellipse(canvas, (centre, size, 0), 1, cv2.FILLED)
    found = boxcull.Masks.from_dense(dense)
    scores = rng.random(count, np.float32)
    return boxcull.Detections(found.bounds, scores, masks=found, source_indices=np.arange(count))


def _compare(given: object, ours: np.ndarray, theirs: np.ndarray, name: str) -> set[str]:
    if not np.array_equal(np.sort(ours), np.sort(theirs)):
        raise DisagreementError(f"only one side keeps {np.setxor1d(ours, theirs).tolist()}")
    return set()
