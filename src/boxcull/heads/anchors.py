"""How many anchors a grid head has at each input size."""

import functools
import math

import numpy as np

from boxcull.arrays import Floats, Shape

# The usual three levels first; then P6, P2 and "tiny" models.
STRIDE_SETS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_SMALLEST_SIDE = 96


def count_cells(input_shape: Shape, strides: tuple[int, ...]) -> int:
    return sum(math.ceil(input_shape[0] / s) * math.ceil(input_shape[1] / s) for s in strides)


def fits(anchors: int, per_cell: int, input_shape: Shape | None) -> bool:
    """Whether a model has this many anchors at this input, or else at any."""
    if input_shape is not None:
        return any(anchors == per_cell * count_cells(input_shape, s) for s in STRIDE_SETS)
    blocks, rest = divmod(anchors, per_cell * count_cells((32, 32), STRIDE_SETS[0]))
    if rest == 0 and blocks >= (_SMALLEST_SIDE // 32) ** 2:
        return True
    return any(square_input(anchors, per_cell, strides) for strides in STRIDE_SETS[1:])


def square_input(
    anchors: int, per_cell: int, strides: tuple[int, ...] = STRIDE_SETS[0]
) -> Shape | None:
    """The square input that gives this many anchors, if there is one."""
    step = strides[-1]
    side = step * math.isqrt(anchors // (per_cell * count_cells((step, step), strides)))
    fitting = side >= _SMALLEST_SIDE and per_cell * count_cells((side, side), strides) == anchors
    return (side, side) if fitting else None


@functools.lru_cache(maxsize=16)
def cells_of(anchors: int, input_shape: Shape) -> Floats:
    """For each anchor, the column and row of its cell, and its stride."""
    strides = next((s for s in STRIDE_SETS if count_cells(input_shape, s) == anchors), None)
    if strides is None:
        raise ValueError(
            f"{anchors} anchors are not the cells of an input of {input_shape}: "
            "use the size that the model was run at"
        )
    levels = []
    for stride in strides:
        rows, columns = np.indices([math.ceil(side / stride) for side in input_shape]).reshape(
            2, -1
        )
        levels.append(np.column_stack([columns, rows, np.full(len(rows), stride)]))
    return np.concatenate(levels).astype(np.float32)
