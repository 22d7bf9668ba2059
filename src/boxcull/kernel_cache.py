"""The disk cache of compiled kernels. It builds on Numba's internals, so jit.py can do without."""

import contextlib
import functools
import hashlib
import pickle
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

# How a change to those internals shows.
_MOVED = (AttributeError, TypeError)


@functools.cache
def _source_fingerprint() -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


class _ReadOnlyLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """The last resort. Numba passes over folders that it cannot write, whatever they hold."""

    def ensure_cache_path(self) -> None:
        pass


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    class _impl_class(caching.CompileResultCacheImpl):  # type: ignore[misc]  # noqa: N801
        _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _ReadOnlyLocator)

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        chosen = numba.config.CACHE_DIR
        locator = caching.UserProvidedCacheLocator if chosen else caching.InTreeCacheLocator
        baked = locator(function, function.__code__.co_filename).get_cache_path()
        self._cache_file = _CacheFiles(Path(self.cache_path), Path(baked), function)

    def load_overload(self, *arguments: object) -> object:
        with contextlib.suppress(*_MOVED):
            return super().load_overload(*arguments)
        return None

    def save_overload(self, *arguments: object) -> None:
        # A full disk costs the next process a compilation; it must not fail this call.
        with contextlib.suppress(OSError, *_MOVED):
            super().save_overload(*arguments)


class _CacheFiles:
    """A kernel's compiled forms, each in a file named after all that it was compiled from.

    Numba's own store watches only the kernel's file, so it serves old code after an edit to a
    helper elsewhere. It also numbers its files, so that two processes compiling different
    signatures at once can each load the other's code.
    """

    def __init__(self, folder: Path, baked: Path, function: Callable[..., Any]) -> None:
        """`baked` may have been filled before it became read-only, as in a container's image."""
        self._folder, self._baked = folder, baked
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._prefix = f"{self._name}-{_source_fingerprint()}"

    def _path(self, key: object) -> Path:
        digest = hashlib.sha256(f"{key!r}{numba.config.BOUNDSCHECK}".encode()).hexdigest()
        return self._folder / f"{self._prefix}-{digest[:16]}.nbc"

    def load(self, key: object) -> object:
        own = self._path(key)
        for path in (own, self._baked / own.name):
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                return pickle.loads(path.read_bytes())
        return None

    def save(self, key: object, compiled: object) -> None:
        partial = self._folder / f"{self._name}-{uuid.uuid4().hex}.part"
        try:
            partial.write_bytes(serialize.dumps(compiled))
            partial.replace(self._path(key))
        finally:
            partial.unlink(missing_ok=True)
        for path in self._folder.glob(f"{self._name}-*.nbc"):
            if not path.name.startswith(self._prefix):
                path.unlink(missing_ok=True)
