"""Images that are read a window at a time."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from boxcull.arrays import Shape
from boxcull.media.images import FILE_TYPES, ChannelOrder, Pixels, check_image_shape, read_image
from boxcull.media.opening import is_tiff
from boxcull.media.windows import read_window

_SCAN_SIDE = 1024


class Raster:
    """Any array that can be sliced, with its height and width first."""

    def __init__(self, array: Any) -> None:
        check_image_shape(tuple(array.shape))
        self._array = array
        self.shape: Shape = int(array.shape[0]), int(array.shape[1])
        self._require_visible()

    def read(self, x1: int, y1: int, x2: int, y2: int) -> Pixels:
        window = read_window(self._array, slice(y1, y2), slice(x1, x2))
        # Not left to read_image, which would take a dark window for a mistake.
        if window.dtype == np.uint16:
            window = (window >> 8).astype(np.uint8)
        return read_image(window).pixels

    def _require_visible(self) -> None:
        """Refuse 8-bit values in a 16-bit image, as `read_image` does. One window mostly tells."""
        brightest = 0
        for y in range(0, self.shape[0], _SCAN_SIDE):
            for x in range(0, self.shape[1], _SCAN_SIDE):
                window = read_window(
                    self._array, slice(y, y + _SCAN_SIDE), slice(x, x + _SCAN_SIDE)
                )
                if window.dtype != np.uint16 or (brightest := max(brightest, window.max())) > 255:
                    return
        read_image(np.full((1, 1), brightest, np.uint16))


@contextlib.contextmanager
def open_raster(image: Any, channel_order: ChannelOrder) -> Iterator[Raster]:
    """Its windows come in this channel order, which an array is taken to have already."""
    with contextlib.ExitStack() as stack:
        array = None
        if hasattr(image, "shape") and not isinstance(image, FILE_TYPES):
            array = image
        elif isinstance(image, str | os.PathLike) and is_tiff(Path(image)):
            from boxcull.media.tiffs import open_tiff

            array = stack.enter_context(open_tiff(Path(image), channel_order))
        if array is None:
            array = read_image(image, channel_order).copy_as(channel_order)
        yield Raster(array)
