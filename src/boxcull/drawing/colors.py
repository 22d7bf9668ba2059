"""A steady colour for each class, and text that can be read on it."""

import colorsys
import functools

_GOLDEN_TURN = (5**0.5 - 1) / 2
_FIRST_HUE = 0.6
# Saturation and value. Ids that the golden turn brings to similar hues mostly differ in these.
_TONES = ((0.9, 1.0), (0.85, 0.9), (0.6, 1.0), (1.0, 0.75))


@functools.lru_cache(4096)
def class_colors(class_id: int) -> bytes:
    """Six bytes: the class's RGB, then that of its text, black or white."""
    # The remainder keeps huge ids within a float's precision.
    hue = (_FIRST_HUE + class_id % 1_000_003 * _GOLDEN_TURN) % 1
    color = colorsys.hsv_to_rgb(hue, *_TONES[class_id % len(_TONES)])
    fill = bytes(round(255 * part) for part in color)
    return fill + (b"\0\0\0" if _prefers_black(fill) else b"\xff\xff\xff")


def _prefers_black(fill: bytes) -> bool:
    """By WCAG's contrast ratio, which the better of black and white always holds above 4.5."""
    red, green, blue = (
        level / 3294.6 if level <= 10 else ((level / 255 + 0.055) / 1.055) ** 2.4 for level in fill
    )
    return bool((0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05) ** 2 > 0.05 * 1.05)
