"""A steady colour for each class or track, and text that can be read on it."""

import colorsys
import functools

_GOLDEN_TURN = (5**0.5 - 1) / 2
_FIRST_HUE = 0.6
# Saturation and value. Ids that the golden turn brings to similar hues mostly differ in these.
_TONES = ((0.9, 1.0), (0.95, 0.85), (0.55, 1.0), (1.0, 0.7))
# Relative luminance. Neither black nor white reads well between dark and light, and a line
# that is lighter than the lightest vanishes on snow or paper.
_DARK, _LIGHT, _LIGHTEST = 0.175, 0.3, 0.6
_BLACK, _WHITE = bytes([0] * 3), bytes([255] * 3)


@functools.lru_cache(4096)
def class_colors(class_id: int) -> bytes:
    """Six bytes: the class's RGB, then that of its text, at a WCAG contrast above 4.5."""
    # The remainder keeps huge ids within a float's precision.
    hue = (_FIRST_HUE + class_id % 1_000_003 * _GOLDEN_TURN) % 1
    color = colorsys.hsv_to_rgb(hue, *_TONES[class_id % len(_TONES)])
    ink, limit = (_BLACK, _LIGHTEST) if _luminance(color) > _LIGHT else (_WHITE, _DARK)
    while _luminance(color) > limit:
        color = color[0] * 0.98, color[1] * 0.98, color[2] * 0.98
    return bytes(round(255 * part) for part in color) + ink


def _luminance(color: tuple[float, float, float]) -> float:
    red, green, blue = (
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in color
    )
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)
