"""An order in which boxes that could overlap strongly lie close together.

Only speed depends on it: the tree built over it is exact in any order. A box's sort key holds, from
the top bits down:

1. its group;
2. a class each for its width and its height, so that huge and thin boxes do not inflate the bounds
   of ordinary ones;
3. the Morton code of its centre, in cells shaped like its size class;
4. within a cell, the Morton code of its centre and its size, which spreads out a dense pile;
5. its row.
"""

import numpy as np

from boxcull.arrays import Floats, Indices
from boxcull.geometry.boxes import corners_at
from boxcull.jit import inline, kernel
from boxcull.lanes import item, maximum, minimum, put, reinterpret
from boxcull.suppression.groups import Groups
from boxcull.suppression.splitting import in_spans, sort_keys

_SAMPLES = 256
_OUTLIERS = 128  # One sample in this many, at each end, does not count toward the extent.
_TOO_FEW = 64  # Up to here, sorting by place costs more than it saves.
_CLASS_BITS = 3
_OCTAVE_BITS = 2  # A size class spans 2**2 octaves.
_CELL_OCTAVES = 1  # A cell is 2**1 times the middle size of its class.
_LONG_RUN = 128
_REFINEMENTS = 3

# A float64's bits are its logarithm, closely enough: whole octaves from this bit up.
_OCTAVE = 52
_CLASS = _OCTAVE + _OCTAVE_BITS
_MIDDLE_CLASS = 1 << (_CLASS_BITS - 1)


def order_by_locality(corners: Floats, rows: Indices | None, groups: Groups) -> Indices:
    """The given rows, or all, sorted by group and then by size and place."""
    if groups.starts[-1] <= _TOO_FEW:
        rows = np.arange(len(corners)) if rows is None else rows
        numbers = groups.numbers
        return rows if isinstance(numbers, int) else rows[numbers[rows].argsort()]
    group_bits = (len(groups.starts) - 2).bit_length()
    return _sort(corners, rows, groups.numbers, group_bits, _REFINEMENTS)


