"""The passes over all boxes, split among threads when there are many."""

from collections.abc import Callable

import numpy as np

from boxcull.arrays import Indices
from boxcull.lanes import WIDTH
from boxcull.threads import shares, side_by_side, spans

# Each thread needs this many boxes to repay waking it.
BOXES_A_THREAD = 50_000


def sort_keys(keys: Indices) -> None:
    if len(keys) < 2 * BOXES_A_THREAD:
        keys.sort()
        return
    parts = [keys]
    for _ in range(threads_for(len(keys)).bit_length() - 1):
        parts = [half for halves in side_by_side(_halved, parts) for half in halves]
    side_by_side(np.ndarray.sort, parts)


def _halved(keys: Indices) -> tuple[Indices, Indices]:
    keys.partition(len(keys) // 2)
    return keys[: len(keys) // 2], keys[len(keys) // 2 :]


def in_spans(kernel: Callable[..., object], count: int, *arguments: object) -> int:
    """Call `kernel(start, stop, *arguments)` on ranges that cover `count`. Give their number."""
    if count < 2 * BOXES_A_THREAD:
        kernel(0, count, *arguments)
        return 1
    ranges = spans(count, threads_for(count), WIDTH)
    return len(side_by_side(lambda span: kernel(*span, *arguments), ranges))


def threads_for(count: int) -> int:
    return shares(count, BOXES_A_THREAD)
