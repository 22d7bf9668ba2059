"""Which head a Detector settles on, and what it then feeds the model."""

import pickle

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from boxcull import Detector, inspect_model, preprocess
from boxcull.detector.sessions import Network
from boxcull.postprocessing import planning

PHOTO = np.random.default_rng(0).integers(0, 256, (40, 80, 3), np.uint8)
FIXED, OPEN = (1, 3, 64, 64), (1, 3, "H", "W")


def model(outputs, shape=FIXED, dtype="float32", mask=None, **metadata):
    """One that always gives these outputs."""

    def declared(name, dtype, shape):
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, kind, shape)

    arrays = {name: np.float32(values) for name, values in outputs.items()}
    graph = helper.make_graph(
        [
            helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array))
            for name, array in arrays.items()
        ],
        "constant",
        ([declared("pixel_mask", "int64", mask)] if mask else [])
        + [declared("images", dtype, shape)],
        [declared(name, "float32", array.shape) for name, array in arrays.items()],
    )
    made = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.helper.set_model_props(made, metadata)
    return made.SerializeToString()


ROWS = {"rows": [[[16, 24, 48, 40, 0.9, 1]] + [[0] * 6] * 9]}
DETR = {
    "hidden": np.zeros((1, 10, 16)),
    "pred_boxes": [[[0.5, 0.5, 0.5, 0.25]] * 10],
    "logits": [[[-5, 9, -5, -5, 0]] + [[-5, -5, -5, -5, 9]] * 9],
}


def fed(detector, **options):
    (batch,) = detector.preprocess([PHOTO], **options)
    return batch.inputs


@pytest.mark.parametrize(
    ("metadata", "options", "runs", "reason"),
    [
        ({}, {}, 1, "test pattern"),
        ({}, {"head": "yolov10"}, 0, "asked for"),
        ({"task": "detect", "end2end": "True"}, {}, 0, "metadata has task detect, end2end True"),
    ],
)
def test_only_an_unknown_head_costs_a_run(monkeypatch, metadata, options, runs, reason):
    seen, run = [], Network.run
    monkeypatch.setattr(Network, "run", lambda *given: seen.append(1) or run(*given))
    assert Detector(model(ROWS, **metadata), **options).head == "end2end"
    assert len(seen) == runs
    assert reason in inspect_model(model(ROWS, **metadata), **options).reason


@pytest.mark.parametrize("mask", [None, (1, "H", "W"), (1, 64, 64)])
def test_detr_keeps_the_aspect_and_gets_its_mask(mask):
    detector = Detector(model(DETR, OPEN, mask=mask))
    found, inputs = detector(PHOTO), fed(detector)
    assert (detector.head, found.class_ids.tolist()) == ("detr", [1])
    assert found.boxes.tolist() == [[20, 15, 60, 25]]
    np.testing.assert_array_equal(inputs["images"], preprocess(PHOTO, (666, 1333), head="detr")[0])
    if mask:
        assert inputs["pixel_mask"].shape == (mask if 64 in mask else (1, 666, 1333))
        assert inputs["pixel_mask"].all()
    (upright,) = detector.preprocess([np.zeros((640, 480, 3), np.uint8)])
    assert upright.inputs["images"].shape == (1, 3, 1066, 800)


@pytest.mark.parametrize(
    ("metadata", "options", "shape", "offset"),
    [
        ({"imgsz": "[96, 96]"}, {}, (64, 96), (8, 0)),
        ({"imgsz": "[96, 96]"}, {"resize": "corner"}, (64, 96), (0, 0)),
        ({"imgsz": "[96, 96]"}, {"resize": "stretch"}, (96, 96), (0, 0)),
        ({"imgsz": "[192, 192]", "stride": "64"}, {}, (128, 192), (16, 0)),
        ({}, {"input_shape": 96}, (96, 96), (24, 0)),
    ],
)
def test_an_open_size_is_padded_only_to_the_stride(metadata, options, shape, offset):
    (batch,) = Detector(model(ROWS, OPEN, **metadata), **options).preprocess([PHOTO])
    assert (batch.inputs["images"].shape[2:], batch.transforms[0].offset) == (shape, offset)


def test_overrides_reach_the_tensor_and_survive_pickling():
    overrides = {"resize": "corner", "model_channel_order": "bgr", "mean": 128, "scale": 1 / 128}
    made = Detector(model(ROWS, dtype="int8"), input_quantization=(1 / 128, 0), **overrides)
    expected, _ = preprocess(PHOTO, 64, dtype="int8", quantization=(1 / 128, 0), **overrides)
    np.testing.assert_array_equal(fed(pickle.loads(pickle.dumps(made)))["images"], expected)
    with pytest.raises(ValueError, match="pass input_quantization"):
        Detector(model(ROWS, dtype="int8"))


def test_a_calls_head_brings_its_preprocessing():
    tensor = fed(Detector(model(ROWS)), head="yolox")["images"]
    np.testing.assert_array_equal(tensor, preprocess(PHOTO, 64, head="yolox")[0])


def test_the_stages_make_up_a_call():
    detector = Detector(model(ROWS))
    (batch,) = detector.preprocess([PHOTO])
    (outputs,) = detector.infer(batch)
    assert len(detector.postprocess(outputs, batch.transforms[0], score_threshold=0.95)) == 0
    assert detector.postprocess(outputs, batch.transforms[0]) == detector(PHOTO)
    assert detector(PHOTO).boxes.tolist() == [[20, 10, 60, 30]]


@pytest.mark.parametrize("classes", [{"b"}, np.array([1]), range(2)])
def test_a_stream_is_planned_once(monkeypatch, classes):
    detector = Detector(model(ROWS), class_names=["a", "b"], classes=classes)
    first = detector(PHOTO)
    monkeypatch.delattr(planning, "shortlist")
    assert detector(PHOTO) == first


def test_a_classifier_is_refused_at_once_but_can_be_inspected():
    classifier = model({"scores": np.zeros((1, 1000))}, task="classify")
    with pytest.raises(ValueError, match="not an object detector"):
        Detector(classifier)
    found = inspect_model(classifier)
    assert (found.head, found.outputs) == (None, [("scores", "float32", (1, 1000))])
    assert "not an object detector" in found.problem
