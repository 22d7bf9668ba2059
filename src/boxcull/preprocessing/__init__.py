"""An image to a model's input tensor, and the Transform that leads back."""

from typing import Unpack

import numpy as np
from numpy.typing import DTypeLike

from boxcull.arrays import Array, ShapeLike, as_shape
from boxcull.geometry.transform import Transform
from boxcull.heads.protocol import Head
from boxcull.media.images import ChannelOrder, ImageLike, read_image
from boxcull.preprocessing.filling import Layout, empty_batch, fill_input
from boxcull.preprocessing.fitting import fit
from boxcull.preprocessing.recipes import RecipeOptions, encoding_for


def preprocess(
    image: ImageLike,
    input_shape: ShapeLike = 640,
    *,
    head: str | Head | None = None,
    channel_order: ChannelOrder = "bgr",
    layout: Layout = "nchw",
    dtype: DTypeLike = np.float32,
    quantization: tuple[float, int] | None = None,
    **overrides: Unpack[RecipeOptions],
) -> tuple[Array, Transform]:
    """Make a model's input: a batch of one image, resized bilinearly.

    Args:
        image: A path, a file's bytes, a PIL image or a (height, width, channels) array.
        input_shape: The model's input, as one side or (height, width).
        head: Whose preprocessing to follow. YOLO's by default: a letterbox, RGB, from 0 to 1.
        channel_order: The order of the channels in an image that is an array.
        layout: "nchw" for (1, 3, height, width), "nhwc" for (1, height, width, 3).
        dtype: float32, float16, uint8 or int8. Without `quantization`, uint8 holds the pixels.
        quantization: The (scale, zero_point) of an integer input.
        **overrides: `resize`, `model_channel_order`, `mean` and `scale`: see `RecipeOptions`.

    Returns:
        The tensor, and the Transform to give to `postprocess`.
    """
    encoding = encoding_for(head, dtype, quantization, overrides)
    shape = as_shape(input_shape, "input_shape")
    batch = empty_batch(1, shape, layout, encoding.dtype)
    picture = read_image(image, channel_order)
    transform = fit(picture.pixels.shape[:2], shape, encoding.recipe.resize)
    fill_input(batch[0], picture, transform, layout, encoding)
    return batch, transform
