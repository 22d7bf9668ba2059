"""Detections as a table for people."""

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from boxcull.cli.notes import counted
from boxcull.detections import Detections
from boxcull.names import printable

# Wider than any table, so that Rich never cuts a digit to make one fit.
_UNLIMITED = 10_000
_SEEN = 0.5  # The confidence above which a keypoint counts.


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
    extras = _extra_columns(detections)
    for name in ("class", "score", "x1", "y1", "x2", "y2", *extras):
        table.add_column(name, justify="right")
    decimals = 1 if abs(detections.boxes).max() > 2 else 4
    for (box, score, class_id, label), *more in zip(detections, *extras.values(), strict=True):
        corners = (f"{corner:.{decimals}f}" for corner in box)
        cells = printable(label), str(class_id), f"{score:.3f}", *corners, *more
        table.add_row(*map(Text, cells))
    return table


def _extra_columns(detections: Detections) -> dict[str, list[str]]:
    columns = {}
    if detections.track_ids is not None:
        columns["track"] = list(map(str, detections.track_ids.tolist()))
    if detections.rotated_boxes is not None:
        columns["degrees"] = [f"{x:.1f}" for x in np.degrees(detections.rotated_boxes[:, 4])]
    if detections.masks is not None:
        columns["mask area"] = [str(int(area)) for area in detections.masks.areas]
    if (points := detections.keypoints) is not None:
        seen = (points[..., 2:] > _SEEN).all(axis=2).sum(axis=1)
        columns["keypoints"] = [f"{count}/{points.shape[1]}" for count in seen]
    return columns
