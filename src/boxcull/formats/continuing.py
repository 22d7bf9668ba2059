"""Going on with an output that a kill cut short.

The caller writes it all again from the start. What is there already is only compared, so a torn
last record is completed, and an output that holds anything else is left as it is.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from boxcull.formats.writing import Write, append_whole, blaming


@contextlib.contextmanager
def continued_file(path: Path) -> Iterator[Write]:
    with path.open("r+b", buffering=0) as file:

        def write(chunk: bytes) -> None:
            with blaming(path):
                there = file.read(len(chunk))
                require_same(path, there, chunk[: len(there)])
                append_whole(file, chunk[len(there) :])

        yield write
        require_same(path, file.read(1), b"")
        with blaming(path):
            os.fsync(file.fileno())


def require_same(path: Path, there: bytes, wanted: bytes) -> None:
    if there != wanted:
        raise ValueError(
            f"{path} was changed after the job stopped: move it away and resume again, "
            "which writes it anew"
        )
