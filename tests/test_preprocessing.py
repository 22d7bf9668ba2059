import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from boxcull import preprocess

shapes = st.tuples(st.integers(1, 70), st.integers(1, 70))


def noise(shape):
    return np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)


def plain_input(bgr, transform, dtype):
    """Resize, pad, swap and scale as separate steps, giving (height, width, 3)."""
    (top, left), (rows, columns) = transform.offset, transform.content_shape
    canvas = np.full((*transform.input_shape, 3), 114, np.uint8)
    canvas[top : top + rows, left : left + columns] = cv2.resize(bgr, (columns, rows))
    rgb = canvas[..., ::-1]
    return rgb if dtype == "uint8" else (rgb / np.float32(255)).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@given(image_shape=shapes, input_shape=shapes, resize=st.sampled_from(["letterbox", "stretch"]))
@example(image_shape=(1080, 1920), input_shape=(640, 640), resize="letterbox")
@example(image_shape=(160, 85), input_shape=(32, 32), resize="letterbox")
@example(image_shape=(64, 64), input_shape=(32, 32), resize="letterbox")
@example(image_shape=(96, 160), input_shape=(32, 32), resize="stretch")
@example(image_shape=(20, 32), input_shape=(32, 32), resize="letterbox")
def test_equals_the_plain_steps_bit_for_bit(dtype, layout, image_shape, input_shape, resize):
    image = noise(image_shape)
    tensor, transform = preprocess(image, input_shape, resize=resize, layout=layout, dtype=dtype)
    expected = plain_input(noise(image_shape), transform, dtype)[None]
    expected = expected.transpose(0, 3, 1, 2) if layout == "nchw" else expected
    np.testing.assert_array_equal(tensor, expected, strict=True)
    np.testing.assert_array_equal(image, noise(image_shape))
    assert (transform.image_shape, transform.input_shape) == (image_shape, input_shape)
    assert resize == "letterbox" or transform.content_shape == input_shape


def test_a_panorama_has_213_rows_under_213_of_padding():
    tensor, transform = preprocess(np.zeros((1063, 3200, 3), np.uint8))
    assert np.flatnonzero(tensor[0, 0, :, 0] == 0).tolist() == list(range(213, 426))
    assert transform.boxes_to_image([[0, 213, 640, 426]]).tolist() == [[0, 0, 3200, 1063]]


def test_a_sliver_keeps_one_row():
    tensor, _ = preprocess(np.zeros((3, 4000, 3), np.uint8))
    assert (tensor[0, 0] == 0).sum() == 640


def test_a_read_only_rgb_array_gives_the_same_tensor():
    bgr = noise((20, 32))
    rgb = bgr[..., ::-1].copy()
    rgb.flags.writeable = False
    tensor, _ = preprocess(rgb, 32, channel_order="rgb")
    np.testing.assert_array_equal(tensor, preprocess(bgr, 32)[0])


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("resize", "crop"),
        ("layout", "chw"),
        ("dtype", np.int8),
        ("dtype", None),
        ("channel_order", "gbr"),
        ("input_shape", (1, 3, 640, 640)),
        ("input_shape", 0),
    ],
)
def test_bad_options_are_named(option, value):
    with pytest.raises(ValueError, match=option):
        preprocess(noise((8, 8)), **{option: value})
