import numpy as np
import pytest
from PIL import Image

COMMANDS = ["detect photo.png -m model.onnx", "postprocess output.npy --image photo.png"]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_picture_changes_no_result(run, command):
    plain = run(f"{command} --conf 0.1 -o -").records
    assert run(f"{command} --conf 0.1 -o - --explain why.png").records == plain
    with Image.open("why.png") as picture:
        assert picture.width > 3 * 600


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--explain photo.png", "would overwrite the input"),
        ("--explain a.png --draw a.png", "are one file"),
        ("--explain a.txt", "--explain a.txt: end it in"),
    ],
)
def test_bad_paths_are_refused_before_any_work(run, folder, command, flags, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cause in run(f"{command} {flags}").error
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    "command",
    [
        "detect a/1.png b/1.png -m model.onnx",
        "postprocess batch.npy --image a/1.png --image b/1.png",
    ],
)
def test_each_of_several_images_gets_its_own_picture(run, folder, recorded, command):
    np.save("batch.npy", np.concatenate([recorded, recorded]))
    for name, color in (("a", "black"), ("b", "gray")):
        (folder / name).mkdir()
        Image.new("RGB", (600, 400), color).save(f"{name}/1.png")
    assert "name a folder" in run(f"{command} --explain why.png").error
    assert run(f"{command} -o - --explain why").records == run(f"{command} -o -").records
    for name in "ab":
        run(f"detect {name}/1.png -m model.onnx --explain alone.png")
        assert (folder / "why" / name / "1.png").read_bytes() == (folder / "alone.png").read_bytes()
