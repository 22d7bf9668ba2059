import pytest

from boxcull import OKS, MatrixNMS, SoftNMS
from boxcull.formats.settings import overridden, read_settings, write_settings
from boxcull.options import DecodingOptions

# As version 1 was first written. Every later release must read it so.
VERSION_1 = """
version = 1
iou_threshold = 0.6
classes = ["person", 2]
class_agnostic = false
max_detections = 100
max_candidates = 3000
head = "yolov8-pose"
class_names = ["person", "交通 light", "a\\"b"]
multi_label = true
normalized = false
quantization = [[0.5, -128], "none"]
keypoint_shape = [2, 3]
input_shape = [384, 640]
resize = "stretch"

[score_threshold]
default = 0.25
"交通 light" = 0.4

[method]
name = "soft"
sigma = 0.3

[overlap]
name = "oks"
sigmas = [0.1, 0.2]
"""
OPTIONS = {
    "iou_threshold": 0.6,
    "classes": ["person", 2],
    "class_agnostic": False,
    "max_detections": 100,
    "max_candidates": 3000,
    "head": "yolov8-pose",
    "class_names": ["person", "交通 light", 'a"b'],
    "multi_label": True,
    "normalized": False,
    "quantization": [[0.5, -128], None],
    "keypoint_shape": [2, 3],
    "input_shape": [384, 640],
    "resize": "stretch",
    "score_threshold": {"default": 0.25, "交通 light": 0.4},
    "method": SoftNMS(sigma=0.3),
    "overlap": OKS([0.1, 0.2]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "settings.toml"


@pytest.mark.parametrize("text", [VERSION_1, "\ufeff" + VERSION_1.replace("\n", "\r\n")])
def test_version_1_reads(path, text):
    path.write_bytes(text.encode())
    assert read_settings(path) == OPTIONS


@pytest.mark.parametrize("method", ["merge", MatrixNMS("linear"), SoftNMS()])
def test_every_option_round_trips(path, method):
    assert OPTIONS.keys() >= DecodingOptions.__optional_keys__
    write_settings(path, OPTIONS | {"method": method})
    assert path.read_text("utf-8").startswith("version = 1\n")
    assert read_settings(path) == OPTIONS | {"method": method}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2", "upgrade boxcull"),
        ('version = "1"', "write version = 1"),
        ("", "is empty"),
        ("iou_threshold = 45", "pass 0.45"),
        ('score_threshold = {cat = ""}', "'score_threshold' must be a"),
        ("conf = 0.3", "did you mean 'score_threshold'"),
        ("iou_threshold = 0,5", "not valid TOML.*line 1"),
        ('class_agnostic = "false"', "true or false"),
        ('method = {name = "merge", sigma = 1}', "must be 'soft' or 'matrix'"),
        ('[method]\nname = "soft"\nmax_detections = 3', "above the first"),
    ],
)
def test_a_bad_file_is_named_with_the_cure(path, text, message):
    path.write_text(text)
    with pytest.raises(ValueError, match=f"settings.toml.*{message}"):
        read_settings(path)


def test_an_object_that_cannot_be_saved_leaves_no_file(path):
    with pytest.raises(ValueError, match="cannot be saved"):
        write_settings(path, {"head": object()})
    assert not path.exists()


def test_given_options_win():
    saved = {"iou_threshold": 0.6, "method": "soft"}
    assert overridden(saved, {"iou_threshold": 0.3, "method": None})["method"] == "soft"
    assert overridden(saved, {"method": "none"}) == {"method": "none"}
