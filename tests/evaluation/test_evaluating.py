import dataclasses
import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from boxcull import Detections, Detector, evaluate
from boxcull.evaluation.pairing import list_images
from boxcull.formats.labels import LabelledImage, Labels, read_labels
from boxcull.formats.yolo_folder import DRAWN_MARKER
from boxcull.names import as_class_names

A, B, CROWD = [0, 0, 10, 10], [20, 20, 30, 30], [50, 50, 90, 90]


def labelled(names=("cat", "dog")):
    objects = Detections([A, B, CROWD], [1, 1, 1], [0, 1, 0])
    image = LabelledImage("a.jpg", objects, np.array([False, False, True]))
    return Labels(as_class_names(names), [image])


def saved(class_ids=(0, 1), names=("cat", "dog")):
    return {"a.jpg": Detections([A, B], [0.9, 0.8], class_ids, class_names=names)}


@pytest.mark.parametrize(("kind", "field"), [("bbox", "boxes"), ("segm", "masks")])
def test_map_equals_pycocotools(scene, kind, field):
    detector, results = scene.detector(), []
    for index, file in enumerate(scene.files):
        found = detector(file, score_threshold=0.001)
        for ((x1, y1, x2, y2), score, class_id, _), mask in zip(
            found, found.masks.to_rle(), strict=True
        ):
            results.append(
                {"image_id": 100 + index, "category_id": scene.ids[class_id], "score": score}
                | {"bbox": [x1, y1, x2 - x1, y2 - y1], "segmentation": mask}
            )
    truth = COCO(scene.labels)
    oracle = COCOeval(truth, truth.loadRes(results), kind)
    oracle.evaluate(), oracle.accumulate(), oracle.summarize()
    result = evaluate(detector, scene.files, labels=scene.labels, score_threshold=0.7)
    ours = [-1 if n is None else n for n in dataclasses.astuple(getattr(result, field))]
    assert 0.1 < ours[0] < 0.9
    assert ours == pytest.approx(oracle.stats[:6], abs=1e-9)
    cats = oracle.eval["precision"][:, :, 1, 0, -1].mean()
    assert getattr(result.by_class["cat"], field).map == pytest.approx(cats)


def test_coco_results_are_matched_by_their_ids(scene, tmp_path):
    objects = json.loads(scene.labels.read_text())["annotations"]
    results = [
        {key: each[key] for key in ("image_id", "category_id", "bbox")} | {"score": 0.9}
        for each in objects
        if not each["iscrowd"]
    ]
    (tmp_path / "results.json").write_text(json.dumps(results))
    result = evaluate(tmp_path / "results.json", labels=scene.labels)
    assert (result.f1, result.boxes.map, result.images) == (1, 1, 40)


def test_counts_honour_crowds_and_a_strict_threshold():
    boxes = [A, A, [55, 55, 65, 65], B, [0, 40, 9, 49]]
    scores = np.float32([0.9, 0.8, 0.7, 0.3, 0.6])
    found = {"a.jpg": Detections(boxes, scores, [0, 0, 0, 1, 1], class_names=["cat", "dog"])}
    result = evaluate(found, labels=labelled(), score_threshold=0.3)
    assert (result.objects, result.detections) == (2, 3)
    assert (result.precision, result.recall, result.f1) == pytest.approx((1 / 3, 1 / 2, 0.4))
    assert result.boxes.map == pytest.approx(0.75)
    assert evaluate(found, labels=labelled(), iou_threshold=0.5).by_class["cat"].precision == 1


def test_a_model_a_function_and_saved_detections_agree(scene):
    detector = scene.detector(score_threshold=0.001)
    records = [(file.name, detector(file)) for file in scene.files]
    results = [
        evaluate(source, scene.files[0].parent, labels=scene.labels, score_threshold={"cat": 0.5})
        for source in (detector, lambda file: detector(file), records)
    ]
    assert results[0].by_class == results[1].by_class == results[2].by_class
    assert [each.map_score_threshold for each in results] == [0.001, None, None]
    assert json.loads(json.dumps(results[0].to_dict()))["score_threshold"]["cat"] == 0.5


@pytest.mark.parametrize(
    ("found", "labels"),
    [
        (saved((1, 0), ("Dog", "CAT")), labelled()),
        (saved(names=None), labelled()),
        (saved(), labelled(None)),
        (saved(names=None), labelled(None)),
    ],
)
def test_classes_match_by_name_else_by_id(found, labels):
    assert evaluate(found, labels=labels).f1 == 1


def test_classes_that_one_side_lacks_are_named():
    result = evaluate(saved(names=("cat", "fox")), labels=labelled())
    assert (result.precision, result.recall) == (1, 0.5)
    assert "'dog'" in result.notes[0]
    assert "'fox'" in result.notes[1]
    assert evaluate(saved(), labels=labelled(), classes=["dog"]).objects == 1


@pytest.mark.parametrize("found", [{}, {"a.jpg": Detections([], [])}])
def test_no_detections_score_nothing(found):
    result = evaluate(found, labels=labelled())
    assert (result.f1, result.boxes.map, result.objects) == (0, 0, 2)


def test_only_the_images_given_and_labelled_are_judged(scene, tmp_path):
    labels = read_labels(scene.labels)
    result = evaluate(
        scene.detector(), scene.files[:9], labels=labels._replace(images=labels.images[5:])
    )
    assert result.images == 4
    assert result.notes == ["Images left out, since the labels do not list them: 5."]


@pytest.mark.parametrize(
    ("found", "options", "message"),
    [
        (saved(names=("Katze", "Hund")), {}, "no name in common"),
        (saved((0, 5), None), {}, "pass class_names"),
        ({"b.jpg": Detections([], [])}, {}, "has the name of a labelled one"),
        (saved(), {"multi_label": True}, "not saved detections"),
    ],
)
def test_a_mismatch_is_refused(found, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(found, labels=labelled(), **options)


def test_labels_of_another_size_are_refused(scene):
    objects = Detections([A], [1], image_shape=(32, 32))
    image = LabelledImage(scene.files[0].name, objects, np.array([False]))
    with pytest.raises(ValueError, match="was labelled at 32 by 32"):
        evaluate(scene.detector(), scene.files, labels=Labels(as_class_names(["cat"]), [image]))


def test_the_known_map_from_both_kinds_of_labels(assets):
    detector = Detector(assets / "models/yolox-nano.onnx", iou_threshold=0.7, max_detections=300)
    for labels in ("instances.json", "labels"):
        boxes = evaluate(detector, assets / "coco/images", labels=assets / "coco" / labels).boxes
        assert (boxes.map, boxes.map50) == pytest.approx((0.3375, 0.4856), abs=0.003)


def test_a_wrapper_that_changes_nothing_gives_the_same_figures(scene):
    plain, wrapped = (
        evaluate(scene.detector(), scene.files, labels=scene.labels, wrap=wrap, score_threshold=0.7)
        for wrap in (None, lambda detector: detector)
    )
    assert plain.masks
    assert plain == wrapped


def test_pictures_that_boxcull_drew_are_not_among_the_images(tmp_path):
    for name in ("a.jfif", "out/a.jpg", f"out/{DRAWN_MARKER}"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_images(tmp_path) == [tmp_path / "a.jfif"]
    assert list_images(tmp_path / "out") == [tmp_path / "out" / "a.jpg"]
