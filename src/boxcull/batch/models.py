"""A model's content, to send it elsewhere and to tell whether it has changed."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

# How ONNX stores ("location", name), for weights in another file: the length comes first.
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f])")


def model_files(model: Path) -> dict[str, Path]:
    """The model's own file, then those that hold its weights, by the names that it knows."""
    content = model.read_bytes()
    names = (
        os.fsdecode(content[match.end() : match.end() + match[1][0]])
        for match in _LOCATION.finditer(content)
    )
    # ONNX Runtime, too, looks nowhere but below the model's folder.
    inside = [name for name in names if not Path(name).anchor and ".." not in Path(name).parts]
    files = {name: model.parent / name for name in [model.name, *inside]}
    return {name: path for name, path in files.items() if path.is_file()}


def digest(files: Iterable[Path]) -> list[str]:
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests
