"""Numba's compiler, less the work that kernels do not need. A first run waits for all of it.

Numba optimises each function and makes machine code of it, and then does both again in every caller.
Here a function that only kernels call stays as LLVM's text until a kernel takes it in.
"""

from collections.abc import Callable
from typing import Any

from numba.core import codegen, compiler, registry

# Kernels fill arrays that their callers own, so they need no reference counting.
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# These serve closures, `with`, array expressions, literal arguments and inlining before LLVM.
_IDLE_PASSES = {
    "with_lifting", "inline_closure_likes", "make_function_op_code_to_jit_function", "nopython_rewrites",
    "find_literally", "literal_unroll", "LiteralPropagation", "rewrite_semantic_constants",
    "dead_branch_prune", "inline_inlinables", "inline_overloads",
}  # fmt: skip


class _KernelCode(codegen.JITCodeLibrary):  # type: ignore[misc]
    """It is optimised once. Numba's two earlier rounds serve to drop reference counts."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        if hasattr(self._codegen, "_pass_builder"):
            builder = self._codegen._pass_builder()
            builder.getModulePassManager().run(self._final_module, builder)
        else:  # an older Numba
            super()._optimize_final_module()


class _PartCode(_KernelCode):
    """It is only ever linked into kernels."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
                function.attributes.add("cold")  # so that its callers keep their loops in registers
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class LeanCompiler(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        state = self.state
        code = _PartCode if state.flags.no_compile else _KernelCode
        state.library = code(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in _IDLE_PASSES]
        return [pipeline]


def compile_part(function: Callable[..., Any], inlined: bool, kinds: tuple[Any, ...]) -> Any:
    """Compile a function that only kernels call, for arguments of these types."""
    target, flags = registry.cpu_target, compiler.Flags()
    target.options.parse_as_flags(flags, OPTIONS | {"nopython": True, "forceinline": inlined})
    flags.no_compile = flags.no_cpython_wrapper = True
    contexts = target.typing_context, target.target_context
    return compiler.compile_extra(*contexts, function, kinds, None, flags, {}, pipeline_class=LeanCompiler)
