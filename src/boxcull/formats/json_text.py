"""JSON as all the formats that are built on it read and write it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from boxcull.limits import JSON_DEPTH

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def parse(content: bytes, path: Path) -> Any:
    encoding = json.detect_encoding(content)
    try:
        text = content if encoding.startswith("utf-8") else content.decode(encoding).encode()
        if (depth := _depth(text)) <= JSON_DEPTH.most:
            return json.loads(text)
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON ({error}): mend it or write it again") from None
    raise JSON_DEPTH.refusal(depth, str(path))


def parse_part(text: str) -> Any:
    """A line or a cell, whose place the caller adds to an error."""
    JSON_DEPTH.check(_depth(text.encode()), "it")
    return json.loads(text)


def _depth(content: bytes) -> int:
    """How deeply it nests; 0 if it has too few brackets to matter. The parser would recurse."""
    if b"\\" in content:
        content = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = content.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    if len(marks) <= JSON_DEPTH.most:
        return 0
    codes = np.frombuffer(marks, np.uint8)
    quotes = codes == ord('"')
    brackets = codes[~(np.logical_xor.accumulate(quotes) | quotes)]
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return int(np.cumsum(opens.view(np.int8) * 2 - 1, dtype=np.int32).max(initial=0))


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
