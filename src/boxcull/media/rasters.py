"""Images that are read a window at a time."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from boxcull.arrays import as_shape
from boxcull.media.images import FILE_TYPES, ChannelOrder, Pixels, read_image


class Raster:
    """Any array that can be sliced, with its height and width first."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self.shape = as_shape(tuple(array.shape), "the image's shape")

    def read(self, x1: int, y1: int, x2: int, y2: int) -> Pixels:
        return read_image(np.asarray(self._array[y1:y2, x1:x2])).pixels


@contextlib.contextmanager
def open_raster(image: Any, channel_order: ChannelOrder) -> Iterator[Raster]:
    """Its windows come in this channel order, which an array is taken to have already."""
    if hasattr(image, "shape") and not isinstance(image, FILE_TYPES):
        yield Raster(image)
    else:
        yield Raster(read_image(image, channel_order).copy_as(channel_order))
