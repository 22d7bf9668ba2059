"""Tables of figures for people, and their JSON for programs."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

from boxcull.names import printable

if TYPE_CHECKING:
    from boxcull.evaluation.report import Figures

LABELS = Parameter(
    alias="-l", metavar="PATH", help="A COCO dataset's JSON file, or a folder of YOLO text files."
)
HEADINGS = ("precision", "recall", "F1", "mAP", "mAP50")


def cells(figures: "Figures") -> list[str]:
    """Under `HEADINGS`."""
    boxes = figures.boxes
    return decimals(figures.precision, figures.recall, figures.f1, boxes.map, boxes.map50)


def decimals(*values: float | None) -> list[str]:
    return ["-" if value is None else f"{value:.4f}" for value in values]


def typed(threshold: float | Mapping[Any, float]) -> str:
    """A threshold as its flag takes it."""
    if isinstance(threshold, Mapping):
        return ",".join(f"{name}={value:g}" for name, value in threshold.items())
    return f"{threshold:g}"


def print_figures(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column names the row, and the others are numbers."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for name, *numbers in lines:
        aligned = (cell.rjust(width) for cell, width in zip(numbers, widths[1:], strict=True))
        print("  ".join([name + " " * (widths[0] - cell_len(name)), *aligned]).rstrip())


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=1))
