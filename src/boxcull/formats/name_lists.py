"""Class names in a text file, one a line: Darknet's coco.names, or classes.txt."""

import os
from pathlib import Path

_STRUCTURED = {".json", ".pbtxt", ".toml", ".xml", ".yaml", ".yml"}
_CURE = "save the class names as UTF-8 text, one a line"


def read_class_names(path: str | os.PathLike[str]) -> list[str]:
    """The names in id order."""
    if Path(path).suffix.lower() in _STRUCTURED:
        raise ValueError(f"{path} is not a plain list: {_CURE}")
    try:
        text = Path(path).read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: {_CURE}") from None
    names = [line.strip() for line in text.rstrip().splitlines()]
    if not names:
        raise ValueError(f"{path} is empty: {_CURE}")
    for number, name in enumerate(names, 1):
        # Skipping a blank line, or counting it, could each put the later names on wrong classes.
        if not name:
            raise ValueError(f"{path}, line {number} is blank: remove it, or name that class")
        if "\0" in name:
            raise ValueError(f"{path} is not UTF-8 text: {_CURE}")
    return names
