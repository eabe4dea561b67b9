"""The decorators that compile kernels, and the cache that keeps them compiled."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable
from importlib import resources
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

from seamline.errors import notes

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels fill arrays that their callers own, so they need no reference counting.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_ROOT = numba.config.CACHE_DIR or os.path.join(
    os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "seamline"
)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use."""
    compiled = numba.njit(**_OPTIONS)(function)
    usual_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = os.path.join(_ROOT, _digest(function.__module__.rpartition(".")[0]))
    with contextlib.suppress(RuntimeError):  # with no writable folder, each process compiles for itself
        compiled._cache = _Cache(function)
    numba.config.CACHE_DIR = usual_folder
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba readies its whole compiler before it looks in its cache, which takes a third of a short run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@functools.cache
def _digest(package: str) -> str:
    """Name a cache after all that a package's kernels can call; Numba watches one file and no flags."""
    shared = _digest("seamline.fields") if package != "seamline.fields" else str(numba.config.BOUNDSCHECK)
    files = sorted(resources.files(package).iterdir(), key=lambda file: file.name)
    sources = [file.read_bytes() for file in files if file.name.endswith(".py")]
    kernels = b"".join(source for source in sources if b"@kernel" in source or b"numba" in source)
    return hashlib.sha256(shared.encode() + kernels).hexdigest()[:16]


class _FirstRunNote(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("seamline."):
            self.said = True
            notes.info("compiling kernels for this machine; later runs skip this")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _FirstRunNote())
