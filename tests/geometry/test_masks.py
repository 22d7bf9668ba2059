import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco

from boxcull import Detections, Masks, pairwise_overlap
from tests.reference.shapes import mask_overlap

stacks = arrays(bool, st.tuples(st.integers(1, 5), st.integers(1, 9), st.integers(1, 40)))
SQUARE = np.ones((2, 2), bool)


def encoded(dense):
    return coco.encode(np.asfortranarray(dense.transpose(1, 2, 0), np.uint8))


@given(stacks, st.sampled_from([1, 13]))
def test_run_lengths_are_pycocotools_both_ways(dense, zoom):
    dense = dense.repeat(zoom, axis=1).repeat(zoom, axis=2)
    masks, theirs = Masks.from_dense(dense), encoded(dense)
    assert masks.to_rle() == [each | {"counts": each["counts"].decode()} for each in theirs]
    np.testing.assert_array_equal(masks.areas, coco.area(theirs))
    for form in (theirs, masks.to_rle()):
        np.testing.assert_array_equal(Masks.from_rle(form).to_dense(), dense, strict=True)


@given(st.lists(st.integers(0, 35)))
def test_plain_run_lengths_may_hold_empty_runs(edges):
    runs = np.diff([0, *sorted(edges), 35])
    expected = np.repeat(np.arange(len(runs)) % 2, runs).reshape(7, 5).T
    masks = Masks.from_rle([{"size": [5, 7], "counts": runs.tolist()}])
    np.testing.assert_array_equal(masks.to_dense()[0], expected)


@given(stacks)
def test_overlap_is_pycocotools_and_the_references(dense):
    found = Detections(np.zeros((len(dense), 4)), np.ones(len(dense)), masks=dense)
    expected = coco.iou(encoded(dense), encoded(dense), [0] * len(dense))
    np.testing.assert_array_equal(pairwise_overlap(found, found, overlap="mask"), expected)
    nested = [mask_overlap(a, b, nested=True) for a, b in itertools.product(dense, dense)]
    assert pairwise_overlap(found, found, overlap="mask_ios").ravel().tolist() == nested


def test_small_masks_in_a_large_image_stay_small():
    origins = np.random.default_rng(0).integers(0, 2900, (300, 2))
    masks = Masks.from_crops(np.ones((300, 100, 100), bool), origins, (3000, 4000))
    assert masks.nbytes == Masks.from_rle(masks.to_rle()).nbytes < 4e6


@pytest.mark.parametrize("counts", ["", "0", "é", "o" * 20, "5 5", [3], [5, -1], [2.5, 1.5], None])
def test_damaged_run_lengths_are_refused(counts):
    with pytest.raises(ValueError, match=r"masks\[0\]"):
        Masks.from_rle([{"size": [2, 2], "counts": counts}])


@pytest.mark.parametrize("origins", [[[0, 1, 2], [3, 4, 5]], [[np.inf, 0]] * 3, [[0.5, 0]] * 3])
def test_origins_are_rows_of_whole_pixels(origins):
    with pytest.raises(ValueError, match="origins must"):
        Masks.from_crops([SQUARE] * 3, origins, 10)


def test_masks_are_binary_and_inside_the_image():
    assert Masks.from_dense([SQUARE * 255]) == Masks.from_dense([SQUARE])
    for value in (0.7, np.nan, -1):
        with pytest.raises(ValueError, match="threshold"):
            Masks.from_dense([SQUARE * value])
    for origin in ([-1, 0], [0, 4]):
        with pytest.raises(ValueError, match="outside"):
            Masks.from_crops([SQUARE], [origin], (5, 9))


def test_rows_are_picked_as_from_detections():
    masks = Masks.from_crops([SQUARE, SQUARE[:1]], [[0, 0], [3, 3]], 9)
    assert masks[-1] == masks[[False, True]] == masks[(1,)] == masks[1:]
    assert masks.crop(-1).shape == (1, 2)
    with pytest.raises(TypeError, match="picked by number"):
        masks[True]
    with pytest.raises(IndexError, match="one dimension"):
        masks[[[0, 1]]]
    for row in (2, -3):
        with pytest.raises(IndexError, match=f"no mask {row} among 2"):
            masks.crop(row)


def test_a_tensor_of_one_boolean_is_a_mask_and_no_row_number():
    torch = pytest.importorskip("torch")
    assert len(Masks.from_dense(torch.ones(1, 2, 2))[torch.tensor([False])]) == 0
