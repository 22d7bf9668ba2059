import numpy as np
import pytest
import shapely

from boxcull import convert_boxes


def test_the_angle_is_clockwise_on_screen():
    corners = convert_boxes([10, 10, 4, 2, np.pi / 2], "cxcywhr", "corners")
    np.testing.assert_allclose(corners, [[11, 8], [11, 12], [9, 12], [9, 8]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_corners_give_back_the_same_sides_and_angle(dtype):
    low, high = [-99, -99, 1, 1, -3], [99, 99, 50, 50, 3]
    boxes = np.random.default_rng(0).uniform(low, high, (3, 99, 5)).astype(dtype)
    back = convert_boxes(convert_boxes(boxes, "cxcywhr", "corners"), "corners", "cxcywhr")
    np.testing.assert_allclose(back, boxes, atol=1e4 * np.finfo(dtype).eps, strict=True)


def test_any_four_points_get_shapelys_smallest_rectangle():
    points = np.random.default_rng(0).uniform(0, 100, (200, 4, 2))
    expected = shapely.area(shapely.oriented_envelope(shapely.multipoints(points)))
    sides = convert_boxes(points, "corners", "cxcywhr")[:, 2:4]
    np.testing.assert_allclose(sides.prod(axis=1), expected)


@pytest.mark.parametrize(
    ("box", "source", "target"),
    [
        ([3e38, 0, 3e38, 1], "xywh", "xyxy"),
        ([-3e38, 0, 3e38, 1], "xyxy", "cxcywh"),
        ([3e38, 0, 3e38, 1, 0], "cxcywhr", "corners"),
        ([3e38, 0, 3e38, 1, 0], "cxcywhr", "xyxy"),
        ([[-3e38, 0], [3e38, 0], [3e38, 1], [-3e38, 1]], "corners", "cxcywhr"),
    ],
)
def test_what_overflows_float32_is_widened(box, source, target):
    expected = convert_boxes(np.float32(box).astype(float), source, target)
    assert np.isfinite(expected).all()
    found = convert_boxes(np.float32(box), source, target)
    np.testing.assert_array_equal(found, expected, strict=True)


def test_what_overflows_float64_is_refused():
    with pytest.raises(ValueError, match=r"boxes\[1\].*too large"):
        convert_boxes([[0, 0, 1, 1], [1e308, 0, 1e308, 1]], "xywh", "xyxy")


def test_nothing_in_nothing_out():
    assert convert_boxes([], "cxcywhr", "corners").shape == (0, 4, 2)
    assert convert_boxes([], "corners", "cxcywhr").shape == (0, 5)
