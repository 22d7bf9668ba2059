import itertools

import numpy as np
import pytest

from boxcull import Detector
from tests.detector.test_detector import BLUE, GREEN, RED, colour_model


@pytest.mark.parametrize("threads", [None, 1, 3])
@pytest.mark.parametrize("batch", [1, 4, "N"])
def test_a_stream_gives_what_single_calls_do(batch, threads):
    detector = Detector(colour_model((batch, 3, 64, 64)), threads=threads)
    images = [RED, GREEN, GREEN, BLUE, RED[:30]] * 5
    assert list(detector.stream(iter(images))) == list(map(detector, images))
    assert list(detector.stream([])) == []


def test_options_apply_and_are_checked_at_once():
    detector = Detector(colour_model())
    found = detector.stream([RED, BLUE], channel_order="rgb", classes=["blue"])
    assert [each.labels for each in found] == [["blue"], []]
    with pytest.raises(TypeError, match="for one, call the detector"):
        detector.stream(RED)
    with pytest.raises(TypeError, match="clases"):
        detector.stream([RED], clases=["red"])


def test_an_endless_source_may_reuse_its_array():
    def camera():
        frame = np.empty_like(RED)
        for image in itertools.cycle([RED, GREEN, BLUE]):
            frame[:] = image
            yield frame

    found = itertools.islice(Detector(colour_model((4, 3, 64, 64))).stream(camera()), 30)
    assert [each.labels[0] for each in found] == ["red", "green", "blue"] * 10


@pytest.mark.parametrize("content", [None, b"another model"])
def test_the_model_that_was_loaded_serves_whatever_becomes_of_its_file(tmp_path, content):
    path = tmp_path / "model.onnx"
    path.write_bytes(colour_model())
    detector = Detector(path, threads=2)
    path.write_bytes(content) if content else path.unlink()
    assert [each.labels for each in detector.stream([RED, BLUE])] == [["red"], ["blue"]]
