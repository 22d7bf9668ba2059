"""Detections as a table for people."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from boxcull.cli.notes import counted
from boxcull.detections import Detections
from boxcull.names import printable

# Wider than any table, so that Rich never cuts a digit to make one fit.
_UNLIMITED = 10_000


def print_table(title: str, detections: Detections) -> None:
    console = Console(width=_UNLIMITED)
    with console.capture() as capture:
        heading = Text(printable(title), "bold")
        console.print(Text.assemble(heading, f": {counted(len(detections), 'detection')}"))
        if len(detections):
            console.print(_table(detections))
    # Printed by us, because Rich would end the process by itself on a closed pipe.
    print(capture.get(), end="", flush=True)


def _table(detections: Detections) -> Table:
    table = Table(box=None, padding=(0, 0, 0, 2), header_style="dim")
    table.add_column("label", style="cyan")
    for name in ("class", "score", "x1", "y1", "x2", "y2"):
        table.add_column(name, justify="right")
    decimals = 1 if abs(detections.boxes).max() > 2 else 4
    for box, score, class_id, label in detections:
        corners = (f"{corner:.{decimals}f}" for corner in box)
        table.add_row(*map(Text, (printable(label), str(class_id), f"{score:.3f}", *corners)))
    return table
