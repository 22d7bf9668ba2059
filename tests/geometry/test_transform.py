import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxcull import Transform

shapes = st.tuples(st.integers(1, 5000), st.integers(1, 5000))


@given(shapes, shapes, st.sampled_from([Transform.letterbox, Transform.stretch]))
def test_the_contents_corners_are_the_images_corners_exactly(image_shape, input_shape, make):
    transform = make(image_shape, input_shape)
    (top, left), (rows, columns) = transform.offset, transform.content_shape
    content, whole = [[left, top, left + columns, top + rows]], [[0, 0, *image_shape[::-1]]]
    assert transform.boxes_to_image(np.float32(content), clip=False).tolist() == whole
    assert transform.boxes_to_input(whole).tolist() == content


def test_boxes_are_clipped_and_points_are_not():
    transform = Transform.letterbox((320, 640, 3), 320)
    assert transform.boxes_to_image([[-5, 0, 100, 320]]).tolist() == [[0, 0, 200, 320]]
    assert transform.points_to_image([[[-5, 0]]]).tolist() == [[[-10, -160]]]


def test_it_pickles_after_use():
    transform = Transform.letterbox((1063, 3200), 640)
    transform.points_to_image([0, 0])
    assert pickle.loads(pickle.dumps(transform)) == transform


@pytest.mark.parametrize("shape", [(1, 3, 640, 640), (3, 640, 640), (0, 5), (4.5, 3), "640"])
def test_what_is_no_height_and_width_is_refused(shape):
    with pytest.raises(ValueError, match="input_shape must be"):
        Transform.letterbox((480, 640), shape)


@pytest.mark.parametrize("offset", [(0.5, 0), (np.nan, 0), 3, (1, 2, 3), "00", (-1, 0), (0, 80)])
def test_an_offset_is_whole_pixels_that_keep_the_content_inside(offset):
    assert Transform((480, 640), 640, (480, 640), np.array([80, 0])).offset == (80, 0)
    with pytest.raises(ValueError, match="offset"):
        Transform((480, 640), 640, (480, 640), offset)
