import numpy as np
import pytest
from pycocotools import mask as coco

from boxcull import Masks


def by_coco(polygons, shape):
    return coco.merge(coco.frPyObjects([np.ravel(each).tolist() for each in polygons], *shape))


@pytest.mark.parametrize("density", [0, 0.1, 0.5, 0.9, 1])
def test_round_trips_keep_every_pixel_and_hole(density):
    masks = Masks.from_dense(np.random.default_rng(0).random((20, 17, 23)) < density)
    polygons = masks.to_polygons()
    assert Masks.from_polygons(polygons, (17, 23)) == masks
    if density:
        assert Masks.from_rle([by_coco(each, (17, 23)) for each in polygons]) == masks


def test_parts_come_largest_first_along_the_pixels_edges():
    dense = np.zeros((1, 9, 9), bool)
    dense[0, 8, 8] = dense[0, 2:4, 3:7] = True
    large, small = Masks.from_dense(dense).to_polygons()[0]
    assert sorted(large.tolist()) == [[3, 2], [3, 4], [7, 2], [7, 4]]
    assert sorted(small.tolist()) == [[8, 8], [8, 9], [9, 8], [9, 9]]


def test_filling_agrees_with_pycocotools_even_past_the_edges():
    polygons = np.random.default_rng(1).uniform(-40, 240, (30, 2, 5, 2))
    ours = Masks.from_polygons(polygons, (180, 200)).to_dense()
    theirs = Masks.from_rle([by_coco(each, (180, 200)) for each in polygons]).to_dense()
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.99


def test_polygons_outside_the_image_are_empty():
    outside = [[[20, 20, 30, 20, 30, 30]], [[-9, -9, -5, -9, -5, -5]], []]
    assert Masks.from_polygons(outside, (9, 9)).areas.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ([[0, 0], [5, 0], [5, 5]], "list of polygons"),
        ([[0, 0, 5, 0, 5]], "3 or more points"),
        ([[0, 0, 5, 0, 5, np.nan]], "NaN"),
        ({"size": [9, 9], "counts": [81]}, "from_rle"),
    ],
)
def test_bad_polygons_are_explained(mask, message):
    with pytest.raises(ValueError, match=message):
        Masks.from_polygons([mask], (9, 9))
