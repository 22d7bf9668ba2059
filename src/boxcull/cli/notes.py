"""What a command says beside its results, on standard error."""

import contextlib
import sys
from collections.abc import Iterator

from boxcull.names import printable


def note(message: str) -> None:
    """Say one line. Paths and labels in it cannot drive the terminal."""
    # A note that cannot be shown must not cost the results.
    with contextlib.suppress(OSError):
        if sys.stderr:
            print(printable(message), file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextlib.contextmanager
def announcing_compilation() -> Iterator[None]:
    """Explain the wait, once, if a kernel is not in the disk cache."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, _: object) -> None:
            if not self.announced:
                self.announced = True
                note("Compiling for this machine, which takes a few seconds the first time...")

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
