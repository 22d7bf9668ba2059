"""The one-kernel way through `postprocess` answers as the steps do."""

import pickle

import numpy as np
import pytest

from boxcull import Transform, postprocess, postprocess_batch
from boxcull.postprocessing import recognise, settle
from boxcull.suppression.scan import CROWDED
from tests.yolo_outputs import random_rows

SIDE, CELLS = 320, 2100
TRANSFORMS = [Transform.letterbox(shape, SIDE) for shape in [(90, 640), (480, 640), (999, 70)]]
OPTIONS = [
    {},
    {"score_threshold": 0.0},
    {"score_threshold": 1.0},
    {"class_agnostic": True},
    {"max_detections": 7, "iou_threshold": 0.9},
    {"max_detections": 0},
]


def by_steps(output, transform, **options):
    """A cap that nothing reaches changes no result, and rules the direct way out."""
    return postprocess(output, transform, max_candidates=10**9, **options)


def assert_same(found, expected):
    assert found == expected
    for name in ("boxes", "scores", "class_ids", "source_indices"):
        column = getattr(found, name)
        np.testing.assert_array_equal(column, getattr(expected, name), strict=True)
        assert column.flags.aligned
        assert not column.flags.writeable


def apart(count, dtype=np.float32):
    """Rows in which this many boxes pass and survive."""
    rows = np.zeros((CELLS, 84), dtype)
    rows[:, :2] = np.column_stack(np.divmod(np.arange(CELLS), 46)) * 6 + 10
    rows[:, 2:4] = 4
    rows[:count, 4] = np.random.default_rng(count).uniform(0.3, 1, count)
    return rows


def test_only_the_usual_options_go_the_direct_way():
    outputs = [apart(1).T.copy()]
    assert settle(outputs, None, {"iou_threshold": 0.7})[1].direct.takes(outputs[0])
    assert settle(outputs, None, {"max_candidates": 10**9})[1].direct is None


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("objectness", [False, True])
def test_it_equals_the_steps(options, dtype, objectness):
    anchors = CELLS * (3 if objectness else 1)
    rows = np.stack([random_rows(anchors, 80, objectness, dtype, seed) for seed in range(3)])
    batch = rows if objectness else rows.transpose(0, 2, 1).copy()
    together = postprocess_batch(batch, TRANSFORMS, **options)
    for output, transform, among in zip(batch, TRANSFORMS, together, strict=True):
        expected = by_steps(output, transform, **options)
        assert_same(postprocess(output, transform, **options), expected)
        assert_same(among, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("transform", [None, Transform.stretch((700, 500), SIDE)])
def test_a_batch_goes_on_after_full_results_and_images_left_to_the_steps(dtype, transform):
    normalised = apart(30, dtype)
    normalised[:, :4] /= SIDE
    counts = [CROWDED, CROWDED, 0, CROWDED - 1, 3, CROWDED + 1, 5]
    batch = np.stack([rows.T for rows in [normalised, *(apart(n, dtype) for n in counts)]])
    results = postprocess_batch(np.ascontiguousarray(batch), transform)
    assert list(map(len, results)) == [30, *counts]
    for output, found in zip(batch, results, strict=True):
        assert_same(found, by_steps(output, transform))


@pytest.mark.parametrize(("channel", "message"), [(1, "box of anchor 2"), (9, "of anchor 2")])
def test_nan_in_a_later_image_of_a_batch_is_reported(channel, message):
    batch = np.ascontiguousarray([apart(5).T] * 3)
    batch[2, channel, 2] = np.nan
    with pytest.raises(ValueError, match=message):
        postprocess_batch(batch)


@pytest.mark.parametrize("anchors", [8, 525, 33_600])
def test_a_head_that_was_fitted_to_another_input_size(anchors):
    head = recognise(apart(1).T).head
    rows = np.resize(apart(CROWDED + 100), (anchors, 84))
    output = rows.T.copy()[None]
    expected = by_steps(output, None, head="yolov8")
    assert len(expected) == min(anchors, CROWDED + 100)
    for found in (postprocess(output, head=head), *postprocess_batch(output, head=head)):
        assert_same(found, expected)


def test_a_head_that_was_fitted_to_more_classes():
    output = apart(3)[:, :7].T.copy()
    assert len(postprocess(output, head=recognise(apart(1).T).head)) == 3


def test_float16_with_more_classes_than_16_bits_count():
    output = np.zeros((1, 40_004, 16), np.float16)
    output[0, :4], output[0, 4 + 33_000, 3] = 20, 0.9
    found = postprocess(output, head="yolov8", class_names=list(map(str, range(40_000))))
    assert found.class_ids.tolist() == [33_000]


def test_results_pickle_and_outlast_later_calls():
    first = postprocess(apart(5).T.copy())
    postprocess(apart(50).T.copy())
    assert_same(pickle.loads(pickle.dumps(first)), by_steps(apart(5).T, None))
