"""Boxes packed for SIMD: blocks of `WIDTH` entries, as rows of x1, y1, x2, y2 and area."""

from typing import Any, TypeAlias

import numpy as np

from boxcull.arrays import Array, Floats
from boxcull.geometry.boxes import corners_at
from boxcull.jit import inline, kernel
from boxcull.lanes import ALL, LAST_LANE, SHIFT, WIDTH, filled, item, load, maximum, put, store

# x1, y1, x2, y2 and area: five numbers for one box, or five lanes for a block.
Box: TypeAlias = tuple[Any, Any, Any, Any, Any]

BLOCK_SIZE = 5 * WIDTH
CACHE_LINE = 64


def new_blocks(count: int, dtype: np.dtype[Any]) -> Floats:
    """Zeroed room for `count` blocks. It starts on a cache line, so that no load straddles two."""
    room = np.zeros(count * BLOCK_SIZE + CACHE_LINE, dtype)
    return room[_misalignment(room) :]


@kernel
def _misalignment(room: Floats) -> int:
    return to_cache_line(room)


@inline
def to_cache_line(room: Array) -> int:
    """The number of elements before the array's first whole cache line."""
    return -np.int64(room.ctypes.data) % CACHE_LINE // room.itemsize  # type: ignore[return-value]


@inline
def clear_tail(blocks: Floats, count: int) -> None:
    """Zero the block after `count` entries' whole ones. Denormals in unused lanes would be slow."""
    for field in range(5):
        store(blocks, (count >> SHIFT) * BLOCK_SIZE + field * WIDTH, filled(blocks.dtype.type(0)))


@inline
def box_at(corners: Floats, row: int) -> Box:
    x1, y1, x2, y2 = corners_at(corners, row)
    return x1, y1, x2, y2, (x2 - x1) * (y2 - y1)


@inline
def read_block(blocks: Floats, block: int) -> Box:
    at = block * BLOCK_SIZE
    return (
        load(blocks, at),
        load(blocks, at + WIDTH),
        load(blocks, at + 2 * WIDTH),
        load(blocks, at + 3 * WIDTH),
        load(blocks, at + 4 * WIDTH),
    )


@inline
def read_entry(blocks: Floats, position: int) -> Box:
    at = (position >> SHIFT) * BLOCK_SIZE + (position & LAST_LANE)
    return (
        item(blocks, at),
        item(blocks, at + WIDTH),
        item(blocks, at + 2 * WIDTH),
        item(blocks, at + 3 * WIDTH),
        item(blocks, at + 4 * WIDTH),
    )


@inline
def write_entry(blocks: Floats, position: int, box: Box) -> None:
    at = (position >> SHIFT) * BLOCK_SIZE + (position & LAST_LANE)
    for field in range(5):
        put(blocks, at + field * WIDTH, box[field])


@inline
def lanes_between(block: int, start: int, stop: int) -> int:
    """The mask of a block's positions from `start` up to `stop`. The two must meet the block."""
    first = block << SHIFT
    mask: int = (ALL << maximum(start - first, 0)) & (ALL >> maximum(first + WIDTH - stop, 0))
    return mask
