"""Where the tiles of an image lie."""

import math
from typing import Any

import numpy as np

from boxcull.arrays import INT64, Indices, Shape, ShapeLike, as_number, as_shape
from boxcull.limits import TILES


def tile_windows(
    image_shape: ShapeLike, tile_shape: ShapeLike = 640, tile_overlap: float = 0.2
) -> Indices:
    """(T, 4) xyxy windows that cover an image, row by row.

    They are the fewest full tiles that overlap by at least `tile_overlap`, spread evenly, so there
    is no sliver at the far edges. The overlap is a share of a tile below 1, and else pixels.
    """
    tile = as_shape(tile_shape, "tile_shape")
    image = as_shape(image_shape, "image_shape")
    sides = list(zip(image, tile, overlap_pixels(tile_overlap, tile), strict=True))
    TILES.check(math.prod(_count(*side) for side in sides), f"an image of shape {image}")
    down, across = (_spans(*side) for side in sides)
    x, y = np.tile(across, (len(down), 1)), np.repeat(down, len(across), axis=0)
    return np.column_stack([x[:, 0], y[:, 0], x[:, 1], y[:, 1]])


def overlap_pixels(tile_overlap: Any, tile_shape: Shape) -> Shape:
    overlap = as_number(tile_overlap, "tile_overlap")
    if not (0 <= overlap < 1 or (1 < overlap < min(tile_shape) and overlap % 1 == 0)):
        raise ValueError(
            "tile_overlap must be a share of a tile from 0 up to 1, such as 0.2, or a whole number "
            f"of pixels from 2 up to the tile's {min(tile_shape)}, not {tile_overlap!r}"
        )
    down, across = (int(overlap * side if overlap < 1 else overlap) for side in tile_shape)
    return down, across


def _count(length: int, tile: int, overlap: int) -> int:
    return 1 if tile >= length else math.ceil((length - tile) / (tile - overlap)) + 1


def _spans(length: int, tile: int, overlap: int) -> Indices:
    tile, count = min(tile, length), _count(length, tile, overlap)
    starts = np.arange(count, dtype=INT64) * (length - tile) // max(count - 1, 1)
    return np.column_stack([starts, starts + tile])
