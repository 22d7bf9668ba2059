"""What an export says about itself. Its text is parsed, never evaluated."""

import ast
import contextlib
from collections.abc import Mapping

from boxcull.names import as_class_names
from boxcull.options import DecodingOptions


def options_from_metadata(metadata: Mapping[str, str]) -> DecodingOptions:
    """The decoding options that follow from an ONNX model's custom metadata."""
    options: DecodingOptions = {}
    # A field that does not parse is some other exporter's; the classes then go by their ids.
    with contextlib.suppress(KeyError, ValueError, SyntaxError, TypeError, RecursionError):
        options["class_names"] = as_class_names(ast.literal_eval(metadata["names"]))
    task = metadata.get("task")
    if task not in (None, "detect"):
        raise ValueError(f"this model's task is {task!r}, and only box detection can be decoded")
    if metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", ""):
        raise ValueError("this model gives final detections already: export it with a dense head")
    return options
