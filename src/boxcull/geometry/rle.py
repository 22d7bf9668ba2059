"""COCO's run-length encoding: runs of 0 and 1 in turn, down each column of the image."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import INT64, Array, Indices, Shape, as_numbers, as_shape
from boxcull.jit import kernel
from boxcull.limits import MASK_PIXELS

# A compressed length is written five bits a character, lowest first, from the character "0" on.
_ZERO, _BITS, _MORE, _SIGN = 48, 5, 0x20, 0x10
_LONGEST = 12


class Placed(NamedTuple):
    crop: Array
    origin: tuple[int, int]  # x and y.
    image_shape: Shape


def encode(mask: Placed) -> dict[str, Any]:
    crop, (left, top), (height, width) = mask
    columns, rows = np.nonzero(np.diff(crop.T, axis=1, prepend=False, append=False))
    edges, repeats = np.unique((columns + left) * height + rows + top, return_counts=True)
    # A run that goes on in the next column has no edge there, and none is written at the very end.
    edges = edges[(repeats == 1) & (edges < height * width)]
    runs = np.diff(edges, prepend=0, append=height * width)
    text = np.empty(len(runs) * _LONGEST, np.uint8)
    return {"size": [height, width], "counts": text[: _compress(runs, text)].tobytes().decode()}


def decode(encoding: Any, name: str) -> Placed:
    if not isinstance(encoding, Mapping) or not {"size", "counts"} <= encoding.keys():
        raise ValueError(f'{name} must be a run-length encoding, with "size" and "counts"')
    height, width = shape = as_shape(encoding["size"], f"the size of {name}")
    runs = _as_runs(encoding["counts"], name)
    if runs.min(initial=0) < 0 or sum(runs.tolist()) != height * width:
        raise ValueError(f"{name} is damaged: its runs do not add up to {height} x {width} pixels")
    ends = np.cumsum(runs)
    filled = np.flatnonzero(runs[1::2]) * 2 + 1
    if not len(filled):
        return Placed(np.zeros((0, 0), bool), (0, 0), shape)
    starts, lasts = ends[filled - 1], ends[filled] - 1
    left, right = int(starts[0] // height), int(lasts[-1] // height) + 1
    top, bottom = int((starts % height).min()), int((lasts % height).max()) + 1
    if (starts // height != lasts // height).any():
        top, bottom = 0, height
    MASK_PIXELS.check((right - left) * (bottom - top), name)

    def in_crop(pixels: Indices) -> Indices:
        return (pixels // height - left) * (bottom - top) + pixels % height - top

    edges = np.column_stack([in_crop(starts), in_crop(lasts) + 1]).ravel()
    lengths = np.diff(edges, prepend=0, append=(right - left) * (bottom - top))
    crop = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    return Placed(crop.reshape(right - left, bottom - top).T, (left, top), shape)


def _as_runs(counts: Any, name: str) -> Indices:
    if not isinstance(counts, str | bytes):
        given = as_numbers(counts, f"the counts of {name}")
        if given.ndim != 1 or given.dtype.kind not in "iu":
            raise ValueError(f"the counts of {name} must be text or a list of whole numbers")
        return given.astype(INT64)
    text = np.frombuffer(
        bytearray(counts.encode() if isinstance(counts, str) else counts), np.uint8
    )
    runs = np.empty(len(text), INT64)
    count = _expand(text, runs)
    if count < 0:
        raise ValueError(f"{name} is damaged: its counts are not COCO's compressed text")
    return runs[:count]


@kernel
def _compress(runs: Indices, text: Array) -> int:
    length = 0
    for index in range(len(runs)):
        # From the fourth on, a run is written as its difference from the last of its colour.
        value = runs[index] - (runs[index - 2] if index > 2 else 0)
        more = True
        while more:
            digit = value & (_MORE - 1)
            value >>= _BITS
            more = value != (-1 if digit & _SIGN else 0)
            text[length] = _ZERO + digit + _MORE * more
            length += 1
    return length


@kernel
def _expand(text: Array, runs: Indices) -> int:
    """Write the runs, and give their number, or -1 for text that is not well formed."""
    count = value = digits = 0
    for character in text:
        digit = int(character) - _ZERO
        if not 0 <= digit < 2 * _MORE or digits == _LONGEST:
            return -1
        value |= (digit & (_MORE - 1)) << (_BITS * digits)
        digits += 1
        if digit & _MORE:
            continue
        if digit & _SIGN:
            value -= 1 << (_BITS * digits)
        runs[count] = value + (runs[count - 2] if count > 2 else 0)
        if not 0 <= runs[count] < 1 << 60:
            return -1
        count, value, digits = count + 1, 0, 0
    return count if digits == 0 else -1
