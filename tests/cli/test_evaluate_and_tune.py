import io
import json
import shutil
from pathlib import Path

import pytest

from boxcull.cli.progress import tracked
from boxcull.coco_names import COCO_NAMES

MODEL = "images --model model.onnx"


@pytest.fixture(autouse=True)
def dataset(folder):
    """Four copies of the photo, each labelled with its cup alone."""
    Path("images").mkdir(), Path("labels").mkdir()
    for name in "abcd":
        shutil.copy("photo.png", f"images/{name}.png")
        Path(f"labels/{name}.txt").write_text("41 0.485 0.4 0.4 0.72\n")


def test_evaluate_says_what_each_figure_is_taken_at(run):
    out = run(f"evaluate {MODEL} --labels labels --conf 0.3 --classes cup").out
    assert out.splitlines()[1].split()[:6] == ["cup", "4", "4", "1.0000", "1.0000", "1.0000"]
    assert "F1 are at scores above 0.3" in out
    assert "mAP is at scores above 0.001" in out


def test_saved_detections_give_the_figures_of_the_model(run):
    images = " ".join(f"images/{name}.png" for name in "abcd")
    run(f"detect {images} --model model.onnx --conf 0.001 -o found.json")
    direct, saved = (
        json.loads(run(f"evaluate {source} --labels labels --json").out)["by_class"]
        for source in (MODEL, "--detections found.json")
    )
    assert direct == saved
    assert saved["cup"]["recall"] == 1


def test_saved_detections_are_read_as_the_flags_say(run):
    rows = [f"{name}.png,291,160,240,288,0.9,41" for name in "abcd"]
    Path("found.txt").write_text("\n".join(["image,x,y,w,h,score,class", *rows]))
    command = "evaluate -d found.txt --labels labels --format csv --json"
    assert "--box-format" in run(command).error
    assert json.loads(run(f"{command} --box-format cxcywh").out)["f1"] == 1


def test_category_ids_are_not_taken_for_yolo_classes(run):
    images = " ".join(f"images/{name}.png" for name in "abcd")
    run(f"detect {images} --model model.onnx --format coco -o dataset.json")
    run("nms dataset.json --dataset dataset.json --format coco-results -o found.json")
    command = "evaluate -d found.json --labels labels --json"
    assert "category ids" in run(command).error
    Path("classes.txt").write_text("\n".join(COCO_NAMES.values()))
    result = json.loads(run(f"{command} --dataset dataset.json").out)
    assert result["by_class"]["cup"]["recall"] == 1


def test_a_csv_file_of_some_coco_classes_converts_to_coco_results(run):
    run("detect photo.png --model model.onnx -o found.csv")
    results = json.loads(run("nms found.csv --format coco-results").out)
    assert [each["category_id"] for each in results] == [47, 67]


def test_a_wrong_setting_is_answered_with_a_key_and_not_a_flag(run):
    Path("s.toml").write_text("conf = 0.4")
    assert "did you mean 'score_threshold'?" in run("postprocess output.npy --config s.toml").error


def test_tune_writes_what_config_reads(run):
    tuned = run(f"tune {MODEL} --labels labels --max-detections 5 -o s.toml --plot p.png")
    assert "Held-out gain in F1: +" in tuned.out
    assert "max_detections = 5" in Path("s.toml").read_text()
    result = json.loads(run(f"evaluate {MODEL} --labels labels --config s.toml --json").out)
    assert f"F1 {result['f1']:.4f}, mAP {result['boxes']['map']:.4f}" in tuned.out
    assert "gained nothing" in run(f"tune {MODEL} --labels labels --config s.toml").out


def test_tune_without_labels_counts(run):
    assert "IoU 0.45" in run(f"tune {MODEL}").out


