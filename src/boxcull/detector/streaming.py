"""How many runs of a model go on side by side, and what they may be handed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from boxcull.concurrency import usable_cores
from boxcull.detector.feeding import OPEN_BATCH_SIZE
from boxcull.detector.sessions import Network
from boxcull.media.images import FILE_TYPES, ChannelOrder, ImageLike, read_image

# Enough to keep an accelerator fed, each with a batch of decoded images in memory.
_MOST_FEEDERS = 4


class Pace(NamedTuple):
    runs: int
    batch_size: int


def pace_of(network: Network, fixed_batch_size: int | None) -> Pace:
    threads = network.threads or usable_cores()
    if network.on_cpu:
        return Pace(threads, fixed_batch_size or 1)
    return Pace(min(threads, _MOST_FEEDERS), fixed_batch_size or OPEN_BATCH_SIZE)


def snapshots(images: Iterable[ImageLike], order: ChannelOrder) -> Iterator[ImageLike]:
    """Each image as it is now: a camera or a decoder may fill the same memory with the next."""
    require_several(images)
    return (_snapshot(image, order) for image in images)


def require_several(images: Any) -> None:
    shape: Sequence[int] = getattr(images, "shape", ())
    # The rows of one image's array would pass for grey images.
    is_one = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    if isinstance(images, FILE_TYPES) or not isinstance(images, Iterable) or is_one:
        raise TypeError("this takes a list of images: for one, call the detector")


def _snapshot(image: ImageLike, order: ChannelOrder) -> ImageLike:
    if isinstance(image, bytearray | memoryview):
        return bytes(image)
    return image if isinstance(image, FILE_TYPES) else read_image(image, order).copy_as(order)
