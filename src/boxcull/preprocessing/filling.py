"""Writing a picture into a tensor."""

from typing import Any, Literal, TypeAlias

import numpy as np

from boxcull.arrays import Array, Shape
from boxcull.extras import requires
from boxcull.geometry.transform import Transform
from boxcull.jit import inline, kernel
from boxcull.limits import INPUT_PIXELS
from boxcull.media.images import Picture, Pixels
from boxcull.preprocessing.recipes import Encoding

with requires("images"):
    import cv2

Layout: TypeAlias = Literal["nchw", "nhwc"]

_PADDING = 114


def empty_batch(count: int, shape: Shape, layout: Layout, dtype: np.dtype[Any]) -> Array:
    if layout not in ("nchw", "nhwc"):
        raise ValueError(f'layout must be "nchw" or "nhwc", not {layout!r}')
    INPUT_PIXELS.check(shape[0] * shape[1], f"an input of shape {shape}")
    return np.empty((count, 3, *shape) if layout == "nchw" else (count, *shape, 3), dtype)


def fill_input(
    tensor: Array, picture: Picture, transform: Transform, layout: Layout, encoding: Encoding
) -> None:
    """Write the picture into one item of an `empty_batch` of the transform's input shape."""
    pixels, step = _resized(picture.pixels, transform.content_shape)
    _fill(
        tensor.view(encoding.table.dtype).ravel(),
        transform.input_shape,
        layout == "nchw",
        pixels,
        step,
        transform.offset,
        picture.channel_order != encoding.recipe.channel_order,
        encoding.scaling,
        encoding.table,
        _PADDING,
    )


def _resized(pixels: Pixels, shape: Shape) -> tuple[Pixels, int]:
    """Pixels whose step x step blocks have the resized image at their centres, and the step."""
    step = len(pixels) // shape[0]
    # Shrinking by an odd factor, as from 1080p to 640, puts every bilinear sample on a pixel.
    if step % 2 and pixels.shape[:2] == (shape[0] * step, shape[1] * step):
        return pixels, step
    return np.asarray(cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_LINEAR)), 1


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
