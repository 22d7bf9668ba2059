"""JSON as all the formats that are built on it read and write it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def parse(content: bytes, path: Path) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON ({error}): mend it or write it again") from None


def dump(value: object) -> bytes:
    # A file name that is not Unicode holds lone surrogates, whose escapes are JSON's own.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace")


class Items:
    """The inside of a list that is written in parts, an item a line."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, values: Iterable[object]) -> bytes:
        lines = []
        for value in values:
            lines.append((b",\n" if self.count else b"\n") + dump(value))
            self.count += 1
        return b"".join(lines)
