"""One function over many items, side by side: on threads, or on any other executor."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def in_order(
    executor: Executor,
    function: Callable[[Item], Answer],
    items: Iterable[Item],
    window: Callable[[], int],
) -> Generator[Answer, None, None]:
    """Like `executor.map`, which takes all items at once, but with only `window()` in flight.

    A failure, of the function or of the items, comes in its turn, after the answers before it.
    Closing the generator cancels what has not begun.
    """
    pending: deque[Future[Answer]] = deque()
    try:
        for future in _submitted(executor, function, items):
            pending.append(future)
            limit = window()
            # A slow source, such as a camera, must not hold back answers that are ready.
            while pending and (len(pending) >= limit or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def in_threads(
    function: Callable[[Item], Answer], items: Iterable[Item], threads: int
) -> Generator[Answer, None, None]:
    with ThreadPoolExecutor(threads, "boxcull") as executor:
        # Enough that no thread runs dry while the oldest item, or the caller, takes longer.
        yield from in_order(executor, function, items, lambda: 2 * threads + 1)


def in_groups(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _submitted(
    executor: Executor, function: Callable[[Item], Answer], items: Iterable[Item]
) -> Iterator[Future[Answer]]:
    try:
        for item in items:
            yield executor.submit(function, item)
    except Exception as error:
        failure: Future[Answer] = Future()
        failure.set_exception(error)
        yield failure
