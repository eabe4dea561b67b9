"""The decorators that compile kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from seamline.errors import notes
from seamline.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels fill arrays that their callers own, so they need no reference counting.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use."""
    compiled = numba.njit(**_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function))


class _FirstRunNote(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("seamline."):
            self.said = True
            notes.info("compiling kernels for this machine; later runs skip this")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _FirstRunNote())
