import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from boxcull.batch.journal import Journal, journal_path
from boxcull.formats.files import read_detections

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL and locks")

# The command, killed as it is about to make its nth call of one function.
DOOMED = """
import itertools, os, pkgutil, signal, sys
from boxcull.cli import main
owner, name, nth, *arguments = sys.argv[1:]
owner, calls = pkgutil.resolve_name(owner), itertools.count(1)
function = getattr(owner, name)
def doomed(*args, **kwargs):
    if next(calls) == int(nth):
        os.kill(os.getpid(), signal.SIGKILL)
    return function(*args, **kwargs)
setattr(owner, name, doomed)
main(arguments)
"""
ENTERING = "boxcull.batch.journal:Journal _add"
WRITING = "boxcull.formats.files:Writer write"
RENAMING = "pathlib:Path replace"
ENDING = "boxcull.batch.journal:Journal __exit__ 1"
LINE = "detect in -m model.onnx -o r.jsonl"


def kill(line, point):
    # The folder has changed, and a relative PYTHONPATH would lead nowhere.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", DOOMED, *point.split(), *shlex.split(line)]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ended.returncode == -signal.SIGKILL, ended.stderr


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def tear(path, count):
    os.truncate(path, path.stat().st_size - count)


@pytest.fixture
def stopped(run, photos, monkeypatch):
    """LINE, interrupted after five images."""

    def interrupt(journal, image, detections):
        if image.as_posix() == photos[5]:
            raise KeyboardInterrupt
        add(journal, image, detections)

    add = Journal._add
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "_add", interrupt)
        assert "--resume" in run(LINE).notes[0]


@pytest.mark.parametrize("output", ["r.jsonl", "r.csv", "r.json", "labels/"])
def test_after_kills_the_files_are_those_of_one_run(run, photos, output):
    line = f"detect in -m model.onnx -o in/out/{output} --draw in/out/pictures"
    assert run(line).status == 0
    expected = contents("in/out")
    shutil.rmtree("in/out")
    path = Path("in/out", output)

    kill(line, f"{WRITING} 4")
    tear(journal_path(path, path.is_dir()), 20)
    if path.is_file():
        tear(path, 9)
    kill(f"{line} --resume", f"{RENAMING} 4")
    kill(f"{line} --resume", ENDING)
    status, _, notes = run(f"{line} --resume --threads 1")
    assert (status, notes[0]) == (0, "Resuming after 12 of 12 images.")
    assert contents("in/out") == expected


@pytest.mark.parametrize("format", ["jsonl", "coco"])
def test_an_older_output_is_replaced_as_the_first_run_meant_to(run, photos, format):
    line = f"{LINE} --format {format}"
    run(line)
    expected = Path("r.jsonl").read_bytes()
    Path("r.jsonl").write_text("older")
    kill(line, f"{WRITING} 1")
    assert run(f"{line} --resume").status == 0
    assert Path("r.jsonl").read_bytes() == expected


def change_model():
    model = onnx.load("model.onnx")
    model.doc_string = "trained again"
    onnx.save(model, "model.onnx")


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (change_model, "", "the model changed"),
        (None, "--conf 0.5", "--score-threshold changed"),
        (None, "--tile 64", "--tile changed"),
        (None, "--format csv", "--format changed"),
        (None, "--draw out", "--draw"),
        (lambda: Path("in/a/1.png").unlink(), "", "in/a/1.png is no longer"),
        (lambda: shutil.copy("photo.png", "in/a/1.png"), "", "in/a/1.png changed"),
        (lambda: Path("r.jsonl").write_text("other results"), "", "was changed after"),
        (lambda: Path(".r.jsonl.resume").unlink(), "", "nothing to resume"),
        (lambda: Path(".r.jsonl.resume").write_bytes(b"\xff\0\n"), "", "nothing to resume"),
        (lambda: Path(".r.jsonl.resume").write_text("[]\n"), "", "nothing to resume"),
    ],
)
def test_another_job_is_refused_and_nothing_is_touched(run, stopped, change, flags, message):
    if change:
        change()
    before = contents(".")
    status, _, notes = run(f"{LINE} --resume {flags}")
    assert status == 1
    assert message in notes[-1]
    assert contents(".") == before


def test_a_moved_model_new_images_and_a_lost_output_are_fine(run, stopped):
    Path("model.onnx").rename("moved.onnx")
    Path("r.jsonl").unlink()
    shutil.copy("photo.png", "in/z.png")
    assert run("detect in -m moved.onnx -o r.jsonl --resume").status == 0
    run("detect in -m moved.onnx -o whole.jsonl --resume")
    assert Path("r.jsonl").read_bytes() == Path("whole.jsonl").read_bytes()


def test_without_resume_a_job_starts_again(run, stopped):
    assert run(f"{LINE} --conf 0.999").notes == ["Wrote 0 detections in 12 images to r.jsonl"]


def test_two_runs_cannot_write_one_output(run, stopped):
    with Journal(Path("r.jsonl"), False, {}):
        assert "another run is writing" in run(f"{LINE} --resume").error


@pytest.mark.parametrize("output", ["r.jsonl", "r.csv", "r.json", "r.json --format coco", "r/"])
def test_mended_images_are_done_alone_and_join_the_rest(run, photos, output):
    line = f"detect in -m model.onnx --draw out/pictures -o out/{output}"
    assert run(line).status == 0
    expected, originals = contents("out"), contents("in")
    shutil.rmtree("out")
    broken = [Path(path) for path in photos[-2:]]
    for path in broken:
        tear(path, 60)
    for flags in ("", "--resume"):
        status, _, notes = run(f"{line} {flags}")
        assert status == 1
        assert "2 of 12" in notes[-1]
        assert "--resume" in notes[-1]
    for done, path in enumerate(broken, 10):
        path.write_bytes(originals[path])
        status, _, notes = run(f"{line} --resume")
        assert (status, notes[0]) == (done == 10, f"Resuming after {done} of 12 images.")
    assert contents("out") == expected


@pytest.mark.parametrize("output", ["r.jsonl", "r.json"])
def test_an_output_edited_after_images_were_skipped_is_not_replaced(run, photos, output):
    tear(Path(photos[3]), 60)
    run(f"detect in -m model.onnx -o {output}")
    shutil.copy("photo.png", photos[3])
    Path(output).write_text("edited")
    assert "was changed" in run(f"detect in -m model.onnx -o {output} --resume").notes[-1]
    Path(output).rename("edited")
    assert Path("edited").read_text() == "edited"
    assert run(f"detect in -m model.onnx -o {output} --resume").status == 0
    assert [path for path, _ in read_detections(output)] == [*photos[:3], *photos[4:], photos[3]]
