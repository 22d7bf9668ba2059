import numpy as np
import pytest

import boxcull
from boxcull import Transform
from boxcull.formats.files import read_detections
from tests.detector.test_heads import DETR


def test_the_table_and_what_was_assumed(run):
    status, out, notes = run("postprocess output.npy --image photo.png")
    title, header, cup, table = out.splitlines()
    assert (status, title) == (0, "photo.png: 2 detections")
    assert header.split() == ["label", "class", "score", "x1", "y1", "x2", "y2"]
    assert cup.split()[:2] == ["cup", "41"]
    assert table.split()[:3] == ["dining", "table", "60"]
    assert notes == [
        "Assuming a centred letterbox to an input 640 high and 640 wide "
        "(if not, pass --resize or --input-shape)."
    ]


@pytest.mark.parametrize(
    ("flags", "transform", "said"),
    [
        ("", None, "pixels of the model's input"),
        ("--image photo.png", Transform.letterbox((400, 600), 640), "letterbox"),
        ("--image photo.png --resize stretch", Transform.stretch((400, 600), 640), "stretch"),
    ],
)
def test_results_are_the_librarys(run, recorded, flags, transform, said):
    status, out, notes = run(f"postprocess output.npy {flags} -o new/results.json")
    assert (status, out, notes[1]) == (0, "", "Wrote 2 detections in 1 image to new/results.json")
    assert said in notes[0]
    expected = (transform and "photo.png", boxcull.postprocess(recorded, transform))
    assert read_detections("new/results.json") == [expected]


def test_an_input_shape_is_height_first(run):
    output = np.zeros((1, 84, 5040), np.float32)
    output[0, :5, 0] = 320, 192, 576, 384, 0.9
    np.save("wide.npy", output)
    assert "--input-shape" in run("postprocess wide.npy --image photo.png").error
    [record] = run("postprocess wide.npy --image photo.png --input-shape 384x640 -o -").records
    assert record["boxes"] == [[0, 0, 600, 400]]


def test_a_batch_gives_a_record_for_each_image(run, folder, recorded):
    np.savez("batch.npz", np.concatenate([recorded, recorded * 0]))
    (folder / "second.png").symlink_to("photo.png")
    records = run("postprocess batch.npz --image photo.png --image second.png -o -").records
    assert [(r["path"], len(r["boxes"])) for r in records] == [("photo.png", 2), ("second.png", 0)]
    assert run("postprocess batch.npz").out.endswith("batch.npz[1]: 0 detections\n")
    assert "for 2 images, not 1" in run("postprocess batch.npz --image photo.png").error


def test_an_output_with_no_batch_axis_is_one_image(run, recorded):
    np.save("bare.npy", recorded[0])
    assert run("postprocess bare.npy -o -").records == run("postprocess output.npy -o -").records


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("output.npy --resize stretch", "add --image"),
        ("output.npy --draw out.png", "add --image"),
        ("output.npy --font a.ttf", "add --draw"),
        ("output.npy --image absent.png", "'absent.png' does not exist"),
        ("absent.npy", "absent.npy: no such file or directory: check the path"),
        ("photo.png", "photo.png is not a .npy or .npz file"),
    ],
)
def test_mistakes_get_one_line(run, line, message):
    assert message in run(f"postprocess {line}").error


def test_users_text_stays_text(run):
    names = ",".join(["[bold]:cat:\x1b[2J"] * 80)
    out = run(f"postprocess output.npy --class-names '{names}'").out
    assert "[bold]:cat:\\x1b[2J" in out
    assert "\x1b" not in out


def test_a_narrow_terminal_cuts_no_digits(run, monkeypatch):
    wide = run("postprocess output.npy")
    monkeypatch.setenv("COLUMNS", "20")
    assert run("postprocess output.npy") == wide


def test_outputs_are_picked_by_name_and_the_resize_follows_the_head(run):
    np.savez("detr.npz", **{name: np.float32(values) for name, values in DETR.items()})
    outcome = run("postprocess detr.npz --image photo.png -o -")
    assert outcome.records[0]["boxes"] == [[150, 150, 450, 250]]
    assert "a stretch" in outcome.notes[0]


def test_yolox_is_padded_right_and_below(run):
    output = np.zeros((1, 3549, 85), np.float32)
    output[0, 0, :6] = 1, 1, 0, 0, 0.9, 0.9
    np.save("yolox.npy", output)
    [record] = run("postprocess yolox.npy --image photo.png --head yolox -o -").records
    np.testing.assert_allclose(record["boxes"], np.array([[4, 4, 12, 12]]) * 600 / 416, atol=0.05)


@pytest.mark.parametrize(
    ("flags", "extras", "more", "column", "cell"),
    [
        ("--head end2end-obb", [np.pi / 6], [], "degrees", "30.0"),
        ("--head end2end-pose --keypoint-shape 2x3", [9, 9, 1, 9, 9, 0], [], "keypoints", "1/2"),
        ("--head end2end-seg", [1] * 32, [np.ones((1, 32, 16, 16))], "mask area", "512"),
    ],
)
def test_the_table_shows_each_geometry(run, flags, extras, more, column, cell):
    np.savez("rows.npz", np.float32([[[16, 24, 48, 40, 0.9, 0, *extras]]]), *more)
    _, header, row = run(f"postprocess rows.npz {flags}").out.splitlines()
    assert header.endswith(column)
    assert row.split()[-1] == cell
