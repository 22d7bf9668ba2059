"""The README's chart: for each row, how many times faster boxcull is than the fastest peer."""

from collections.abc import Sequence
from html import escape

from benchmarks.harness import OURS
from benchmarks.results import Figure, Result
from benchmarks.rows import Row
from benchmarks.tables import duration

# Mid-tones on no background, which read on a white page and on a dark one.
_INK, _BAR = "#747d88", "#2f81f7"
_FONT = "-apple-system, 'Segoe UI', Helvetica, Arial, sans-serif"
_WIDTH, _TOP, _PITCH, _LEFT, _LONGEST, _TIMES = 880, 62, 26, 320, 250, 680


def draw(measured: Sequence[tuple[Row, Result]]) -> str:
    figures = [_against_fastest(result) for _, result in measured]
    scale = _LONGEST / max(1, *(figure.value for figure in figures))
    bottom = _TOP + _PITCH * len(measured)
    title = "Times faster than the fastest peer, one thread each"
    parts = [
        f"<title>{title}</title>",
        _text(4, 22, title, 'font-size="17" font-weight="600"'),
        _text(_LEFT + scale, _TOP - 10, "1x", 'text-anchor="middle" font-size="12"'),
        _text(_TIMES, _TOP - 10, OURS, 'text-anchor="end" font-weight="600"'),
        _text(_WIDTH - 4, _TOP - 10, "fastest peer", 'text-anchor="end" font-weight="600"'),
    ]
    for index, ((row, result), figure) in enumerate(zip(measured, figures, strict=True)):
        y, length = _TOP + _PITCH * index + 17, figure.value * scale
        ratio = f"{figure.value:.{0 if figure.value >= 10 else 1}f}x"
        theirs = f"{figure.against} {duration(result.seconds[figure.against])}"
        parts += [
            _text(4, y, row.title.replace("`", "")),
            f'<rect x="{_LEFT}" y="{y - 13}" width="{length:.1f}" height="17" rx="2" '
            f'fill="{_BAR}"/>',
            _text(_LEFT + max(length, scale) + 7, y, ratio, f'fill="{_BAR}" font-weight="700"'),
            _text(_TIMES, y, duration(result.seconds[OURS]), 'text-anchor="end"'),
            _text(_WIDTH - 4, y, theirs, 'text-anchor="end"'),
        ]
    parts.append(
        f'<path d="M{_LEFT + scale:.1f} {_TOP - 5}V{bottom}" stroke="{_INK}" '
        'stroke-dasharray="3 3"/>'
    )
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{_WIDTH}" '
        f'viewBox="0 0 {_WIDTH} {bottom + 6}" font-family="{_FONT}" font-size="13" fill="{_INK}">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def _against_fastest(result: Result) -> Figure:
    return min((f for f in result.figures if not f.at_most), key=lambda figure: figure.value)


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'
