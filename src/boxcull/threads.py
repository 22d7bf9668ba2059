"""How many threads one large call uses, and the threads themselves.

Work is split so that the answer does not depend on their number.
"""

import functools
import itertools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from boxcull.concurrency import usable_cores

Part = TypeVar("Part")
Answer = TypeVar("Answer")

_VARIABLE = "BOXCULL_THREADS"
# These kernels are bound by memory well before they run out of cores.
_MOST_BY_DEFAULT = 8
_chosen: int | None = None


def set_threads(count: int | None) -> None:
    """Set the most threads that a large `nms`, `iou` or `postprocess_batch` uses, in this process.

    None restores the default: BOXCULL_THREADS, or else the cores, up to 8.
    """
    global _chosen
    if count is not None and (type(count) is not int or count < 1):
        raise ValueError(f"the thread count must be a whole number from 1 up, not {count!r}")
    _chosen = count


def get_threads() -> int:
    """The most threads that one call uses."""
    if _chosen:
        return _chosen
    text = os.environ.get(_VARIABLE, "").strip()
    if text and not (text.isdecimal() and int(text)):
        raise ValueError(f"{_VARIABLE} must be a whole number from 1 up, not {text!r}")
    return int(text) if text else min(usable_cores(), _MOST_BY_DEFAULT)


def shares(work: int, least: int) -> int:
    """How many threads this much work is worth, if each needs at least `least` of it."""
    return 1 if work < 2 * least else min(work // least, get_threads())


def spans(count: int, parts: int, step: int = 1) -> list[tuple[int, int]]:
    """Even ranges that cover `count`, and start on multiples of `step`. None is empty."""
    edges = [count * part // parts // step * step for part in range(parts)] + [count]
    return [(start, stop) for start, stop in itertools.pairwise(edges) if start < stop]


def side_by_side(function: Callable[[Part], Answer], parts: Sequence[Part]) -> list[Answer]:
    """The function of each part, on as many threads, this one among them."""
    if len(parts) < 2:
        return [function(part) for part in parts]
    futures = [_helpers(get_threads()).submit(function, part) for part in parts[1:]]
    try:
        answers = [function(parts[0])]
        # What no helper has begun is done here, so busy helpers can never hold a caller up.
        for future, part in zip(futures, parts[1:], strict=True):
            answers.append(function(part) if future.cancel() else future.result())
    finally:
        for future in futures:
            future.cancel()
    return answers


@functools.lru_cache(maxsize=1)
def _helpers(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(threads - 1, 1), "boxcull-kernel")


if hasattr(os, "register_at_fork"):
    # A forked child inherits the executor, but not its threads.
    os.register_at_fork(after_in_child=_helpers.cache_clear)
