"""From a head's recipe and the caller's overrides to the value that each pixel level becomes."""

import functools
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict, get_args

import numpy as np
from numpy.typing import DTypeLike

from boxcull.arrays import Array
from boxcull.heads.families import recipe_of
from boxcull.heads.protocol import Recipe
from boxcull.heads.quantized import Steps, as_steps
from boxcull.options import check_options

Resize: TypeAlias = Literal["letterbox", "corner", "stretch"]

_DTYPES = ("float32", "float16", "uint8", "int8")


class RecipeOptions(TypedDict, total=False):
    """Departures from a head's preprocessing. A value in the tensor is (pixel - mean) * scale."""

    resize: Resize | None
    """Keep the aspect and pad evenly, or pad right and below, or fill the input."""
    model_channel_order: Literal["rgb", "bgr"] | None
    """The order of the channels in the tensor."""
    mean: float | Sequence[float] | None
    """Taken from pixels of 0 to 255: one number, or one for each of the model's channels."""
    scale: float | Sequence[float] | None
    """What the difference is multiplied by: one number, or one for each channel."""


class Encoding(NamedTuple):
    """For each channel, a table of what the 256 levels become, and perhaps a (gain, bias).

    The table serves every dtype, as bits, since Numba lacks float16. Computing is three times
    as fast where it vectorises, so float32 alone comes with the gains and biases.
    """

    recipe: Recipe
    dtype: np.dtype[Any]
    table: Array
    scaling: Array | None


def encoding_for(
    head: object,
    dtype: DTypeLike,
    quantization: Any,
    overrides: RecipeOptions,
    option: str = "quantization",
) -> Encoding:
    """`option` is what the caller calls `quantization`."""
    recipe, kind = recipe_of(head), np.dtype(dtype)
    if overrides:
        recipe = _overridden(recipe, overrides)
    steps = None if quantization is None else _one_pair(quantization, kind, option)
    if steps is None and kind.char == "b":
        raise ValueError(f"an input of dtype int8 needs its scale and zero point: pass {option}=")
    if steps is None and kind.char == "B":
        if overrides.get("mean") is not None or overrides.get("scale") is not None:
            raise ValueError(
                "a uint8 input holds the pixels as they are: leave mean= and scale= out, "
                f"or pass {option}="
            )
        recipe = recipe._replace(mean=(0.0, 0.0, 0.0), scale=(1.0, 1.0, 1.0))
    try:
        return _encoding(recipe, kind, steps)
    except TypeError:  # A head of the caller's own may have lists in its recipe.
        return _encoding.__wrapped__(recipe, kind, steps)


@functools.lru_cache(64)
def _encoding(recipe: Recipe, dtype: np.dtype[Any], steps: Steps | None) -> Encoding:
    if dtype not in _DTYPES:
        raise ValueError(f"dtype must be one of {', '.join(_DTYPES)}, not {dtype}")
    if recipe.resize not in get_args(Resize):
        raise ValueError(
            f'resize must be "letterbox", "corner" or "stretch", not {recipe.resize!r}'
        )
    if recipe.channel_order not in ("rgb", "bgr"):
        raise ValueError(
            f'model_channel_order must be "rgb" or "bgr", not {recipe.channel_order!r}'
        )
    gains = np.broadcast_to(np.array(recipe.scale, float), 3)
    scaling = np.stack([gains, 0.0 - gains * recipe.mean], axis=1)
    table = np.arange(256) * scaling[:, :1] + scaling[:, 1:]
    if steps:
        limits = np.iinfo(dtype)
        table = np.clip(np.rint(table / steps[0]) + steps[1], limits.min, limits.max)
    elif dtype.kind == "f" and np.abs(table).max() > np.finfo(dtype).max:
        raise ValueError(f"mean and scale give values too large for {dtype}: check the mean")
    table = table.astype(dtype)
    if dtype == np.float32:
        return Encoding(recipe, dtype, table, scaling)
    return Encoding(recipe, dtype, table.view(f"u{dtype.itemsize}"), None)


def _overridden(recipe: Recipe, overrides: RecipeOptions) -> Recipe:
    check_options(overrides, RecipeOptions)
    resize, order, mean, scale = recipe
    if (given_resize := overrides.get("resize")) is not None:
        resize = given_resize
    if (given_order := overrides.get("model_channel_order")) not in (None, order):
        # The head's statistics belong to colours, and move with them.
        order, mean, scale = given_order or order, mean[::-1], scale[::-1]
    if overrides.get("mean") is not None:
        mean = _three(overrides["mean"], "mean")
        if all(0 < number < 1 for number in mean):
            raise ValueError("mean is taken from pixels of 0 to 255: multiply yours by 255")
    if overrides.get("scale") is not None:
        scale = _three(overrides["scale"], "scale")
        if not all(0 < number <= 1 for number in scale):
            raise ValueError(
                "scale multiplies pixels of 0 to 255, so it is above 0 and at most 1: "
                "to divide by 255, pass 1/255"
            )
    return Recipe(resize, order, mean, scale)


def _three(given: Any, option: str) -> tuple[float, float, float]:
    try:
        first, second, third = np.broadcast_to(np.asarray_chkfinite(given, float), 3).tolist()
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{option} must be one number or three, not {given!r}") from None
    return first, second, third


def _one_pair(quantization: Any, dtype: np.dtype[Any], option: str) -> Steps:
    if dtype.kind not in "iu":
        raise ValueError(f"{option} is for an input of dtype int8 or uint8, not {dtype}")
    try:
        (steps,) = as_steps(quantization) or ()
    except ValueError:
        steps = None
    if steps is None or not np.iinfo(dtype).min <= steps[1] <= np.iinfo(dtype).max:
        raise ValueError(
            f"{option} must be a scale above 0 and a zero point that {dtype} holds, "
            f"not {quantization!r}"
        )
    return steps
