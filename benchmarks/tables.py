"""Results as rows of text, for the terminal and for the docs alike."""

from benchmarks.folders import BARE, COUNTS, Folder
from benchmarks.growth import SIZES, THRESHOLDS, Growth, key
from benchmarks.harness import OURS, Race
from benchmarks.results import Figure, Result
from benchmarks.rows import Row
from benchmarks.startup import Startup

Line = dict[str, str]


def number(value: float) -> str:
    """Three significant digits, or all the whole ones."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{number(seconds * scale)} {unit}"


def lines(row: Row, result: Result) -> list[Line]:
    """A row's lines in its section's table, each by column heading."""
    if any(figure.against for figure in result.figures):
        return [
            {
                "Work": "" if index else row.title,
                "boxcull": duration(result.seconds[OURS]),
                "Against": figure.against,
                "Its time": duration(result.seconds[figure.against]),
                "Ratio": _value(figure) + (" its time" if figure.at_most else ""),
                **_targets(figure),
            }
            for index, figure in enumerate(result.figures)
        ]
    if isinstance(row.measure, Growth):
        step, memory = result.figures
        return [
            {
                "Layout": row.title,
                "Worst decade": _value(step),
                "Bytes a box": f"{memory.value:.0f}",
                "Must": ", ".join(_target(f, f.must) for f in (step, memory) if f.must),
                "Verdict": "MISSED" if memory.verdict == "MISSED" else step.verdict,
            }
        ]
    if isinstance(row.measure, Folder):
        speed, *peaks = result.figures
        return [
            {
                "Work": row.title,
                "An image": duration(result.seconds[OURS]),
                BARE: duration(result.seconds[BARE]),
                "Ratio": _value(speed),
                **{f"Peak, {n:,} images": _value(f) for n, f in zip(COUNTS, peaks, strict=True)},
                **_targets(speed),
            }
        ]
    (figure,) = result.figures
    heading = "New process" if isinstance(row.measure, Startup) else "Work"
    seconds = figure.value / 1000 if figure.unit == " ms" else figure.value
    return [{heading: row.title, "Time": duration(seconds), **_targets(figure)}]


def details(row: Row, result: Result) -> list[Line]:
    """The times behind a row's figures."""
    if isinstance(row.measure, Growth):
        return [
            {"Layout": "" if threshold else row.title, "IoU": f"{threshold:g}"}
            | {f"{count:,}": _growth_cell(result, count, threshold) for count in SIZES}
            for threshold in THRESHOLDS
        ]
    if isinstance(row.measure, Race):
        ranked = sorted(result.seconds, key=result.seconds.__getitem__)
        times = ", ".join(f"{name} {duration(result.seconds[name])}" for name in ranked)
        return [{"Work": row.title, "Times": times, "Notes": "; ".join(result.notes)}]
    return []


def _growth_cell(result: Result, count: int, threshold: float) -> str:
    seconds, before = (result.seconds.get(key(n, threshold)) for n in (count, count // 10))
    if seconds is None:
        return "not run"
    return duration(seconds) + (f" ({seconds / before:.1f}x)" if before else "")


def _value(figure: Figure) -> str:
    return number(figure.value) + figure.unit


def _target(figure: Figure, target: float | None) -> str:
    return "" if target is None else f"{'≤ ' * figure.at_most}{target:g}{figure.unit}"


def _targets(figure: Figure) -> Line:
    return {
        "Must": _target(figure, figure.must),
        "Goal": _target(figure, figure.goal),
        "Verdict": figure.verdict,
    }
