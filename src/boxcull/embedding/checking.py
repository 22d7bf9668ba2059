"""Comparing a new model with `postprocess`, before it is written."""

from typing import TYPE_CHECKING, Any

import numpy as np

from boxcull.arrays import Array
from boxcull.detector.record import IMAGE, THRESHOLDS
from boxcull.detector.sessions import Network
from boxcull.embedding.assembling import ORIGINAL, assemble, serialized
from boxcull.embedding.studying import Subject
from boxcull.postprocessing import postprocess

if TYPE_CHECKING:
    import onnx

# A share of each channel's range. Runtimes fuse and round differently in another graph.
_DRIFT = 0.02
_PIXELS = 0.01


def check(content: bytes, original: "onnx.ModelProto", subject: Subject, network: Network) -> None:
    """A test pattern holds no objects, so a twin with a threshold that it passes is tried too."""
    probe = subject.probe
    record = subject.record._replace(
        score_threshold=probe.threshold, class_thresholds=None, classes=None, max_detections=None
    )
    low = subject._replace(record=record)
    twin = assemble(original, low)
    # With the head's output in view, the rounding inside the model cannot blur the comparison.
    twin.graph.output.add(name=ORIGINAL + subject.output)
    *answer, raw = _run(serialized(twin), low, network)
    along = 2 if subject.layout.channels_first else 1
    allowed = _DRIFT * np.abs(probe.output).max(axis=along, keepdims=True) + 0.001
    if raw.shape != probe.output.shape or (np.abs(raw - probe.output) > allowed).any():
        raise _mismatch("it no longer computes what the original does")
    opened = {"score_threshold": probe.threshold, "classes": None, "max_detections": None}
    if not _compare(answer, raw, subject, opened):
        raise _mismatch("a test pattern gave no box to compare")
    _compare(_run(content, subject, network), raw, subject, {})


def _run(content: bytes, subject: Subject, like: Network) -> list[Array]:
    record, probe = subject.record, subject.probe
    inputs = {IMAGE: probe.image} if record.preprocess else dict(probe.batch.inputs)
    if record.threshold_inputs:
        inputs |= {name: np.array([getattr(record, name)], np.float32) for name in THRESHOLDS}
    settings: Any = like.settings
    try:
        return Network(content, **settings).run(inputs)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise _mismatch(" ".join(str(error).split())) from error


def _compare(answer: list[Array], raw: Array, subject: Subject, changes: dict[str, Any]) -> int:
    """Raise unless they agree, and give the number of detections."""
    transform = subject.probe.batch.transforms[0] if subject.record.preprocess else None
    expected = postprocess(raw, transform, **subject.probe.options | changes)
    columns = {"boxes": _PIXELS, "scores": 1e-6, "class_ids": 0, "keypoints": _PIXELS}
    for given, (name, tolerance) in zip(answer, columns.items(), strict=False):
        wanted = getattr(expected, name)
        if given.shape != wanted.shape or not np.allclose(given, wanted, atol=tolerance):
            raise _mismatch(f"its {name} differ from those of postprocess")
    return len(expected)


def _mismatch(how: str) -> ValueError:
    return ValueError(
        f"the embedded model failed its check ({how}), so nothing was written: "
        "run the original with Detector"
    )
