"""Soft-NMS, Matrix NMS and merging against slow references, OpenCV and worked examples."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import boxcull
from boxcull import Detections, MatrixNMS, SoftNMS, suppress
from tests.crowds import TREE_SIZES, crowd, problems
from tests.reference import decay, merging
from tests.reference.overlap import OVERLAPS

# Each pair compiles each loop again, so only IoU is tried in both precisions.
MEASURES = [(np.float32, "iou"), *((np.float64, overlap) for overlap in OVERLAPS)]
HALVES = [[0, 0, 10, 10], [0, 0, 10, 5]], [0.9, 0.8]


def decay_of(sigma):
    return {"decay": "linear"} if sigma is None else {"sigma": sigma}


def assert_same_decay(found, expected):
    """Scores that differ by rounding alone may swap places, but ties go to the lower index."""
    (rows, scores), (expected_rows, expected_scores) = found, expected
    assert_array_equal(np.sort(rows), np.sort(expected_rows), strict=True)
    limits = np.finfo(scores.dtype)
    by_row = scores[rows.argsort()], expected_scores[expected_rows.argsort()]
    assert_allclose(*by_row, rtol=100 * limits.eps, atol=limits.tiny, strict=True)
    assert_array_equal(np.lexsort((rows, -scores)), np.arange(len(rows)))


@pytest.mark.parametrize(("dtype", "overlap"), MEASURES)
class TestAgainstReferences:
    @settings(max_examples=30)
    @given(data=st.data(), limit=st.none() | st.integers(0, 20))
    def test_linear_soft_nms_bit_for_bit(self, dtype, overlap, data, limit):
        arguments, options = data.draw(problems(dtype, overlap))
        found = boxcull.soft_nms(*arguments, decay="linear", max_detections=limit, **options)
        for column, expected in zip(
            found, decay.soft_nms(*arguments, None, **options), strict=True
        ):
            assert_array_equal(column, expected[:limit], strict=True)

    @settings(max_examples=10)
    @given(seed=st.integers(0, 999), count=st.integers(1, 60), sigma=st.floats(0.1, 2))
    def test_gaussian_soft_nms(self, dtype, overlap, seed, count, sigma):
        # Without ties, since the last bit of an exponential would decide them.
        boxes, scores, ids = crowd(count, dtype, seed)
        options = {"class_ids": ids, "overlap": overlap, "score_threshold": 0.1}
        found = boxcull.soft_nms(boxes, scores, sigma=sigma, **options)
        assert_same_decay(found, decay.soft_nms(boxes, scores, 0, sigma, **options))

    @settings(max_examples=30)
    @given(data=st.data(), sigma=st.sampled_from([None, 0.5, 0.1]), limit=st.integers(0, 20))
    def test_matrix_nms(self, dtype, overlap, data, sigma, limit):
        arguments, options = data.draw(problems(dtype, overlap))
        found = boxcull.matrix_nms(*arguments, **decay_of(sigma), **options)
        assert_same_decay(found, decay.matrix_nms(*arguments, sigma, **options))
        few = boxcull.matrix_nms(*arguments, max_detections=limit, **decay_of(sigma), **options)
        assert_array_equal(few, np.array(found)[:, :limit])

    @settings(max_examples=30)
    @given(data=st.data(), limit=st.none() | st.integers(0, 20))
    def test_merging_and_who_suppressed_whom(self, dtype, overlap, data, limit):
        arguments, options = data.draw(problems(dtype, overlap))
        leaders = boxcull.suppressed_by(*arguments, **options)
        assert_array_equal(leaders, merging.suppressed_by(*arguments, **options), strict=True)
        rows, boxes = boxcull.merge_nms(*arguments, max_detections=limit, **options)
        expected_rows, expected_boxes = merging.merge_nms(*arguments, **options)
        assert rows.tolist() == expected_rows[:limit]
        assert_allclose(boxes, expected_boxes[:limit], rtol=2 * np.finfo(dtype).eps, atol=1e-9)


@pytest.mark.parametrize("count", TREE_SIZES)
def test_deep_trees_with_thresholds_by_class(count):
    boxes, scores, ids = crowd(count)
    candidates = Detections(boxes, scores, ids, source_indices=range(count))
    options = {"iou_threshold": {0: 0.1, 1: 0.3}, "score_threshold": {0: 0.4, 1: 0.01}}
    thresholds, floors = np.array([[0.1, 0.3], [0.4, 0.01]])[:, ids]
    for method, reference in [("soft", decay.soft_nms), ("matrix", decay.matrix_nms)]:
        found = suppress(candidates, method=method, **options)
        expected = reference(boxes, scores, thresholds, 0.5, ids, score_threshold=floors)
        assert_same_decay((found.source_indices, found.scores), expected)
    leaders = boxcull.suppressed_by(candidates, iou_threshold=options["iou_threshold"])
    assert_array_equal(leaders, merging.suppressed_by(boxes, scores, thresholds, ids))


@pytest.mark.parametrize(("kind", "flag"), [("linear", 1), ("gaussian", 2)])
def test_soft_nms_equals_opencv(kind, flag):
    boxes, scores, _ = crowd(300, np.float32)
    xywh = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).round()
    expected_scores, expected_rows = cv2.dnn.softNMSBoxes(
        xywh.astype(int).tolist(), scores.tolist(), 0.1, 0.45, sigma=0.5, method=flag
    )
    rows, lowered = boxcull.soft_nms(
        xywh, scores, decay=kind, score_threshold=0.1, box_format="xywh"
    )
    assert_array_equal(rows, expected_rows)
    assert_allclose(lowered, expected_scores, rtol=1e-5)


@pytest.mark.parametrize("function", [boxcull.soft_nms, boxcull.matrix_nms])
def test_a_box_and_its_upper_half(function):
    assert_allclose(function(*HALVES)[1], [0.9, 0.4852], atol=5e-5)
    assert_allclose(function(*HALVES, 0.3, decay="linear")[1], [0.9, 0.4])
    assert function(*HALVES, 0.5, decay="linear")[1].tolist() == [0.9, 0.8]
    assert function(*HALVES, 0.3, decay="linear", score_threshold=0.4)[0].tolist() == [0]


@pytest.mark.parametrize("function", [boxcull.soft_nms, boxcull.matrix_nms])
def test_the_extremes_of_sigma(function):
    boxes, scores = (np.float32(column) for column in HALVES)
    assert_array_equal(function(boxes, scores, sigma=1e-30)[1], scores * [1, 0])
    assert_array_equal(function(boxes, scores, sigma=1e30)[1], scores)


def test_a_nested_box_is_claimed_by_ios_alone():
    nested = [[0, 0, 100, 100], [10, 10, 30, 30]], [0.9, 0.8]
    assert boxcull.suppressed_by(*nested).tolist() == [0, 1]
    assert boxcull.suppressed_by(*nested, overlap="ios", method="greedy").tolist() == [0, 0]
    assert boxcull.soft_nms(*nested, decay="linear", overlap="ios")[1].tolist() == [0.9, 0]


@pytest.mark.parametrize("box_format", ["xywh", "cxcywh", "yxyx"])
def test_merged_boxes_come_in_the_format_given(box_format):
    boxes, scores, _ = crowd(50)
    given = boxcull.convert_boxes(boxes, "xyxy", box_format)
    merged = boxcull.merge_nms(given, scores, 0.2, box_format=box_format)[1]
    expected = merging.merge_nms(boxes, scores, 0.2)[1]
    assert_allclose(boxcull.convert_boxes(merged, box_format, "xyxy"), expected)


@pytest.mark.parametrize("method", [SoftNMS, MatrixNMS])
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"decay": "hard"}, "decay must be"),
        ({"decay": "linear", "sigma": 0.5}, "no meaning"),
        *(({"sigma": sigma}, "sigma must be") for sigma in (0, -1, np.nan, np.inf, "1", True)),
    ],
)
def test_bad_settings_are_explained(method, given, message):
    with pytest.raises(ValueError, match=message):
        method(**given)


@pytest.mark.parametrize(("box_type", "score_type"), [("f4", "f8"), ("f8", "f4")])
def test_boxes_and_scores_each_keep_their_own_precision(box_type, score_type):
    boxes, scores, _ = crowd(40)
    boxes, scores = boxes.astype(box_type), scores.astype(score_type)
    for name in ("soft_nms", "matrix_nms"):
        rows, lowered = getattr(boxcull, name)(boxes, scores)
        expected_rows, expected = getattr(decay, name)(boxes, scores, 0, 0.5)
        assert_array_equal(rows, expected_rows)
        assert_allclose(lowered, expected, rtol=1e-5, strict=True)
