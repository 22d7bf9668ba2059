"""Opening an image file under our limit on pixels, where Pillow's own would refuse real photos."""

import contextlib
import io
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from boxcull.extras import requires
from boxcull.limits import IMAGE_PIXELS

with requires("images"):
    from PIL import Image, TiffImagePlugin, UnidentifiedImageError

_TIFF_SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_PILLOWS_DEFAULT = 2**30 // 12
_lock = threading.Lock()
_lifters = 0


class UnusualTiffError(Exception):
    """A TIFF that Pillow would refuse or misread."""


def is_tiff(source: Path | bytes) -> bool:
    if isinstance(source, bytes):
        return source.startswith(_TIFF_SIGNATURES)
    if not source.is_file():
        return False
    with source.open("rb") as file:
        return file.read(4) in _TIFF_SIGNATURES


@contextlib.contextmanager
def open_image(source: Path | bytes, decoding: bool) -> Iterator[Image.Image]:
    """Without `decoding`, any size is taken if the header tells all."""
    try:
        with _pillows_limit_lifted():
            opened = Image.open(source if isinstance(source, Path) else io.BytesIO(source))
    except UnidentifiedImageError:
        if is_tiff(source):
            raise UnusualTiffError from None
        raise
    with opened:
        if decoding and isinstance(opened, TiffImagePlugin.TiffImageFile) and _misreads(opened):
            raise UnusualTiffError
        # Pillow decodes a PNG to find its orientation, which may follow the pixels.
        pixels = opened.width * opened.height if decoding or opened.format == "PNG" else 0
        IMAGE_PIXELS.check(pixels, "it")
        # Some formats are checked again as they load.
        with _pillows_limit_lifted() if pixels > _PILLOWS_DEFAULT else contextlib.nullcontext():
            yield opened


def _misreads(tiff: TiffImagePlugin.TiffImageFile) -> bool:
    """Pillow keeps one of several "grey" bands, does not invert 16 bits, and lacks WebP."""
    photometric = tiff.tag_v2.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION)
    return (
        (photometric in (0, 1) and tiff.tag_v2.get(TiffImagePlugin.SAMPLESPERPIXEL, 1) > 2)
        or (photometric == 0 and tiff.mode.startswith("I;16"))
        or tiff.info.get("compression") == "webp"
    )


@contextlib.contextmanager
def _pillows_limit_lifted() -> Iterator[None]:
    """The limit is the whole process's, so it is put back. One that the program chose stays."""
    global _lifters
    with _lock:
        lifts = bool(_lifters) or Image.MAX_IMAGE_PIXELS == _PILLOWS_DEFAULT
        if lifts:
            _lifters += 1
            Image.MAX_IMAGE_PIXELS = None
    try:
        yield
    finally:
        with _lock:
            _lifters -= lifts
            if lifts and not _lifters:
                Image.MAX_IMAGE_PIXELS = _PILLOWS_DEFAULT


def _start_afresh() -> None:
    """A forked child has none of the threads that held the lock, or would put the limit back."""
    global _lock, _lifters
    if _lifters:
        Image.MAX_IMAGE_PIXELS = _PILLOWS_DEFAULT
    _lock, _lifters = threading.Lock(), 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
