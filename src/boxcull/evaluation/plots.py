"""The precision-recall curve, and the heat map of score threshold by IoU threshold."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from boxcull.evaluation.outcome import Grid, Sweep, Tuning, method_name
from boxcull.extras import requires

with requires("evaluate"):
    from matplotlib import colormaps
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

_FORMATS = ("png", "svg", "pdf")
_BEFORE, _AFTER = "#6b7280", "#d9480f"


def plot_format(path: Path) -> str:
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in _FORMATS:
        raise ValueError(f"{path} is not the name of a plot: end it in .png, .svg or .pdf")
    return suffix


def picture_of(outcome: Sweep, path: Path) -> bytes:
    kind = plot_format(path)
    if isinstance(outcome, Tuning):
        figure = Figure((14, 4.8), layout="constrained")
        left, right = figure.subplots(1, 2, width_ratios=(1, 1.9))
        _curves(left, outcome)
        changes = outcome.after.changes
        chosen = [_shared(changes.get(name)) for name in ("iou_threshold", "score_threshold")]
        grid = outcome.grid.coarse(chosen[1])
        title = f"{grid.title} on the images searched on: {method_name(changes['method'])}"
        if outcome.objective.min_precision is not None:
            title += f" (blank where precision is under {outcome.objective.min_precision:g})"
        _heat_map(right, grid, title, lambda value: f"{value:.3f}".removeprefix("0"))
        corner = grid.scores.index(chosen[1]) - 0.5, grid.ious.index(chosen[0]) - 0.5
        right.add_patch(Rectangle(corner, 1, 1, fill=False, color=_AFTER, lw=2.5, clip_on=False))
    else:
        figure = Figure((10, 4.4), layout="constrained")
        grid = outcome.grid
        _heat_map(figure.subplots(), grid, grid.title, lambda n: f"{n:.{int(n < 100)}f}")
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=100)
    return content.getvalue()


def _shared(threshold: Any) -> Any:
    return threshold["default"] if isinstance(threshold, dict) else threshold


def _curves(axes: Axes, tuning: Tuning) -> None:
    sides = ("before", _BEFORE, tuning.before), ("tuned", _AFTER, tuning.after)
    for curve, (name, color, (_, figures)) in zip(tuning.curves, sides, strict=True):
        axes.plot(*curve, color=color, ls="--" if name == "before" else "-")
        label = f"{name}: precision {figures.precision:.2f}, recall {figures.recall:.2f}"
        axes.plot(figures.recall, figures.precision, "o", color=color, ms=8, mec="w", label=label)
    if tuning.objective.min_precision is not None:
        axes.axhline(tuning.objective.min_precision, color="k", lw=0.8, ls=":")
    title = f"On the {tuning.after.held_out.images} held-out images, at IoU 0.5"
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02), xlabel="Recall", ylabel="Precision", title=title)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")


def _heat_map(axes: Axes, grid: Grid, title: str, text_of: Any) -> None:
    values = np.where(grid.values < 0, np.nan, grid.values)
    # By rank, since the settings that matter differ little, beside a few that are far off.
    ranks = np.sort(values[~np.isnan(values)]).searchsorted(values) / np.isfinite(values).sum()
    shades = np.where(np.isnan(values), np.nan, 0.08 + 0.85 * ranks**2)
    axes.imshow(shades, colormaps["Blues"], vmin=0, vmax=1, aspect="auto", origin="lower")
    for row, column in np.argwhere(np.isfinite(values)).tolist():
        color = "white" if shades[row, column] > 0.58 else "black"
        text = text_of(values[row, column])
        axes.text(column, row, text, ha="center", va="center", size=9, color=color)
    for axis, ticks in ((axes.xaxis, grid.scores), (axes.yaxis, grid.ious)):
        labels = ["fixed" if tick is None else f"{tick:g}" for tick in ticks]
        axis.set_ticks(range(len(ticks)), labels, size=9)
    axes.set(xlabel="Score threshold", ylabel="IoU threshold", title=title)
