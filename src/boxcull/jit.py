"""The one place for compile options, and for the disk cache of compiled kernels.

No `fastmath`: results must not depend on how the compiler reorders arithmetic near a threshold.
No `parallel`: its default threading layer is unsafe under threads and fork.
No allocation: callers pass in the arrays to fill. That does without Numba's runtime, which counts
references to every array, and leaves large buffers to NumPy, which asks for huge pages.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by zero follows IEEE 754 and raises nothing, which lets loops vectorise.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_INLINE = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return _cached(function, nogil=True)


def brief_kernel(function: Function) -> Function:
    """The same for work of microseconds, which keeps the GIL: handing it over would take longer."""
    return _cached(function, nogil=False)


def _cached(function: Function, nogil: bool) -> Function:
    dispatcher = numba.njit(nogil=nogil, **_OPTIONS)(function)
    # Numba raises this when there is no source file; the kernel then compiles in each process.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_INLINE)(function))


def method(declaration: Function) -> Function:
    """Let kernels call `name(self, ...)` for the method `name` of the NamedTuple `self`.

    One loop then serves many such types, each compiled with its method inlined, and each found in
    the disk cache. Passing a compiled function instead would compile again in every process.
    """

    def choose(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, declaration.__name__)

    overload(declaration, jit_options=_INLINE, strict=False)(choose)
    return declaration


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


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    class _impl_class(caching.CompileResultCacheImpl):  # type: ignore[misc]  # noqa: N801
        _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _ReadOnlyLocator)

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        chosen = numba.config.CACHE_DIR
        locator = caching.UserProvidedCacheLocator if chosen else caching.InTreeCacheLocator
        baked = locator(function, function.__code__.co_filename).get_cache_path()
        self._cache_file = _CacheFiles(Path(self.cache_path), Path(baked), function)

    def save_overload(self, signature: object, compiled: object) -> None:
        # A full disk costs the next process a compilation; it must not fail this call.
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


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


if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would wait for this lock for ever.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
