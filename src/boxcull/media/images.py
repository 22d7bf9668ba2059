"""Whatever a caller has for an image, as upright 8-bit pixels with three channels."""

import contextlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from boxcull.arrays import Array, Shape, as_numbers, for_kernel
from boxcull.extras import requires
from boxcull.media.opening import UnusualTiffError, open_image

with requires("images"):
    import cv2
    from PIL import ExifTags, Image, UnidentifiedImageError

ChannelOrder: TypeAlias = Literal["bgr", "rgb"]
Pixels: TypeAlias = NDArray[np.uint8]
ImageFile: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview
ImageLike: TypeAlias = ImageFile | Image.Image | Array

FILE_TYPES = (str, os.PathLike, bytes, bytearray, memoryview)
# By EXIF orientation: whether to transpose, then OpenCV's code for the flip that follows.
_TURNS = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}
_END_OF_JPEG = b"\xff\xd9"


class Picture(NamedTuple):
    """C-ordered (height, width, 3) pixels, in whichever channel order cost nothing to get."""

    pixels: Pixels
    channel_order: ChannelOrder

    def copy_as(self, channel_order: ChannelOrder) -> Pixels:
        """A new array of the pixels, in the given order."""
        if channel_order == self.channel_order:
            return self.pixels.copy()
        return np.asarray(cv2.cvtColor(self.pixels, cv2.COLOR_BGR2RGB))


def read_image(image: ImageLike, channel_order: ChannelOrder = "bgr") -> Picture:
    """Read a path, a file's bytes, a PIL image or an array, as a viewer would show it.

    `channel_order` describes an array; the other kinds know their own. The pixels may share
    memory with the input, so copy them before writing to them.
    """
    check_channel_order(channel_order)
    if isinstance(image, Image.Image):
        with _explaining_failures("the PIL image"):
            return _from_pil(image)
    if not isinstance(image, FILE_TYPES):
        return Picture(_from_array(image), channel_order)
    name, source = _source(image)
    with contextlib.suppress(UnusualTiffError), _explaining_failures(name):
        source = source.read_bytes() if isinstance(source, Path) else source
        return _decode(source)
    colors = _tiffs(name).read_tiff(source, name)
    with _explaining_failures(name):
        return Picture(_from_array(colors), "rgb")


def image_shape(file: ImageFile) -> Shape:
    """The (height, width) that `read_image` would give, from the header where that tells."""
    name, source = _source(file)
    with (
        contextlib.suppress(UnusualTiffError),
        _explaining_failures(name),
        open_image(source, decoding=False) as opened,
    ):
        # Pillow reports a TIFF's size upright already.
        transposed = opened.format != "TIFF" and _turn(opened)[0]
        return opened.size if transposed else (opened.height, opened.width)
    shape: Shape = _tiffs(name).tiff_shape(source, name)
    return shape


def encode_image(bgr: Pixels, suffix: str) -> bytes:
    """The bytes of an image file, in the format that a suffix such as ".png" names."""
    if not (suffix.isascii() and cv2.haveImageWriter(f"picture{suffix}")):
        raise ValueError(f"cannot write a picture as {suffix!r}: use .jpg, .png, .webp or .tiff")
    # Some versions of OpenCV raise where others return False.
    with contextlib.suppress(cv2.error):
        encoded, content = cv2.imencode(suffix, bgr)
        if encoded:
            return content.tobytes()
    raise ValueError(f"{suffix} cannot hold a picture of shape {bgr.shape}: use .png or .tiff")


def check_channel_order(channel_order: str) -> None:
    if channel_order not in ("bgr", "rgb"):
        raise ValueError(f'channel_order must be "bgr" or "rgb", not {channel_order!r}')


def _tiffs(name: str) -> ModuleType:
    try:
        from boxcull.media import tiffs
    except ModuleNotFoundError as error:  # One damaged file must not end a job on many.
        raise ValueError(
            f"{name} is damaged, or an unusual TIFF. If it is sound, {error}"
        ) from None
    return tiffs


def _source(file: ImageFile) -> tuple[str, Path | bytes]:
    """What to call the file in a message, and where its content is."""
    if not isinstance(file, str | os.PathLike):
        return "the image data", bytes(file)
    name = os.fspath(file)
    if name.startswith(("http://", "https://")):
        raise ValueError(f"{name!r} is a URL: download it, and pass its path or its bytes")
    path = Path(name)
    if path.is_dir():
        raise IsADirectoryError(f"{name!r} is a folder: pass the path of one image")
    if not path.exists():
        raise FileNotFoundError(f"the image {name!r} does not exist: check the path")
    return repr(name), path


