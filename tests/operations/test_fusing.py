import numpy as np
import pytest
from ensemble_boxes import weighted_boxes_fusion
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from boxcull import Detections, fuse
from tests.crowds import TREE_SIZES, crowd
from tests.reference import merging

ONE = Detections([[0, 0, 10, 10]], [0.8], [0], class_names=["cup"], image_shape=(20, 20))


def check_against_reference(count, dtype, overlap, seed, tied=False):
    boxes, scores, ids = crowd(count, dtype, seed)
    scores = (scores * 2).round() / 2 if tied else scores
    models, weights = np.arange(count) * 3 // count, np.array([2, 1, 0.5])
    parts = [Detections(boxes, scores, ids)[models == model] for model in range(3)]
    found = fuse(parts, {0: 0.1, 1: 0.3}, weights=weights, overlap=overlap)
    expected = merging.fuse(boxes, scores, ids, models, weights, np.array([0.1, 0.3])[ids], overlap)
    for column, values in zip((found.boxes, found.scores, found.class_ids), expected, strict=True):
        assert_allclose(column, values, rtol=100 * np.finfo(dtype).eps)
    assert found.boxes.dtype == found.scores.dtype == dtype


@pytest.mark.parametrize("overlap", ["iou", "giou", "diou", "ios"])
@settings(max_examples=25)
@given(st.integers(1, 150), st.sampled_from(["f4", "f8"]), st.integers(0, 999), st.booleans())
def test_it_equals_the_reference(overlap, count, dtype, seed, tied):
    check_against_reference(count, dtype, overlap, seed, tied)


@pytest.mark.parametrize("count", TREE_SIZES)
def test_deep_trees(count):
    check_against_reference(count, np.float64, "iou", 0)


def test_it_equals_ensemble_boxes_where_no_model_repeats_itself():
    rng, weights = np.random.default_rng(0), [2, 1, 1]
    cells = np.tile(np.mgrid[:8, :8].reshape(2, -1).T, 2) / 8 + [0.02, 0.02, 0.1, 0.1]
    boxes = cells + rng.uniform(-0.02, 0.02, (3, 64, 4))
    scores, ids = rng.uniform(0.1, 1, (3, 64)), rng.integers(0, 2, (3, 64))
    found = fuse(map(Detections, boxes, scores, ids), 0.55, weights=weights)
    expected = weighted_boxes_fusion(boxes, scores, ids, weights, iou_thr=0.55)
    assert 64 < len(found) < 192
    for column, values in zip((found.boxes, found.scores, found.class_ids), expected, strict=True):
        assert_allclose(column, values, rtol=1e-5)


def test_a_model_that_repeats_itself_counts_once():
    fused = fuse([ONE[[0, 0]], ONE[:0]], weights=[3, 1])
    assert_allclose(fused.scores, [0.6])
    assert_array_equal(fused.boxes, ONE.boxes)
    assert (list(fused.labels), fused.image_shape) == (["cup"], (20, 20))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-3, 0), (1e-4, -122.4), (1e6, 1e9)])
def test_any_units(scale, shift):
    a, b, mean = np.array([[0, 0, 10, 10], [0, 0, 10, 14], [0, 0, 10, 11]]) * scale + shift
    fused = fuse([Detections([a], [0.9], [0]), Detections([b], [0.3], [0])])
    assert_allclose(fused.boxes, [mean], rtol=1e-14)


@pytest.mark.parametrize(
    ("options", "scores"),
    [
        ({}, [0.4, 0.3]),
        ({"class_agnostic": True}, [0.7]),
        ({"class_agnostic": True, "score_threshold": 0.6}, []),
        ({"score_threshold": {1: 0.3}}, [0.4]),
        ({"classes": [1]}, [0.3]),
        ({"max_detections": 1}, [0.4]),
        ({"max_candidates": 1, "class_agnostic": True}, [0.4]),
    ],
)
def test_options(options, scores):
    parts = [Detections(ONE.boxes, [0.8], [0]), Detections(ONE.boxes, [0.6], [1])]
    assert fuse(parts, **options).scores.tolist() == pytest.approx(scores)


@pytest.mark.parametrize("weight", [5e-324, 1, 1e308])
def test_only_the_ratios_of_weights_count(weight):
    assert fuse([ONE, ONE], weights=[weight, weight]).scores.tolist() == pytest.approx([0.8])


def test_nothing_or_one_box_stays_as_it_is():
    assert fuse([ONE[:0], ONE[:0]]) == ONE[:0]
    assert fuse([ONE]) == ONE


@pytest.mark.parametrize(
    ("parts", "options", "error", "message"),
    [
        (ONE, {}, TypeError, "one Detections for each model"),
        ([ONE.boxes], {}, TypeError, "takes Detections"),
        ([], {}, ValueError, "at least one"),
        *(([ONE], {"weights": w}, ValueError, "weights must") for w in ([1, 1], [0], [np.nan])),
        ([ONE], {"method": "soft"}, ValueError, "a method itself"),
        *(([ONE], {"overlap": o}, ValueError, "upright boxes") for o in ("ciou", "mask", "oks")),
        ([ONE.replace(rotated_boxes=[[5, 5, 10, 10, 0]])], {}, ValueError, "upright boxes"),
        ([ONE, ONE.replace(rotated_boxes=[[5, 5, 10, 10, 0]])], {}, ValueError, "upright boxes"),
        ([ONE.replace(scores=[-1])], {}, ValueError, "negative scores"),
        ([ONE], {"conf": 0.5}, TypeError, "did you mean 'score_threshold'"),
    ],
)
def test_what_has_no_meaning_is_explained(parts, options, error, message):
    with pytest.raises(error, match=message):
        fuse(parts, **options)
