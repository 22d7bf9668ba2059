from pathlib import Path

import pytest

import boxcull

FOUND = boxcull.Detections([[0, 0, 1, 1]], [0.9])


@pytest.mark.parametrize("path", ["model.onnx", Path("model.onnx")])
@pytest.mark.parametrize("name", ["bench", "explain", "tune", "evaluate"])
def test_a_model_path_in_place_of_a_detector_names_the_cure(name, path):
    options = {"labels": "labels"} if name == "evaluate" else {}
    with pytest.raises(TypeError, match=r"pass Detector\('model.onnx'\)"):
        getattr(boxcull, name)(path, "photo.jpg", **options)


@pytest.mark.parametrize("given", [FOUND, [FOUND]])
def test_evaluate_asks_for_the_images_of_bare_detections(given):
    with pytest.raises(TypeError, match="must name their images"):
        boxcull.evaluate(given, labels="labels")


def test_explain_asks_for_more_than_detections():
    with pytest.raises(TypeError, match=r"explain\(detector, image\)"):
        boxcull.explain(FOUND)
