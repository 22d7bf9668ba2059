"""`boxcull tune`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

from cyclopts import Parameter

import boxcull
from boxcull.cli.failures import UsageError
from boxcull.cli.figures import HEADINGS, LABELS, cells, print_figures, typed
from boxcull.cli.flags import RESULTS, DetectorFlags
from boxcull.cli.notes import counted, note
from boxcull.cli.progress import tracked
from boxcull.cli.values import files_behind
from boxcull.names import printable
from boxcull.options import SuppressionOptions

if TYPE_CHECKING:
    from boxcull.evaluation.outcome import Grid, Trial, Tuning


def tune(
    images: Annotated[list[Path], Parameter(name="IMAGES")],
    /,
    *,
    model: Annotated[str, Parameter(alias="-m", metavar="FILE")],
    labels: Annotated[Path | None, LABELS] = None,
    objective: Literal["f1", "map", "recall"] | None = None,
    min_precision: float | None = None,
    by_class: Annotated[bool, Parameter(negative=())] = False,
    hold_out: float | None = None,
    output: Annotated[Path | None, Parameter(alias="-o", group=RESULTS, metavar="FILE")] = None,
    plot: Annotated[Path | None, Parameter(group=RESULTS, metavar="FILE")] = None,
    **options: Unpack[DetectorFlags],
) -> None:
    """Search for the best thresholds and method. Without labels, count detections by threshold.

    A threshold or method that is given as a flag is fixed. Those of --config are the starting
    point, which the gain is measured against.

    Args:
        images: Image files, or folders of them.
        model: The .onnx file, or hf://owner/repo/file.onnx.
        objective: What to make highest (f1).
        min_precision: Seek the highest recall at this precision or more.
        by_class: Give a class its own thresholds where the labels bear that out.
        hold_out: The share of the images that is kept from the search to measure the gain (0.5).
        output: Write the best settings to this .toml file, for --config.
        plot: Draw the precision-recall curve and the heat map into a .png, .svg or .pdf file.
    """
    from boxcull.evaluation.pairing import list_images
    from boxcull.formats.writing import check_outputs

    if output and not labels:
        raise UsageError("there are no best settings to write without --labels: give some")
    if output and output.suffix.lower() != ".toml":
        raise UsageError(f"settings are TOML: name the file {output.stem}.toml")
    if plot:
        from boxcull.evaluation.plots import plot_format

        plot_format(plot)
    files = list_images(images)
    given: dict[str, Any] = dict(options)
    inputs = [Path(model), labels, given.get("config"), *files, *files_behind(options)]
    check_outputs(filter(None, (output, plot)), filter(None, inputs))
    fixed = {name: given[name] for name in SuppressionOptions.__annotations__ if name in given}
    result = boxcull.tune(
        boxcull.Detector(model, **given),
        files,
        labels=labels,
        objective=objective,
        min_precision=min_precision,
        by_class=by_class,
        hold_out=hold_out,
        progress=tracked,
        **fixed,
    )
    # Files first, since a closed pipe must not cost them.
    if output:
        result.save(output)
    if plot:
        result.plot(plot)
    if not labels:
        _print_counts(result.grid, len(files))
        return
    _print(result, "before" if fixed or "config" in given else "defaults")
    for line in result.notes:
        note(line)
    note(f"Wrote {output}, for --config." if output else "To save it, add -o settings.toml.")


def _print_counts(grid: "Grid", images: int) -> None:
    print(f"Mean detections per image, over {counted(images, 'image')}:\n")
    rows = [
        ["fixed" if score is None else f"{score:.2f}", *(f"{count:.1f}" for count in counts)]
        for score, counts in zip(grid.scores, grid.values.T, strict=True)
    ]
    print_figures(["score", *("found" if n is None else f"IoU {n:g}" for n in grid.ious)], rows)


def _print(tuning: "Tuning", start: str) -> None:
    def row(name: str, trial: "Trial") -> list[str]:
        gain = "" if trial is tuning.before else f"{tuning.gain_of(trial):+.4f}"
        return [name, *cells(trial.held_out), gain]

    name = {"f1": "F1", "map": "mAP", "recall": "recall"}[tuning.objective.name]
    held = tuning.after.held_out
    print(
        f"Tried {counted(tuning.tried, 'setting')} on {tuning.overall.images - held.images:,} "
        f"images. The best of each method, on the other {held.images:,}:\n"
    )
    rows = [row(start, tuning.before), *(row(_flags(each), each) for each in tuning.methods)]
    print_figures(("", *HEADINGS, f"{name} gain"), [*rows, row("chosen", tuning.after)])
    print(f"\nChosen, as the best in the search: {printable(_flags(tuning.after))}")
    print(_verdict(tuning, name))
    figures = ", ".join(map(" ".join, zip(HEADINGS, cells(tuning.overall), strict=True)))
    print(f"On all images, which flatters it: {figures}.")
    print(f"mAP is at scores above {held.map_score_threshold:g}, whatever the score threshold.")


def _flags(trial: "Trial") -> str:
    from boxcull.evaluation.outcome import method_name

    spellings: dict[str, Any] = {
        "method": ("--method", method_name),
        "score_threshold": ("--conf", typed),
        "iou_threshold": ("--iou", typed),
    }
    return " ".join(
        f"{flag} {shlex.quote(text_of(trial.changes[name]))}"
        for name, (flag, text_of) in spellings.items()
        if name in trial.changes
    )


def _verdict(tuning: "Tuning", name: str) -> str:
    text = f"Held-out gain in {name}: {tuning.gain:+.4f}"
    if tuning.interval:
        text += " (95% interval {:+.4f} to {:+.4f})".format(*tuning.interval)
    wanted = tuning.objective.min_precision
    if wanted is not None:
        before, after = (each.held_out.precision for each in (tuning.before, tuning.after))
        text += f", as precision goes from {before:.4f} to {after:.4f}"
        return text + (f", short of {wanted:g}: ask for more." if after < wanted else ".")
    if tuning.gain <= 0:
        return f"{text}. Tuning gained nothing here: keep the settings that you had."
    if tuning.interval is None:
        return f"{text}. On few images, a small gain may be chance."
    return text + (". That may be chance." if tuning.interval[0] <= 0 else ".")
