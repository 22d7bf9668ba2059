from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import boxcull


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file())


@pytest.mark.parametrize(
    "command", ["detect photo.png -m model.onnx", "postprocess output.npy --image photo.png"]
)
def test_the_picture_is_the_librarys(run, command):
    assert run(f"{command} --draw drawn.png").notes[-1] == "Drew drawn.png"
    with Image.open("photo.png") as photo, Image.open("drawn.png") as drawn:
        expected = boxcull.draw(photo, boxcull.Detector("model.onnx")(photo))
        np.testing.assert_array_equal(drawn, expected)


@pytest.mark.parametrize(
    ("images", "target", "pictures"),
    [
        ("a/x.png", "out/y.JPG", ["y.JPG"]),
        ("a/x.png", "out", ["x.png"]),
        ("a/x.png", "out/v1.2/", ["v1.2/x.png"]),
        ("a/x.png b/x.jpg b/x.gif", "out", ["x.gif.png", "x.jpg", "x.png"]),
        ("in/a/x.png in/b/x.png in/y.png", "out", ["a/x.png", "b/x.png", "y.png"]),
        ("a/x.png a/../b/X.png", "out", ["a/x.png", "b/X.png"]),
    ],
)
def test_each_image_gets_a_picture_of_its_own(run, folder, images, target, pictures):
    for path in map(Path, images.split()):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (60, 40)).save(path)
    assert run(f"detect {images} -m model.onnx --draw {target}").status == 0
    assert files_in(folder / "out") == pictures


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o results.xlsx", "names no format"),
        ("-o .", "is not empty"),
        ("--format yolo", "add -o FOLDER"),
        ("-o results.csv --dataset photo.png", "is for coco and coco-results"),
        ("-o results.jpg", "use --draw"),
        ("-o photo.png/results.json", "not a directory"),
        ("--draw picture.gif", "end it in .jpg"),
        ("--draw -", "a file or a folder"),
        ("--draw picture.png --font photo.png", "cannot be loaded"),
        ("second.png --draw picture.png", "for 2 images: name a folder"),
        ("--draw .", "would overwrite the input photo.png"),
    ],
)
def test_paths_are_checked_before_the_model_is_loaded(run, folder, flags, message):
    before = files_in(folder)
    assert message in run(f"detect -m absent.onnx photo.png {flags}").error
    assert files_in(folder) == before


@pytest.mark.parametrize("flag", ["-o link.json", "--draw link.png"])
@pytest.mark.parametrize("source", ["photo.png", "data", "font.ttf", "names.txt"])
@pytest.mark.parametrize("command", ["detect photo.png -m", "postprocess --image photo.png"])
def test_no_input_is_overwritten(run, command, source, flag):
    for name in ("data", "font.ttf", "names.txt"):
        Path(name).write_text("precious")
    Path(flag.split()[1]).symlink_to(source)
    flags = flag if "--draw" in flag else f"{flag} --draw out"
    error = run(f"{command} data --font font.ttf --class-names names.txt {flags}").error
    assert f"would overwrite the input {source}" in error
