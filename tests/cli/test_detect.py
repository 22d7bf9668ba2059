from pathlib import Path

import pytest

import boxcull
from boxcull.formats.files import read_detections


@pytest.mark.parametrize("resize", ["letterbox", "stretch"])
def test_detect_agrees_with_postprocess(run, resize):
    flags = f"--resize {resize} --conf 0.01 --iou 0.6 -o -"
    detected = run(f"detect photo.png -m model.onnx --providers CPUExecutionProvider {flags}")
    assert detected.notes == []
    assert detected.records == run(f"postprocess output.npy --image photo.png {flags}").records


def test_a_real_model_gives_what_the_library_does(run, assets):
    model, photo = assets / "models/yolov8n.onnx", assets / "coco/images/000000000139.jpg"
    assert run(f"detect '{photo}' --model '{model}' -o results.json").status == 0
    [(_, detections)] = read_detections("results.json")
    assert len(detections) > 5
    assert detections == boxcull.Detector(model)(photo)


def test_unreadable_images_are_reported_and_the_rest_go_on(run):
    Path("cut.png").write_bytes(Path("photo.png").read_bytes()[:999])
    status, _, notes = run("detect cut.png photo.png absent.png -m model.onnx -o results.json")
    assert status == 1
    assert "cut.png" in notes[0]
    assert "absent.png" in notes[1]
    assert "2 of 3 images could not be read" in notes[-1]
    assert [record.path for record in read_detections("results.json")] == ["photo.png"]


@pytest.mark.parametrize("images", ["a.png", "a.png b.png"])
def test_old_results_stay_if_no_image_can_be_read(run, images):
    Path("results.json").write_text("old")
    assert run(f"detect {images} -m model.onnx -o results.json").status == 1
    assert Path("results.json").read_text() == "old"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-m model.onnx", "IMAGE"),
        ("photo.png", "--model"),
        ("photo.png -m absent.onnx", "'absent.onnx' does not exist"),
        ("absent.png -m model.onnx", "'absent.png' does not exist"),
        ("photo.png -m model.onnx --threads 0", "--threads must be"),
        ("photo.png -m model.onnx --providers Abacus", "'Abacus' is not available"),
        ("photo.png -m model.onnx --input-shape 320", "leave --input-shape out"),
        ("photo.png photo2.png -m model.onnx --classes cupp", "--classes names the unknown class"),
    ],
)
def test_mistakes_get_one_line(run, line, message):
    assert message in run(f"detect {line}").error
