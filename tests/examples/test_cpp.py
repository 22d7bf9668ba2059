"""examples/cpp, as `make test-cpp` builds it."""

import json
import subprocess
from pathlib import Path

import pytest

PROGRAM = Path(__file__).parents[2] / "build" / "cpp" / "detect"


def run(*arguments):
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("model", "photo", "thresholds"),
    [
        ("ready", "upright", ()),
        ("ready", "turned", ()),
        ("ready", "upright", (0.05, 0.8)),
        ("fixed", "upright", ()),
    ],
)
def test_it_finds_what_python_finds(models, photos, assert_as_in_python, model, photo, thresholds):
    done = run(models[model], photos[photo], *thresholds)
    assert (done.returncode, done.stderr) == (0, "")
    assert "\x1b" not in done.stdout
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert_as_in_python(found, models[model], photos[photo], *thresholds)


def test_no_detections_is_no_output(models, photos):
    done = run(models["ready"], photos["upright"], 1, 0.5)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("model", "thresholds", "message"),
    [
        ("raw", (), "boxcull embed"),
        ("no-preprocess", (), "must take pixels"),
        ("not-a-model", (), "coffee.png"),
        ("fixed", (0.5, 0.5), "--threshold-inputs"),
        ("tiny", ("0,5", 0.5), "from 0 to 1"),
        ("tiny", (0.5, 45), "from 0 to 1"),
        ("tiny", (0.5,), "usage"),
    ],
)
def test_a_mistake_gets_one_line(models, photos, model, thresholds, message):
    done = run(models[model], photos["upright"], *thresholds)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert message in line


def test_a_file_that_is_no_picture_is_named(models):
    done = run(models["tiny"], models["raw"])
    assert done.returncode == 1
    assert "raw.onnx as a picture" in done.stderr
