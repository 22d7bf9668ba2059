"""Normalised, quantised and split outputs, and YOLOv8n cut where edge exports cut it."""

import numpy as np
import pytest

from boxcull import postprocess, preprocess
from tests.head_outputs import assert_same, grid_rows, prototypes, quantize, with_extras
from tests.reference.heads import sigmoid


def quantized(outputs, dtype):
    steps, quantization, real = map(list, zip(*(quantize(o, dtype) for o in outputs), strict=True))
    return postprocess(steps, quantization=quantization), postprocess(real)


def test_int8_100_is_0_894():
    row = np.int8([[0, 0, -100, -100, 100]])
    found = postprocess(row, head="yolov8", quantization=(1 / 255, -128), input_shape=640)
    assert found.scores == pytest.approx([0.894], abs=5e-4)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
@pytest.mark.parametrize("kind", ["yolov8", "turned", "yolov5", "segment"])
def test_integers_give_what_their_floats_give(dtype, kind):
    v5 = kind == "yolov5"
    rows = grid_rows(classes=80, objectness=v5, per_cell=3 if v5 else 1)
    rows[:, :4] /= 256
    outputs = [rows if v5 or kind == "turned" else rows.T.copy()]
    if kind == "segment":
        outputs = [with_extras(rows, "seg").T.copy(), prototypes()]
    assert_same(*quantized(outputs, dtype))


def test_steps_too_coarse_for_scores_are_refused():
    with pytest.raises(ValueError, match="too coarse"):
        quantized([grid_rows(classes=80).T], np.int8)


@pytest.mark.parametrize("classes", [1, 4, 80])
@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("side", [1, 256], ids=["pixels", "normalised"])
def test_split_boxes_and_scores(classes, corners, side):
    rows = grid_rows(classes=classes)
    centres, sizes = rows[:, :2] / side, rows[:, 2:4] / side
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2] if corners else [centres, sizes])
    for outputs in ([boxes, rows[:, 4:]], [rows[:, 4:].T, boxes.T], [boxes, rows[:, 4:].T]):
        assert_same(postprocess([o[None].copy() for o in outputs]), postprocess(rows.T))
        assert_same(*quantized(outputs, np.uint8))


@pytest.fixture(scope="module")
def cut(assets):
    """The whole model's output for a photo, and each stride's distance bins and logits."""
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    model = onnx.load(assets / "models" / "yolov8n.onnx")
    # The last convolution of each branch is the one that no activation follows.
    activated = {node.input[0] for node in model.graph.node if node.op_type == "Sigmoid"}
    ends = [n.output[0] for n in model.graph.node if n.op_type == "Conv"]
    ends = [name for name in ends if name not in activated][:6]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, ends))
    tensor, _ = preprocess(sorted((assets / "coco" / "images").iterdir())[0])
    whole, *maps = runtime.InferenceSession(model.SerializeToString()).run(None, {"images": tensor})
    maps.sort(key=lambda one: (-one.shape[2], one.shape[1]))
    return whole, list(zip(maps[::2], maps[1::2], strict=True))


def raw_maps(levels, count, logits, channels_last=False):
    outputs = []
    for bins, scores in levels:
        given = scores if logits else np.float32(sigmoid(scores))
        sums = np.float32(sigmoid(scores).sum(axis=1, keepdims=True).clip(0, 1))
        outputs += [np.hstack([bins, given])] if count == 3 else [bins, given, sums][: count // 3]
    return [o.transpose(0, 2, 3, 1).copy() for o in outputs] if channels_last else outputs


FORMS = [(3, True), (3, False), (6, True), (6, False), (9, False)]


@pytest.mark.parametrize(("count", "logits"), FORMS)
@pytest.mark.parametrize("channels_last", [False, True])
def test_raw_maps_give_the_uncut_models_detections(cut, count, logits, channels_last):
    whole, levels = cut
    outputs = raw_maps(levels, count, logits, channels_last)
    for options in ({}, {"multi_label": True, "score_threshold": 0.1}):
        for order in (1, -1):
            assert_same(postprocess(outputs[::order], **options), postprocess(whole, **options))
    if count > 3 or logits:
        for dtype in (np.int8, np.uint8):
            assert_same(*quantized(outputs, dtype))


def test_the_other_edge_forms_give_the_uncut_models_detections(cut):
    whole, expected = cut[0], postprocess(cut[0])
    boxes, scores = whole[:, :4], whole[:, 4:]
    normalised = np.hstack([boxes / 640, scores])
    for outputs in ([boxes, scores], [boxes / 640, scores], [normalised]):
        assert_same(postprocess(outputs), expected)
        assert_same(*quantized(outputs, np.int8))


def blank_maps(channels, sides=(32, 16, 8)):
    """`channels` has each map's number of channels, and the value that fills it."""
    return [np.full((1, n, s, s), value, np.float32) for s in sides for n, value in channels]


@pytest.mark.parametrize(
    ("outputs", "options", "message"),
    [
        (blank_maps([(64, 1), (1, -9), (51, -1)]), {}, "pose or rotated"),
        (blank_maps([(64, 1), (15, -9), (1, 0.3)]), {}, "pose or rotated"),
        (blank_maps([(64, 1), (15, 0), (1, 0.3)]), {}, "pose or rotated"),
        (blank_maps([(255, -5)]), {}, "pass the head"),
        (blank_maps([(144, -9)]), {"input_shape": 128}, "size that the model was run at"),
        (blank_maps([(144, -9)]), {"input_shape": 512}, "size that the model was run at"),
        (blank_maps([(144, -9)], (64, 32, 16, 8)), {}, "pass input_shape"),
        (blank_maps([(144, -9)]), {"normalized": True}, "no meaning"),
    ],
)
def test_maps_that_would_be_misread_are_refused(outputs, options, message):
    with pytest.raises(ValueError, match=message):
        postprocess(outputs, **options)


@pytest.mark.parametrize(("side", "stride"), [(256, 4), (512, 8)])
def test_four_levels_take_their_strides_from_the_input(side, stride):
    outputs = blank_maps([(64, 0), (2, -9)], (64, 32, 16, 8))
    outputs[1][0, 1, 20, 10] = 3
    # Even bins put each side 7.5 cells from the centre.
    expected = np.array([[3, 13, 18, 28]]) * stride
    np.testing.assert_allclose(postprocess(outputs, input_shape=side).boxes, expected)
