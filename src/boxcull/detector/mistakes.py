"""Checks for the functions that take a Detector."""

import os


def refuse_model_path(given: object) -> None:
    """The commands take a model's path, so people pass one to the functions too."""
    if isinstance(given, str | os.PathLike) and str(given).lower().endswith(".onnx"):
        raise TypeError(f"load the model first: pass Detector({str(given)!r}), not its path")


def refuse_embedded(detector: object, job: str) -> None:
    """For a job that needs the candidates, which an embedded model keeps to itself."""
    if getattr(detector, "embedding", None):
        raise ValueError(
            f"{job} needs the boxes before suppression, and an embedded model gives only its "
            "final detections: use the original model"
        )
