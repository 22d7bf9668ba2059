from pathlib import Path

import numpy as np
import pytest

from tests.detector.test_heads import ROWS, model


def test_it_says_what_it_recognises(run):
    status, out, notes = run("inspect model.onnx")
    assert (status, notes) == (0, [])
    lines = dict(line.split(maxsplit=1) for line in out.splitlines())
    assert lines["input"] == "'images' float32 (1, 3, 640, 640)"
    assert lines["output"] == "'output0' float32 (1, 84, 8400)"
    assert lines["classes"].startswith("80: person, bicycle")
    assert lines["head"] == "yolov8: centre, size, class scores"
    assert lines["resize"] == "letterbox to 640 high and 640 wide"
    assert lines["pixels"] == "RGB, minus 0, divided by 255"


def test_flags_change_the_preprocessing(run):
    flags = "--resize corner --model-channel-order bgr --mean 104,117,123 --scale 1/58.5"
    out = run(f"inspect model.onnx {flags}").out
    assert "corner to 640" in out
    assert "BGR, minus (104, 117, 123), divided by 58.5" in out
    assert "--scale multiplies" in run("detect photo.png -m model.onnx --scale 255").error
    assert (
        "--input-quantization is for" in run("inspect model.onnx --input-quantization 1:0").notes[0]
    )


@pytest.mark.parametrize(
    ("shape", "message"),
    [((1, 1000), "not an object detector"), ((1, 50, 9), "could be read as --head")],
)
def test_inputs_and_outputs_come_before_an_error(run, shape, message):
    Path("odd.onnx").write_bytes(model({"odd": np.zeros(shape)}))
    status, out, [error] = run("inspect odd.onnx")
    assert (status, [line.split()[0] for line in out.splitlines()]) == (1, ["input", "output"])
    assert message in error


def test_metadata_stays_text(run):
    text = "[bold]\x1b[2J\nhead"
    Path("odd.onnx").write_bytes(model(ROWS, description=text, names=repr(["a", text])))
    out = run("inspect odd.onnx").out
    assert out.count("[bold]\\x1b[2J\\nhead") == 2
