"""Real model outputs on the test photos, computed once and kept on disk."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.scenes import Boxes
from benchmarks.settings import Settings, UnavailableError

SIDE = 640
YOLOV8, YOLOV5 = "yolov8n", "yolov5n-fp16"
_PHOTOS = {YOLOV8: 128, YOLOV5: 32}


class Recording(NamedTuple):
    output: np.ndarray
    image_shape: tuple[int, int]


def fit(image_shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """The left, top, width and height of an image letterboxed into the model's input."""
    scale = SIDE / max(image_shape[:2])
    height, width = round(image_shape[0] * scale), round(image_shape[1] * scale)
    return (SIDE - width) // 2, (SIDE - height) // 2, width, height


def letterbox(image: np.ndarray) -> np.ndarray:
    left, top, width, height = fit(image.shape)
    borders = top, SIDE - height - top, left, SIDE - width - left
    resized = cv2.resize(image, (width, height))
    return cv2.copyMakeBorder(resized, *borders, cv2.BORDER_CONSTANT, value=(114, 114, 114))


def to_blob(image: np.ndarray) -> np.ndarray:
    return cv2.dnn.blobFromImage(letterbox(image), 1 / 255, swapRB=True)


def candidates(output: np.ndarray, score_threshold: float) -> Boxes:
    """The anchors whose best class passes the threshold, decoded the obvious way."""
    if output.shape[1] == 84:
        centres, sides, class_scores = np.hsplit(output[0].T, [2, 4])
    else:
        centres, sides, objectness, class_scores = np.hsplit(output[0], [2, 4, 5])
        class_scores = class_scores * objectness
    scores = class_scores.max(axis=1)
    passed = scores > score_threshold
    corners = np.hstack([centres - sides / 2, centres + sides / 2])
    return Boxes(corners[passed].copy(), scores[passed], class_scores[passed].argmax(axis=1))


@functools.lru_cache(maxsize=1)
def recordings(model: str, settings: Settings) -> list[Recording]:
    """float32 outputs, one for each photo."""
    path = settings.cache / f"{model}.npz"
    if not path.exists():
        _record(model, path)
    with np.load(path) as saved:
        return [
            Recording(output.astype(np.float32), tuple(shape))
            for output, shape in zip(saved["outputs"], saved["shapes"].tolist(), strict=True)
        ]


def run_model(
    model: str, count: int, prepare: Callable[[np.ndarray], np.ndarray] = to_blob
) -> list[tuple[list[np.ndarray], tuple[int, int]]]:
    """The model's outputs for each of the first photos, and that photo's shape."""
    import onnxruntime

    assets = Path(os.environ.get("BOXCULL_ASSETS", ""))
    weights = assets / "models" / f"{model}.onnx"
    photos = sorted((assets / "coco" / "images").glob("*.jpg"))[:count]
    if not (photos and weights.exists()):
        raise UnavailableError(
            f"set BOXCULL_ASSETS to a folder with models/{model}.onnx and coco/images/*.jpg"
        )
    session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
    (given,) = session.get_inputs()
    dtype = np.float16 if "float16" in given.type else np.float32
    images = [cv2.imread(str(photo)) for photo in photos]
    return [
        (session.run(None, {given.name: prepare(image).astype(dtype)}), image.shape[:2])
        for image in images
    ]


def _record(model: str, path: Path) -> None:
    outputs, shapes = zip(*run_model(model, _PHOTOS[model]), strict=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.npz")
    np.savez(partial, outputs=[first for first, *_ in outputs], shapes=shapes)
    partial.replace(path)
