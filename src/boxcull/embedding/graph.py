"""Adding nodes to an ONNX graph, with Python values as constants."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from boxcull.extras import requires

with requires("models"):
    import onnx
    from onnx import helper, numpy_helper

_AXES_AS_INPUT = 18


class Builder:
    """`builder.Add(a, 1.0)` adds a node and gives its output's name.

    Text is the name of a value. Other inputs become constants: float32, int64, or an array's type.
    """

    def __init__(self, opset: int, prefix: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._opset = opset
        self._names = (f"{prefix}{number}" for number in itertools.count())

    def __getattr__(self, operator: str) -> Callable[..., Any]:
        return functools.partial(self._add, operator)

    def _add(self, operator: str, *inputs: Any, outputs: Any = 1, **attributes: Any) -> Any:
        names = (
            [outputs] if isinstance(outputs, str) else [next(self._names) for _ in range(outputs)]
        )
        given = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, given, names, next(self._names), **attributes))
        return names[0] if len(names) == 1 else names

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        if not isinstance(value, np.ndarray | np.generic):
            array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, next(self._names)))
        return self.constants[-1].name

    def cast(self, value: str, dtype: Any) -> Any:
        return self.Cast(value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def part(self, value: str, start: int, stop: int, axis: int) -> Any:
        return self.Slice(value, [start], [stop], [axis])

    def highest(self, value: str, axis: int) -> Any:
        if self._opset < _AXES_AS_INPUT:
            return self.ReduceMax(value, axes=[axis], keepdims=0)
        return self.ReduceMax(value, [axis], keepdims=0)

    def where_true(self, mask: str) -> Any:
        return self.Squeeze(self.NonZero(mask), [0])


def declared(name: str, dtype: Any, shape: list[Any], description: str) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, shape, description)
