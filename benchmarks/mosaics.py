"""Large labelled images made of the test photos, and a detector that sees each picture once."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.recordings import SIDE, YOLOV8, fit, letterbox
from benchmarks.settings import UnavailableError
from boxcull import Detections, Detector

SCORE_THRESHOLD, IOU_THRESHOLD = 0.01, 0.7


class Mosaic(NamedTuple):
    pixels: np.ndarray
    truth: Detections


def assets() -> Path:
    folder = Path(os.environ.get("BOXCULL_ASSETS", ""))
    needs = f"models/{YOLOV8}.onnx", "coco/images", "coco/labels"
    if not all((folder / name).exists() for name in needs):
        raise UnavailableError(f"set BOXCULL_ASSETS to a folder with {', '.join(needs)}")
    return folder


def mosaics(photos: slice, across: int) -> list[Mosaic]:
    """Square grids of photos, taken in order of name, each letterboxed to the model's input.

    With one across, the photos are left as they are.
    """
    paths = sorted((assets() / "coco" / "images").glob("*.jpg"))[photos]
    if across == 1:
        images = [cv2.imread(str(path)) for path in paths]
        return [
            Mosaic(image, _truth(path, (0, 0), image.shape[1::-1]))
            for path, image in zip(paths, images, strict=True)
        ]
    return [_mosaic(paths[at : at + across**2], across) for at in range(0, len(paths), across**2)]


def _mosaic(paths: list[Path], across: int) -> Mosaic:
    pixels, truths = np.zeros((across * SIDE, across * SIDE, 3), np.uint8), []
    for cell, path in enumerate(paths):
        photo, x, y = cv2.imread(str(path)), cell % across * SIDE, cell // across * SIDE
        pixels[y : y + SIDE, x : x + SIDE] = letterbox(photo)
        left, top, *size = fit(photo.shape)
        truths.append(_truth(path, (x + left, y + top), size))
    return Mosaic(pixels, Detections.concatenate(truths))


def _truth(photo: Path, origin: Sequence[int], size: Sequence[int]) -> Detections:
    labels = photo.parents[1] / "labels" / f"{photo.stem}.txt"
    rows = np.array(labels.read_text().split() if labels.exists() else [], float).reshape(-1, 5)
    centres, halves = rows[:, 1:3] * size + origin, rows[:, 3:] * size / 2
    boxes = np.hstack([centres - halves, centres + halves])
    return Detections(boxes, np.ones(len(rows)), rows[:, 0].astype(int))


class RecordedDetector:
    """YOLOv8n, with its answers kept on disk. `answers` lists all that it has given."""

    def __init__(self, folder: Path) -> None:
        self._detector = Detector(
            assets() / "models" / f"{YOLOV8}.onnx",
            score_threshold=SCORE_THRESHOLD,
            iou_threshold=IOU_THRESHOLD,
        )
        self.input_shape, self.options = self._detector.input_shape, self._detector.options
        self.answers: list[Detections] = []
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, pixels: np.ndarray) -> Detections:
        digest = hashlib.sha256(repr((pixels.shape, self.options)).encode() + pixels.tobytes())
        path = self._folder / f"{digest.hexdigest()}.json"
        if not path.exists():
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_text(json.dumps(self._detector(pixels).to_dict()))
            partial.replace(path)
        self.answers.append(Detections.from_dict(json.loads(path.read_text())))
        return self.answers[-1]
