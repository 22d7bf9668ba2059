"""The project's Markdown pages, and their parts."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    """The code blocks, each behind blank lines that give it the page's line numbers."""
    text = page.read_text("utf-8")
    return [
        "\n" * text.count("\n", 0, found.start(2)) + found[2]
        for found in _FENCE.finditer(text)
        if found[1] in languages
    ]


def prose(page):
    return _FENCE.sub("", page.read_text("utf-8"))


def name_of(page):
    return page.relative_to(ROOT).as_posix()
