import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.cocoeval import COCOeval

from boxcull import OKS, Detections, pairwise_overlap
from tests.reference.shapes import oks


def poses(keypoints, sides):
    boxes = np.outer(sides, [0, 0, 1, 1])
    return Detections(boxes, np.ones(len(boxes)), keypoints=keypoints)


@given(st.integers(0, 999), st.sampled_from([1, 30, 3000]), st.sampled_from([0, 0.5]))
def test_similarity_is_the_references_and_symmetric(seed, spread, confidence):
    random, measure = np.random.default_rng(seed), OKS([0.02, 0.1, 0.5], confidence)
    points, sides = random.random((9, 3, 3)) * [spread, spread, 1], random.uniform(1, 99, 9)
    found = pairwise_overlap(poses(points, sides), poses(points, sides), overlap=measure)
    np.testing.assert_array_equal(found, found.T)
    for (a, b), value in np.ndenumerate(found):
        area = (sides[a] ** 2 + sides[b] ** 2) / 2
        expected = oks(points[a], points[b], area, measure.sigmas, confidence)
        assert value == pytest.approx(expected, rel=1e-9, abs=1e-300)


def test_similarity_is_pycocotools_at_the_mean_area():
    points = np.random.default_rng(0).uniform(1, 30, (2, 17, 3))
    points[0, ::3, 2] = 0
    judge = COCOeval(iouType="keypoints")
    judge._gts[0, 0] = [{"keypoints": points[0].ravel(), "bbox": [0] * 4, "area": 5000}]
    judge._dts[0, 0] = [{"keypoints": points[1].ravel(), "score": 1}]
    found = poses(points, [60, 80])
    expected = judge.computeOks(0, 0)
    np.testing.assert_allclose(pairwise_overlap(found[0], found[1], overlap="oks"), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_confidence_at_the_minimum_does_not_pass_in_any_precision(dtype):
    found = poses(np.array([[[0, 0, 0.3]]], dtype), [10])
    assert pairwise_overlap(found, found, overlap=OKS([0.1], 0.3)) == 0


def test_points_without_confidence_all_count_and_a_box_without_area_overlaps_nothing():
    found = poses(np.zeros((2, 17, 2)), [10, 0])
    assert pairwise_overlap(found, found, overlap="oks").tolist() == [[1, 0], [0, 0]]
    with pytest.raises(ValueError, match="min_confidence needs"):
        pairwise_overlap(found, found, overlap=OKS(min_confidence=0.5))
    with pytest.raises(ValueError, match="1 sigmas for 17"):
        pairwise_overlap(found, found, overlap=OKS([0.1]))


@pytest.mark.parametrize("sigmas", [[], [0], [np.nan], [[1]], 0.1])
def test_bad_sigmas_are_refused(sigmas):
    with pytest.raises(ValueError, match="sigmas"):
        OKS(sigmas)
