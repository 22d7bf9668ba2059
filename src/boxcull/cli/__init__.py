"""The command line: one short module a command, which parses, calls the library and prints.

Modules here import NumPy, Numba and OpenCV inside functions only, so that help is quick.
"""

import io
import logging
import os
import sys
from collections.abc import Sequence

from boxcull.cli.failures import exit_status_of
from boxcull.extras import requires


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")

    if not os.environ.get("BOXCULL_DEBUG"):  # It logs the damage that our one line names.
        logging.getLogger("tifffile").setLevel(logging.CRITICAL)

    def run() -> int:
        with requires("cli"):
            import cyclopts  # noqa: F401
            import rich  # noqa: F401
        from boxcull.cli.app import dispatch

        return dispatch(arguments)

    return exit_status_of(run)
