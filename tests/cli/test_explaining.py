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
