import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import boxcull
from boxcull.cli.failures import with_flags


def boxcull_process(line, **arguments):
    command = [sys.executable, "-m", "boxcull", *line.split()]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **arguments)
    return done.returncode, [n for n in done.stderr.splitlines() if not n.startswith("Compiling")]


@pytest.mark.parametrize(
    ("message", "respelled"),
    [
        ("pass head=\"yolov5\" or head='yolov8'", "pass --head yolov5 or --head yolov8"),
        ("pass input_shape=(384, 640).", "pass --input-shape 384x640."),
        ("the model's size: pass input_shape=", "the model's size: pass --input-shape"),
        ("pass normalized=True or normalized=False", "pass --normalized or --no-normalized"),
        ("pass class_names, or use ids", "pass --class-names, or use ids"),
        ("classes names the class 'class_names'", "--classes names the class 'class_names'"),
        ("score_threshold['cat'] must be", "--score-threshold['cat'] must be"),
    ],
)
def test_options_are_respelled_as_flags(message, respelled):
    assert with_flags(message) == respelled


@pytest.mark.parametrize(
    "message", ["this head has 3 classes", "class_names.txt is empty", "a/class_names is empty"]
)
def test_english_and_paths_are_not_respelled(message):
    assert with_flags(message) == message


@pytest.mark.parametrize(
    ("failure", "status", "line"),
    [
        (KeyboardInterrupt(), 130, "Interrupted."),
        (MemoryError(), 1, "error: out of memory"),
        (ValueError("two\n  lines\x1b"), 1, "error: two lines\\x1b"),
        (KeyError("x"), 1, "error: KeyError: 'x' (a fault in boxcull: BOXCULL_DEBUG=1"),
    ],
)
def test_a_failure_midway_is_one_line_and_leaves_no_file(run, monkeypatch, failure, status, line):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr(boxcull, "draw", fail)
    before = set(Path().iterdir())
    outcome = run("detect photo.png -m model.onnx -o results.json --draw drawn.png")
    assert (outcome.status, len(outcome.notes)) == (status, 1)
    assert outcome.notes[0].startswith(line)
    assert set(Path().iterdir()) == before


def test_being_killed_politely_leaves_no_file(run, monkeypatch):
    monkeypatch.setattr(boxcull, "draw", lambda *_, **__: signal.raise_signal(signal.SIGTERM))
    before = set(Path().iterdir())
    assert run("detect photo.png -m model.onnx -o results.json --draw drawn.png").status == 130
    assert set(Path().iterdir()) == before


def test_the_traceback_is_there_on_request(run, monkeypatch):
    monkeypatch.setenv("BOXCULL_DEBUG", "1")
    with pytest.raises(FileNotFoundError):
        run("postprocess absent.npy")


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("flags", ["", "-o -", "--help"])
def test_a_closed_pipe_ends_quietly(flags):
    reader, writer = os.pipe()
    os.close(reader)
    outcome = boxcull_process(f"detect photo.png -m model.onnx {flags}", stdout=writer)
    os.close(writer)
    assert outcome == (141, [])


@pytest.mark.usefixtures("folder")
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_gets_one_line():
    with Path("/dev/full").open("w") as full:
        status, [line] = boxcull_process("detect photo.png -m model.onnx", stdout=full)
    assert status == 1
    assert line.startswith("error: no space left on device: free some space")


def test_a_write_that_fails_halfway_leaves_the_old_file(folder):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    Path("results.json").write_text("old")
    before = set(folder.iterdir())
    status, notes = boxcull_process(
        "postprocess output.npy -o results.json", preexec_fn=limit_file_size
    )
    assert status == 1
    assert notes[-1].startswith("error: results.json: file too large: raise the limit")
    assert (Path("results.json").read_text(), set(folder.iterdir())) == ("old", before)
