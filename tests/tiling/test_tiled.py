import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from boxcull import Detections, Detector, MultiScale, Tiled
from tests.detector.test_detector import colour_model
from tests.ideal import find, paint

IMAGE = paint((200, 300), [(150, 60, 200, 20, 0), (60, 150, 40, 20, 0)])


class Undecided:
    """Sees one object in the overlap of two tiles, as another class in each."""

    class_names = ("cat", "dog")

    def __init__(self, **options):
        self.options = options

    def __call__(self, tile):
        second = int(tile[0, 0, 0])
        box = [85 - 80 * second, 10, 95 - 80 * second, 20]
        return Detections([box], [0.5], [second], class_names=self.class_names)


def test_the_whole_image_pass_finds_what_no_tile_can():
    def whole_bars(image):
        found = find(image)
        return found[(found.boxes[:, 0] > 0) & (found.boxes[:, 2] < image.shape[1])]

    image = np.where(IMAGE == 1, IMAGE, 0)
    assert len(Tiled(whole_bars, 100, whole_image=False)(image)) == 0
    np.testing.assert_allclose(Tiled(whole_bars, 100)(image).boxes, [[50, 50, 250, 70]], atol=2)


def test_an_image_within_one_tile_is_a_plain_run():
    assert Tiled(find)(IMAGE).boxes.tolist() == boxes_by_score(find(IMAGE))


def boxes_by_score(found):
    return found.boxes[np.argsort(-found.scores)].tolist()


def test_class_agnostic_is_the_detectors_unless_given():
    def count(detector, **options):
        image = np.zeros((100, 180, 3), np.uint8)
        image[0, 80] = 1
        return len(Tiled(detector, 100, whole_image=False, **options)(image))

    assert count(Undecided()) == count(Undecided(class_agnostic=True), class_agnostic=False) == 2
    assert count(Undecided(class_agnostic=True)) == count(Undecided(), classes="dog") == 1


def test_an_iterator_of_classes_serves_every_image():
    tiled = Tiled(find, 100, whole_image=False, classes=iter([0]))
    assert len(tiled(IMAGE)) == len(tiled(IMAGE)) == 2


def test_names_may_come_only_with_the_results():
    tiled = Tiled(lambda image: find(image).replace(class_names=["bar"]), classes=["bar"])
    assert tiled(IMAGE).labels == ["bar", "bar"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tile_shape": 0}, "tile_shape"),
        ({"tile_overlap": 1}, "tile_overlap"),
        ({"tile_overlap": 640}, "tile_overlap"),
        ({"whole_image": "no"}, "whole_image"),
        ({"iou_threshold": 45}, "iou_threshold"),
        ({"max_detections": -1}, "max_detections"),
        ({"classes": ["cta"]}, "did you mean 'cat'"),
        ({"score_threshold": {"cow": 0.5}}, "unknown class"),
        ({"method": "soft"}, "a method itself"),
        ({"overlap": "ios"}, "a method itself"),
        ({"conf": 0.5}, "score_threshold"),
    ],
)
def test_options_fail_at_construction(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Tiled(Undecided(), **options)


def test_wrong_detectors_are_named():
    with pytest.raises(TypeError, match=r"Detector\(model\)"):
        Tiled("model.onnx")
    with pytest.raises(TypeError, match="must give Detections"):
        Tiled(lambda image: [])(IMAGE)


@pytest.mark.parametrize("wrap", [Tiled, MultiScale, lambda inner: Tiled(MultiScale(inner))])
def test_a_wrapped_model_pickles_and_serves_threads(wrap):
    wrapped = wrap(Detector(colour_model()))
    assert getattr(wrapped, "tile_shape", (64, 64)) == (64, 64)
    images = [np.full((100, 90 + 10 * n, 3), (0, 0, 100 + 20 * n), np.uint8) for n in range(6)]
    expected = list(map(wrapped, images))
    assert all(set(found.labels) == {"red"} for found in expected)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(pickle.loads(pickle.dumps(wrapped)), images)) == expected
