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
        ("head", "yolo"),
        ("model_channel_order", "gbr"),
        ("mean", (0.485, 0.456, 0.406)),
        ("mean", (1, 2)),
        ("mean", np.nan),
        ("scale", 255),
        ("quantization", (0.1, 0)),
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


def test_yolox_gets_raw_bgr_in_the_corner():
    tensor, transform = preprocess(noise((20, 32)), 32, head="yolox")
    np.testing.assert_array_equal(tensor[0, :, :20], noise((20, 32)).transpose(2, 0, 1))
    assert (transform.offset, set(tensor[0, :, 20:].ravel())) == ((0, 0), {114})


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize("order", ["rgb", "bgr"])
def test_detr_gets_imagenets_statistics_by_colour(layout, order):
    image = noise((20, 50))
    tensor, _ = preprocess(image, 32, head="detr", layout=layout, model_channel_order=order)
    rgb = cv2.resize(image, (32, 32))[..., ::-1] / 255
    expected = ((rgb - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))[None]
    expected = expected[..., ::-1] if order == "bgr" else expected
    expected = expected.transpose(0, 3, 1, 2) if layout == "nchw" else expected
    np.testing.assert_allclose(tensor, expected, atol=1e-6)


@pytest.mark.parametrize(("dtype", "zero_point"), [("int8", -128), ("uint8", 3)])
def test_a_quantised_input_is_the_rounded_float_one(dtype, zero_point):
    tensor, _ = preprocess(noise((20, 32)), 32, dtype=dtype, quantization=(0.0037, zero_point))
    steps = np.rint(preprocess(noise((20, 32)), 32)[0].astype(float) / 0.0037) + zero_point
    np.testing.assert_array_equal(tensor, steps.clip(max=np.iinfo(dtype).max))
    assert tensor.dtype == dtype


def test_a_mean_is_not_ignored_for_raw_pixels():
    with pytest.raises(ValueError, match="leave mean"):
        preprocess(noise((8, 8)), dtype="uint8", mean=128)
