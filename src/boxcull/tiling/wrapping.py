"""What a wrapper asks of the detector inside it, which may be any function from image to result."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from boxcull.detections import Detections
from boxcull.media.images import ChannelOrder, Pixels
from boxcull.names import NO_NAMES, ClassNames, as_class_names
from boxcull.options import SuppressionOptions, check_options
from boxcull.rules import read_rules

Detect = Callable[[Any], Detections]

_BATCH_SIZE = 8


class _UnknownNames(ClassNames):
    """Lets any name pass, for a detector that tells its names only with its results."""

    def ids_of(self, key: object, option: str) -> list[int]:
        return [hash(key)] if isinstance(key, str) else super().ids_of(key, option)


class Wrapper:
    def __init__(self, detector: Detect) -> None:
        if not callable(detector):
            raise TypeError(
                f"{type(self).__name__} takes a function from an image to Detections, such as "
                f"Detector(model), not {type(detector).__name__}"
            )
        self.detector = detector

    @property
    def channel_order(self) -> ChannelOrder:
        """Of the arrays that it takes, and that it hands on."""
        return getattr(self.detector, "channel_order", "bgr")

    @property
    def class_names(self) -> ClassNames:
        """The detector's, if it tells them."""
        return as_class_names(getattr(self.detector, "class_names", NO_NAMES))

    def _innermost(self) -> Detect:
        return self.detector._innermost() if isinstance(self.detector, Wrapper) else self.detector

    def _settled(self, options: Mapping[str, Any], inherited: Iterable[str]) -> Any:
        """The options of the merge, checked now and not after the model's last run.

        Those in `inherited` default to the detector's own.
        """
        check_options(options, SuppressionOptions)
        inner = getattr(self.detector, "options", None)
        settled = {name: inner.get(name) for name in inherited} if isinstance(inner, dict) else {}
        settled |= {name: value for name, value in options.items() if value is not None}
        if isinstance(classes := settled.get("classes"), Iterable) and not isinstance(classes, str):
            settled["classes"] = list(classes)  # An iterator would serve only the first image.
        checked: Any = {name: value for name, value in settled.items() if value is not None}
        by_class = "classes" in checked or any(isinstance(v, Mapping) for v in checked.values())
        read_rules(
            checked, self.class_names if by_class and self.class_names else _UnknownNames({})
        )
        return checked

    def _detect_each(self, images: Iterable[Pixels]) -> Iterator[Detections]:
        """In order, holding only a few images at a time."""
        detector: Any = self.detector
        if hasattr(detector, "stream"):
            results = detector.stream(images)
        elif hasattr(detector, "detect_batch"):
            remaining = iter(images)
            batches = iter(lambda: list(itertools.islice(remaining, _BATCH_SIZE)), [])
            results = itertools.chain.from_iterable(map(detector.detect_batch, batches))
        else:
            results = map(detector, images)
        for found in results:
            if not isinstance(found, Detections):
                raise TypeError(f"the detector must give Detections, not {type(found).__name__}")
            yield found
