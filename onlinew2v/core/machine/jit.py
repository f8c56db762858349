"""How functions are compiled."""

import contextlib
import gc
import importlib
import inspect
import os
import pkgutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import numba
from numba import types
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import register_jitable

from onlinew2v import core
from onlinew2v.core.machine.cache import CodeCache
from onlinew2v.core.machine.indexing import array_type
from onlinew2v.core.machine.linking import Callee, CalleeCompiler, EntryCompiler
from onlinew2v.core.machine.progress import Progress
from onlinew2v.core.machine.signals import signals_deferred

_OPTIONS = {
    "_nrt": False,  # No allocation, so no reference counting either.
    "error_model": "numpy",
    "fastmath": {"contract", "nsz"},  # More than these would mishandle a frozen row's infinity.
    "no_cfunc_wrapper": True,
}
_CALLEE_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True}
_ARGUMENT_TYPES = {
    int: types.int64,
    float: types.float64,
    bytes: numba.typeof(b""),
}


def _callee[F: Callable[..., Any]](function: F, **options: Any) -> F:
    options |= _CALLEE_OPTIONS | {"nopython": True}
    return cast(F, Callee(function, targetoptions=options, pipeline_class=CalleeCompiler))


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only other compiled functions call."""
    return _callee(function)


def inline[F: Callable[..., Any]](function: F) -> F:
    """Like `kernel`, for a function that must melt into its caller."""
    return _callee(function, forceinline=True)


def adopt(*functions: Callable[..., Any]) -> None:
    """Let compiled code call these plain Python functions."""
    for function in functions:
        register_jitable(forceinline=True, pipeline_class=CalleeCompiler, **_CALLEE_OPTIONS)(
            function
        )


class entry[**P, R]:
    """A function that Python calls: compiled on first use for its annotated types, and cached.

    It runs without the GIL, and its arguments are not type-checked. No signal can interrupt it, so
    what it changes is changed whole.
    """

    compiled: Callable[P, R]
    """The machine code's own wrapper, which skips Numba's dispatch on types."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function
        self.name = f"{function.__module__}.{function.__qualname__}"

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.compiled(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name != "compiled":
            raise AttributeError(name)
        with signals_deferred() as deliver, global_compiler_lock:
            if name not in vars(self):  # Another thread may have been first.
                self.compiled = self._compile(deliver)
        return self.compiled

    def stored_at(self) -> Path | None:
        """The file in which later processes will find the compiled code, if there is one."""
        return CodeCache(self.name).stored_at(cpu_target.target_context.codegen())

    def _compile(self, deliver_signals: Callable[[], None]) -> Callable[P, R]:
        # Compiled code lives only as long as its dispatcher.
        self._dispatcher = numba.njit(nogil=True, pipeline_class=EntryCompiler, **_OPTIONS)(
            self._function
        )
        self._dispatcher._cache = CodeCache(self.name)
        parameters = inspect.signature(self._function).parameters.values()
        signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
        progress = Progress(self._function, deliver_signals)
        with _collector_paused(), event.install_listener("numba:compile", progress):
            compiled = self._dispatcher.compile(signature)
        progress.finish()
        return cast(Callable[P, R], compiled)


def _numba_type(annotation: Any) -> Any:
    if hasattr(annotation, "numba_type"):
        return annotation.numba_type
    return _ARGUMENT_TYPES.get(annotation) or array_type(annotation)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes so many objects that collecting them would take a sixth of its time."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


def every_entry() -> list[entry[..., Any]]:
    """The entries of the whole core, whether or not their modules have been imported."""
    found = pkgutil.walk_packages(core.__path__, f"{core.__name__}.")
    modules = [importlib.import_module(module.name) for module in found]
    members = (member for module in modules for member in vars(module).values())
    return list(dict.fromkeys(member for member in members if isinstance(member, entry)))


# A child must not inherit a compiler that another thread was in the middle of using.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