@pytest.mark.parametrize("command", ["detect photo.png -m model.onnx", "postprocess output.npy"])
def test_flags_override_the_settings_file(run, command):
    Path("s.toml").write_text('score_threshold = 0.01\nmax_detections = 3\nmethod = "soft"')
    [found] = run(f"{command} --config s.toml -o -").records
    assert [found] == run(f"{command} --conf 0.01 --max-detections 3 --method soft -o -").records
    [fewer] = run(f"{command} --config s.toml --max-detections 2 -o -").records
    assert fewer["scores"] == found["scores"][:2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate images --labels labels", "--model FILE, or --detections"),
        ("evaluate -d x.json --labels labels --threads 2", "--threads is for a model"),
        (f"evaluate {MODEL} --labels labels --config absent.toml", "absent.toml: no such file"),
        (f"evaluate {MODEL} --labels data.yaml", "name the folder of its text files"),
        (f"evaluate {MODEL} --labels labels --format csv", "--format is for saved detections"),
        ("evaluate -d x.json --labels labels --tile 64", "--tile is for a model"),
        (f"evaluate {MODEL} --labels labels --tile-overlap 0", "add --tile"),
        (f"tune {MODEL} -o s.toml", "without --labels"),
        (f"tune {MODEL} --plot images/a.png", "would overwrite the input"),
        (f"tune {MODEL} --plot p.gif", ".png, .svg or .pdf"),
    ],
)
def test_a_mistake_gets_one_line(run, line, message):
    assert message in run(line).error


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_on_a_terminal_only(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    assert list(tracked("abc", "[bold]Work")) == ["a", "b", "c"]
    assert ("[bold]Work" in stream.getvalue() and "3/3" in stream.getvalue()) == terminal
    assert bool(stream.getvalue()) == terminal


def test_a_csv_file_need_not_have_every_labelled_class(run):
    Path("labels/a.txt").write_text("41 0.485 0.4 0.4 0.72\n2 0.1 0.1 0.1 0.1\n")
    run(f"detect {MODEL} -o found.csv")
    result = json.loads(run("evaluate -d found.csv -l labels --json").out)
    assert (result["by_class"]["cup"]["recall"], result["by_class"]["2"]["recall"]) == (1, 0)


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [("label", "cup", "names but no ids"), ("class_id,label", "47,cup", "no class 41")],
)
def test_a_csv_file_with_other_ids_is_not_matched_by_id(run, columns, cells, message):
    Path("found.csv").write_text(f"image,x1,y1,x2,y2,score,{columns}\na.png,0,0,9,9,1,{cells}\n")
    assert message in run("evaluate -d found.csv -l labels").error


@pytest.mark.parametrize("command", [f"evaluate {MODEL}", f"tune {MODEL}", "evaluate -d d.json"])
def test_images_with_no_label_file_are_counted(run, command):
    run(f"detect {MODEL} -o d.json")
    Path("labels/b.txt").unlink()
    Path("labels/c.txt").write_text("")
    notes = "\n".join(run(f"{command} -l labels").notes)
    assert "no label file, taken to have no objects: 1 of 4, such as images/b.png" in notes


@pytest.mark.parametrize("views", ["--tile 400 --tile-overlap 0.3", "--scales 1,1.5 --flip"])
def test_views_are_judged_as_detect_runs_them(run, views):
    def saved(conf):
        run(f"detect {MODEL} {views} --conf {conf} -o found.json")
        return json.loads(run(f"evaluate -d found.json -l labels --conf {conf} --json").out)

    result = json.loads(run(f"evaluate {MODEL} {views} -l labels --conf 0.3 --json").out)
    at_threshold = saved(0.3)
    assert (result["detections"], result["f1"]) == (at_threshold["detections"], at_threshold["f1"])
    assert (result["boxes"], result["map_score_threshold"]) == (saved(0.001)["boxes"], 0.001)


def test_an_embedded_model_is_judged_at_its_own_threshold(run):
    assert run("embed model.onnx --conf 0.05 -o whole.onnx").status == 0
    embedded, plain = (
        json.loads(run(f"evaluate images -l labels --json -m {model}").out)
        for model in ("whole.onnx", "model.onnx --conf 0.05")
    )
    assert (embedded["score_threshold"], embedded["detections"]) == (0.05, plain["detections"])
