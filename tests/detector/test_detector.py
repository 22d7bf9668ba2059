import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

from boxcull import Detector

NAMES = "{0: 'red', 1: 'green', 2: 'blue'}"
ANCHORS = 84
BOX = [16, 24, 48, 40]


def colour_model(shape=(1, 3, 64, 64), dtype="float", **metadata):
    """A YOLOv8 head that finds BOX, scoring each of three classes by its channel's maximum."""
    spatial_axes = "1, 2" if shape[-1] == 3 else "2, 3"
    first_anchor = ", ".join(["1"] + ["0"] * (ANCHORS - 1))
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        colours ({dtype}[{", ".join(map(str, shape))}] images) => (float[N, 7, {ANCHORS}] output)
        <float[3, 7] spread = {{{", ".join(map(str, np.eye(3, 7, 4).ravel()))}}},
         float[7] box = {{32, 32, 32, 16, 0, 0, 0}},
         float top = {{{255 if dtype == "uint8" else 1}}},
         float[{ANCHORS}] first = {{{first_anchor}}}, int64[1] last = {{2}}>
        {{
            wide = Cast <to = 1> (images)
            peaks = ReduceMax <axes = [{spatial_axes}], keepdims = 0> (wide)
            scores = Div(peaks, top)
            padded = MatMul(scores, spread)
            row = Add(padded, box)
            column = Unsqueeze(row, last)
            output = Mul(column, first)
        }}""")
    onnx.helper.set_model_props(
        model, {"names": NAMES, "task": "detect", "head": "Detect"} | metadata
    )
    return model.SerializeToString()


def plain(rgb, shape=(64, 64)):
    return np.full((*shape, 3), rgb[::-1], np.uint8)


RED, GREEN, BLUE = plain((204, 0, 0)), plain((0, 204, 0)), plain((0, 0, 204))


@pytest.mark.parametrize("dtype", ["float", "float16", "uint8"])
@pytest.mark.parametrize("shape", [(1, 3, 64, 64), (1, 64, 64, 3)])
def test_the_input_is_read_from_the_model(shape, dtype):
    detector = Detector(colour_model(shape, dtype))
    found = detector(plain((204, 0, 0), (64, 128)))
    assert detector.input_shape == (64, 64)
    assert list(detector.class_names.values()) == ["red", "green", "blue"]
    assert (found.labels, found.image_shape) == (["red"], (64, 128))
    assert found.boxes.tolist() == [[32, 16, 96, 48]]
    assert found.scores[0] == pytest.approx(0.8, abs=1e-3)


@pytest.mark.parametrize(
    ("metadata", "options", "expected"),
    [
        ({}, {}, (640, 640)),
        ({"imgsz": "[64, 96]"}, {}, (64, 96)),
        ({}, {"input_shape": 64}, (64, 64)),
        ({"imgsz": "[64, 96]"}, {"input_shape": (32, 64)}, (32, 64)),
    ],
)
def test_open_sizes(metadata, options, expected):
    model = colour_model(("N", 3, "H", "W"), **metadata)
    assert Detector(model, **options).input_shape == expected


def test_a_call_may_choose_an_open_size():
    detector = Detector(colour_model(("N", 3, "H", "W")))
    assert detector(RED, input_shape=64).boxes.tolist() == [BOX]


@pytest.mark.parametrize("batch_size", [1, 4, "N"])
def test_any_number_of_images_in_any_batch_size(batch_size):
    detector = Detector(colour_model((batch_size, 3, 64, 64)))
    images = [RED, GREEN, plain((0, 0, 204), (128, 128))] * 3
    results = detector.detect_batch(iter(images))
    assert [found.labels for found in results] == [["red"], ["green"], ["blue"]] * 3
    assert [found.boxes[0, 0] for found in results] == [16, 16, 32] * 3
    assert detector(GREEN).labels == ["green"]
    assert len(detector.detect_batch(np.stack([RED, BLUE]))) == 2
    assert detector.detect_batch([]) == []


@pytest.mark.parametrize("image", [RED, RED[..., 0], "photo.jpg", Image.fromarray(RED)])
def test_one_image_is_not_a_batch(image):
    with pytest.raises(TypeError, match="list of images"):
        Detector(colour_model()).detect_batch(image)


def test_overrides_last_for_one_call():
    detector = Detector(colour_model(), score_threshold=0.9, classes=iter(["red"]))
    assert len(detector(RED)) == 0
    assert len(detector(RED, score_threshold=0.5)) == 1
    assert len(detector(GREEN, score_threshold=0.5)) == 0
    assert len(detector(RED, score_threshold=None)) == 0
    assert detector(BLUE, score_threshold=0.5, channel_order="rgb").labels == ["red"]


def test_the_callers_names_and_resize_win():
    detector = Detector(colour_model(), class_names=["r", "g", "b"], resize="stretch")
    found = detector(plain((204, 0, 0), (64, 128)))
    assert (found.labels, found.boxes.tolist()) == (["r"], [[32, 24, 96, 40]])


def test_exif_orientation_sets_the_frame(tmp_path):
    stored = Image.new("RGB", (400, 300), "red")
    stored.getexif()[0x0112] = 6
    stored.save(tmp_path / "photo.jpg", exif=stored.getexif())
    detector = Detector(colour_model())
    for found in detector.detect_batch([tmp_path / "photo.jpg", stored]):
        assert (found.image_shape, found.boxes.tolist()) == ((400, 300), [[50, 150, 250, 250]])


def test_it_pickles_as_its_model_and_options(tmp_path, monkeypatch):
    (tmp_path / "modèle.onnx").write_bytes(colour_model())
    monkeypatch.chdir(tmp_path)
    options = {"channel_order": "rgb", "threads": 1, "classes": {"blue": 1}.keys()}
    pickles = [
        pickle.dumps(Detector(model, **options)) for model in ("modèle.onnx", colour_model())
    ]
    monkeypatch.chdir(tmp_path.parent)
    for copy in map(pickle.loads, pickles):
        assert [found.labels for found in copy.detect_batch([RED, BLUE])] == [["blue"], []]


def test_threads_share_one_detector():
    detector = Detector(colour_model())
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(detector, [RED, GREEN, BLUE] * 50)
    assert [found.labels[0] for found in results] == ["red", "green", "blue"] * 50


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"conf": 0.5}, TypeError, "conf"),
        ({"iou_threshold": 45}, ValueError, "iou_threshold"),
        ({"classes": ["gren"]}, ValueError, "green"),
        ({"resize": "crop"}, ValueError, "resize"),
        ({"channel_order": "hsv"}, ValueError, "channel_order"),
        ({"threads": 0}, ValueError, "threads"),
        ({"input_shape": 320}, ValueError, r"takes only \(64, 64\)"),
        ({"providers": "NoSuchProvider"}, ValueError, "NoSuchProvider.*CPUExecutionProvider"),
    ],
)
def test_bad_options_fail_at_construction(options, error, message):
    with pytest.raises(error, match=message):
        Detector(colour_model(), **options)


def test_a_provider_that_fails_to_start_is_an_error(monkeypatch):
    monkeypatch.setattr(onnxruntime.InferenceSession, "get_providers", lambda session: [])
    with pytest.raises(ValueError, match="drivers"):
        Detector(colour_model(), providers=[("CPUExecutionProvider", {})])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("best.pt", b"PK\x03\x04weights", "PyTorch file.*export"),
        ("page.onnx", b"<html>Not found</html>", "not an ONNX model"),
        ("empty.onnx", b"", "not an ONNX model"),
        ("half.onnx", colour_model()[:300], "cut short"),
        ("double.onnx", colour_model(dtype="double"), "takes .* float64"),
        ("code.onnx", colour_model(("N", 3, "H", "W"), imgsz="print(64)"), "imgsz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_models_are_explained(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        Detector(tmp_path / name)


def test_a_missing_model(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"yolo\.onnx"):
        Detector(tmp_path / "yolo.onnx")


def test_a_loaded_model_is_pointed_to_postprocess():
    with pytest.raises(TypeError, match=r"not InferenceSession.*postprocess"):
        Detector(onnxruntime.InferenceSession(colour_model()))


@pytest.mark.parametrize("batch_size", [2, "N"])
def test_an_image_gives_the_same_alone_and_among_other_sizes(batch_size):
    detector = Detector(colour_model((batch_size, 3, "H", "W"), imgsz="[64, 64]"))
    images = [RED, plain((0, 204, 0), (90, 100)), plain((0, 0, 204), (200, 190)), RED]
    assert detector.detect_batch(images) == list(map(detector, images))
    batches = detector.preprocess([RED, RED, plain((0, 0, 0), (20, 64)), RED])
    assert [batch.inputs["images"].shape[2] for batch in batches] == [64, 32, 64]
