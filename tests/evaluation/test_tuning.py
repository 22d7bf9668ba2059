import dataclasses

import numpy as np
import pytest
from PIL import Image

from boxcull import SoftNMS, evaluate, tune
from boxcull.evaluation.choosing import _confirmed
from boxcull.evaluation.evaluating import record
from boxcull.evaluation.tuning import split


def figures(result):
    return result.detections, result.precision, result.recall, result.f1, result.boxes


@pytest.mark.parametrize("method", ["greedy", "soft", "matrix", "merge", "none"])
def test_a_replay_is_what_the_detector_gives(scene, method):
    detector, changes = scene.detector(), {"method": method, "score_threshold": 0.1}
    for file in scene.files[:10]:
        recording = record(detector, file, {}).trimmed()
        expected = detector(file, **changes).replace(masks=None)
        assert recording.detections(recording.rules(**changes)) == expected


@pytest.mark.parametrize("method", ["greedy", "soft", SoftNMS("linear"), "matrix", "merge"])
def test_cells_of_the_grid_are_what_evaluate_gives(scene, method):
    detector = scene.detector(max_detections=9)
    tuning = tune(detector, scene.files, labels=scene.labels, method=method)
    searched = [file for file in scene.files if str(file) not in tuning.held_out_images]
    assert len(searched) == len(tuning.held_out_images) == 20
    for row, column in [(0, 2), (3, 9), (-1, 14)]:
        cell = {
            "iou_threshold": tuning.grid.ious[row],
            "score_threshold": tuning.grid.scores[column],
        }
        expected = evaluate(detector, searched, labels=scene.labels, method=method, **cell)
        assert tuning.grid.values[row, column] == expected.f1


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"by_class": True, "method": "soft"},
        {"objective": "map", "by_class": True},
        {"min_precision": 0.9, "by_class": True, "method": "greedy", "class_agnostic": True},
        {"score_threshold": {"cat": 0.5}, "method": "greedy", "overlap": "mask"},
    ],
)
def test_the_report_is_what_evaluate_gives_with_the_file(scene, tmp_path, arguments):
    tuning = tune(scene.detector(max_detections=12), scene.files, labels=scene.labels, **arguments)
    # The made-up head is an object, which no file can hold.
    dataclasses.replace(tuning, options=tuning.options | {"head": None}).save(tmp_path / "s.toml")
    detector = scene.detector(config=tmp_path / "s.toml")
    assert detector.options["max_detections"] == 12
    for images, reported in [
        (tuning.held_out_images, tuning.after.held_out),
        (scene.files, tuning.overall),
    ]:
        assert figures(evaluate(detector, images, labels=scene.labels)) == figures(reported)
    tuning.plot(tmp_path / "plot.png")
    assert Image.open(tmp_path / "plot.png").size == (1400, 480)


def test_common_classes_get_their_own_thresholds_and_rare_ones_none(scene):
    shared, own = (
        tune(scene.detector(), scene.files, labels=scene.labels, method="greedy", by_class=flag)
        for flag in (False, True)
    )
    assert "cat" in own.options["score_threshold"]
    assert "rare" not in own.options["score_threshold"]
    assert own.gain > shared.gain > shared.interval[0] > 0


def test_a_gain_in_one_fold_alone_is_not_taken():
    table = np.array([[0.5, 0.9, 0.4], [0.5, 0.4, 0.6]])
    assert _confirmed(lambda folds: table[folds].mean(axis=0), (0,)) == (0,)
    table[1, 1] = 0.7
    assert _confirmed(lambda folds: table[folds].mean(axis=0), (0,)) == (1,)


def test_the_precision_asked_for_is_reached_in_the_search(scene):
    tuning = tune(scene.detector(), scene.files, labels=scene.labels, min_precision=0.9)
    searched = [scene.files[place] for place in split(len(scene.files), 0.5)[0]]
    assert (
        evaluate(scene.detector(**tuning.options), searched, labels=scene.labels).precision >= 0.9
    )


def test_without_labels_detections_are_counted(scene, tmp_path):
    detector = scene.detector()
    sweep = tune(detector, scene.files[:5])
    cell = sweep.grid.values[sweep.grid.ious.index(0.6), sweep.grid.scores.index(0.3)]
    found = detector.detect_batch(scene.files[:5], iou_threshold=0.6, score_threshold=0.3)
    assert cell == sum(map(len, found)) / 5
    sweep.plot(tmp_path / "counts.svg")
    assert "<svg" in (tmp_path / "counts.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": None, "by_class": True}, "only against labels"),
        ({"objective": "recall"}, "goes with a minimum precision"),
        ({"objective": "map", "min_precision": 0.5}, "goes with a minimum precision"),
        ({"objective": "F2"}, "must be f1, map or recall"),
        ({"hold_out": 0}, "0 to measure on"),
        ({"method": "soft", "iou_threshold": 0.5, "score_threshold": 0.5}, "leave one out"),
        ({"min_precision": 1, "score_threshold": 0.01, "method": "greedy"}, "ask for at most"),
    ],
)
def test_what_cannot_be_done_is_refused(scene, arguments, message):
    with pytest.raises(ValueError, match=message):
        tune(scene.detector(), scene.files, **{"labels": scene.labels} | arguments)
