"""The one place for compile options.

No `fastmath`: results must not depend on how the compiler reorders arithmetic near a threshold.
No `parallel`: its default threading layer is unsafe under threads and fork.
No allocation: callers pass in the arrays to fill. That does without Numba's runtime, which counts
references to every array, and leaves large buffers to NumPy, which asks for huge pages.
"""

import contextlib
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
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
    # With no source file, or a Numba whose internals have moved, each process compiles anew.
    with contextlib.suppress(RuntimeError, ImportError, AttributeError, TypeError):
        from boxcull.kernel_cache import KernelCache

        dispatcher._cache = KernelCache(function)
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


def if_none(value: object, then: Any, otherwise: Any) -> Any:
    """A choice made when compiling, so that its two sides may differ in type."""
    return then if value is None else otherwise


@overload(if_none, jit_options=_INLINE, strict=False)  # type: ignore[untyped-decorator]
def _choose_side(value: Any, then: Any, otherwise: Any) -> Any:
    if value == numba.types.none:
        return lambda value, then, otherwise: then
    return lambda value, then, otherwise: otherwise


# A child forked while another thread compiles would wait for this lock for ever.
# Windows has no fork, and a later Numba may keep the lock elsewhere.
with contextlib.suppress(ImportError, AttributeError):
    from numba.core.compiler_lock import global_compiler_lock

    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
