"""A progress bar on standard error, where that is a terminal."""

import sys
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from boxcull.names import printable

Item = TypeVar("Item")


def tracked(items: Iterable[Item], title: str, total: int | None = None) -> Iterator[Item]:
    """The items, with their rate and the time left. The bar is gone once they end or are dropped.

    Args:
        items: Each counts as done when the next is asked for.
        title: What is being done.
        total: How many there are, where that is known but they have no length.
    """
    if not (sys.stderr and sys.stderr.isatty()):
        yield from items
        return
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class Rate(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            return Text(f"{task.speed:,.1f}/s" if task.speed else "", "progress.data.speed")

    total = len(items) if total is None and isinstance(items, Sized) else total
    left: list[str | progress.ProgressColumn] = []
    if total:
        left = [progress.TimeRemainingColumn(compact=True), "left"]
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        Rate(),
        *left,
        console=Console(stderr=True),
        transient=True,
        # Results must stay on standard output, which may be a pipe.
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(printable(title), total=total)
        for item in items:
            yield item
            bar.advance(task)
