"""A scene of labelled images, and a Detector whose head makes up noisy candidates for each."""

import json
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from PIL import Image

from boxcull import Candidates, Detector, Head, Masks

NAMES = ["cat", "traffic light", "rare"]
IDS = [7, 2, 40]
SIDE, COUNT = 64, 40
# The first pixel tells the head which image it sees.
MODEL = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["" : 17]>
    first (float[1, 3, 64, 64] images) => (float[1, 3, 1, 1] output)
    { output = GlobalMaxPool(images) }""").SerializeToString()


def objects_in(index):
    rng = np.random.default_rng(index)
    class_ids = np.array([0, 0, 0, 1, 1, 1, 0, 2][: 0 if index == 3 else 7 + (index % 8 == 0)], int)
    corners = rng.integers(0, 48, (len(class_ids), 2))
    boxes = np.hstack([corners, corners + rng.integers(8, 30, corners.shape)])
    return boxes.astype(float), class_ids


def filled(boxes):
    dense = np.zeros((len(boxes), SIDE, SIDE), bool)
    for mask, (x1, y1, x2, y2) in zip(dense, boxes.clip(0, SIDE).round().astype(int), strict=True):
        mask[y1:y2, x1:x2] = True
    return Masks.from_dense(dense)


class Noisy(Head):
    """Sure of cats, and shy of the rest. Its boxes reach beyond the image."""

    class_count = len(NAMES)

    def decode(self, outputs, request):
        index = round(float(outputs[0].max()) * 255)
        rng = np.random.default_rng(1000 + index)
        boxes, class_ids = (each.repeat(4, axis=0) for each in objects_in(index))
        strays, stray_ids = objects_in(500 + index)
        scores = np.append(rng.uniform(0.4, 1, len(boxes)), rng.uniform(0, 0.6, len(strays)))
        boxes, class_ids = np.vstack([boxes, strays]), np.append(class_ids, stray_ids)
        boxes = (boxes + rng.uniform(-2.5, 2.5, boxes.shape)).astype(np.float32)
        scores = (scores * np.where(class_ids == 0, 1, 0.3)).astype(np.float32)
        return Candidates(boxes, scores, class_ids, masks=lambda _, found, __: filled(found))


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    (folder / "images").mkdir()
    categories = [{"id": i, "name": name} for i, name in zip(IDS, NAMES, strict=True)]
    dataset = {"images": [], "annotations": [], "categories": categories}
    for index in range(COUNT):
        name = f"photo{index:02}.png"
        Image.new("RGB", (SIDE, SIDE), (index,) * 3).save(folder / "images" / name)
        image = {"id": 100 + index, "file_name": name, "height": SIDE, "width": SIDE}
        dataset["images"].append(image)
        boxes, class_ids = objects_in(index)
        boxes = boxes.clip(0, SIDE)
        for row, outline in enumerate(filled(boxes).to_rle()):
            x1, y1, x2, y2 = boxes[row].tolist()
            dataset["annotations"].append(
                {
                    "id": len(dataset["annotations"]) + 1,
                    "image_id": image["id"],
                    "category_id": IDS[class_ids[row]],
                    "bbox": [x1, y1, x2 - x1, y2 - y1],
                    "area": (x2 - x1) * (y2 - y1) * 3,
                    "iscrowd": int(row == 6 and index % 2),
                    "segmentation": outline,
                }
            )
    (folder / "labels.json").write_text(json.dumps(dataset))

    def detector(**options):
        return Detector(MODEL, **{"head": Noisy(), "class_names": NAMES} | options)

    files = sorted((folder / "images").iterdir())
    return SimpleNamespace(
        files=files, labels=folder / "labels.json", detector=detector, ids=IDS, names=NAMES
    )