def _sort(
    corners: Floats, rows: Indices | None, numbers: Indices | int, group_bits: int, depth: int
) -> Indices:
    count = len(corners if rows is None else rows)
    index_bits = len(corners).bit_length()
    samples = np.empty((4, min(16 + count // 16, _SAMPLES)))
    _sample(corners, rows, count, samples)
    samples.sort()
    keys = np.empty(count, np.int64)
    in_spans(_write_keys, count, corners, rows, numbers, samples, group_bits, index_bits, keys)
    sort_keys(keys)
    runs = np.empty((count // _LONG_RUN + 1, 2), np.int64)
    found = _strip_keys(keys, index_bits, runs)
    # Many equal keys are a cluster, or outliers, that the cells are too coarse for.
    for start, stop in runs[:found].tolist() if found and depth else ():
        if stop - start < count or group_bits:
            keys[start:stop] = _sort(corners, keys[start:stop], 0, 0, depth - 1)
    return keys


@kernel
def _sample(corners: Floats, rows: Indices | None, count: int, samples: Floats) -> None:
    """Rows of centre x, centre y, width and height, from boxes that have an area if possible."""
    state = 1
    taken = samples.shape[1]
    for column in range(taken):
        for _ in range(8):
            # Pseudo-random, since a fixed stride could fall in step with the input's pattern.
            state = state * 48271 % (2**31 - 1)
            pick = (state * count) >> 31
            x1, y1, x2, y2 = corners_at(corners, pick if rows is None else item(rows, pick))
            if x1 < x2 and y1 < y2:
                break
        for field, value in enumerate(((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1 + 0.0, y2 - y1 + 0.0)):
            put(samples, field * taken + column, value)


@inline
def _frame(samples: Floats, axis: int) -> tuple[float, float, int, int]:
    """Along one axis: where the centres start, 1 / their extent, where the middle size class
    starts, and the octaves from that class's cell to the extent."""
    taken = samples.shape[1]
    low = item(samples, axis * taken + taken // _OUTLIERS)
    high = item(samples, (axis + 1) * taken - 1 - taken // _OUTLIERS)
    size = maximum(item(samples, (axis + 2) * taken + taken // 2), 1e-150)
    cell = size * 2.0**_CELL_OCTAVES
    octaves = (reinterpret(maximum(1.25 * (high - low), cell) / cell, np.int64) >> _OCTAVE) - 1022
    extent = cell * reinterpret((octaves + 1023) << _OCTAVE, np.float64)
    class_start = reinterpret(size, np.int64) - (1 << (_CLASS - 1))
    return low - (high - low) / 8, 1 / extent, class_start, octaves


@inline
def _measure(
    near: float, far: float, frame: tuple[float, float, int, int]
) -> tuple[int, int, int, float]:
    """Along one axis: a box's size class, its size within the class (8 bits), the octaves from
    its cell to the extent, and its centre as a share of the extent."""
    origin, inverse_extent, class_start, octaves = frame
    size = reinterpret(np.float64(far - near), np.int64) - class_start
    size_class = minimum(maximum(size >> _CLASS, -_MIDDLE_CLASS), _MIDDLE_CLASS - 1)
    share = minimum(maximum(((near + far) * 0.5 - origin) * inverse_extent, 0.0), 1 - 2.0**-32)
    levels = octaves - (size_class << _OCTAVE_BITS)
    return size_class + _MIDDLE_CLASS, (size >> (_CLASS - 8)) & 255, levels, share


@inline
def _every_second(bits: int) -> int:
    bits = (bits | bits << 16) & 0x0000FFFF0000FFFF
    bits = (bits | bits << 8) & 0x00FF00FF00FF00FF
    bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0F
    bits = (bits | bits << 2) & 0x3333333333333333
    return (bits | bits << 1) & 0x5555555555555555


@inline
def _every_fourth(bits: int) -> int:
    bits = (bits | bits << 12) & 0x000F000F
    bits = (bits | bits << 6) & 0x03030303
    return (bits | bits << 3) & 0x11111111


@kernel
def _write_keys(
    start: int,
    stop: int,
    corners: Floats,
    rows: Indices | None,
    numbers: Indices | int,
    samples: Floats,
    group_bits: int,
    index_bits: int,
    keys: Indices,
) -> None:
    x_frame, y_frame = _frame(samples, 0), _frame(samples, 1)
    for position in range(start, stop):
        row = position if rows is None else item(rows, position)
        x1, y1, x2, y2 = corners_at(corners, row)
        x_class, width, x_levels, x_share = _measure(x1, x2, x_frame)
        y_class, height, y_levels, y_share = _measure(y1, y2, y_frame)
        # Both centres as 28-bit fractions of a square of cells that is 2**levels wide.
        levels = maximum(maximum(x_levels, y_levels), 0)
        x = np.int64(x_share * 2.0**28) >> minimum(levels - x_levels, 28)
        y = np.int64(y_share * 2.0**28) >> minimum(levels - y_levels, 28)
        below = 28 - minimum(levels, 28)
        cell = (_every_second(x >> below) << 1 | _every_second(y >> below)) << (2 * below)
        x, y = (x << 8 >> below) & 255, (y << 8 >> below) & 255
        inner = _every_fourth(width) << 3 | _every_fourth(height) << 2
        inner |= _every_fourth(x) << 1 | _every_fourth(y)
        place = cell | (inner << 24 >> (56 - 2 * below))
        key = (x_class << _CLASS_BITS | y_class) << (63 - 2 * _CLASS_BITS)
        key |= place << (63 - 2 * _CLASS_BITS - 56)
        key = (item(numbers, row) << (63 - group_bits)) | key >> group_bits
        put(keys, position, (key >> index_bits << index_bits) | row)


@kernel
def _strip_keys(keys: Indices, index_bits: int, runs: Indices) -> int:
    """Reduce sorted keys to rows. List the long runs of equal keys, and give their number."""
    found = start = 0
    while start + _LONG_RUN < len(keys):
        # A long run must cover two probes that are half its length apart.
        probe = start + _LONG_RUN // 2
        key = item(keys, start) >> index_bits
        if item(keys, probe) >> index_bits != key:
            start = probe
            continue
        while start > 0 and item(keys, start - 1) >> index_bits == key:
            start -= 1
        while probe < len(keys) and item(keys, probe) >> index_bits == key:
            probe += 1
        if probe - start >= _LONG_RUN:
            put(runs, 2 * found, start)
            put(runs, 2 * found + 1, probe)
            found += 1
        start = probe
    for position in range(len(keys)):
        put(keys, position, item(keys, position) & ((1 << index_bits) - 1))
    return found
