"""Rewrite the tables of docs/performance.md, and the README's chart, from saved results."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks import chart, results, tables
from benchmarks.rows import ROWS, SECTIONS

_WORDS = {"Work", "Layout", "New process", "Against", "Verdict", "Times", "Notes"}


def markdown(lines: Sequence[tables.Line]) -> str:
    if not lines:
        return "Not measured."
    headings = list(lines[0])
    rule = ["---" if heading in _WORDS else "--:" for heading in headings]
    cells = [headings, rule, *(line.values() for line in lines)]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def blocks(saved: dict[str, tuple[results.Result, dict]]) -> dict[str, str]:
    """The text for each pair of markers."""
    conditions = [used for _, used in saved.values()]
    facts = [
        f"- {name.capitalize()}: {' / '.join(sorted({str(used[name]) for used in conditions}))}"
        for name in ("hardware", "versions", "seed")
    ]
    if quick := [name for name, (_, used) in saved.items() if used["quick"]]:
        facts.append(f"- Timed with `--quick`: {', '.join(quick)}")
    if missing := [name for name in ROWS if name not in saved]:
        facts.append(f"- Not measured: {', '.join(missing)}")
    texts = {"conditions": "\n".join(facts)}
    for section, rows in SECTIONS.items():
        measured = [(row, saved[row.name][0]) for row in rows if row.name in saved]
        for name, make in ((section, tables.lines), (f"{section}-details", tables.details)):
            texts[name] = markdown([line for pair in measured for line in make(*pair)])
    return texts


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("--results", type=Path, default=results.DEFAULT_PATH)
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[1] / "docs")
    arguments = parser.parse_args()
    saved = {name: row for name, row in results.load(arguments.results).items() if name in ROWS}
    if not saved:
        parser.error(f"{arguments.results} holds no results: run python -m benchmarks first")
    texts, page = blocks(saved), arguments.docs / "performance.md"
    rewritten = re.sub(
        r"<!-- ([\w-]+) -->.*?<!-- /\1 -->",
        lambda found: (
            f"<!-- {found[1]} -->\n{texts[found[1]]}\n<!-- /{found[1]} -->"
            if found[1] in texts
            else found[0]
        ),
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    page.write_text(rewritten, encoding="utf-8")
    print(f"Wrote {page}")
    core = [(row, saved[row.name][0]) for row in SECTIONS["core"] if row.name in saved]
    if core:
        picture = arguments.docs / "images" / "speed.svg"
        picture.parent.mkdir(exist_ok=True)
        picture.write_text(chart.draw(core), encoding="utf-8")
        print(f"Wrote {picture}")


if __name__ == "__main__":
    main()
