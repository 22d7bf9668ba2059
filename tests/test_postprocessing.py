import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from boxcull import Transform, postprocess, postprocess_batch
from tests.yolo_outputs import assert_decoded, random_rows

ROWS = random_rows(2100, 80)
OUTPUT = ROWS.T.copy()[None]
BATCH = np.stack([random_rows(2100, 80, seed=seed).T for seed in range(3)])


@pytest.mark.parametrize("objectness", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"score_threshold": 0.6},
        {"score_threshold": {0: 0.1, 79: 0.7}},
        {"score_threshold": {26: 0.3, "default": 0.8}, "multi_label": True},
        {"iou_threshold": 0.1},
        {"iou_threshold": {0: 0.05, "default": 0.7}},
        {"iou_threshold": {40: 0.05}, "classes": [0, 40]},
        {"classes": [79]},
        {"classes": [79], "multi_label": True},
        {"class_agnostic": True},
        {"max_detections": 5},
        {"max_detections": 0},
        {"max_candidates": 30},
        {"max_candidates": 10, "classes": [26]},
        {"method": "none", "max_detections": 50},
        *({"overlap": name} for name in ("giou", "diou", "ciou", "ios")),
    ],
    ids=str,
)
def test_each_option_equals_the_reference(objectness, options):
    rows = random_rows(6300, 80, True) if objectness else ROWS
    assert_decoded(postprocess(rows[None], **options), rows, objectness, **options)


def test_400_boxes_apart_are_400_detections():
    rows = np.zeros((8400, 84), np.float32)
    rows[:400, :2] = np.column_stack(np.divmod(np.arange(400), 20)) * 30 + 15
    rows[:400, 2:5] = 10, 10, 0.9
    assert len(postprocess(rows.T[None])) == 400


def test_the_same_output_twice_gives_the_same_and_is_unchanged():
    output, transform = OUTPUT.copy(), Transform.letterbox((480, 640), 320)
    first = postprocess(output, transform)
    assert postprocess(output, transform) == first == pickle.loads(pickle.dumps(first))
    np.testing.assert_array_equal(output, OUTPUT)


FORMS = {
    "no batch axis": OUTPUT[0],
    "list": [OUTPUT],
    "dict": {"output0": OUTPUT},
    "with the maps of each stride": [OUTPUT, np.zeros((1, 3, 4, 4, 85))],
    "transposed view": OUTPUT.transpose(0, 2, 1),
    "strided": OUTPUT.repeat(2, axis=2)[..., ::2],
    "read-only": np.broadcast_to(OUTPUT, OUTPUT.shape),
    "byte-swapped": OUTPUT.astype(OUTPUT.dtype.newbyteorder()),
}


@pytest.mark.parametrize("output", FORMS.values(), ids=FORMS)
def test_whatever_a_runtime_gives(output):
    assert_decoded(postprocess(output), ROWS)


def test_a_tensor_gives_numpy():
    torch = pytest.importorskip("torch")
    found = postprocess(torch.tensor(OUTPUT, requires_grad=True))
    assert type(found.boxes) is np.ndarray
    assert_decoded(found, ROWS)


def test_boxes_are_clipped_after_suppression_and_dropped_if_nothing_is_left():
    # The first lies in the padding. The others are one box once clipped, but not before.
    rows = np.float32([[50, 10, 20, 10, 0.9], [50, 25, 20, 20, 0.8], [50, -15, 20, 100, 0.7]])
    transform = Transform.letterbox((100, 200), 100)
    found = postprocess(rows, transform, head="yolov8", max_detections=2)
    assert found.boxes.tolist() == [[80, 0, 120, 20]] * 2
    assert found.source_indices.tolist() == [1, 2]
    assert found.image_shape == (100, 200)


def test_nothing_found_gives_empty_columns_of_the_usual_types():
    rows = np.zeros_like(ROWS)
    assert_decoded(postprocess(rows, Transform.stretch(50, 320)), rows)


def test_classes_go_by_name_and_changed_options_are_seen():
    names = [f"kind {number}" for number in range(80)]
    assert set(postprocess(OUTPUT, classes="person").labels) == {"person"}
    for name in ("cup", "mug"):
        names[0] = name
        assert set(postprocess(OUTPUT, classes=0, class_names=names).labels) == {name}


@pytest.mark.parametrize("batch", [BATCH, [BATCH], list(BATCH), [[one[None]] for one in BATCH]])
def test_a_batch_is_each_of_its_images(batch):
    transforms = [Transform.letterbox((side, 500), 320) for side in (200, 400, 900)]
    expected = [postprocess(*pair, classes=[0]) for pair in zip(BATCH, transforms, strict=True)]
    assert postprocess_batch(batch, transforms, classes=iter([0])) == expected


def test_a_list_may_hold_images_that_were_run_at_different_sizes():
    outputs = [OUTPUT, random_rows(8400, 80).T[None]]
    assert postprocess_batch(outputs) == [postprocess(output) for output in outputs]


@pytest.mark.parametrize("classes", [np.array(79), np.float32([79]), np.uint8(79), {79}, "79"])
def test_class_ids_in_any_container(classes):
    assert_decoded(postprocess(OUTPUT, classes=classes), ROWS, classes=[79])


def test_a_batch_may_share_a_transform_or_be_empty():
    transform = Transform.stretch(100, 320)
    assert postprocess_batch(BATCH, transform) == [postprocess(one, transform) for one in BATCH]
    assert postprocess_batch(BATCH[:0]) == postprocess_batch([]) == []


def test_threads_do_not_disturb_each_other():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(postprocess, [*BATCH] * 30)) == postprocess_batch(BATCH) * 30


def test_one_image_and_a_batch_are_not_confused():
    with pytest.raises(ValueError, match="a batch of 3: use postprocess_batch"):
        postprocess(BATCH)
    with pytest.raises(ValueError, match="1 transforms for a batch of 3"):
        postprocess_batch(BATCH, [None])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"transform": (480, 640)}, TypeError, "must be a Transform"),
        ({"transform": Transform.stretch(9, 320), "input_shape": 640}, ValueError, "transform's"),
        ({"iou": 0.5}, TypeError, "did you mean 'iou_threshold'"),
        ({"score_threshold": 25}, ValueError, "pass 0.25"),
        ({"classes": [False, True]}, ValueError, "not a mask"),
        ({"classes": [80]}, ValueError, "from 0 to 79"),
        ({"class_names": {1: "cup"}}, ValueError, "no gaps"),
        ({"multi_label": "no"}, ValueError, "True or False"),
    ],
)
def test_bad_options_are_explained(options, error, message):
    with pytest.raises(error, match=message):
        postprocess(OUTPUT, **options)


def test_numpy_options_are_read_anew_on_each_call():
    classes, thresholds = np.array([0]), {np.int64(0): np.float32(0.5)}
    for class_id in (0, 79):
        classes[0] = class_id
        found = postprocess(OUTPUT, classes=classes, score_threshold=thresholds)
        assert set(found.class_ids) == {class_id}
        assert found == postprocess(OUTPUT, classes=[class_id], score_threshold={0: 0.5})
