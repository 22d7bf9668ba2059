import shutil
from pathlib import Path

import pytest

import boxcull
from boxcull.formats.files import read_detections


def names(outcome):
    return [record["path"] for record in outcome.records]


@pytest.mark.parametrize("images", ["in", "in/", "'in/**/*.png'", "'in/*'", "in in/b in/a/1.png"])
def test_folders_and_patterns_give_each_image_once_in_order(run, photos, images):
    Path("in/a/notes.txt").write_text("no image")
    Path("in/a/._0.png").write_text("macOS left this")
    assert names(run(f"detect {images} -m model.onnx -o -")) == photos


def test_results_are_the_librarys(run, photos):
    assert run("detect in -m model.onnx -o r.jsonl").status == 0
    detector = boxcull.Detector("model.onnx")
    assert read_detections("r.jsonl") == [(path, detector(path)) for path in photos]
    assert not list(Path().glob(".*"))


def test_odd_names_and_links(run, photos):
    Path("in/a").rename("in/[a]")
    Path("in/[a]/0.png").rename("in/[a]/0.PNG")
    Path("in/[a]/loop").symlink_to(".")
    assert len(names(run("detect in/[a] -m model.onnx -o -"))) == 4


@pytest.mark.parametrize("flags", ["", "--tile 64", "--flip", "--draw out"])
def test_an_unreadable_image_is_named_and_the_rest_go_on(run, photos, flags):
    Path(photos[5]).write_bytes(Path(photos[5]).read_bytes()[:60])
    status, _, notes = run(f"detect in -m model.onnx -o r.csv {flags}")
    assert status == 1
    assert notes[0].startswith(f"skipped: {photos.pop(5)!r}")
    assert [record.path for record in read_detections("r.csv")] == photos


def test_namesakes_keep_their_own_labels_and_pictures(run, photos):
    assert run("detect in -m model.onnx -o labels/ --draw out").status == 0
    assert sorted(Path("out").rglob("*.png")) == [Path("out", path[3:]) for path in photos]
    read = read_detections("labels", images="in")
    assert [(record.path, len(record.detections) > 0) for record in read] == [
        (path, True) for path in photos
    ]
    shutil.copy(photos[0], "in/a/0.jpg")
    assert "would share the label file" in run("detect in -m absent.onnx -o more/").error


@pytest.mark.parametrize("flag", ["--draw", "--explain"])
@pytest.mark.parametrize("images", ["in/b/c", "'in/b/c/**/*.png'", "link"])
def test_pictures_are_not_taken_for_inputs(run, photos, images, flag):
    Path("link").symlink_to("in/b/c")
    line = f"detect {images} -m model.onnx -o - {flag} in/b/c/out"
    assert len(names(run(line))) == len(names(run(line))) == 4


def test_a_folder_of_the_users_images_is_not_drawn_into(run, photos):
    assert "did not draw" in run("detect in -m model.onnx --draw in/b").error


@pytest.mark.parametrize(
    ("flags", "wrap"),
    [
        ("--tile 300", lambda d: boxcull.Tiled(d, 300)),
        (
            "--tile 200x300 --tile-overlap 16 --no-whole-image --max-detections 3",
            lambda d: boxcull.Tiled(d, (200, 300), 16, whole_image=False, max_detections=3),
        ),
        ("--flip", lambda d: boxcull.MultiScale(d, [1], flip=True)),
        ("--scales 1,1.5 --merge fuse", lambda d: boxcull.MultiScale(d, [1, 1.5], merge="fuse")),
        ("--tile 300 --flip", lambda d: boxcull.MultiScale(boxcull.Tiled(d, 300), [1], flip=True)),
    ],
)
def test_tiles_and_scales_are_the_librarys(run, flags, wrap):
    assert run(f"detect photo.png -m model.onnx -o r.json {flags}").status == 0
    [(_, found)] = read_detections("r.json")
    assert found == wrap(boxcull.Detector("model.onnx"))("photo.png")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--tile-overlap 0.3", "add --tile"),
        ("--no-whole-image", "add --tile"),
        ("--merge fuse", "add --flip, or --scales"),
        ("--keypoint-mirror 1,0", "add --flip"),
        ("--flip --method soft", "leave one of them out"),
        ("--tile 64 --tile-overlap 64", "--tile-overlap"),
        ("--scales 0", "--scales must be"),
        ("--tile 64 --explain why", "one run of the model"),
        ("--tile 64 --classes cupp", "unknown class"),
        ("--resume", "add -o PATH"),
        ("--scheduler 127.0.0.1:1 --threads 2", "--nthreads"),
        ("'in/*.jpeg'", "no file matches"),
    ],
)
def test_mistakes_get_one_line(run, photos, flags, message):
    assert message in run(f"detect -m model.onnx in {flags}").error


def test_a_folder_without_images_is_an_error(run):
    Path("empty").mkdir()
    assert "no image in empty" in run("detect empty -m model.onnx").error


@pytest.mark.parametrize("drawn", ["in", "in/a/0.png"])
@pytest.mark.parametrize("images", ["in", "'in/*'", "'in/**'", "'in/**/*.png'"])
def test_no_later_run_takes_pictures_unless_it_names_them(run, photos, drawn, images):
    assert run(f"detect {drawn} -m model.onnx --draw in/out/").status == 0
    outcome = run(f"detect {images} -m model.onnx -o -")
    assert names(outcome) == photos
    assert outcome.notes == ["Left out what boxcull drew in in/out: name a folder to take it."]
    pictures = sorted(path.as_posix() for path in Path("in/out").rglob("*.png"))
    for named in ("in/out", "'in/out/**/*.png'", "'*/out'"):
        assert names(run(f"detect {named} -m model.onnx -o -")) == pictures


@pytest.mark.parametrize("images", ["in", "'in/**/*'", "in in/a"])
def test_pictures_and_videos_that_are_left_out_are_counted(run, photos, images):
    shutil.copy(photos[0], "in/x.jfif")
    for name in ("y.heic", "a/y.HEIC", "z.gif", "street.mp4", "0.txt", "data.yaml", ".hidden.gif"):
        Path("in", name).touch()
    outcome = run(f"detect {images} -m model.onnx -o -")
    assert names(outcome) == [*photos, "in/x.jfif"]
    [line] = outcome.notes
    assert line.startswith("Left out 4 picture or video files (1 .gif, 2 .heic, 1 .mp4): ")


def test_a_picture_that_is_named_too_is_not_counted_as_left_out(run, photos):
    shutil.copy(photos[0], "in/z.gif")
    outcome = run("detect in 'in/*.gif' -m model.onnx -o -")
    assert (names(outcome), outcome.notes) == ([*photos, "in/z.gif"], [])
