"""What an export says about itself. Its text is parsed, never evaluated."""

import ast
import contextlib
from collections.abc import Mapping
from typing import Any

from boxcull.names import as_class_names
from boxcull.options import DecodingOptions

_SUFFIXES = {"detect": "", "segment": "-seg", "pose": "-pose", "obb": "-obb"}


def options_from_metadata(metadata: Mapping[str, str]) -> DecodingOptions:
    """The decoding options that follow from an ONNX model's custom metadata."""
    options: Any = {}
    with contextlib.suppress(ValueError):
        if names := as_class_names(_literal(metadata, "names")):
            options["class_names"] = names
    task = metadata.get("task")
    if task is None:
        return options  # type: ignore[no-any-return]
    if task not in _SUFFIXES:
        raise ValueError(f"this model's task is {task!r}, so it is not an object detector")
    arguments = _literal(metadata, "args")
    with_nms = isinstance(arguments, dict) and arguments.get("nms") is True
    final = with_nms or _literal(metadata, "end2end") is True
    if metadata.get("head") == "RTDETRDecoder":
        options["head"] = "rtdetr"
    # Exports that lack these fields may be YOLOv10 or RT-DETR, and are left to their shapes.
    elif task != "detect" or final or "head" in metadata:
        options["head"] = ("end2end" if final else "yolov8") + _SUFFIXES[task]
    if task == "pose" and (shape := _literal(metadata, "kpt_shape")) is not None:
        options["keypoint_shape"] = tuple(shape) if isinstance(shape, list) else shape
    return options  # type: ignore[no-any-return]


def _literal(metadata: Mapping[str, str], key: str) -> Any:
    """None for a field that is missing, or that does not parse and so is some other exporter's."""
    try:
        return ast.literal_eval(metadata[key])
    except (KeyError, ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
