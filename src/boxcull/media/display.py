"""A decoded picture as a player shows it: its colours, square pixels, and the right way up."""

from fractions import Fraction
from typing import Any

import numpy as np

from boxcull.extras import requires
from boxcull.media.images import Pixels, turned

with requires("video"):
    from av.sidedata.sidedata import SideDataContainer
    from av.video.reformatter import ColorPrimaries, ColorTrc, Interpolation, VideoReformatter

# FFmpeg's quicker conversions darken a picture and tint it green, by up to 4 levels.
ACCURATE = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_UNSPECIFIED = 2
# Players take a video that does not name its colours for BT.709 from this height on.
_HIGH_DEFINITION = 720
_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)


class Display:
    """All frames get the size of the first, as in a player's window."""

    def __init__(self, first: Any, pixel_aspect: Fraction | None) -> None:
        aspect = pixel_aspect or 1
        # Browsers stretch one side, and never shrink the other.
        self._width = round(first.width * max(aspect, 1))
        self._height = round(first.height / min(aspect, 1))
        self._turn = _turn(first)
        self._reformatter = VideoReformatter()

    def __call__(self, picture: Any) -> Pixels:
        colours: dict[str, Any] = {"src_color_range": picture.color_range}
        if picture.colorspace == _UNSPECIFIED and picture.height >= _HIGH_DEFINITION:
            # JPEG's colours are BT.601 at any size.
            colours["src_colorspace"] = "itu601" if "yuvj" in picture.format.name else "itu709"
        if picture.color_trc in _HDR:
            colours["dst_color_trc"] = ColorTrc.BT709
            colours["dst_color_primaries"] = ColorPrimaries.BT709
        shown = self._reformatter.reformat(
            picture,
            self._width,
            self._height,
            "bgr24",
            interpolation=ACCURATE,
            threads=1,
            **colours,
        )
        pixels: Any = shown.to_ndarray()
        return np.ascontiguousarray(turned(pixels, *self._turn))


def _turn(picture: Any) -> tuple[bool, int | None]:
    """Whether to transpose, then OpenCV's code for the flip that follows."""
    # `picture.side_data` would tie the picture into a cycle, which only a collection frees.
    matrix: Any = SideDataContainer(picture).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return False, None
    # The point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    across, down = (c, b) if transposed else (a, d)
    flips = {(True, False): 1, (False, True): 0, (True, True): -1}
    return transposed, flips.get((across < 0, down < 0))
