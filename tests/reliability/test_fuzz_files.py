import io
import json
import warnings

import numpy as np
import pytest
from PIL import Image

import boxcull
from boxcull.cli import main
from boxcull.formats.settings import read_settings
from boxcull.formats.tensors import read_outputs
from boxcull.media.images import image_shape, read_image
from tests.reliability.fuzzing import assert_sound, damaged_bytes, damaged_value, fuzz, pick

SUFFIXES = {"jsonl": ".jsonl", "csv": ".csv", "yolo": ""}
SETTINGS = b"""version = 1
classes = ["cat", 1]
max_detections = 10
class_names = ["cat", "dog"]
input_shape = [64, 64]
iou_threshold = {cat = 0.5, default = 0.4}
[method]
name = "soft"
sigma = 0.5
"""


def samples(format):
    boxes = [[1, 2, 11, 12], [3.5, 2, 20, 15]]
    found = boxcull.Detections(
        boxes, [0.9, 0.5], [0, 1], class_names=["cat", "dog"], image_shape=(20, 30)
    )
    if format == "plain":
        return [found]
    outlines = [[[1, 2, 11, 2, 9, 12]], [[4, 2, 20, 2, 9, 15]]]
    return [
        found,
        found.replace(masks=boxcull.Masks.from_polygons(outlines, (20, 30))),
        found.replace(keypoints=np.full((2, 2, 3), 1.0)),
        found.replace(rotated_boxes=[[9, 9, 5, 4, 0.5], [12, 9, 6, 3, 0]]),
    ]


@pytest.mark.parametrize(
    "format", ["json", "jsonl", "csv", "coco", "coco-results", "plain", "yolo"]
)
def test_detection_files(tmp_path, format, capsys):
    (tmp_path / "images").mkdir()
    Image.new("L", (30, 20)).save(tmp_path / "images/1.png")
    originals = []
    for number, found in enumerate(samples(format)):
        path = tmp_path / f"{number}{SUFFIXES.get(format, '.json')}"
        dataset = tmp_path / "dataset.json"
        boxcull.write_detections(dataset, [("1.png", found)], "coco")
        ids = {"dataset": dataset} if format == "coco-results" else {}
        boxcull.write_detections(path, [("1.png", found)], format, **ids)
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        originals += [(path, file, file.read_bytes()) for file in files]
    if format == "coco":
        document = json.loads(originals[0][2])
        for each in document["annotations"]:
            each["segmentation"] = [[1, 2, 11, 2, 9, 12]]
        originals.append((*originals[0][:2], json.dumps(document).encode()))
    options = {"images": tmp_path / "images"} if format == "yolo" else {}

    def case(rng):
        path, file, content = pick(rng, originals)
        if file.suffix.startswith(".json") and rng.random() < 0.7:
            file.write_text(json.dumps(damaged_value(rng, json.loads(content))))
        else:
            file.write_bytes(damaged_bytes(rng, content))
        try:
            given = pick(rng, [options, options | ids])
            for _, found in boxcull.read_detections(path, pick(rng, [None, format]), **given):
                assert_sound(found)
            if rng.random() < 0.1 and not path.is_dir():
                main(["nms", str(path), "-o", "-"])
                assert "a fault in boxcull" not in (notes := capsys.readouterr().err), notes
        finally:
            file.write_bytes(content)

    fuzz(case, 400)


def test_settings(tmp_path):
    output = np.zeros((1, 6, 84), np.float32)

    def case(rng):
        (tmp_path / "a.toml").write_bytes(damaged_bytes(rng, SETTINGS))
        assert_sound(
            boxcull.postprocess(output, head="yolov8", **read_settings(tmp_path / "a.toml"))
        )

    fuzz(case, 600)


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_saved_outputs(tmp_path, save):
    file = io.BytesIO()
    save(file, np.arange(24, dtype=np.float32).reshape(1, 6, 4))

    def case(rng):
        (tmp_path / "a").write_bytes(damaged_bytes(rng, file.getvalue()))
        assert all(each.dtype.kind in "fiub" for each in read_outputs(tmp_path / "a").values())

    fuzz(case, 300)


@pytest.mark.parametrize("format", ["jpeg", "png", "tiff", "webp", "bmp", "gif", "ppm"])
def test_images(format, monkeypatch):
    # Damage may declare hundreds of megapixels, which are allowed, and slow.
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10**6)
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    pixels = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)
    Image.fromarray(pixels).save(file, format, exif=exif.tobytes())

    def case(rng):
        content = damaged_bytes(rng, file.getvalue())
        # Pillow remarks on damaged metadata, and on sizes near the limit that was set above.
        warnings.filterwarnings("ignore", module="PIL")
        read = read_image(content).pixels
        assert (read.dtype, read.shape) == (np.uint8, (*image_shape(content), 3))

    fuzz(case, 300)
