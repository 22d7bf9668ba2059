import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import boxcull
from boxcull.embedding import assembling

SIDE, ANCHORS = 64, 84
IMAGE = np.random.default_rng(0).integers(0, 256, (90, 160, 3), np.uint8)


def crowd(extras=0, scale=1.0):
    """Overlapping boxes of three classes, with many equal scores."""
    rng = np.random.default_rng(1)
    boxes = np.vstack([rng.uniform(4, 60, (2, ANCHORS)), rng.uniform(8, 30, (2, ANCHORS))])
    scores = rng.integers(0, 8, (3, ANCHORS)) / 8
    points = rng.uniform(4, 60, (extras, ANCHORS))
    return np.vstack([boxes * scale, scores, points * scale])[None].astype(np.float32)


def tiny(output, opset=17, batch=1, **metadata):
    """A model that always gives `output`, and uses the names that embedding needs."""
    nodes = [
        helper.make_node("ReduceMax", ["image"], ["scores"], keepdims=0),
        helper.make_node("Sub", ["scores", "scores"], ["class_ids"]),
        helper.make_node("Add", ["table", "class_ids"], ["boxes"]),
    ]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [batch, 3, SIDE, SIDE])],
        [helper.make_tensor_value_info("boxes", TensorProto.FLOAT, output.shape)],
        [numpy_helper.from_array(output, "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    fields = {"names": "['a', 'b', 'c']", "task": "detect", "head": "Detect"}
    helper.set_model_props(model, fields | metadata)
    return model.SerializeToString()


def assert_same(found, expected):
    assert found.class_ids.tolist() == expected.class_ids.tolist()
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-6)
    np.testing.assert_allclose(found.boxes, expected.boxes, atol=1e-3)
    if expected.keypoints is not None:
        np.testing.assert_allclose(found.keypoints, expected.keypoints, atol=1e-3)


@pytest.fixture
def ready(tmp_path):
    return tmp_path / "ready.onnx"


@pytest.mark.parametrize("preprocess", [True, False])
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (tiny(crowd()), {}),
        (tiny(crowd(), opset=11), {"class_agnostic": True}),
        (tiny(crowd(), opset=19, batch="n"), {"max_detections": 3, "resize": "corner"}),
        (tiny(crowd(scale=1 / SIDE)), {"resize": "stretch", "mean": 100}),
        (tiny(crowd()), {"classes": ["a", "c"], "score_threshold": {"a": 0.8}}),
        (tiny(crowd(10), task="pose", kpt_shape="[5, 2]"), {"iou_threshold": 0.2}),
        (tiny(crowd(10, 1 / SIDE), task="pose", kpt_shape="[5, 2]"), {}),
    ],
    ids=["plain", "agnostic", "limit", "normalized", "classes", "pose", "normalized-pose"],
)
def test_gives_what_the_original_does_with_ties_by_anchor(ready, model, options, preprocess):
    boxcull.embed(model, ready, preprocess=preprocess, **options)
    onnx.checker.check_model(ready, full_check=True)
    expected = boxcull.Detector(model, **options)(IMAGE)
    assert len(set(expected.scores)) < len(expected)
    assert_same(boxcull.Detector(ready)(IMAGE), expected)
    assert boxcull.inspect_model(ready).embedding.preprocess is preprocess


def test_the_interface_without_boxcull_and_with_no_detections(ready):
    boxcull.embed(tiny(crowd()), ready, threshold_inputs=True)
    session = onnxruntime.InferenceSession(ready)
    assert json.loads(session.get_modelmeta().custom_metadata_map["names"]) == ["a", "b", "c"]
    one = np.ones(1, np.float32)
    inputs = {"image": np.zeros((5, 7, 4), np.uint8), "score_threshold": one, "iou_threshold": one}
    answer = session.run(["boxes", "scores", "class_ids"], inputs)
    assert [(x.shape, x.dtype) for x in answer] == [((0, 4), "f4"), ((0,), "f4"), ((0,), "i4")]
    thresholds = {"score_threshold": 0.1, "iou_threshold": 0.7}
    expected = boxcull.Detector(tiny(crowd()))(IMAGE, **thresholds)
    assert_same(boxcull.Detector(ready)(IMAGE, **thresholds), expected)


