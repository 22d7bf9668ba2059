"""Checks for the functions that take a Detector."""

import os


def refuse_model_path(given: object) -> None:
    """The commands take a model's path, so people pass one to the functions too."""
    if isinstance(given, str | os.PathLike) and str(given).lower().endswith(".onnx"):
        raise TypeError(f"load the model first: pass Detector({str(given)!r}), not its path")
