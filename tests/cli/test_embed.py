from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize("flags", ["", "--threshold-inputs", "--no-preprocess"])
def test_an_embedded_model_detects_what_the_original_does(run, flags):
    assert run(f"embed model.onnx -o ready.onnx {flags}").status == 0
    (found,) = run("detect photo.png -m ready.onnx -o -").records
    (expected,) = run("detect photo.png -m model.onnx -o -").records
    assert found["labels"] == expected["labels"] == ["cup", "dining table"]
    np.testing.assert_allclose(found["boxes"], expected["boxes"], atol=1e-3)


def test_the_original_is_never_overwritten(run):
    before = Path("model.onnx").read_bytes()
    assert "model.onnx" in run("embed model.onnx -o model.onnx").error
    assert Path("model.onnx").read_bytes() == before


def test_what_cannot_be_embedded_leaves_no_file(run):
    assert "greedy" in run("embed model.onnx -o ready.onnx --method soft").error
    assert not Path("ready.onnx").exists()
