import pickle

import numpy as np
import pytest

from boxcull import Detections, Detector, MultiScale, Tiled, Tracked, suppress
from boxcull.names import as_class_names

NAMES = ["cat", "dog"]


class Squares:
    """Like a Detector. A square's blue is a cat's score in hundredths, and its green a dog's."""

    input_shape, channel_order, class_names = None, "bgr", as_class_names(NAMES)

    def __init__(self, **options):
        self.decoding_options = options

    def __call__(self, image, **overrides):
        options = {"score_threshold": 0.25} | self.decoding_options | overrides
        rows = []
        for class_id in (0, 1):
            ys, xs = image[..., class_id].nonzero()
            if len(xs):
                score = image[..., class_id].max() / 100
                rows.append([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1, score, class_id])
        return suppress(Detections.from_array(rows, class_names=NAMES), **options)

    def stream(self, images, **overrides):
        return (self(image, **overrides) for image in images)


def frame(cat=0, dog=0):
    image = np.zeros((100, 200, 3), np.uint8)
    image[20:60, 20:60, 0], image[20:60, 140:180, 1] = cat, dog
    return image


WRAPS = [
    lambda inner, **options: Tiled(inner, 110, **options),
    lambda inner, **options: MultiScale(inner, (1, 2), merge="fuse", **options),
    lambda inner, **options: MultiScale(Tiled(inner, 110), (1,), **options),
]


@pytest.mark.parametrize("wrap", [lambda inner: inner, *WRAPS])
def test_low_scores_reach_the_tracker_and_the_detector_stays_as_it_was(wrap):
    detector = wrap(Squares(score_threshold=0.5))
    frames = [frame(cat, 40) for cat in (90, 15, 15, 15, 90)]
    results = list(Tracked(detector, bridge=0).stream(frames))
    assert [(x.track_ids.tolist(), x.labels) for x in results] == [([1], ["cat"])] * 5
    assert not len(detector(frames[1]))


@pytest.mark.parametrize("wrap", WRAPS)
def test_the_strictest_threshold_of_each_class_starts_tracks(wrap):
    detector = wrap(Squares(score_threshold={"cat": 0.6}), score_threshold={"default": 0.4, 0: 0.3})
    assert Tracked(detector)(frame(50, 45)).labels == ["dog"]
    tracked = Tracked(detector)
    assert [tracked(frame(cat, 35)).labels for cat in (65, 15)] == [["cat"]] * 2
    assert not len(detector(frame(15, 35)))


def test_a_given_threshold_replaces_the_detectors():
    assert Tracked(Squares(), score_threshold=0.05)(frame(7)).labels == ["cat"]
    assert Tracked(Squares(score_threshold=0.05))(frame(7)).labels == ["cat"]
    assert Tracked(Squares(), score_threshold=0.8, smoothing=None)(frame(70)).labels == []


def test_bridged_tracks_do_not_exceed_max_detections():
    frames = [frame(cat=90)] * 12 + [frame(dog=90)] * 2
    results = list(Tracked(Squares(max_detections=1)).stream(frames))
    assert [found.labels for found in results[-2:]] == [["cat"], ["dog"]]


def test_a_plain_function_is_asked_one_frame_at_a_time():
    tracked = Tracked(lambda score: Detections([[0, 0, 9, 9]], [score]))
    scores = iter([0.9, 0.15, 0.2])
    results = tracked.stream(scores)
    assert [next(results).track_ids.tolist() for _ in range(2)] == [[1], [1]]
    tracked.reset()
    assert not len(tracked(next(scores)))


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="Detector"):
        Tracked("model.onnx")
    with pytest.raises(TypeError, match="did you mean 'smoothing'"):
        Tracked(Squares(), smooth=1)


def test_a_real_detector_streams_as_it_is_called_and_pickles(assets):
    detector = Detector(assets / "models/yolov8n.onnx", score_threshold={"person": 0.5})
    photo = sorted((assets / "coco/images").iterdir())[0]
    tracked = Tracked(detector)
    first, plain = tracked(photo), detector(photo)
    assert len(plain) > 0
    assert first.source_indices.tolist() == plain.source_indices.tolist()
    twin = pickle.loads(pickle.dumps(tracked))
    for streamed, called in zip(twin.stream([photo] * 2), map(tracked, [photo] * 2), strict=True):
        assert streamed.track_ids.tolist() == called.track_ids.tolist()
        assert streamed.boxes == pytest.approx(called.boxes, abs=0.01)
