import io
import json
from pathlib import Path

import numpy as np
import pytest

import boxcull
from boxcull import Detections, read_detections, write_detections

CUPS = """{"cup": [[59, 120, 137, 368, 0.124648176], [221, 89, 369, 367, 0.35818103],
[54, 154, 148, 382, 0.136387690]], "mug": []}"""
SHEET = (
    "\ufeffRun 7\r\nLeft;Top;Width;Height;Conf;Label;=Note\r\n"
    '0;0;10,00;5;0,80;cup;007\r\n0;0;10;10;0,90;cup;=A1\r\n-1;0;10;10;0,7;mug;"a;b"\r\n'
)


def test_the_plain_form_keeps_its_text(run):
    Path("cups.json").write_text(CUPS)
    assert run("nms cups.json --iou 0.2").out == (
        '{"cup": [[221, 89, 369, 367, 0.35818103], [54, 154, 148, 382, 0.136387690]],\n'
        ' "mug": []}\n'
    )


def test_a_sheet_comes_back_as_it_was_saved(run):
    Path("in.csv").write_bytes(SHEET.encode())
    assert run("nms in.csv --method soft,decay=linear -o out.csv").status == 0
    assert Path("out.csv").read_bytes().decode() == (
        "\ufeffRun 7\r\nLeft;Top;Width;Height;Conf;Label;'=Note\r\n"
        '0;0;10;10;0,90;cup;\'=A1\r\n-1;0;10;10;0,7;mug;"a;b"\r\n0;0;10,00;5;0,4;cup;007\r\n'
    )


def test_columns_that_a_conversion_leaves_out_are_named(run):
    Path("in.csv").write_bytes(SHEET.encode())
    assert "Left out, since json has no place for it: =Note" in run("nms in.csv -o o.json").notes


@pytest.mark.parametrize("method", ["greedy", "soft", "matrix", "merge", "none"])
@pytest.mark.parametrize(
    "format", ["json", "jsonl", "csv", "coco", "coco-results", "yolo", "plain"]
)
def test_every_format_and_method_equals_suppress(run, format, method):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 60, (30, 2))
    found = Detections(
        np.hstack([corners, corners + rng.uniform(50, 90, (30, 2))]),
        rng.random(30),
        np.arange(30) // 15,
        image_shape=(400, 600),
        keypoints=None if format == "plain" else rng.random((30, 2, 3)),
    )
    write_detections("in", [("photo.png", found)], format)
    images = {"images": "."} if format == "yolo" else {}
    flags = "-o out/" if format == "yolo" else f"-o out --format {format}"
    assert run(f"nms in --method {method} --conf 0.1 {flags}").status == 0
    [(_, left)] = read_detections("out", **images)
    expected = boxcull.suppress(found, method=method, score_threshold=0.1)
    left = left[np.argsort(-left.scores)]
    np.testing.assert_allclose(left.to_array(), expected.to_array(), atol=1e-5)
    if format != "plain":
        np.testing.assert_allclose(left.keypoints, expected.keypoints, atol=1e-5)


def test_images_are_suppressed_apart_and_keys_pass_through(run):
    one = {"image_id": 1, "category_id": 3, "bbox": [0, 0, 9, 9], "score": 0.9, "mine": "x"}
    Path("in.json").write_text(json.dumps([one, one | {"score": 0.5}, one | {"image_id": 2}]))
    outcome = run("nms in.json")
    assert json.loads(outcome.out) == [one, one | {"image_id": 2}]
    assert outcome.notes == ["Kept 2 of 3 detections in 2 images"]


def test_class_names_for_a_file_of_ids(run):
    Path("in.csv").write_text("x1,y1,x2,y2,score,class\n0,0,9,9,.5,0\n0,0,9,9,.6,1\n")
    out = run("nms in.csv --class-names cat,dog --classes cat --format plain").out
    assert json.loads(out) == {"cat": [[0, 0, 9, 9, 0.5]]}


def test_standard_input(run, monkeypatch):
    text = b"x1,y1,x2,y2,score\n0,0,9,9,.5\n0,0,9,9,.6\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))
    assert run("nms -").out == "x1,y1,x2,y2,score\n0,0,9,9,.6\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o cups.json", "would overwrite the input"),
        ("--class-names a,b", "names its classes already"),
        ("--images .", "--images is for yolo"),
        ("--classes cop", "did you mean 'cup'"),
        ("--format coco", "--format coco names each image"),
        ("--overlap mask", "have none"),
    ],
)
def test_failures(run, flags, message):
    Path("cups.json").write_text(CUPS)
    assert message in run(f"nms cups.json {flags}").error
    assert Path("cups.json").read_text() == CUPS


@pytest.mark.parametrize("flags", ["r.jsonl", "r.csv", "r/", "r.json --format coco"])
def test_detect_writes_every_format(run, flags):
    assert run(f"detect photo.png -m model.onnx -o {flags}").status == 0
    [(_, found)] = read_detections(flags.split()[0], images="." if flags == "r/" else None)
    expected = boxcull.Detector("model.onnx")("photo.png")
    np.testing.assert_allclose(found.boxes, expected.boxes, atol=1e-4)
    assert found.labels == expected.labels


def test_the_columns_that_keep_rows_apart_are_named(run):
    Path("in.csv").write_text("camera,x1,y1,x2,y2,score,art\n1,0,0,9,9,.5,a\n1,0,0,9,9,.6,b\n")
    assert run("nms in.csv").notes[1:] == [
        'All rows were taken as one class: if a column tells it, name it "class".',
        "Took the image from 'camera'.",
        "These columns keep no rows apart: 'art'.",
    ]


def test_a_backslash_in_a_name_costs_no_labels(run):
    Path("images/back").mkdir(parents=True)
    names = ["back/slash", "back\\slash", "slash"]
    for name in names:
        Path(f"images/{name}.png").write_bytes(Path("photo.png").read_bytes())
    assert run("detect images -m model.onnx -o labels/").status == 0
    assert sorted(Path("labels").rglob("*.txt")) == [Path(f"labels/{name}.txt") for name in names]
    assert json.loads(run("evaluate images -m model.onnx -l labels --json").out)["f1"] == 1
    Path("labels/back\\slash.txt").unlink()
    assert [bool(len(found)) for _, found in read_detections("labels")] == [True, False, True]


def test_a_name_from_windows_gives_its_last_part(run):
    found = Detections([[0, 0, 5, 5]], [1], image_shape=(9, 9))
    write_detections("labels/", [("C:\\photos\\a.jpg", found)])
    assert Path("labels/a.txt").exists()
