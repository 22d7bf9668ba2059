"""Whatever a runtime hands over, as one list of arrays for each image."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from boxcull.arrays import Array, as_numbers

RESHAPE = "reshape it to the shape that the model declares, as in output.reshape(1, 84, 8400)"


def wanted_outputs(names: list[str]) -> list[str]:
    """Of a model's outputs by name, those to decode. DETR exports add their hidden states."""
    detr = ["logits", "pred_boxes"]
    return detr if all(name in names for name in detr) else names


def _as_arrays(outputs: Any) -> list[Array]:
    if type(outputs) is not np.ndarray:
        if type(outputs) is not list and isinstance(outputs, Mapping):
            outputs = [outputs[name] for name in wanted_outputs(list(outputs))]
        # A list of arrays is several outputs; a list of lists, or of single rows, is one.
        if isinstance(outputs, (list, tuple)) and outputs and getattr(outputs[0], "ndim", 0) > 1:
            arrays = [as_numbers(output, "output") for output in outputs]
            return [array if array.ndim else array[None] for array in arrays]
        if isinstance(outputs, (list, tuple)) and _are_flat_buffers(outputs):
            raise ValueError(f"each output is a flat buffer: {RESHAPE}")
    array = as_numbers(outputs, "output")
    return [array if array.ndim > 1 else np.atleast_2d(array)]


def _are_flat_buffers(outputs: Any) -> bool:
    """Rows of one table would have one length."""
    shapes = {getattr(output, "shape", ()) for output in outputs}
    return len(shapes) > 1 and all(len(shape) == 1 for shape in shapes)


def one_image(outputs: Any, first_of_many: bool = False) -> list[Array]:
    """The outputs of one image, without their batch axis."""
    arrays = _as_arrays(outputs)
    if len(arrays) == 1 and arrays[0].ndim == 3 and len(arrays[0]) == 1:
        return [arrays[0][0]]
    ranks = {array.ndim for array in arrays}
    # Maps have three axes of their own, and a table has two.
    if 2 in ranks or (ranks == {3} and len({len(array) for array in arrays}) > 1):
        return arrays
    if ranks == {3} and len(arrays) > 2 and len(arrays[0]) != 1:
        return arrays
    if len(arrays[0]) != 1 and not (first_of_many and len(arrays[0])):
        raise ValueError(
            f"output has shape {arrays[0].shape}, a batch of {len(arrays[0])}: "
            "use postprocess_batch"
        )
    if any(len(array) != len(arrays[0]) for array in arrays):
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise ValueError(f"outputs of shape {shapes} share no batch axis: pass those of one run")
    return [array[0] for array in arrays]


def each_image(outputs: Any) -> list[list[Array]]:
    """Split a batch: a model's outputs with a batch axis, or a list of one result per image."""
    if isinstance(outputs, list | tuple) and _is_by_image(outputs):
        return [one_image(output) for output in outputs]
    arrays = _as_arrays(outputs)
    if any(array.ndim < 3 or len(array) != len(arrays[0]) for array in arrays):
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise ValueError(f"outputs of shape {shapes} share no batch axis: use postprocess")
    return [list(image) for image in zip(*arrays, strict=True)]


def _is_by_image(outputs: Any) -> bool:
    if all(isinstance(output, list | tuple | Mapping) for output in outputs):
        return True
    shapes = {tuple(np.shape(output)) for output in outputs}
    if not all(len(shape) == 2 or shape[:1] == (1,) for shape in shapes):
        return False
    # One model's outputs include boxes, or maps. Images differ only in their number of rows.
    if any(len(shape) > 3 or (4 in shape[-2:] and len(outputs) == 2) for shape in shapes):
        return False
    return any(len({(len(shape), *shape[axis:][:1]) for shape in shapes}) == 1 for axis in (-1, -2))
