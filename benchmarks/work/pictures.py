"""Work on 1080p frames: making a model's input, and drawing detections."""

from operator import itemgetter

import cv2
import numpy as np
import supervision
import torch
from ultralytics.data.augment import LetterBox

import boxcull
from benchmarks.agreement import DisagreementError
from benchmarks.harness import Contender, Work
from benchmarks.recordings import SIDE, letterbox, to_blob
from benchmarks.settings import Settings

_NAMES = ["person", "bicycle", "car", "traffic light", "dog", "backpack", "bottle", "chair"]


def _frames(rng: np.random.Generator) -> list[np.ndarray]:
    return [
        cv2.resize(rng.integers(0, 256, (135, 240, 3), np.uint8), (1920, 1080)) for _ in range(16)
    ]


def preprocess(settings: Settings) -> Work:
    fit_in = LetterBox((SIDE, SIDE))

    def with_ultralytics(frame: np.ndarray) -> torch.Tensor:
        # Its predictor cannot be built without a model, so the tensor steps are spelled out.
        planes = torch.from_numpy(fit_in(image=frame))[None].permute(0, 3, 1, 2).contiguous()
        return planes.flip(1).float().div_(255)

    def with_numpy(frame: np.ndarray) -> np.ndarray:
        planes = np.ascontiguousarray(letterbox(frame).transpose(2, 0, 1)[::-1])
        return np.multiply(planes[None], np.float32(1 / 255))

    def compare(frame: np.ndarray, ours: np.ndarray, theirs: np.ndarray, name: str) -> set[str]:
        error = np.abs(ours - theirs).max() * 255 if ours.shape == theirs.shape else np.inf
        if not error < 1.01:
            raise DisagreementError(f"the tensors differ by {error:.1f} grey levels")
        return {"resizing rounds to the next grey level"} if error > 0.01 else set()

    def alone(frame: np.ndarray) -> tuple:
        return (frame,)

    return Work(
        _frames(settings.rng()),
        Contender(boxcull.preprocess, lambda frame: (frame, SIDE), itemgetter(0)),
        {
            "OpenCV": Contender(to_blob, alone),
            "NumPy + OpenCV": Contender(with_numpy, alone),
            "Ultralytics": Contender(with_ultralytics, alone, np.asarray),
        },
        compare,
        {"the resize alone": Contender(cv2.resize, lambda frame: (frame, (SIDE, 360)))},
    )


def draw(settings: Settings, count: int) -> Work:
    rng = settings.rng()
    inputs = []
    for frame in _frames(rng):
        corners = rng.uniform((0, 40), (1600, 760), (count, 2))
        boxes = np.hstack([corners, corners + rng.uniform(40, 300, (count, 2))]).astype(np.float32)
        scores, class_ids = rng.uniform(0.25, 1, count), rng.integers(0, len(_NAMES), count)
        inputs.append((frame, boxcull.Detections(boxes, scores, class_ids, class_names=_NAMES)))
    outlines, captions = supervision.BoxAnnotator(), supervision.LabelAnnotator()

    def with_supervision(frame: np.ndarray, detections: object, labels: list[str]) -> np.ndarray:
        return captions.annotate(outlines.annotate(frame.copy(), detections), detections, labels)

    def prepare(given: tuple) -> tuple:
        frame, found = given
        labels = [f"{row.label} {row.score:.2f}" for row in found]
        return frame, supervision.Detections(found.boxes, class_id=found.class_ids), labels

    def compare(given: tuple, ours: np.ndarray, theirs: np.ndarray, name: str) -> set[str]:
        # The styles differ, so this asks only that both outline every box.
        frame, found = given
        for x, y in found.boxes[:, 2:].astype(int):
            corner = np.s_[y - 4 : y + 4, x - 4 : x + 4]
            if any(np.array_equal(picture[corner], frame[corner]) for picture in (ours, theirs)):
                raise DisagreementError(f"the box that ends at {x}, {y} is not drawn")
        return set()

    peers = {"supervision": Contender(with_supervision, prepare)}
    return Work(inputs, Contender(boxcull.draw, tuple), peers, compare)
