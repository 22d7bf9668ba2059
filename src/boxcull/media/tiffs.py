"""A TIFF file as an array of colours, of which only the tiles or strips asked for are decoded."""

import contextlib
import itertools
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from boxcull.arrays import Array
from boxcull.extras import requires
from boxcull.media.images import ChannelOrder
from boxcull.media.windows import read_window

with requires("files"):
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffFileError

_GREYS = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE
_ALPHAS = EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA


@contextlib.contextmanager
def open_tiff(path: Path, channel_order: ChannelOrder) -> Iterator["TiffColors | None"]:
    """The first image, which is a pyramid's largest. None for a kind that must be read whole."""
    with contextlib.ExitStack() as stack:
        with _explaining_failures(path):
            page = stack.enter_context(TiffFile(path)).pages.first
            colors = TiffColors(path, page, channel_order) if _has_windows(page) else None
        yield colors


def _has_windows(page: Any) -> bool:
    # Only JPEG's decoder turns YCbCr into RGB.
    decoded = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    return bool(
        (decoded or page.photometric in (*_GREYS, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE))
        and page.dtype in (np.uint8, np.uint16)
        and page.bitspersample in (8, 12, 16)
        and page.imagedepth == 1
        and page.tags.valueof("Orientation", 1) == 1
    )


@contextlib.contextmanager
def _explaining_failures(path: Path) -> Iterator[None]:
    try:
        yield
    # Each codec has an error of its own, based on RuntimeError.
    except (ValueError, RuntimeError, LookupError, struct.error, TiffFileError) as error:
        raise ValueError(
            f"{str(path)!r} cannot be read ({error}): get a new copy, or save it as an RGB TIFF"
        ) from None


class TiffColors:
    """(height, width, 3) in 8 or 16 bits, as a viewer would show it. For one thread."""

    def __init__(self, path: Path, page: Any, channel_order: ChannelOrder) -> None:
        ends = np.add(page.dataoffsets, page.databytecounts)
        if ends.max() > page.parent.filehandle.size:
            raise ValueError("it is cut short")
        self._path, self._page, self._step = path, page, 1 if channel_order == "rgb" else -1
        self._samples = _mapped(path, page) if page.is_final else _Segments(page)
        self._alpha = next(reversed(page.extrasamples), None)
        self._bands = page.samplesperpixel - (self._alpha in _ALPHAS)
        # GDAL marks three bands of 16 bits as grey, and its viewers show them as RGB.
        if page.photometric in _GREYS and self._bands not in (1, 3):
            raise ValueError(f"it does not say which of its {self._bands} bands are the colours")
        self.shape = page.imagelength, page.imagewidth, 3

    def __getitem__(self, window: tuple[slice, slice]) -> Array:
        page = self._page
        with _explaining_failures(self._path):
            samples = read_window(self._samples, *window)
        if page.photometric == PHOTOMETRIC.PALETTE:
            colors: Array = page.colormap.T[samples[..., 0]]
        else:
            if page.bitspersample == 12:
                samples <<= 4
            colors = samples[..., :3] if self._bands >= 3 else samples[..., :1].repeat(3, axis=2)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            colors = ~colors
        if self._alpha in _ALPHAS:
            alpha, white = samples[..., -1], np.iinfo(colors.dtype).max
            if self._alpha == EXTRASAMPLE.ASSOCALPHA:
                gains = white / np.maximum(alpha[..., None], 1, dtype=np.float32)
                colors = np.minimum(colors * gains, white).astype(colors.dtype)
            colors[alpha == 0] = white
        return colors[..., :: self._step]


def _mapped(path: Path, page: Any) -> Array:
    """(height, width, samples) of an uncompressed image, which is often one huge strip."""
    planes, _, height, width, samples = page.shaped
    dtype = page.dtype.newbyteorder(page.parent.byteorder)
    stored = np.memmap(path, dtype, "r", page.dataoffsets[0], (planes, height, width, samples))
    return stored[0] if planes == 1 else np.moveaxis(stored[..., 0], 0, -1)


class _Segments:
    """(height, width, samples), from tiles or strips. It keeps those of the last window."""

    def __init__(self, page: Any) -> None:
        self._page = page
        self._height = page.tilelength if page.is_tiled else page.rowsperstrip
        self._width = page.tilewidth if page.is_tiled else page.imagewidth
        self._decoded: dict[int, Array | None] = {}

    def __getitem__(self, window: tuple[slice, slice]) -> Array:
        page = self._page
        planes, _, height, width, depth = page.shaped
        (y1, y2, _), (x1, x2, _) = window[0].indices(height), window[1].indices(width)
        down, across = -(-height // self._height), -(-width // self._width)
        places = {
            (plane * down + row) * across + column: (
                plane,
                row * self._height,
                column * self._width,
            )
            for plane, row, column in itertools.product(
                range(planes),
                range(y1 // self._height, (y2 - 1) // self._height + 1),
                range(x1 // self._width, (x2 - 1) // self._width + 1),
            )
        }
        self._decoded = {index: self._decoded[index] for index in self._decoded.keys() & places}
        samples = np.full((y2 - y1, x2 - x1, planes * depth), page.nodata, page.dtype)
        for index, (plane, top, left) in places.items():
            if index not in self._decoded:
                self._decoded[index] = self._decode(index)
            if (segment := self._decoded[index]) is not None:
                part = segment[0, max(y1 - top, 0) : y2 - top, max(x1 - left, 0) : x2 - left]
                y, x = max(top - y1, 0), max(left - x1, 0)
                samples[y : y + part.shape[0], x : x + part.shape[1], plane : plane + depth] = part
        return samples

    def _decode(self, index: int) -> Array | None:
        """None for a segment that a sparse file leaves out."""
        page, file = self._page, self._page.parent.filehandle
        if not (page.dataoffsets[index] and page.databytecounts[index]):
            return None
        file.seek(page.dataoffsets[index])
        content = file.read(page.databytecounts[index])
        tables = {"jpegtables": page.jpegtables, "jpegheader": page.jpegheader}
        segment: Array = page.decode(content, index, **tables)[0]
        return segment
