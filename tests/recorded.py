"""YOLOv8n's output for a photo, 400 high and 600 wide, of a cup on a table."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

EXAMPLES = Path(__file__).parents[1] / "examples"


def recorded_output():
    return np.load(EXAMPLES / "coffee-yolov8n.npz")["output0"]


def recorded_model():
    """A model that always gives that output."""
    output = recorded_output()
    graph = helper.make_graph(
        [helper.make_node("Constant", [], ["output0"], value=numpy_helper.from_array(output))],
        "recorded",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, (1, 3, 640, 640))],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, output.shape)],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
