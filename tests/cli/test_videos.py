import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import boxcull
from boxcull import Video, read_detections
from boxcull.cli.video_flags import VideoFlags
from tests.clips import clip, cut

DETECT = "detect a.mp4 -m model.onnx"


@pytest.fixture(autouse=True)
def video(folder):
    return clip(folder / "a.mp4", range(0, 2000, 100), shape=(400, 600), noise=30)


@pytest.mark.parametrize("name", ["r.json", "r.jsonl", "r.csv", "r.txt"])
def test_tracks_and_a_drawn_video(run, name):
    outcome = run(f"{DETECT} --track --smoothing 0.2 --stride 7 -o {name} --draw out.mp4")
    assert outcome.status == 0
    found = [(r.frame, r.detections.track_ids.tolist()) for r in read_detections(name)]
    assert found == [(n, [1, 2]) for n in (0, 7, 14)]
    drawn, plain = list(Video("out.mp4")), next(iter(Video("a.mp4")))
    assert [frame.time for frame in drawn] == [0, 0.7, 1.4]
    assert abs(drawn[0].image.astype(int) - plain.image).max() > 100


def test_standard_output_gets_tables_or_lines(run):
    assert "a.mp4, frame 10, 1.00 s: 2 detections" in run(f"{DETECT} --stride 10").out
    lines = run(f"{DETECT} --stride 10 -o -").out.splitlines()
    assert [json.loads(line)["time"] for line in lines] == [0, 1]


@pytest.mark.parametrize("views", ["--tile 400", "--scales 1,1.5"])
def test_views_combine_with_tracking(run, views):
    assert run(f"{DETECT} {views} --track --stride 10 -o r.csv").status == 0
    first, second = (found.track_ids.tolist() for _, found in read_detections("r.csv"))
    assert first == second
    assert len(first) > 2


def test_a_cut_video_fails_but_keeps_its_frames_and_the_next_video(run, folder, video):
    cut(video, 0.6)
    clip(folder / "b.mkv", [0], shape=(400, 600))
    outcome = run("detect a.mp4 b.mkv -m model.onnx -o r.json --draw out/")
    *first, last = read_detections("r.json")
    assert (outcome.status, last.path, last.frame) == (1, "b.mkv", 0)
    assert f"is cut short: reading stopped after frame {first[-1].frame}," in outcome.notes[-1]
    assert len(list(Video("out/a.mp4"))) == len(first) > 5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{DETECT} --smoothing 0", "--smoothing is for tracking: add --track"),
        (f"{DETECT} --track --low-score 2", "--low-score"),
        (f"{DETECT} --stride 0", "--stride must be"),
        (f"{DETECT} --no-audio", "add --draw"),
        (f"{DETECT} --explain why.png", "--explain is for images"),
        (f"{DETECT} -o out.mp4", "use --draw"),
        (f"{DETECT} -o labels/", "no place for frames"),
        (f"{DETECT} --draw out.png", "end it in .mp4"),
        (f"{DETECT} --draw .", "would overwrite the input"),
        ("detect a.mp4 photo.png -m model.onnx", "separate runs"),
        ("detect photo.png -m model.onnx --track", "--track is for videos"),
        ("detect photo.png -m model.onnx --bridge 0", "--bridge is for videos"),
        ("detect b.mp4 -m model.onnx", "does not exist"),
    ],
)
def test_mistakes(run, line, message):
    assert message in run(line).error


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_playable_video_and_the_same_frames_as_results(folder, number):
    clip(folder / "a.mp4", range(0, 100_000, 100), sound="aac")
    arguments = f"-m boxcull {DETECT} -o - --format json --draw out.mp4".split()
    environment = os.environ | {"PYTHONPATH": str(Path(boxcull.__file__).parents[1])}
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, env=environment
    ) as process:
        start = process.stdout.read(5000)
        process.send_signal(number)
        records = json.loads(start + process.stdout.read())["images"]
    assert process.returncode == 130
    assert 0 < len(list(Video("out.mp4"))) == len(records) < 1000
    assert not list(folder.glob(".*"))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({}, {}),
        ({"stride": 2}, {"min_hits": 1, "bridge": 1}),
        ({"stride": 10, "min_hits": 3}, {"min_hits": 3, "bridge": 0}),
    ],
)
def test_a_stride_reports_new_tracks_at_once(flags, expected):
    assert VideoFlags(track=True, **flags).tracker_options() == expected


@pytest.fixture
def clips(folder):
    for place in ("clips", "clips/old"):
        Path(place).mkdir()
        clip(folder / place / "v.mp4", [0], shape=(400, 600))


@pytest.mark.parametrize(
    ("pattern", "paths"),
    [("clips/**/*.mp4", ["clips/old/v.mp4", "clips/v.mp4"]), ("clips/old/*", ["clips/old/v.mp4"])],
)
def test_patterns_are_expanded(run, clips, pattern, paths):
    Path("clips/old/notes.txt").touch()
    assert run(f"detect '{pattern}' -m model.onnx --track -o r.json").status == 0
    assert [record.path for record in read_detections("r.json")] == paths


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("clips", '(2 .mp4): name videos in a run of their own, as "clips/old/*.mp4"'),
        ("clips --track", 'name them, as "clips/*.mp4"'),
        ("'clips/*.avi'", "no file matches"),
        ("clips/v.mp4 clips/old/v.mp4 --draw out/", "clips/v.mp4 and clips/old/v.mp4 would"),
    ],
)
def test_mistakes_with_several_videos(run, clips, arguments, message):
    assert message in run(f"detect {arguments} -m model.onnx").error


@pytest.mark.parametrize("flags", ["--conf 0.3", "--conf cup=0.4,0.3", "--threshold-inputs"])
def test_an_embedded_model_tracks_with_the_scores_that_it_has(run, flags):
    assert run(f"embed model.onnx -o ready.onnx {flags}").status == 0
    line = "detect a.mp4 -m ready.onnx --track --stride 10 -o r.json"
    assert run(line).status == 0
    assert [found.track_ids.tolist() for _, found in read_detections("r.json")] == [[1, 2]] * 2
    if "--conf" in flags:
        assert "--low-score is 0.2, and this embedded" in run(f"{line} --low-score 0.2").error


def test_a_frame_in_place_of_its_image_names_the_cure():
    with pytest.raises(TypeError, match=r"frame\.image"):
        boxcull.Detector("model.onnx")(next(iter(Video("a.mp4"))))
