"""A TIFF file as an array of colours, of which only the tiles or strips asked for are decoded."""

import contextlib
import io
import itertools
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from boxcull.arrays import Array, Shape
from boxcull.extras import requires
from boxcull.limits import IMAGE_PIXELS
from boxcull.media.images import ChannelOrder, turn_for, turned
from boxcull.media.windows import read_window

with requires("files"):
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffFileError

_GREYS = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE
_BAD_TAGS = LookupError, TypeError, ArithmeticError
_ALPHAS = EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA


@contextlib.contextmanager
def open_tiff(path: Path, channel_order: ChannelOrder) -> Iterator["TiffColors | None"]:
    """The first image, which is a pyramid's largest. None for a kind that must be read whole."""
    name = repr(str(path))
    with _first_page(path, name) as page:
        with _explaining_failures(name):
            has_windows = _has_colors(page) and _orientation(page) == 1
            colors = TiffColors(name, page, channel_order) if has_windows else None
        yield colors


def read_tiff(source: Path | bytes, name: str) -> Array:
    """The first image, whole and upright: RGB in 8 or 16 bits."""
    with _first_page(source, name) as page:
        if page.dtype is not None and page.dtype not in (bool, np.uint8, np.uint16):
            raise ValueError(
                f"{name} has {page.dtype} pixels, whose range is not known: scale them to 8 bits"
            )
        with _explaining_failures(name):
            IMAGE_PIXELS.check(page.imagelength * page.imagewidth, "it")
            if not _has_colors(page):
                raise ValueError("its pixels are not grey, palette or RGB, in 8 or 16 bits")
            colors, turn = TiffColors(name, page, "rgb"), turn_for(_orientation(page))
        return turned(np.ascontiguousarray(colors[:, :]), *turn)


def tiff_shape(source: Path | bytes, name: str) -> Shape:
    with _first_page(source, name) as page, _explaining_failures(name):
        height, width = int(page.imagelength), int(page.imagewidth)
        return (width, height) if turn_for(_orientation(page))[0] else (height, width)


@contextlib.contextmanager
def _first_page(source: Path | bytes, name: str) -> Iterator[Any]:
    with contextlib.ExitStack() as stack:
        with _explaining_failures(name):
            file = TiffFile(source if isinstance(source, Path) else io.BytesIO(source))
            if not stack.enter_context(file).pages:
                raise ValueError("it is cut short")
            page = file.pages.first
            if page.imagelength < 1 or page.imagewidth < 1:
                raise ValueError("it is damaged")
        yield page


def _orientation(page: Any) -> int:
    return int(page.tags.valueof("Orientation", 1))


def _has_colors(page: Any) -> bool:
    # Only JPEG's decoder turns YCbCr into RGB.
    decoded = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    return bool(
        (decoded or page.photometric in (*_GREYS, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE))
        and page.dtype in (np.uint8, np.uint16)
        and page.bitspersample in (8, 12, 16)
        and page.imagedepth == 1
    )


@contextlib.contextmanager
def _explaining_failures(name: str) -> Iterator[None]:
    try:
        yield
    # Each codec has an error of its own, based on RuntimeError.
    except (*_BAD_TAGS, ValueError, RuntimeError, struct.error, TiffFileError) as error:
        raise ValueError(
            f"{name} cannot be read ({error}): get a new copy, or save it as an RGB TIFF"
        ) from None


class TiffColors:
    """(height, width, 3) in 8 or 16 bits, as a viewer would show it. For one thread."""

    def __init__(self, name: str, page: Any, channel_order: ChannelOrder) -> None:
        ends = np.add(page.dataoffsets, page.databytecounts)
        if ends.max() > page.parent.filehandle.size:
            raise ValueError("it is cut short")
        self._name, self._page, self._step = name, page, 1 if channel_order == "rgb" else -1
        can_map = page.is_final and page.parent.filehandle.is_file
        self._samples = _mapped(page) if can_map else _Segments(page)
        self._alpha = next(reversed(page.extrasamples), None)
        self._bands = page.samplesperpixel - (self._alpha in _ALPHAS)
        # GDAL marks three bands of 16 bits as grey, and its viewers show them as RGB.
        if page.photometric in _GREYS and self._bands not in (1, 3):
            raise ValueError(f"it does not say which of its {self._bands} bands are the colours")
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is None:
            raise ValueError("its palette is missing")
        self.shape = page.imagelength, page.imagewidth, 3

    def __getitem__(self, window: tuple[slice, slice]) -> Array:
        page = self._page
        with _explaining_failures(self._name):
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


def _mapped(page: Any) -> Array:
    """(height, width, samples) of an uncompressed image, which is often one huge strip."""
    planes, _, height, width, samples = page.shaped
    dtype = page.dtype.newbyteorder(page.parent.byteorder)
    path = page.parent.filehandle.path
    stored = np.memmap(path, dtype, "r", page.dataoffsets[0], (planes, height, width, samples))
    return stored[0] if planes == 1 else np.moveaxis(stored[..., 0], 0, -1)


class _Segments:
    """(height, width, samples), from tiles or strips. It keeps those of the last window."""

    def __init__(self, page: Any) -> None:
        self._page = page
        self._height = page.tilelength if page.is_tiled else page.rowsperstrip
        self._width = page.tilewidth if page.is_tiled else page.imagewidth
        IMAGE_PIXELS.check(page.tilelength * page.tilewidth, "each tile")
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
