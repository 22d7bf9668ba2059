"""What a model says about its inputs."""

import ast
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from boxcull.arrays import Shape, ShapeLike, as_shape
from boxcull.detector.sessions import Tensor
from boxcull.preprocessing.filling import Layout

_DEFAULT_SIDE, _DEFAULT_STRIDE = 640, 32
_MASK = "pixel_mask"


class ModelInput(NamedTuple):
    """A model's image input. A size that the model leaves open is None."""

    name: str
    dtype: str
    layout: Layout
    batch_size: int | None
    sides: tuple[int | None, int | None]
    trained_shape: Shape
    stride: int
    mask: Tensor | None  # DETR's second input, which marks the pixels to attend to.

    def shape(self, requested: ShapeLike | None) -> Shape:
        """The (height, width) to run at, given the caller's `input_shape`, if any."""
        wanted = self.trained_shape if requested is None else as_shape(requested, "input_shape")
        shape = self.sides[0] or wanted[0], self.sides[1] or wanted[1]
        if requested is not None and shape != wanted:
            raise ValueError(
                f"input_shape is {wanted}, but the model takes only {shape}: leave input_shape "
                "out, or export the model at that size or with dynamic sizes"
            )
        return shape


def read_input(inputs: Sequence[Tensor], metadata: Mapping[str, str]) -> ModelInput:
    mask = next((one for one in inputs if one.name == _MASK and len(one.shape) == 3), None)
    images = [one for one in inputs if one is not mask]
    sizes = images[0].fixed_sizes if len(images) == 1 else []
    channels_last = sizes[3:] == [3] and sizes[1] != 3
    takes_colour = len(sizes) == 4 and (channels_last or sizes[1] in (3, None))
    if not takes_colour or images[0].dtype not in ("float32", "float16", "uint8", "int8"):
        raise ValueError(
            f"the model takes {', '.join(map(str, inputs)) or 'no input'}, but Detector feeds one "
            "batch of colour images in float32, float16, uint8 or int8: if it is a detector, "
            "run it yourself and call postprocess"
        )
    height, width = sizes[1:3] if channels_last else sizes[2:]
    stride = metadata.get("stride", "")
    return ModelInput(
        name=images[0].name,
        dtype=images[0].dtype,
        layout="nhwc" if channels_last else "nchw",
        batch_size=sizes[0],
        sides=(height, width),
        trained_shape=(height, width) if height and width else _trained_shape(metadata),
        stride=(stride.isdecimal() and int(stride)) or _DEFAULT_STRIDE,
        mask=mask,
    )


def _trained_shape(metadata: Mapping[str, str]) -> Shape:
    text = metadata.get("imgsz", str(_DEFAULT_SIDE))
    try:
        return as_shape(ast.literal_eval(text), "imgsz")
    except (ValueError, SyntaxError, TypeError):
        raise ValueError(
            f"the model's metadata gives imgsz as {text!r}, which is not [height, width]: "
            "export the model again"
        ) from None
