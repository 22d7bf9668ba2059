"""The one place for compile options, and for the disk cache of compiled kernels.

No `fastmath`: results must not depend on how the compiler reorders arithmetic near a threshold.
No `parallel`: its default threading layer is unsafe under threads and fork.
No allocation: callers pass in the arrays to fill. That does without Numba's runtime, which counts
references to every array, and leaves large buffers to NumPy, which asks for huge pages.
"""

import contextlib
import functools
import hashlib
import pickle
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, serialize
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
    # Numba raises this when no folder is writable; the kernel then compiles in each process.
    with contextlib.suppress(RuntimeError):
        cache = caching.FunctionCache(function)
        cache._cache_file = _CacheFiles(Path(cache.cache_path), function)
        dispatcher._cache = cache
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


class _CacheFiles:
    """A kernel's compiled forms, each in a file named after all that it was compiled from.

    Numba's own store watches only the kernel's file, so it serves old code after an edit to a
    helper elsewhere. It also numbers its files, so that two processes compiling different
    signatures at once can each load the other's code.
    """

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self._folder = folder
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._prefix = f"{self._name}-{_source_fingerprint()}"

    def _path(self, key: object) -> Path:
        digest = hashlib.sha256(f"{key!r}{numba.config.BOUNDSCHECK}".encode()).hexdigest()
        return self._folder / f"{self._prefix}-{digest[:16]}.nbc"

    def load(self, key: object) -> object:
        try:
            return pickle.loads(self._path(key).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def save(self, key: object, compiled: object) -> None:
        partial = self._folder / f"{self._name}-{uuid.uuid4().hex}.part"
        # A full disk costs the next process a compilation; it must not fail this call.
        with contextlib.suppress(OSError):
            try:
                partial.write_bytes(serialize.dumps(compiled))
                partial.replace(self._path(key))
            finally:
                partial.unlink(missing_ok=True)
            for path in self._folder.glob(f"{self._name}-*.nbc"):
                if not path.name.startswith(self._prefix):
                    path.unlink(missing_ok=True)
