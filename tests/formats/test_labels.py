"""COCO and YOLO, as ground truth and as detections."""

import json

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from boxcull import Detections, read_detections, write_detections
from boxcull.coco_names import COCO_NAMES
from boxcull.formats.labels import read_labels

DATASET = {
    "images": [
        {"id": 7, "file_name": "a.jpg", "height": 10, "width": 20},
        {"id": 3, "file_name": "b.jpg", "height": 10.0, "width": 20.0},
    ],
    "categories": [{"id": 5, "name": "dog"}, {"id": 9, "name": "Cat"}],
    "annotations": [
        {"id": 1, "image_id": 7, "category_id": 9, "bbox": [1, 2, 4, 4], "area": 15, "iscrowd": 1}
        | {"segmentation": [[1, 2, 5, 2, 5, 6, 1, 6]]}
    ],
}
PETS = Detections([[1, 2, 5, 6]] * 2, [0.9, 0.8], [0, 1], class_names=["cat", "dog"])


@pytest.fixture
def dataset(tmp_path):
    (tmp_path / "instances.json").write_text(json.dumps(DATASET))
    return tmp_path / "instances.json"


def test_a_coco_dataset(dataset):
    names, (a, b) = read_labels(dataset, masks=True)
    assert names == {5: "dog", 9: "Cat"}
    assert list(a.detections) == [((1, 2, 5, 6), 1, 9, "Cat")]
    assert (a.name, a.image_id, a.crowd.tolist(), a.areas.tolist()) == ("a.jpg", 7, [True], [15])
    assert a.detections.masks.areas.tolist() == [16]
    assert (len(b.detections), b.detections.image_shape) == (0, (10, 20))
    assert read_labels(dataset).images[0].detections.masks is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image_id": 8}, "none has the id 8"),
        ({"category_id": 0}, "image 7: .*lack the id 0"),
        ({"bbox": [1, 2, -3, 4]}, 'image 7: "bbox" must be'),
        ({"bbox": ["1", "2", "3", "4"]}, 'image 7: "bbox" must be'),
    ],
)
def test_a_bad_annotation_is_refused(dataset, change, message):
    dataset.write_text(json.dumps(DATASET | {"annotations": [DATASET["annotations"][0] | change]}))
    with pytest.raises(ValueError, match=message):
        read_labels(dataset)


def test_results_take_the_datasets_ids_by_name(dataset, tmp_path):
    path = tmp_path / "results.json"
    write_detections(path, [("photos/b.jpg", PETS)], "coco-results", dataset=dataset)
    loaded = COCO(dataset).loadRes(str(path)).anns.values()
    assert [(each["image_id"], each["category_id"]) for each in loaded] == [(3, 9), (3, 5)]
    read = read_detections(path, dataset=dataset)
    assert [(name, found.labels) for name, found in read] == [
        ("a.jpg", []),
        ("b.jpg", ["Cat", "dog"]),
    ]
    for names, message in [(["cat", "fox"], "no category named 'fox'"), (None, "have none")]:
        with pytest.raises(ValueError, match=message):
            write_detections(
                path, [("b.jpg", PETS.replace(class_names=names))], "coco-results", dataset=dataset
            )


def test_cocos_own_classes_need_no_dataset(tmp_path):
    found = PETS.replace(class_ids=[0, 79], class_names=COCO_NAMES)
    write_detections(tmp_path / "r.json", [("val/000139.jpg", found)], "coco-results")
    written = json.loads((tmp_path / "r.json").read_text())
    assert [(each["image_id"], each["category_id"]) for each in written] == [(139, 1), (139, 90)]


@pytest.fixture
def yolo(tmp_path):
    def make(text, description="names: [no, 杯子]"):
        for split in ("train", "val"):
            (tmp_path / "images" / split).mkdir(parents=True)
            Image.new("L", (200, 100)).save(tmp_path / "images" / split / "a.png")
        (tmp_path / "labels/train").mkdir(parents=True)
        (tmp_path / "labels/train/a.txt").write_bytes(text.encode())
        (tmp_path / "data.yaml").write_bytes(description.encode())
        return tmp_path / "labels"

    return make


def test_a_yolo_folder(yolo):
    folder = yolo("\ufeff0 0.5 0.5 0.5 0.5 0.3\r\n\r\n1.0\t.5 .5 1 1 .2")
    names, (train, val) = read_labels(folder)
    assert names == {0: "no", 1: "杯子"}
    assert list(train.detections) == [
        ((50, 25, 150, 75), 1, 0, "no"),
        ((0, 0, 200, 100), 1, 1, "杯子"),
    ]
    assert len(val.detections) == 0
    assert read_detections(folder / "train")[0].detections.scores.tolist() == [0.3, 0.2]


@pytest.mark.parametrize(("corner", "rotated"), [(".1 .4", True), (".2 .4", False)])
def test_only_rectangles_are_rotated_boxes(yolo, corner, rotated):
    found = read_detections(yolo(f"0 .1 .2 .5 .2 .5 .4 {corner}"))[0].detections
    assert (found.rotated_boxes is not None, found.masks is None) == (rotated, rotated)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 .5 .5 .5", "3 numbers"),
        ("0 50 50 20 20", "from 0 to 1"),
        ("0 0,5 0,5 0,1 0,1", "decimal points"),
        ("2 .5 .5 .1 .1", "not among the 2 names"),
        ("0 .5 .5 .1 .1 .5 .5 2", "kpt_shape"),
    ],
)
def test_a_bad_line_is_refused(yolo, line, message):
    with pytest.raises(ValueError, match=rf"a\.txt, line 2: .*{message}"):
        read_labels(yolo(f"0 .5 .5 .1 .1\n{line}"))


def test_detections_with_no_image_are_not_dropped(yolo):
    folder = yolo("0 .5 .5 .1 .1")
    (folder / "train/b.txt").write_text("0 .5 .5 .1 .1")
    with pytest.raises(ValueError, match=r"b\.txt has no image"):
        read_detections(folder)


def test_the_two_forms_of_real_labels_agree(assets):
    coco, yolo = (read_labels(assets / "coco" / name) for name in ("instances.json", "labels"))
    assert len(coco.images) == 128
    for one, other in zip(coco.images, yolo.images, strict=True):
        np.testing.assert_allclose(one.detections.boxes, other.detections.boxes, atol=0.01)
        assert one.detections.labels == COCO_NAMES.labels(other.detections.class_ids.tolist())
