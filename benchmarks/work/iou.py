"""The matrix of overlaps between two sets of boxes."""

import numpy as np
import powerboxes
import supervision
import torch
import torchvision
from ultralytics.utils.metrics import box_iou

import boxcull
from benchmarks.agreement import DisagreementError
from benchmarks.harness import Contender, Work
from benchmarks.scenes import scene
from benchmarks.settings import Settings

FILL = "filling the result"


def matrix(settings: Settings, count: int, inputs: int) -> Work:
    rng = settings.rng()
    pairs = [tuple(np.vsplit(scene(2 * count, rng).boxes, 2)) for _ in range(inputs)]
    peers = {
        "powerboxes": Contender(powerboxes.iou_distance, tuple, lambda distances: 1 - distances),
        "torchvision": Contender(torchvision.ops.box_iou, _tensors, np.asarray),
        "Ultralytics": Contender(box_iou, _tensors, np.asarray),
        "supervision": Contender(supervision.box_iou_batch, tuple),
    }
    fill = Contender(np.full, lambda _: ((count, count), 0.5, np.float32))
    return Work(pairs, Contender(boxcull.iou, tuple), peers, _compare, {FILL: fill})


def _tensors(pair: tuple[np.ndarray, np.ndarray]) -> tuple:
    return tuple(map(torch.from_numpy, pair))


def _compare(given: object, ours: np.ndarray, theirs: np.ndarray, name: str) -> set[str]:
    if ours.shape != theirs.shape or not np.abs(ours - theirs).max() <= 1e-5:
        raise DisagreementError("the overlaps differ by more than 0.00001")
    return set()
