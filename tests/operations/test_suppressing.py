import pickle

import numpy as np
import pytest

from benchmarks.scenes import scene
from boxcull import Detections, suppress, suppressed_by
from tests.reference.greedy import greedy_nms

RIDERS = Detections(
    [[100, 200, 150, 300], [120, 210, 180, 310], [101, 200, 151, 300], [400, 0, 450, 90]],
    [0.9, 0.8, 0.7, -2.0],
    [0, 1, 0, 1],
    class_names=["person", "bicycle"],
    image_shape=(480, 640),
    source_indices=range(4),
)


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({}, [0, 1, 3]),
        ({"iou_threshold": 0.3, "class_agnostic": True}, [0, 3]),
        ({"iou_threshold": {"person": 0.99}}, [0, 1, 2, 3]),
        ({"score_threshold": 0.8}, [0]),
        ({"score_threshold": {"person": 0.9}}, [1, 3]),
        ({"score_threshold": {1: -3, "default": 1}}, [1, 3]),
        ({"classes": "bicycle"}, [1, 3]),
        ({"classes": []}, []),
        ({"max_detections": 3}, [0, 1, 3]),
        ({"max_candidates": 3}, [0, 1]),
        ({"method": "none", "max_detections": 3}, [0, 1, 2]),
        ({"overlap": "ios", "class_agnostic": True}, [0, 3]),
    ],
)
def test_each_option_picks_its_rows_with_all_their_columns(options, rows):
    assert suppress(RIDERS[::-1], **options) == RIDERS[rows]


@pytest.mark.parametrize("count", [100, 6000])
def test_thresholds_by_class_equal_the_reference(count):
    boxes, scores, ids = scene(count, np.random.default_rng(0), classes=2)
    found = suppress(Detections(boxes, scores, ids), iou_threshold={0: 0.1, "default": 0.6})
    expected = greedy_nms(boxes, scores, np.where(ids == 0, 0.1, 0.6), ids)
    np.testing.assert_array_equal(found.boxes, boxes[expected])


def test_unpickled_and_empty_detections():
    assert suppress(pickle.loads(pickle.dumps(RIDERS))) == suppress(RIDERS)
    assert suppress(RIDERS[:0], score_threshold={0: 0.5}) == RIDERS[:0]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"conf": 0.5}, TypeError, "did you mean 'score_threshold'"),
        ({"classes": ["persn"]}, ValueError, "did you mean 'person'"),
        ({"method": "fast"}, ValueError, "method must be one of"),
        ({"method": "soft"}, ValueError, "negative scores"),
        ({"method": "merge", "overlap": "mask"}, ValueError, "no meaning"),
        ({"method": "matrix", "overlap": "mask"}, ValueError, "have none"),
        ({"method": "none", "iou_threshold": 0.5}, ValueError, "no effect"),
        ({"class_agnostic": "false"}, ValueError, "True or False"),
        ({"class_agnostic": True, "iou_threshold": {0: 0.5}}, ValueError, "single iou_threshold"),
        ({"iou_threshold": {0: 0.5, "person": 0.6}}, ValueError, "two values"),
    ],
)
def test_bad_options_are_explained(options, error, message):
    with pytest.raises(error, match=message):
        suppress(RIDERS, **options)


def test_arrays_are_sent_to_nms():
    with pytest.raises(TypeError, match="use nms"):
        suppress(RIDERS.boxes)


def test_merging_moves_boxes_and_keeps_the_other_columns():
    merged = suppress(RIDERS, method="merge", score_threshold=0)
    np.testing.assert_allclose(merged.boxes[0], [100.4375, 200, 150.4375, 300])
    assert merged.replace(boxes=RIDERS.boxes[:2]) == RIDERS[:2]


def test_suppressed_by_names_leaders_and_marks_what_was_filtered_out():
    assert suppressed_by(RIDERS).tolist() == [0, 1, 0, 3]
    assert suppressed_by(RIDERS, classes=["person"]).tolist() == [0, -1, 0, -1]


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ([RIDERS], {"method": "soft"}, ValueError, "greedy rule"),
        ([RIDERS], {"max_detections": 1}, ValueError, "greedy rule"),
        ([RIDERS, 0.5], {}, TypeError, "iou_threshold="),
        ([RIDERS.boxes], {}, TypeError, "boxes and their scores"),
    ],
)
def test_misuse_of_suppressed_by_is_explained(arguments, options, error, message):
    with pytest.raises(error, match=message):
        suppressed_by(*arguments, **options)
