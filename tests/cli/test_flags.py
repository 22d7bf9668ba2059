from pathlib import Path

import pytest

from boxcull import __version__
from boxcull.cli.app import COMMANDS, app
from boxcull.options import DecodingOptions, SuppressionOptions


def parsed(*flags):
    return app.parse_args(["postprocess", "output.npy", *flags], exit_on_error=False)[1].kwargs


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_a_flag_of_every_command(run, command):
    words = run(f"{command.__name__} --help").out.split()
    options = SuppressionOptions if command.__name__ == "nms" else DecodingOptions
    for name in options.__annotations__:
        assert f"--{name.replace('_', '-')}" in words


def test_every_flag_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text("utf-8")
    for name in DecodingOptions.__annotations__:
        assert f"`--{name.replace('_', '-')}" in manual


def test_version(run):
    assert run("--version") == (0, f"{__version__}\n", [])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--conf", "0.5"], {"score_threshold": 0.5}),
        (["--iou=0"], {"iou_threshold": 0}),
        (
            ["--conf", "hot dog = .5, default=0"],
            {"score_threshold": {"hot dog": 0.5, "default": 0}},
        ),
        (["--iou", "0.4", "--iou", "3=0.7"], {"iou_threshold": {"default": 0.4, "3": 0.7}}),
        (["--classes", "person, 16", "--classes", "cat"], {"classes": ["person", "16", "cat"]}),
        (["--class-names", "face"], {"class_names": ["face"]}),
        (["--class-names", "St. Bernard,cat/dog"], {"class_names": ["St. Bernard", "cat/dog"]}),
        (["--class-names", "no.1,"], {"class_names": ["no.1"]}),
        (["--input-shape", "640"], {"input_shape": (640, 640)}),
        (["--input-shape", "384x640"], {"input_shape": (384, 640)}),
        (["--no-normalized", "--multi-label"], {"normalized": False, "multi_label": True}),
        (["--method", "none", "--max-detections", "0"], {"method": "none", "max_detections": 0}),
    ],
)
def test_only_the_options_given_reach_the_library(flags, options):
    assert parsed(*flags) == options


@pytest.mark.parametrize("name", ["pets.txt", "pets", "cats,dogs.txt"])
def test_class_names_come_from_a_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path(name).write_text("cat\ndog, large\n")
    assert parsed("--class-names", name) == {"class_names": ["cat", "dog, large"]}


@pytest.mark.parametrize(
    ("flags", "labels"),
    [
        ("--conf cup=0.99,default=0.25", ["dining table"]),
        ("--classes 'dining table'", ["dining table"]),
        ("--classes 41", ["cup"]),
        ("--max-detections 1", ["cup"]),
    ],
)
def test_flags_take_effect(run, flags, labels):
    assert run(f"postprocess output.npy {flags} -o -").records[0]["labels"] == labels


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--conf 0,5", "decimal comma: write 0.5"),
        ("--iou cup=0,1", "decimal comma: write 0.1"),
        ("--method soft,sigma=0,3", "decimal comma: write 0.3"),
        ("--conf 0.2,0.5", "two values for 'default'"),
        ("--conf high", "--conf: 'high' is not a number"),
        ("--classes a,,b", "empty item"),
        ("--input-shape 0x640", "is not a size"),
        ("--class-names coco.names", "coco.names: no such file"),
        ("--overlap most", "ciou"),
        ("--confidence 0.5", "--confidence"),
    ],
)
def test_a_bad_flag_gets_one_line_and_status_2(run, flags, message):
    outcome = run(f"postprocess output.npy {flags}")
    assert message in outcome.error
    assert outcome.status == 2


@pytest.mark.parametrize(
    ("line", "stray"),
    [
        ("detect photo.png -m model.onnx --classes person dog", "dog"),
        ("detect photo.png -m model.onnx --classes dining table", "table"),
        ("postprocess output.npy photo.png", "photo.png"),
    ],
)
def test_a_stray_word_is_named_with_its_cure(run, line, stray):
    assert f"'{stray}' belongs to no flag: join a list with commas" in run(line).error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("detect photo.png", "--model is required"),
        ("detect -m model.onnx", "IMAGE is required"),
        ("embed model.onnx", "--output is required"),
        ("inspect", "--model is required"),
        ("detect photo.png -m", "-m requires an argument"),
    ],
)
def test_what_is_missing_is_named(run, line, message):
    assert message in run(line).error


@pytest.mark.parametrize("line", ["inspect {} --conf 0.3", "embed {} -o ready.onnx"])
def test_every_command_takes_its_model_after_m(run, line):
    outcome = run(line.format("-m model.onnx"))
    assert (outcome.status, outcome.out) == (0, run(line.format("model.onnx")).out)


@pytest.mark.parametrize("line", ["detect photo.png -m model.onnx --format csv", "nms r.json"])
def test_dev_stdout_is_standard_output(run, line):
    run("detect photo.png -m model.onnx -o r.json")
    outcome = run(f"{line} -o /dev/stdout")
    assert (outcome.status, outcome.out) == (0, run(f"{line} -o -").out)
