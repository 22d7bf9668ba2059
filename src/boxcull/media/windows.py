"""One window of an array that may be far larger than memory."""

import mmap
from typing import Any

import numpy as np

from boxcull.arrays import Array


def read_window(array: Any, rows: slice, columns: slice) -> Array:
    """A copy in the machine's byte order, which leaves none of a memmap's pages in the process."""
    part = np.asarray(array[rows, columns])
    window = part.astype(part.dtype.newbyteorder("="), order="C")
    # A copy-on-write map would lose its changes with its pages. Windows has no such call.
    if isinstance(array, np.memmap) and array.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
        owner: Any = array
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, mmap.mmap):
            owner.madvise(mmap.MADV_DONTNEED)
    return window
