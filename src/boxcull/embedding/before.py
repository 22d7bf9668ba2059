"""The nodes from an image's pixels to the model's input."""

from typing import NamedTuple

import numpy as np

from boxcull.arrays import Shape
from boxcull.embedding.graph import Builder
from boxcull.heads.protocol import Recipe

_PADDING = 114


class Placement(NamedTuple):
    """A Transform, as names of float32 (x, y) values."""

    padding: str
    content: str
    image: str


def add_preprocessing(
    g: Builder, image: str, shape: Shape, recipe: Recipe, layout: str, dtype: str, tensor: str
) -> Placement:
    """From (height, width, 3 or 4) RGB pixels to the value named `tensor`."""
    size = g.part(g.Shape(image), 0, 2, 0)
    content = g.constant(shape) if recipe.resize == "stretch" else _fitted(g, size, shape)
    spare = g.Sub(shape, content)
    before = g.Div(spare, 2) if recipe.resize == "letterbox" else g.constant((0, 0))
    # Resized while still uint8 and channels last, which is several times faster.
    sizes = g.Concat([1], content, g.part(g.Shape(image), 2, 3, 0), axis=0)
    pixels = g.Resize(g.Unsqueeze(image, [0]), "", "", sizes, mode="linear")
    pads = g.Concat([0], before, [0, 0], g.Sub(spare, before), [0], axis=0)
    pixels = g.Pad(pixels, pads, np.uint8(_PADDING))
    if layout == "nchw":
        pixels = g.Transpose(pixels, perm=[0, 3, 1, 2])
    axis = layout.index("c")
    pixels = g.Gather(pixels, [0, 1, 2] if recipe.channel_order == "rgb" else [2, 1, 0], axis=axis)
    if dtype != "uint8":
        by_channel = [3 if at == axis else 1 for at in range(4)]
        pixels = g.cast(pixels, np.float32)
        if any(recipe.mean):
            pixels = g.Sub(pixels, np.array(recipe.mean, np.float32).reshape(by_channel))
        if set(recipe.scale) != {1}:
            # Dividing by 255 rounds as `preprocess` does, and multiplying by its inverse does not.
            pixels = g.Div(pixels, np.float32(np.reciprocal(recipe.scale)).reshape(by_channel))
        pixels = g.cast(pixels, dtype)
    g.Identity(pixels, outputs=tensor)
    return Placement(
        *(g.cast(g.Gather(pair, [1, 0]), np.float32) for pair in (before, content, size))
    )


def _fitted(g: Builder, size: str, shape: Shape) -> str:
    """The largest size of the same aspect that fits, in whole numbers, with halves to even."""
    other = g.Gather(size, [1, 0])
    twice = g.Add(g.Mul(size, [2 * shape[1], 2 * shape[0]]), other)
    rounded, rest = g.Div(twice, g.Mul(other, 2)), g.Mod(twice, g.Mul(other, 2))
    rounded = g.Sub(rounded, g.Mul(g.cast(g.Equal(rest, 0), np.int64), g.Mod(rounded, 2)))
    fitted: str = g.Max(g.Min(rounded, shape), 1)
    return fitted
