"""Every command, when what it writes has nowhere to go."""

import contextlib
import os
import resource
import shutil
import sys
from pathlib import Path

import pytest

from boxcull.cli.app import COMMANDS
from tests.clips import clip

DETECT = "detect photo.png -m model.onnx"
VIDEO = "detect clip.mp4 -m model.onnx"
LABELLED = "images -m model.onnx --labels labels"
TO_FILES = [
    *(f"{DETECT} -o new{suffix}" for suffix in (".json", ".jsonl", ".csv", "/")),
    f"{DETECT} -o new.json --format coco",
    f"{DETECT} --draw new.jpg",
    f"{DETECT} --explain new.png",
    "detect images -m model.onnx -o new.jsonl --resume",
    "detect images -m model.onnx -o new.json --draw new/",
    *(f"{VIDEO} {flags}" for flags in ("-o new.jsonl", "--track -o new.txt", "--draw new.mp4")),
    "postprocess output.npy -o new.json",
    "postprocess output.npy --image photo.png --draw new.png",
    "nms saved.json -o new.json",
    "nms saved.json -o new.csv",
    f"tune {LABELLED} --method greedy -o new.toml",
    "tune images -m model.onnx --plot new.png",
    "embed model.onnx -o new.onnx",
]
TO_STANDARD_OUTPUT = [
    DETECT,
    f"{DETECT} --format jsonl",
    f"{VIDEO} -o -",
    "inspect model.onnx",
    "postprocess output.npy",
    "nms saved.json -o -",
    f"evaluate {LABELLED}",
    f"evaluate {LABELLED} --json",
    "tune images -m model.onnx",
    "bench photo.png -m model.onnx --runs 1",
    "--help",
]


@pytest.fixture(autouse=True)
def inputs(run):
    Path("images").mkdir(), Path("labels").mkdir()
    for name in "abcd":
        shutil.copy("photo.png", f"images/{name}.png")
        Path(f"labels/{name}.txt").write_text("41 0.485 0.4 0.4 0.72\n")
    clip(Path("clip.mp4"))
    assert run(f"{DETECT} -o saved.json").status == 0


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def errors(outcome):
    return [note for note in outcome.notes if not note.startswith(("Assuming", "Boxes", "Classes"))]


@contextlib.contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_every_command_is_tried():
    tried = {line.split()[0] for line in TO_FILES + TO_STANDARD_OUTPUT}
    assert tried >= {command.__name__ for command in COMMANDS}


@pytest.mark.parametrize("line", TO_FILES)
def test_a_disk_that_fills_gives_one_line_and_no_file(run, line):
    before = files()
    with room_for(10):
        outcome = run(line)
    [error] = errors(outcome)
    assert outcome.status == 1
    assert error.startswith("error: new")
    assert "file too large" in error
    assert files() == before


@pytest.mark.parametrize("share", [0.3, 0.95])
def test_a_video_that_stops_halfway_is_not_left(run, share):
    assert run(f"{VIDEO} --draw whole.mp4").status == 0
    before = files()
    with room_for(int(share * Path("whole.mp4").stat().st_size)):
        outcome = run(f"{VIDEO} --draw new.mp4")
    [error] = errors(outcome)
    assert error.startswith("error: new.mp4: file too large")
    assert files() == before


def run_into(stream, run, line):
    with stream, contextlib.redirect_stdout(stream):
        return run(line)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("line", TO_STANDARD_OUTPUT)
def test_standard_output_on_a_full_disk_gives_one_line(run, line):
    outcome = run_into(Path("/dev/full").open("w"), run, line)  # noqa: SIM115
    [error] = errors(outcome)
    assert outcome.status == 1
    assert error.startswith("error: no space left on device: free some space")


@pytest.mark.parametrize("line", TO_STANDARD_OUTPUT)
def test_a_closed_pipe_ends_quietly(run, line):
    reader, writer = os.pipe()
    os.close(reader)
    outcome = run_into(os.fdopen(writer, "w"), run, line)
    assert (outcome.status, errors(outcome)) == (141, [])
