import cv2
import numpy as np
import pytest

import boxcull
from boxcull import Detections, Detector, MultiScale
from tests.detector.test_detector import colour_model
from tests.ideal import GEOMETRIES, find

IMAGE = np.zeros((120, 200, 3), np.uint8)
cv2.line(IMAGE, (30, 40), (90, 70), (255, 255, 255), 24)


class Bar:
    """Finds the white bar. Its keypoints are its left and its right end, as the model sees it."""

    def __init__(self, geometry="boxes", input_shape=None):
        self.geometry, self.input_shape = geometry, input_shape

    def __call__(self, image):
        marked = (image > 127).astype(np.uint8)
        if self.geometry != "keypoints":
            return find(marked, self.geometry)
        found = find(marked)
        ends = np.zeros((len(found), 2, 3))
        for side, x in enumerate(found.boxes[:, ::2].ravel().astype(int)):
            y = np.flatnonzero(marked[:, x - side, 0]).mean() + 0.5
            ends[0, side] = x, y, 0 < x < image.shape[1]
        return found.replace(keypoints=ends)


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("input_shape", [None, (64, 64)])
@pytest.mark.parametrize("merge", ["nms", "fuse"])
@pytest.mark.parametrize("scales", [0.5, 1, 1.6, (0.7, 1, 1.25)])
def test_every_view_maps_back(geometry, input_shape, merge, scales):
    truth = Bar(geometry)(IMAGE)
    mirror = (1, 0) if geometry == "keypoints" else None
    detect = MultiScale(
        Bar(geometry, input_shape), scales, flip=True, merge=merge, keypoint_mirror=mirror
    )
    found = detect(IMAGE)
    assert (len(found), found.image_shape) == (1, IMAGE.shape[:2])
    overlap = "mask" if geometry == "masks" else "iou"
    assert boxcull.pairwise_overlap(found, truth, overlap=overlap)[0, 0] > 0.85
    if geometry == "keypoints":
        np.testing.assert_allclose(found.keypoints, truth.keypoints, atol=3)


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_the_mirror_image_alone_maps_back(geometry):
    def only_on_the_right(image):
        found = Bar(geometry)(image)
        return found[found.boxes[:, 0] > 60]

    mirror = (1, 0) if geometry == "keypoints" else None
    found = MultiScale(only_on_the_right, 1, flip=True, keypoint_mirror=mirror)(IMAGE)
    truth = Bar(geometry)(IMAGE)
    assert np.array_equal(found.boxes, truth.boxes)
    assert found.masks == truth.masks
    assert np.array_equal(found.keypoints, truth.keypoints)
    assert boxcull.pairwise_overlap(found, truth)[0, 0] > 0.99


def test_a_flip_swaps_cocos_left_and_right():
    def left_eye(image):
        points = np.zeros((1, 17, 3))
        points[0, 1] = 150, 50, 1
        return Detections([[0, 0, 200, 99]], [0.5 + image[55, 140, 0] / 1000], keypoints=points)

    assert MultiScale(left_eye, 1, flip=True)(IMAGE).keypoints[0, 2].tolist() == [50, 50, 1]


@pytest.mark.parametrize("merge", ["nms", "fuse"])
def test_an_object_that_one_view_sees_keeps_its_score(merge):
    def only_enlarged(image):
        return Detections([[0, 0, 16, 16]], [0.3])[: int(image.shape[1] > 300)]

    assert list(MultiScale(only_enlarged, merge=merge)(IMAGE)) == [((0, 0, 10, 10), 0.3, 0, "0")]


def test_a_fragment_that_scores_higher_does_not_replace_the_whole_object():
    def surer_of_parts(image):
        """The object fills the middle of the picture, and a tile sees another shape in it."""
        height, width = image.shape[:2]
        if (height, width) == IMAGE.shape[:2]:
            return Detections([[60, 10, 140, 110]], [0.6])
        return Detections([[30, 1, width - 1, height - 1]], [0.9])

    surer_of_parts.input_shape = 64, 64
    assert list(MultiScale(surer_of_parts)(IMAGE)) == [((60, 10, 140, 110), 0.6, 0, "0")]


@pytest.mark.parametrize("scales", [(3,), (0.5, 3)])
def test_fragments_are_joined_where_no_lower_scale_is_near(scales):
    def only_in_tiles(image):
        found = Bar()(image)
        return found[: len(found) * (image.shape[0] < len(IMAGE))]

    only_in_tiles.input_shape = 64, 64
    assert MultiScale(only_in_tiles, scales)(IMAGE).boxes.tolist() == Bar()(IMAGE).boxes.tolist()


@pytest.mark.parametrize(("photo", "label"), [(785, "person"), (1818, "zebra")])
@pytest.mark.parametrize("wrap", [MultiScale, lambda detector: boxcull.Tiled(detector, (266, 400))])
def test_a_large_object_in_a_real_photo_stays_whole(assets, photo, label, wrap):
    detector = Detector(assets / "models" / "yolov8n.onnx", classes=[label], score_threshold=0.4)
    path = assets / "coco" / "images" / f"{photo:012}.jpg"
    plain, found = detector(path), wrap(detector)(path)
    assert len(found) == len(plain) == 1
    assert boxcull.iou(plain.boxes[0], found.boxes[0]) > 0.8


def test_the_merge_follows_the_detectors_options():
    def neighbours(image):
        return Detections([[0, 0, 100, 100], [25, 0, 125, 100]], [0.9, 0.8])

    neighbours.options = {"iou_threshold": 0.7}
    assert len(MultiScale(neighbours, 1)(IMAGE)) == 2
    assert len(MultiScale(neighbours, 1, iou_threshold=0.5)(IMAGE)) == 1
    detector = Detector(colour_model(), max_detections=1, class_agnostic=True)
    assert MultiScale(detector).options == {"max_detections": 1, "class_agnostic": True}
    assert len(MultiScale(detector, (1, 3))(IMAGE)) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scales": []}, "scales"),
        ({"scales": [640]}, "scales"),
        ({"merge": "wbf"}, "merge"),
        ({"merge": "fuse", "method": "soft"}, "a method itself"),
        ({"merge": "fuse", "overlap": "mask"}, "no meaning"),
        ({"iou_threshold": 2}, "iou_threshold"),
        ({"keypoint_mirror": (1, 0)}, "flip=True"),
        ({"keypoint_mirror": (1, 2, 0), "flip": True}, "twin"),
        ({"keypoint_mirror": (1.0, 0.0), "flip": True}, "twin"),
    ],
)
def test_options_fail_at_construction(options, message):
    with pytest.raises(ValueError, match=message):
        MultiScale(Bar(), **options)


def test_a_flip_of_unknown_keypoints_fails_at_construction():
    detector = Bar()
    detector.decoding_options = {"keypoint_shape": (5, 2)}
    with pytest.raises(ValueError, match="each of the 5 keypoints"):
        MultiScale(detector, flip=True)
