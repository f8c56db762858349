"""Optimize and assemble each entry once, together with everything that it calls.

Left to itself, Numba optimizes and assembles every function, and does so again in each caller, all
the way up. A function that only compiled code calls needs no machine code of its own, so here it
stays as LLVM's intermediate code until an entry takes it in. That halves the time to compile.
"""

from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import InlineOverloads, NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

# Kernels have no closures or array expressions, and leave inlining to LLVM.
_NEEDLESS_PASSES = InlineClosureLikes, InlineOverloads, NopythonRewrites


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Leave that to the entry's one pass over everything."""
        module.data_layout = self._codegen._data_layout


class _CalleeLibrary(_Library):
    """The intermediate code of one function, and a list of the functions that it calls."""

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        """Numba asks for this only to call `set_env` on machine code, of which there is none."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _EntryLibrary(_Library):
    def finalize(self) -> None:
        callees_first: dict[Any, None] = {}

        def visit(caller: Any) -> None:
            for callee in caller._linking_libraries:
                if isinstance(callee, _CalleeLibrary) and callee not in callees_first:
                    visit(callee)
                callees_first[callee] = None

        visit(self)
        # The linker takes only what has been called for, so callers must come first.
        self._linking_libraries = list(reversed(callees_first))
        super().finalize()


class CalleeCompiler(Compiler):
    """Numba's pipeline for a function that only compiled code calls."""

    library_class: type[_Library] = _CalleeLibrary

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        [pipeline] = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0] not in _NEEDLESS_PASSES]
        pipeline.finalize()
        return [pipeline]


class EntryCompiler(CalleeCompiler):
    """Numba's pipeline for a function that gets machine code."""

    library_class = _EntryLibrary


class Callee(CPUDispatcher):
    """Takes each signed integer as an int64, or Numba would compile anew for every constant."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(tuple(map(_widened, args)), kws)


def _widened(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) and kind.signed else types.unliteral(kind)
