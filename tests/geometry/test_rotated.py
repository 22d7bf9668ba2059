from math import pi

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely import affinity

import boxcull
from tests.reference.shapes import rotated_overlap

ROTATED = {"box_format": "cxcywhr"}
places = st.floats(-20, 20) | st.integers(-4, 4)
sides = st.floats(0.5, 50) | st.sampled_from([0, 1e-4, 2, 4, 1000])
angles = st.floats(-7, 7) | st.sampled_from([0, pi / 4, pi / 2, pi])
boxes = st.tuples(places, places, sides, sides, angles)
nudges = st.sampled_from([0, 1e-15, 1e-12, 1e-9, -1e-7, 1e-4, pi / 2, pi])


@st.composite
def pairs(draw):
    """Unrelated boxes, or twins that coincide, touch or are nearly parallel."""
    x, y, width, height, angle = first = draw(boxes)
    u, v = (side * draw(st.sampled_from([0, 0.5, 1])) for side in (width, height))
    x, y = x + u * np.cos(angle) - v * np.sin(angle), y + u * np.sin(angle) + v * np.cos(angle)
    pair = np.array([first, draw(boxes | st.just((x, y, width, height, angle + draw(nudges))))])
    pair = pair + np.multiply([1, 1, 0, 0, 0], draw(st.sampled_from([0.0, -1e3, 4e6])))
    return pair.astype(draw(st.sampled_from([np.float32, np.float64])))


def scene(count=60):
    return np.random.default_rng(0).uniform([0, 0, 1, 1, -7], [90, 90, 60, 20, 7], (count, 5))


@pytest.mark.parametrize("overlap", ["iou", "ios"])
@given(pair=pairs())
def test_overlap_is_that_of_exact_clipping_and_symmetric(pair, overlap):
    found = boxcull.iou(pair, pair, overlap=overlap, **ROTATED)
    expected = rotated_overlap(*pair, nested=overlap == "ios")
    assert found.dtype == pair.dtype
    assert found[0, 1] == found[1, 0]
    assert found[0, 1] == pytest.approx(expected, abs=1e-6 if expected else 0)
    assert found.diagonal().tolist() == (pair[:, 2:4] > 0).all(axis=1).tolist()


def test_overlap_and_corners_are_shapelys():
    rows = scene()
    upright = [(shapely.box(-w / 2, -h / 2, w / 2, h / 2), x, y, r) for x, y, w, h, r in rows]
    polygons = np.array(
        [
            affinity.translate(affinity.rotate(p, r, use_radians=True), x, y)
            for p, x, y, r in upright
        ]
    )
    shared, areas = shapely.area(shapely.intersection(polygons[:, None], polygons)), rows[:, 2:4]
    expected = shared / (areas.prod(axis=1)[:, None] + areas.prod(axis=1) - shared)
    found = boxcull.iou(rows, rows, **ROTATED)
    np.testing.assert_allclose(found, expected, atol=1e-12)
    np.testing.assert_array_equal(found == 0, shared == 0)
    bounds = boxcull.convert_boxes(rows, "cxcywhr", "xyxy")
    np.testing.assert_allclose(bounds, shapely.bounds(polygons), atol=1e-12)


@given(st.floats(-7, 7))
def test_one_rectangle_written_in_three_ways(angle):
    ways = [[5, 6, 30, 7, angle], [5, 6, 30, 7, angle + pi], [5, 6, 7, 30, angle + pi / 2]]
    assert (boxcull.iou(ways, ways, **ROTATED) == 1).all()


@pytest.mark.parametrize(
    ("a", "b", "overlap", "expected"),
    [
        ([0, 0, 2, 2, 0], [0, 0, 2, 2, pi / 4], "iou", 0.5**0.5),
        ([0, 0, 100, 10, pi / 4], [0, 0, 100, 10, -pi / 4], "iou", 1 / 19),
        ([0, 0, 100, 100, 0.3], [5, 5, 10, 10, 1], "iou", 0.01),
        ([0, 0, 100, 100, 0.3], [5, 5, 10, 10, 1], "ios", 1),
    ],
)
def test_known_overlaps(a, b, overlap, expected):
    assert boxcull.iou(a, b, overlap=overlap, **ROTATED) == pytest.approx(expected)


def test_crossing_boxes_stay_and_a_suppressed_box_suppresses_nothing():
    cross = np.float32([[0, 0, 100, 10, pi / 4], [0, 0, 100, 10, -pi / 4]])
    assert boxcull.nms(cross, np.float32([2, 1]), **ROTATED).tolist() == [0, 1]
    row = np.float32([[x, 0, 100, 20, 0] for x in (0, 15, 30)])
    assert boxcull.nms(row, np.float32([3, 2, 1]), 0.7, **ROTATED).tolist() == [0, 2]


@pytest.mark.parametrize("name", ["nms", "soft_nms", "matrix_nms", "merge_nms", "suppressed_by"])
def test_array_functions_keep_the_contracts(name):
    function, rows = getattr(boxcull, name), scene().astype(np.float32)
    scores = np.linspace(0.1, 1, len(rows), dtype=np.float32)
    frozen = np.asfortranarray(rows)
    frozen.flags.writeable = False
    np.testing.assert_equal(function(frozen, scores, **ROTATED), function(rows, scores, **ROTATED))
    np.testing.assert_array_equal(rows, frozen)
    assert all(len(part) == 0 for part in function([], [], **ROTATED))
    for column, value, cause in [(4, np.nan, "NaN"), (0, np.inf, "NaN"), (3, -1, "negative")]:
        bad = rows.copy()
        bad[7, column] = value
        with pytest.raises(ValueError, match=rf"boxes\[7\].*{cause}"):
            function(bad, scores, **ROTATED)
    for options in ({"overlap": "giou"}, {"pixel_inclusive": True}):
        with pytest.raises(ValueError, match="no meaning for rotated"):
            function(rows, scores, **options, **ROTATED)
    with pytest.raises(ValueError, match="cxcywhr"):
        function(rows, scores)


def test_areas_beyond_float32_are_widened():
    found = boxcull.iou(*np.float32([[0, 0, 1e30, 1e30, 1], [0, 0, 5e29, 1e30, 1]]), **ROTATED)
    assert (found.dtype, found) == (np.float64, pytest.approx(0.5))
