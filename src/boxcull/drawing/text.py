"""Labels as coverage masks. Names and scores are rendered apart, so that each is cached."""

import functools
import math
import unicodedata
from typing import NamedTuple

import numpy as np

from boxcull.drawing.fonts import FontFile, Run, load_font, split_by_font
from boxcull.extras import requires
from boxcull.names import printable

with requires("images"):
    from PIL import Image, ImageDraw

_LONGEST_NAME = 80
# Persian and Indic spelling needs these, though they are not printable on their own.
_JOINERS = "\u200c\u200d"


class Mask(NamedTuple):
    """How much ink each pixel has, row by row, for `line_height` rows."""

    width: int
    coverage: bytes


BLANK = Mask(0, b"")


def line_height(size: int) -> int:
    return round(size * 1.3)


@functools.lru_cache(2048)
def name_mask(name: str, class_id: int, font: FontFile, size: int, room: int) -> Mask:
    """The name, shortened to `room` pixels; the id if no font has it; blank if nothing fits."""
    words = unicodedata.normalize("NFC", " ".join(name.split()))
    text = "".join(letter if letter in _JOINERS else printable(letter) for letter in words)
    margin = max(size // 4, 1)
    for length in range(min(len(text), _LONGEST_NAME), 0, -1):
        runs = split_by_font(text if length == len(text) else f"{text[:length]}...", font)
        if runs is None:
            break
        if _width(runs, size) + 2 * margin <= room:
            return _render(runs, size, margin, margin)
    mask = _render(split_by_font(str(class_id), font) or (), size, margin, margin)
    return mask if mask.width <= room else BLANK


@functools.lru_cache(4096)
def track_mask(
    track_id: int, name: str, class_id: int, font: FontFile, size: int, room: int
) -> Mask:
    """A track's id, and as much of its name as there is room for."""
    number = _render(split_by_font(f"#{track_id}", font) or (), size, max(size // 4, 1), 0)
    if number.width > room:
        return BLANK
    parts = number, name_mask(name, class_id, font, size, room - number.width)
    rows = [np.frombuffer(x.coverage, np.uint8).reshape(line_height(size), x.width) for x in parts]
    return Mask(sum(part.width for part in parts), np.hstack(rows).tobytes())


@functools.lru_cache(2048)
def score_mask(score: str, font: FontFile, size: int) -> Mask:
    return _render(split_by_font(score, font) or (), size, size // 8, max(size // 4, 1))


def _width(runs: tuple[Run, ...], size: int) -> int:
    return math.ceil(sum(load_font(file, size).getlength(text) for text, file in runs))


def _render(runs: tuple[Run, ...], size: int, before: int, after: int) -> Mask:
    height = line_height(size)
    baseline = round(size * 0.98)
    # Stacked accents and deep descenders get more rows, which are then squeezed into the line.
    bounds = [load_font(file, size).getbbox(text, anchor="ls") for text, file in runs]
    above = math.ceil(max([baseline, *(-bound[1] for bound in bounds)]))
    below = math.ceil(max([height - above, *(bound[3] for bound in bounds)]))
    canvas = Image.new("L", (before + _width(runs, size) + after, above + below))
    x = float(before)
    for text, file in runs:
        font = load_font(file, size)
        ImageDraw.Draw(canvas).text((x, above), text, fill=255, font=font, anchor="ls")
        x += font.getlength(text)
    return Mask(canvas.width, canvas.resize((canvas.width, height)).tobytes())
