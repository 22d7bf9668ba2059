"""What a wrapper asks of the detector inside it, which may be any function from image to result."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from boxcull.detections import Detections
from boxcull.media.images import ChannelOrder, Pixels

Detect = Callable[[Any], Detections]

_BATCH_SIZE = 8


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
