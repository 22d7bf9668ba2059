"""Finding fonts that have a label's glyphs."""

import functools
import itertools
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias, cast

from boxcull.extras import requires

with requires("images"):
    from PIL import ImageFont, features

# A font's file or name. None is the Latin font that comes with Pillow.
FontFile: TypeAlias = str | None
Run: TypeAlias = tuple[str, FontFile]

_FOLDERS = (
    "~/.fonts",
    "~/.local/share/fonts",
    "/usr/local/share/fonts",
    "/usr/share/fonts",
    "~/Library/Fonts",
    "/Library/Fonts",
    "/System/Library/Fonts",
    "$WINDIR/Fonts",
    "$LOCALAPPDATA/Microsoft/Windows/Fonts",
)
_PLAIN = re.compile(r"sans|arial|helvetica|segoeui|msyh|pingfang|gothic|malgun|nirmala", re.I)
_STYLED = re.compile(r"bold|italic|oblique|light|thin|black|condensed|mono|display", re.I)
# Indic scripts, Tibetan, Burmese and Khmer reorder and join their letters.
_SHAPED = re.compile("[\u0900-\u0dff\u0f00-\u109f\u1780-\u17ff]")
_NO_CHARACTER = "\U0010ffff"
_PROBE_SIZE = 24


@functools.lru_cache(32)
def load_font(file: FontFile, size: int) -> ImageFont.FreeTypeFont:
    if file is None:
        return cast(ImageFont.FreeTypeFont, ImageFont.load_default(size))
    try:
        return ImageFont.truetype(file, size)
    except OSError as error:
        raise ValueError(
            f"the font {file!r} cannot be loaded ({error}): pass a .ttf, .otf or .ttc file"
        ) from None


@functools.lru_cache(4096)
def split_by_font(text: str, preferred: FontFile) -> tuple[Run, ...] | None:
    """The text in runs, each with a font that has its glyphs; None if it cannot be legible."""
    if not features.check_feature("raqm") and _needs_shaping(text):
        return None
    runs: list[Run] = []
    while text:
        length, best = 0, None
        for file in _candidates(preferred):
            covered = len(list(itertools.takewhile(functools.partial(_has_glyph, file), text)))
            if covered > length:
                length, best = covered, file
            if length == len(text):
                break
        if not length:
            return None
        runs.append((text[:length], best))
        text = text[length:]
    return tuple(runs)


def _needs_shaping(text: str) -> bool:
    right_to_left = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return right_to_left or bool(_SHAPED.search(text))


def _candidates(preferred: FontFile) -> Iterator[FontFile]:
    """A generator, so that the disk is searched only for a label that needs it."""
    yield preferred
    yield None
    yield from _system_fonts()


@functools.cache
def _system_fonts() -> list[str]:
    """The machine's font files, plain sans-serif ones first."""
    files = [
        path
        for folder in _FOLDERS
        for path in Path(os.path.expandvars(os.path.expanduser(folder))).rglob("*")  # noqa: PTH111
        # LastResort has a placeholder for every character.
        if path.suffix.lower() in (".ttf", ".otf", ".ttc") and "LastResort" not in path.name
    ]
    files.sort(key=lambda p: (bool(_STYLED.search(p.stem)), not _PLAIN.search(p.stem), p.stem))
    return list(map(str, files))


@functools.lru_cache(65536)
def _has_glyph(file: FontFile, character: str) -> bool:
    """Whether the font draws the character as anything but its mark for a missing one."""
    try:
        font = _probe(file)
        shown, missing = (bytes(font.getmask(text)) for text in (character, _NO_CHARACTER))
    except (ValueError, OSError):  # A damaged font, or bitmaps that come in one size.
        return False
    return shown != missing if any(shown) else unicodedata.category(character) in ("Zs", "Cf")


@functools.lru_cache(8)
def _probe(file: FontFile) -> ImageFont.FreeTypeFont:
    """The font without shaping, which would add a dotted circle to a lone accent."""
    return load_font(file, _PROBE_SIZE).font_variant(layout_engine=ImageFont.Layout.BASIC)