@contextlib.contextmanager
def _explaining_failures(name: str) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise ValueError(
            f"{name} is empty, damaged or not an image: use JPEG, PNG, TIFF, WebP or BMP"
        ) from None
    except Image.DecompressionBombError:
        raise ValueError(
            f"{name} has more pixels than PIL.Image.MAX_IMAGE_PIXELS allows: raise that"
        ) from None
    except ValueError as error:
        raise ValueError(f"{name} cannot be read: {error}") from None
    except (OSError, SyntaxError, EOFError, struct.error) as error:
        if getattr(error, "errno", None):
            raise
        raise ValueError(f"{name} is cut short or damaged ({error}): get a new copy") from None


def _decode(content: bytes) -> Picture:
    with open_image(content, decoding=True) as opened:
        # OpenCV gives the same pixels as Pillow with two copies fewer. Some of its versions
        # fill a truncated file with grey, so it gets only files that have their last marker.
        if opened.format == "JPEG" and opened.mode != "CMYK" and content.endswith(_END_OF_JPEG):
            flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
            pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
            if pixels is not None:
                return Picture(_upright(pixels, opened), "bgr")
        picture = _from_pil(opened)
        # Pillow keeps the high byte of 16-bit colours, which may all be 0.
        if opened.format in ("PNG", "TIFF") and not picture.pixels.max():
            flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
            if (deep := cv2.imdecode(np.frombuffer(content, np.uint8), flags)) is not None:
                _as_8_bits(deep)
        return picture


def _from_pil(image: Image.Image) -> Picture:
    # Loading a TIFF turns it upright and drops its orientation, so this comes first.
    image.load()
    if image.mode == "I" and image.format == "PPM":
        pixels: Array = np.asarray(image).astype(np.uint16)
    elif image.mode in ("I", "F"):
        raise ValueError("its 32-bit pixels have no fixed range, so scale them to 8 bits first")
    elif image.mode == "RGB" or image.mode.startswith("I;16"):
        pixels = np.asarray(image)
    elif image.has_transparency_data:
        rgba = np.asarray(image.convert("RGBA"))
        pixels = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)
        # The colour under a fully transparent pixel is arbitrary, and no viewer shows it.
        pixels[rgba[..., 3] == 0] = 255
    else:
        pixels = np.asarray(image.convert("RGB"))
    return Picture(_upright(_from_array(pixels), image), "rgb")


def _turn(image: Image.Image) -> tuple[bool, int | None]:
    orientation = 1
    # Viewers show a photo whose EXIF block is garbled as it is stored.
    with contextlib.suppress(SyntaxError, struct.error):
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return turn_for(orientation)


def turn_for(orientation: int) -> tuple[bool, int | None]:
    return _TURNS.get(orientation, (False, None))


def _upright(pixels: Array, source: Image.Image) -> Pixels:
    return turned(pixels, *_turn(source))


def turned(pixels: Array, transposed: bool, flip: int | None) -> Pixels:
    if transposed:
        pixels = cv2.transpose(pixels)
    return pixels if flip is None else np.asarray(cv2.flip(pixels, flip))


def _from_array(image: Any) -> Pixels:
    if not hasattr(image, "__array__"):
        cure = ""
        if image is None:
            cure = ": cv2.imread and VideoCapture.read give None when they cannot read"
        elif hasattr(image, "image"):  # A video's Frame.
            cure = ": pass its pixels, as frame.image"
        elif isinstance(image, list | tuple):
            cure = ": pass one image at a time, or use Detector.detect_batch"
        elif hasattr(image, "read"):
            cure = ": pass its content, as file.read()"
        raise TypeError(
            "image must be a path, bytes, a PIL image or an array, "
            f"not {type(image).__name__}{cure}"
        )
    array = as_numbers(image, "image")
    check_image_shape(array.shape)
    pixels = for_kernel(_as_8_bits(array))
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if channels == 3:
        return pixels
    conversion = cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR
    return np.asarray(cv2.cvtColor(pixels, conversion))


def check_image_shape(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise ValueError(f"image has shape {shape} and so no pixels: is it an empty crop?")
    if len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4)):
        return
    cure = ""
    if len(shape) == 4:
        cure = ": it looks like a batch, so pass one image, or use Detector.detect_batch"
    elif len(shape) == 3 and shape[0] in (1, 3, 4):
        cure = ": its channels seem to come first, so pass np.moveaxis(image, 0, -1)"
    elif len(shape) == 1:
        cure = ": if it holds an encoded file, pass image.tobytes()"
    raise ValueError(
        f"image must have shape (height, width) or (height, width, 1, 3 or 4), not {shape}{cure}"
    )


def _as_8_bits(array: Array) -> Pixels:
    if array.dtype == np.uint8:
        return array
    if array.dtype != np.uint16:
        raise ValueError(
            f"image must be uint8 or uint16, since the range of {array.dtype} is not known: "
            "scale it to 0..255 and pass image.astype(np.uint8)"
        )
    if 0 < array.max() < 256:
        raise ValueError(
            "the image has 16 bits but no value above 255, so it would be black: "
            "convert it to 8 bits"
        )
    return (array >> 8).astype(np.uint8)
