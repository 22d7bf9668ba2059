"""A detector and a tracker, as one function from a video's frames to tracks."""

import copy
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, TypedDict, Unpack

import numpy as np

from boxcull.arrays import as_limit
from boxcull.detections import Detections
from boxcull.names import NO_NAMES, ClassNames
from boxcull.options import Threshold, check_options
from boxcull.postprocessing.planning import DEFAULT_SCORE
from boxcull.rules import ByClass, read_rules
from boxcull.tiling.wrapping import Detect, Wrapper
from boxcull.tracking.tracker import Tracker


class TrackerOptions(TypedDict, total=False):
    """Those of `Tracker`. Passing None is the same as leaving an option out."""

    score_threshold: Threshold | None
    low_score: float | None
    smoothing: float | None
    bridge: int | None
    max_missed: int | None
    min_hits: int | None


class Tracked(Wrapper):
    """Detects in the frames of one stream, and gives objects lasting ids and steady boxes.

    What a `Detector` would report starts tracks, inside `Tiled` or `MultiScale` too. It is also
    asked for boxes down to `low_score`, which keep tracks going, unless it is embedded with a fixed
    threshold. The detector is not changed.

    Args:
        detector: Any function from an image to `Detections`.
        **options: Those of `Tracker`.
    """

    def __init__(self, detector: Detect, **options: Unpack[TrackerOptions]) -> None:
        super().__init__(detector)
        check_options(options, TrackerOptions)
        given: dict[str, Any] = {name: x for name, x in options.items() if x is not None}
        layers = list(_layers(detector))
        if "score_threshold" not in given and (own := _own_threshold(layers)) is not None:
            given["score_threshold"] = own
        self.tracker = Tracker(**given)
        _require_reachable(options, _fixed_scores(layers[-1]))
        lowest = min([self.tracker.low_score, *_values(self.tracker.score_threshold)])
        self.detector = _lowered(detector, max(float(lowest), 0.0))
        # An inner limit holds for one tile or view only.
        self._limit = as_limit(_options(detector).get("max_detections"), "max_detections")

    def __call__(self, frame: Any) -> Detections:
        """The tracks in the next frame."""
        return self._follow(self.detector(frame))

    def stream(self, frames: Iterable[Any]) -> Generator[Detections, None, None]:
        """The tracks in each of the next frames, in order."""
        # One at a time where the detector cannot stream: a batch would hold up a live camera.
        streams = hasattr(self.detector, "stream")
        for found in self._detect_each(frames) if streams else map(self.detector, frames):
            yield self._follow(found)

    def reset(self) -> None:
        """Forget all tracks, as for a new stream."""
        self.tracker.reset()

    def _follow(self, found: Detections) -> Detections:
        tracks = self.tracker.update(found)
        if len(tracks) <= self._limit:
            return tracks
        # Bridged tracks give way to those that were seen.
        bridged = np.asarray(tracks.source_indices) < 0
        return tracks[np.sort(np.argsort(bridged, stable=True)[: self._limit])]


class _Lowered:
    """A `Detector`, always asked with another score threshold."""

    def __init__(self, detector: Any, score_threshold: float) -> None:
        self._detector, self._score = detector, score_threshold
        self.input_shape, self.channel_order = detector.input_shape, detector.channel_order

    def __call__(self, image: Any) -> Any:
        return self._detector(image, score_threshold=self._score)

    def stream(self, images: Iterable[Any]) -> Any:
        return self._detector.stream(images, score_threshold=self._score)


def _is_detector(layer: object) -> bool:
    # Not by its type, whose import needs ONNX Runtime.
    return hasattr(layer, "decoding_options")


def _layers(detector: Any) -> Iterator[Any]:
    """The wrappers from the outside in, and last what they wrap."""
    yield detector
    if isinstance(detector, Wrapper):
        yield from _layers(detector.detector)


def _options(layer: Any) -> dict[str, Any]:
    if _is_detector(layer):
        return dict(layer.decoding_options)
    return dict(getattr(layer, "options", {})) if isinstance(layer, Wrapper) else {}


def _fixed_scores(layer: Any) -> list[float]:
    """The thresholds in an embedded model's graph, below which it gives nothing."""
    record = getattr(layer, "embedding", None) if _is_detector(layer) else None
    if not record or record.threshold_inputs:
        return []
    return list(record.class_thresholds or [record.score_threshold])


def _require_reachable(given: Mapping[str, Any], fixed: list[float]) -> None:
    for name in ("low_score", "score_threshold"):
        value = given.get(name)
        if fixed and value is not None and (asked := min(_values(value), default=1)) < min(fixed):
            raise ValueError(
                f"{name} is {asked:g}, and this embedded model gives no scores below "
                f"{min(fixed):g}: leave it out, or embed the model with threshold_inputs=True"
            )


def _lowered(layer: Any, score: float) -> Any:
    if _is_detector(layer):
        fixed = _fixed_scores(layer)
        # Thresholds by class cannot be changed at all.
        return (
            layer
            if fixed and layer.embedding.class_thresholds
            else _Lowered(layer, max([score, *fixed]))
        )
    if not isinstance(layer, Wrapper):
        return layer
    twin: Any = copy.copy(layer)
    twin.detector = _lowered(layer.detector, score)
    if "score_threshold" in _options(layer):
        twin.options = twin.options | {"score_threshold": score}
    return twin


def _values(threshold: Threshold) -> Iterable[float]:
    return threshold.values() if isinstance(threshold, Mapping) else [threshold]


def _own_threshold(layers: list[Any]) -> Threshold | None:
    """What a score must pass to get through all layers, if any of them has a threshold."""
    given = [_options(layer).get("score_threshold") for layer in layers]
    if _is_detector(layers[-1]):
        own = DEFAULT_SCORE if given[-1] is None else given[-1]
        given[-1] = {"default": DEFAULT_SCORE, **own} if isinstance(own, Mapping) else own
    thresholds = [threshold for threshold in given if threshold is not None]
    if len(thresholds) < 2:
        return next(iter(thresholds), None)
    return _strictest(thresholds, getattr(layers[-1], "class_names", NO_NAMES))


def _strictest(thresholds: list[Threshold], names: ClassNames) -> Threshold:
    by_id: list[dict[Any, float]] = []
    for threshold in thresholds:
        read = read_rules({"score_threshold": threshold}, names).score_threshold
        if isinstance(read, ByClass):
            listed = zip(read.class_ids.tolist(), read.values.tolist(), strict=True)
            by_id.append({"default": read.default, **dict(listed)})
        else:
            by_id.append({"default": read})
    keys = {key for values in by_id for key in values}
    return {key: max(one.get(key, one["default"]) for one in by_id) for key in keys}
