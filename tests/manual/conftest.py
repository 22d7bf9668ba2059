"""What the manual's examples take for granted: files, and the names of "Getting started"."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest

import boxcull
from tests.clips import clip
from tests.manual.pages import ROOT
from tests.recorded import recorded_model

PHOTOS = ["photo.jpg", "a.jpg", "b.png", "crowd.jpg", "survey.tif", "photos/a.jpg"]
LABELLED = ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    """Ultralytics would look for a network, and install what it misses."""
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_AUTOINSTALL", "false")


def write_labels():
    """A cup in each image, and a person whom the model misses, in COCO's form and in YOLO's."""
    objects = boxcull.Detections(
        [[169, 17, 424, 326], [0, 0, 50, 90]],
        [1, 1],
        [41, 0],
        class_names=boxcull.Detector("yolov8n.onnx").class_names,
        image_shape=(400, 600),
    )
    records = [(name, objects) for name in LABELLED]
    boxcull.write_detections("labels/", records)
    boxcull.write_detections("instances.json", records, "coco")
    for results in ("results.json", "results.csv"):
        boxcull.write_detections(results, records)


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("examples").mkdir()
        for file in ROOT.glob("examples/coffee*"):
            shutil.copy(file, "examples")
        for name in [*PHOTOS, *(f"images/{name}" for name in LABELLED)]:
            Path(name).parent.mkdir(exist_ok=True)
            cv2.imwrite(name, cv2.imread("examples/coffee.png"))
        onnx.save(recorded_model(), "yolov8n.onnx")
        clip(folder / "street.mp4")
        write_labels()
    return folder


@pytest.fixture
def folder(stock, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stock, tmp_path / "work"))


@pytest.fixture
def names(folder):
    image = cv2.imread("photo.jpg")
    detector = boxcull.Detector("yolov8n.onnx")
    detections = detector(image)
    output = np.load("examples/coffee-yolov8n.npz")["output0"]
    return {
        "boxcull": boxcull,
        "np": np,
        "image": image,
        "detector": detector,
        "detections": detections,
        "boxes": detections.boxes,
        "scores": detections.scores,
        "class_ids": detections.class_ids,
        "output": output,
        "transform": boxcull.Transform.letterbox(image.shape, 640),
        "run_my_model": lambda tensor: output,
    }