def test_a_detector_honours_an_option_or_refuses_it(ready):
    boxcull.embed(tiny(crowd()), ready)
    detector, stricter = boxcull.Detector(ready), {"score_threshold": 0.8, "max_detections": 9}
    assert_same(detector(IMAGE, **stricter), boxcull.Detector(tiny(crowd()))(IMAGE, **stricter))
    refused = {"score_threshold": 0.1, "iou_threshold": 0.6, "method": "soft", "resize": "corner"}
    for name, value in refused.items():
        with pytest.raises(ValueError, match=name):
            boxcull.Detector(ready, **{name: value})
    with pytest.raises(ValueError, match="original model"):
        boxcull.explain(detector, IMAGE)
    with pytest.raises(ValueError, match="embedded already"):
        boxcull.embed(ready, ready.with_name("again.onnx"))


def test_version_1_of_the_record_stays_readable():
    from boxcull.detector.record import read_embedding

    text = """{"version": 1, "head": "yolox", "class_count": 2, "preprocess": true,
        "input_shape": [416, 320], "threshold_inputs": false, "score_threshold": 0.25,
        "recipe": {"resize": "corner", "channel_order": "bgr", "mean": [0, 0, 0],
        "scale": [1, 1, 1]}, "iou_threshold": 0.45, "class_thresholds": null, "classes": null,
        "class_agnostic": false, "max_detections": null, "input_quantization": null}"""
    assert read_embedding({"boxcull": text}).input_shape == (416, 320)
    for other, cause in (('{"version": 99}', "upgrade"), (text[:50], "damaged"), ("[]", "damaged")):
        with pytest.raises(ValueError, match=cause):
            read_embedding({"boxcull": other})


@pytest.mark.parametrize(
    "options",
    [{"method": "soft"}, {"overlap": "diou"}, {"multi_label": True}, {"iou_threshold": {"a": 0.3}}],
)
def test_what_cannot_be_exact_is_refused(ready, options):
    with pytest.raises(ValueError, match=f"cannot embed .*{next(iter(options))}"):
        boxcull.embed(tiny(crowd()), ready, **options)
    assert not ready.exists()


def test_the_check_catches_a_wrong_graph_where_nothing_passes_the_threshold(ready, monkeypatch):
    add = assembling.add_postprocessing

    def wrongly(g, output, layout, selection, placement):
        add(g, output, layout, selection, None)

    monkeypatch.setattr(assembling, "add_postprocessing", wrongly)
    with pytest.raises(ValueError, match="failed its check"):
        boxcull.embed(tiny(crowd()), ready, score_threshold=0.99)
    assert not ready.exists()


def test_external_data_is_taken_in_and_never_overwritten(tmp_path, ready):
    path, weights = tmp_path / "model.onnx", tmp_path / "weights"
    onnx.save(
        onnx.load_from_string(tiny(crowd())), path, save_as_external_data=True, location="weights"
    )
    for source in (path, weights):
        with pytest.raises(ValueError, match="overwrite"):
            boxcull.embed(path, source)
    boxcull.embed(path, ready)
    weights.unlink()
    assert len(boxcull.Detector(ready)(IMAGE)) > 0


@pytest.mark.parametrize("name", ["yolov8n", "yolov5n-fp16", "yolox-nano"])
def test_real_models_on_the_photos(assets, tmp_path, ready, name):
    model, bare = assets / "models" / f"{name}.onnx", tmp_path / "bare.onnx"
    photos = sorted((assets / "coco" / "images").glob("*.jpg"))
    boxcull.embed(model, ready, score_threshold=0.001)
    boxcull.embed(model, bare, preprocess=False, score_threshold=0.001)
    expected = list(boxcull.Detector(model, score_threshold=0.001).stream(photos))
    for found, wanted in zip(boxcull.Detector(bare).stream(photos), expected, strict=True):
        assert_same(found, wanted)

    def mean_ap(results):
        by_name = {photo.name: found for photo, found in zip(photos, results, strict=True)}
        labels = assets / "coco" / "instances.json"
        return boxcull.evaluate(lambda file: by_name[file.name], photos, labels=labels).boxes.map

    assert mean_ap(boxcull.Detector(ready).stream(photos)) == pytest.approx(
        mean_ap(expected), abs=0.005
    )
