"""Output files: checked before the work, and written whole or not at all."""

import contextlib
import os
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

Write: TypeAlias = Callable[[bytes], object]


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise unless each output can be written without harm to an input or another output."""
    # Files are told by their identity on disk, which sees through links of both kinds.
    sources = {_identity(path): path for path in inputs if path.exists()}
    targets: dict[Path, Path] = {}
    for path in outputs:
        target = _follow_links(path)
        if target in targets:
            raise ValueError(f"{targets[target]} and {path} are one file: give each its own path")
        targets[target] = path
        if target.exists() and (source := sources.get(_identity(target))):
            raise ValueError(f"{path} would overwrite the input {source}: choose another path")
        _require_replaceable(path)
    for folder, path in {target.parent: path for target, path in targets.items()}.items():
        existing = next(parent for parent in (folder, *folder.parents) if parent.exists())
        with blaming(path):
            tempfile.TemporaryFile(dir=existing).close()


def write_atomically(path: str | os.PathLike[str], chunks: Iterable[bytes]) -> None:
    with whole_file(Path(path)) as write:
        for chunk in chunks:
            write(chunk)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A new file beside `path` that takes its place, so that a failure leaves the old one, or none.

    Missing folders are made, a link is written through, and an old file's permissions stay.
    """
    target = _follow_links(path)
    _require_replaceable(path)
    partial = target.with_name(f"{_partial_prefix(target)}.{secrets.token_hex(8)}.part")
    with contextlib.ExitStack() as cleanup:
        with blaming(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            cleanup.callback(partial.unlink, missing_ok=True)
            partial.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, partial)
        yield partial
        with blaming(path):
            with partial.open("ab") as file:
                os.fsync(file.fileno())
            partial.replace(target)


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[Write]:
    with replacing(path) as partial, contextlib.ExitStack() as cleanup:
        with blaming(path):
            file = partial.open("wb")
            cleanup.callback(_close_quietly, file)

        def write(chunk: bytes) -> None:
            with blaming(path):
                file.write(chunk)

        yield write
        with blaming(path):
            file.close()


@contextlib.contextmanager
def streamed_file(path: Path) -> Iterator[Write]:
    """Each chunk is in the file at once, and whole or not at all.

    An old file stays until the first chunk has been written.
    """
    _require_replaceable(path)
    with contextlib.ExitStack() as cleanup:
        file: BinaryIO | None = None

        def write(chunk: bytes) -> None:
            nonlocal file
            if chunk and file:
                with blaming(path):
                    append_whole(file, chunk)
            elif chunk:
                write_atomically(path, [chunk])
                file = cleanup.enter_context(path.open("ab", buffering=0))

        yield write
        if file is None:
            write_atomically(path, [])
        else:
            with blaming(path):
                os.fsync(file.fileno())


def append_whole(file: BinaryIO, chunk: bytes) -> None:
    start, rest = file.tell(), memoryview(chunk)
    try:
        while rest:
            rest = rest[file.write(rest) :]
    except BaseException:
        file.truncate(start)
        file.seek(start)
        raise


def check_folder(folder: Path) -> None:
    """Raise unless it is new or empty: old files would mix with the new ones, or be replaced."""
    if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise ValueError(f"the folder {folder} is not empty: name a new one, or empty it")
    check_outputs([folder / "data.yaml"], [])


def remove_partials(paths: Iterable[Path]) -> None:
    """Clear away what a killed process had begun to write for these paths."""
    prefixes: dict[Path, set[str]] = {}
    for target in map(_follow_links, paths):
        prefixes.setdefault(target.parent, set()).add(_partial_prefix(target))
    for folder, wanted in prefixes.items():
        for partial in folder.glob(".boxcull-*.part"):
            if partial.name.rsplit(".", 2)[0] in wanted:
                partial.unlink(missing_ok=True)


def _partial_prefix(target: Path) -> str:
    # The name itself may be as long as a name can be.
    return f".boxcull-{zlib.crc32(os.fsencode(target.name)):08x}"


def _close_quietly(file: BinaryIO) -> None:
    # On a full disk, closing fails again, which would hide the first error.
    with contextlib.suppress(OSError):
        file.close()


def _follow_links(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _require_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a device or a pipe"
        raise ValueError(f"{path} is {kind}: give the path of an ordinary file")
    if not os.access(path, os.W_OK):
        raise ValueError(f"{path} is read-only: make it writable, or choose another path")


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the caller's path in an error, in place of a temporary file or none."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
