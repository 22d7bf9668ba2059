"""An image to a model's input tensor, and the Transform that leads back."""

import functools
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from boxcull.arrays import Array, Shape, ShapeLike, as_shape
from boxcull.extras import requires
from boxcull.geometry.transform import Transform
from boxcull.jit import inline, kernel
from boxcull.media.images import ChannelOrder, ImageLike, Picture, Pixels, read_image

with requires("images"):
    import cv2

Resize: TypeAlias = Literal["letterbox", "stretch"]
Layout: TypeAlias = Literal["nchw", "nhwc"]

INPUT_DTYPES = ("float32", "float16", "uint8")
_PADDING = 114
# Frames of one stream share a Transform, which costs more to build than to look up.
_RESIZES = {
    "letterbox": functools.lru_cache(256)(Transform.letterbox),
    "stretch": functools.lru_cache(256)(Transform.stretch),
}


def preprocess(
    image: ImageLike,
    input_shape: ShapeLike = 640,
    *,
    resize: Resize = "letterbox",
    channel_order: ChannelOrder = "bgr",
    layout: Layout = "nchw",
    dtype: DTypeLike = np.float32,
) -> tuple[Array, Transform]:
    """Make a YOLO model's input: a batch of one RGB image, resized bilinearly.

    Args:
        image: A path, a file's bytes, a PIL image or a (height, width, channels) array.
        input_shape: The model's input, as one side or (height, width).
        resize: "letterbox" keeps the aspect and pads evenly with grey; "stretch" fills the input.
        channel_order: The order of an array's channels. The tensor is always RGB.
        layout: "nchw" for (1, 3, height, width), "nhwc" for (1, height, width, 3).
        dtype: float32 or float16, for values from 0 to 1; uint8, for 0 to 255.

    Returns:
        The tensor, and the Transform to give to `postprocess`.
    """
    check_resize(resize)
    shape = as_shape(input_shape, "input_shape")
    batch = empty_batch(1, shape, layout, dtype)
    return batch, fill_input(batch[0], read_image(image, channel_order), resize, layout)


def check_resize(resize: str) -> None:
    if resize not in _RESIZES:
        raise ValueError(f'resize must be "letterbox" or "stretch", not {resize!r}')


def empty_batch(count: int, shape: Shape, layout: Layout, dtype: DTypeLike) -> Array:
    if layout not in ("nchw", "nhwc"):
        raise ValueError(f'layout must be "nchw" or "nhwc", not {layout!r}')
    if np.dtype(dtype) not in INPUT_DTYPES:
        raise ValueError(f"dtype must be one of {', '.join(INPUT_DTYPES)}, not {np.dtype(dtype)}")
    return np.empty((count, 3, *shape) if layout == "nchw" else (count, *shape, 3), dtype)


def fill_input(tensor: Array, picture: Picture, resize: Resize, layout: Layout) -> Transform:
    """Write the picture into one item of an `empty_batch`."""
    planar = layout == "nchw"
    shape = tensor.shape[1:] if planar else tensor.shape[:2]
    transform = _RESIZES[resize](picture.pixels.shape, shape)
    pixels, step = _resized(picture.pixels, transform.content_shape)
    scaling, table = _scaling(tensor.dtype)
    _fill(
        tensor.view(table.dtype).ravel(),
        transform.input_shape,
        planar,
        pixels,
        step,
        transform.offset,
        picture.channel_order != "rgb",
        scaling,
        table,
        _PADDING,
    )
    return transform


def _resized(pixels: Pixels, shape: Shape) -> tuple[Pixels, int]:
    """Pixels whose step x step blocks have the resized image at their centres, and the step."""
    step = len(pixels) // shape[0]
    # Shrinking by an odd factor, as from 1080p to 640, puts every bilinear sample on a pixel.
    if step % 2 and pixels.shape[:2] == (shape[0] * step, shape[1] * step):
        return pixels, step
    return np.asarray(cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_LINEAR)), 1


@functools.cache
def _scaling(dtype: np.dtype[Any]) -> tuple[Array | None, Array]:
    """For each channel, a (gain, bias), and a table of what they make of the 256 levels.

    The table serves every dtype: float16, which Numba lacks, as bits. Computing is three times
    as fast where it vectorises, so float32 alone comes with the gains and biases.
    """
    scaling = np.array([(1 / 255 if dtype.kind == "f" else 1.0, 0.0)] * 3)
    table = (np.arange(256) * scaling[:, :1] + scaling[:, 1:]).astype(dtype)
    return (scaling, table) if dtype == np.float32 else (None, table.view(f"u{dtype.itemsize}"))


@kernel
def _fill(
    values: Array,
    shape: Shape,
    planar: bool,
    pixels: Pixels,
    step: int,
    offset: tuple[int, int],
    swap: bool,
    scaling: Array | None,
    table: Array,
    padding: int,
) -> None:
    """Pad, swap red and blue, scale and transpose into a flat tensor, writing each value once."""
    height, width = shape
    top, left = offset
    rows, columns = pixels.shape[0] // step, pixels.shape[1] // step
    lines = pixels.reshape(pixels.shape[0], -1)
    stride, channel_stride = (1, height * width) if planar else (3, 1)
    padded_to = 0
    # The extra turn pads what follows the last row.
    for y in range(rows + 1):
        start = (top + y) * width + left if y < rows else height * width
        for channel in range(3):
            plane, levels = values[channel * channel_stride :], table[channel]
            _pad(plane, padded_to, start, stride, levels[padding])
            if y == rows:
                continue
            first = step // 2 * 3 + (2 - channel if swap else channel)
            source, target = lines[y * step + step // 2, first:], plane[start * stride :]
            if scaling is not None and planar and step == 1:
                gain, bias = scaling[channel, 0], scaling[channel, 1]
                for x in range(columns):
                    target[x] = source[3 * x] * gain + bias
            else:
                # Unsigned indices need no test for wrapping around.
                for x in range(columns):
                    target[np.uint64(x * stride)] = levels[source[np.uint64(3 * x * step)]]
        padded_to = start + columns


@inline
def _pad(values: Array, start: int, stop: int, stride: int, grey: int) -> None:
    # The first loop is the second with a known stride, which lets it vectorise.
    if stride == 1:
        for index in range(start, stop):
            values[np.uint64(index)] = grey
    else:
        for index in range(start, stop):
            values[np.uint64(index * stride)] = grey
