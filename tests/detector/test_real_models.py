import json

import cv2
import numpy as np
import onnx
import pytest
from PIL import Image

from boxcull import Detector, iou

PHOTO = "coco/images/000000000139.jpg"


@pytest.fixture(scope="module")
def detector(assets):
    return Detector(assets / "models/yolov8n.onnx")


def enlarged(path):
    return cv2.resize(cv2.imread(str(path)), (1733, 1151), interpolation=cv2.INTER_NEAREST_EXACT)


@pytest.mark.parametrize(("name", "load"), [("yolov8n", str), ("yolov8n-enlarged", enlarged)])
def test_it_finds_what_ultralytics_finds(assets, detector, name, load):
    for photo, rows in json.loads((assets / f"expected/{name}.json").read_text()).items():
        expected = np.reshape(rows, (-1, 6))
        found = detector(load(assets / "coco/images" / photo))
        assert found.class_ids.tolist() == expected[:, 5].tolist(), photo
        np.testing.assert_allclose(found.boxes, expected[:, :4], rtol=0, atol=0.05, err_msg=photo)
        np.testing.assert_allclose(found.scores, expected[:, 4], rtol=0, atol=0.001, err_msg=photo)


def test_a_float16_yolov5_sees_the_same_television(assets, detector):
    found = Detector(assets / "models/yolov5n-fp16.onnx")(assets / PHOTO, classes=["tv"])
    expected = detector(assets / PHOTO, classes=["tv"])
    assert iou(found.boxes[0], expected.boxes[0]) > 0.85


def test_without_metadata_80_classes_have_cocos_names(assets, detector):
    model = onnx.load(assets / "models/yolov8n.onnx")
    model.ClearField("metadata_props")
    assert Detector(model.SerializeToString()).class_names == detector.class_names


def test_every_form_of_one_picture_gives_the_same_detections(assets, detector, tmp_path):
    expected = detector(assets / PHOTO).to_array()
    with Image.open(assets / PHOTO) as photo:
        photo.save(tmp_path / "photo.png")
        photo.save(tmp_path / "photo.tiff")
        results = detector.detect_batch([photo, *tmp_path.iterdir(), (assets / PHOTO).read_bytes()])
        results.append(detector(np.asarray(photo), channel_order="rgb"))
    assert len(expected) > 5
    for found in results:
        np.testing.assert_array_equal(found.to_array(), expected)
