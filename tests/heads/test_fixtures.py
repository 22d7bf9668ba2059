"""Recorded outputs of real exports, against what each exporter's own library makes of them."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from boxcull import Transform, postprocess_batch
from boxcull.heads.metadata import options_from_metadata

FOLDER = Path(__file__).parents[1] / "fixtures"
PIXELS = 1e-3

HEADS = {
    "detr-resnet-50": "detr",
    "rtdetr-transformers": "rtdetr",
    "rtdetr-ultralytics": "rtdetr",
    "yolo11-detect-dynamic": "yolov8",
    "yolo11-detect-nms": "end2end",
    "yolo11-pose": "yolov8-pose",
    "yolo11-pose-nms": "end2end-pose",
    "yolo11-rotated": "yolov8-obb",
    "yolo11-rotated-nms": "end2end-obb",
    "yolo11-segment": "yolov8-seg",
    "yolo11-segment-nms": "end2end-seg",
    "yolo26-detect": "yolov8",
    "yolo26-detect-end2end": "end2end",
    "yolo26-pose": "yolov8-pose",
    "yolo26-pose-end2end": "end2end-pose",
    "yolo26-rotated": "yolov8-obb",
    "yolo26-rotated-end2end": "end2end-obb",
    "yolo26-segment": "yolov8-seg",
    "yolo26-segment-end2end": "end2end-seg",
    "yolov10-end2end": "end2end",
    "yolov8-pose-5x2": "yolov8-pose",
}


class Recording:
    def __init__(self, name):
        with np.load(FOLDER / f"{name}.npz") as file:
            self.arrays = dict(file)
        self.about = json.loads(str(self.arrays["about"]))
        self.name, self.head = name, HEADS[name]
        self.outputs = [self.arrays[output] for output in self.about["outputs"]]
        self.stated = options_from_metadata(self.about["metadata"])

    def decode(self, **options):
        fit = Transform.stretch if self.head.endswith("detr") else Transform.letterbox
        transform = fit(self.about["image_shape"], self.about["input_shape"])
        if self.head == "yolov8-obb":
            options["method"] = "none"  # The peer's rotated NMS is approximate.
        if self.name == "rtdetr-transformers":
            options.setdefault("multi_label", True)  # The peer gives each class that passes.
        threshold = self.about["score_threshold"]
        return postprocess_batch(self.outputs, transform, score_threshold=threshold, **options)

    def expected(self, image):
        """The peer's detections, best first, less those that have no area in the image."""
        prefix = f"peer{image}_"
        peer = {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}
        boxes = peer["boxes"] if "boxes" in peer else bounds(peer["rotated_boxes"])
        boxes = peer["boxes"] = boxes.clip(0, self.about["image_shape"][::-1] * 2)
        has_area = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        if "rotated_boxes" in peer:
            has_area &= (peer["rotated_boxes"][:, 2:4] > 0).all(axis=1)
        rows = np.argsort(-peer["scores"], kind="stable")
        return {field: values[rows[has_area[rows]]] for field, values in peer.items()}

    def check(self, batch):
        assert len(batch) == len(self.outputs[0])
        for image, found in enumerate(batch):
            assert_same(found, self.expected(image))


def bounds(rotated):
    x, y, width, height, angle = rotated.T
    cos, sin = np.abs(np.cos(angle)), np.abs(np.sin(angle))
    across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return np.stack([x - across, y - down, x + across, y + down], axis=1)


def assert_same(found, peer):
    for field in ("masks", "keypoints", "rotated_boxes"):
        assert (getattr(found, field) is not None) == (field in peer), field
    if "masks" in peer:
        found = found[found.masks.areas > 0]  # The peer drops a detection whose mask is empty.
    assert len(found) == len(peer["scores"]) >= 20
    assert_allclose(found.scores, peer["scores"], rtol=1e-5)
    assert_array_equal(found.class_ids, peer["class_ids"])
    for field in peer.keys() & {"boxes", "rotated_boxes"}:
        assert_allclose(getattr(found, field), peer[field], rtol=0, atol=PIXELS, err_msg=field)
    if "keypoints" in peer:
        points = found.keypoints.copy()
        points[..., :2] = points[..., :2].clip(0, found.image_shape[::-1])  # As the peer does.
        assert_allclose(points, peer["keypoints"], rtol=0, atol=PIXELS)
    if "masks" in peer:
        ours, theirs = found.masks.to_dense(), peer["masks"]
        ious = (ours & theirs).sum(axis=(1, 2)) / (ours | theirs).sum(axis=(1, 2))
        assert ious.mean() >= 0.97


@pytest.fixture(params=HEADS)
def recording(request):
    return Recording(request.param)


def test_every_recording_is_listed():
    assert {path.stem for path in FOLDER.glob("*.npz")} == set(HEADS)


def test_with_its_metadata_an_export_agrees_with_the_peer(recording):
    if recording.about["metadata"]:
        assert recording.stated["head"] == recording.head
    recording.check(recording.decode(**recording.stated | {"head": recording.head}))


@pytest.mark.parametrize("known", [(), ("class_names",)], ids=["bare", "named"])
def test_without_metadata_it_agrees_or_lists_the_readings(recording, known):
    try:
        batch = recording.decode(**{k: v for k, v in recording.stated.items() if k in known})
    except ValueError as error:
        message = str(error)
    else:
        recording.check(batch)
        return
    assert f'head="{recording.head}"' in message


def test_by_default_a_sigmoid_query_keeps_only_its_best_class():
    recording = Recording("rtdetr-transformers")
    peer = recording.expected(0)
    best = np.sort(np.unique(peer["boxes"], axis=0, return_index=True)[1])
    assert len(best) < len(peer["boxes"])
    [found] = recording.decode(multi_label=None)
    assert_same(found, {field: values[best] for field, values in peer.items()})
