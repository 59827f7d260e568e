"""Makes a loop and all its helpers into machine code together, and only once.

Left to itself, Numba optimises and assembles each helper alone, again within each of its callers,
and once more for each constant that it is passed. That takes over twice as long.
"""

# mypy: allow-untyped-calls

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite.binding import Linkage
from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.imputils import lower_builtin
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global


class LoopCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Loop(self.state.targetctx.codegen(), "loop")
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class _Loop(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        # LLVM drops the unused arguments of a private function, such as most fields of an array.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _Helper(JITCodeLibrary):
    """Stays intermediate code, for loops to link."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def register_helper(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Lets compiled code call the function, with positional arguments."""

    @cache
    def build(arguments: tuple[Any, ...]) -> Any:
        typing, target = cpu_target.typing_context, cpu_target.target_context
        flags = cpu_target.options.parse_as_flags(compiler.Flags(), {"nopython": True, **options})
        flags.no_compile = flags.no_cpython_wrapper = True
        library = _Helper(target.codegen(), function.__name__)
        return compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library)

    class Typing(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return None if keywords else build(tuple(map(types.unliteral, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        built = build(signature.args)
        context.add_linking_libs([built.library])
        return context.call_internal(builder, built.fndesc, signature, values)

    infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(call)
