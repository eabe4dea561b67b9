"""The decorators that compile kernels."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event, imputils, types
from numba.core.typing import templates

from seamline.errors import notes
from seamline.kernels.cache import KernelCache
from seamline.kernels.lowering import OPTIONS, LeanCompiler, compile_part

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use."""
    compiled = numba.njit(**OPTIONS, pipeline_class=LeanCompiler)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A function that only kernels call. Each call becomes a copy of it, which is fastest to run."""
    return _part(function, inlined=True)


def apart(function: Function) -> Function:
    """A function that only kernels call, and seldom. Its calls share one copy, which compiles fastest."""
    return _part(function, inlined=False)


def _part(function: Function, inlined: bool) -> Function:
    """Teach Numba a function. Unlike `njit`, this does not compile it anew for each constant argument."""
    compiled_for = functools.cache(functools.partial(compile_part, function, inlined))

    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: Any, named: Any) -> Any:
            return None if named else compiled_for(tuple(kinds)).signature

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compiled = compiled_for(signature.args)
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, signature, values)

    templates.infer_global(function, types.Function(Typing))
    imputils.lower_builtin(function, types.VarArg(types.Any))(call)
    return function


class _FirstRunNote(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("seamline."):
            self.said = True
            notes.info("compiling kernels for this machine; later runs skip this")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _FirstRunNote())
