"""How functions are compiled."""

import inspect
import logging
import os
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numba
from numba import types
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from onlinew2v.core.machine.cache import CodeCache
from onlinew2v.core.machine.indexing import array_type
from onlinew2v.core.machine.signals import signals_deferred

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

logger = logging.getLogger("onlinew2v")

_OPTIONS = {
    "_nrt": False,  # No allocation, so no reference counting either.
    "error_model": "numpy",
    "fastmath": {"contract", "nsz"},  # More than these would mishandle a frozen row's infinity.
    "no_cfunc_wrapper": True,
}
_ARGUMENT_TYPES = {
    int: types.int64,
    float: types.float64,
    bytes: numba.typeof(b""),
}


def kernel(function: F) -> F:
    """Compile a function that only other compiled functions call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: F) -> F:
    """Like `kernel`, for a function that must melt into its caller."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def adopt(*functions: Callable[..., Any]) -> None:
    """Let compiled code call these plain Python functions."""
    for function in functions:
        register_jitable(forceinline=True, **_OPTIONS)(function)


class entry(Generic[P, R]):
    """A function that Python calls: compiled on first use for its annotated types, and cached.

    It runs without the GIL, and its arguments are not type-checked. No signal can interrupt it, so
    what it changes is changed whole.
    """

    compiled: Callable[P, R]
    """The machine code's own wrapper, which skips Numba's dispatch on types."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.compiled(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name != "compiled":
            raise AttributeError(name)
        with signals_deferred() as deliver, global_compiler_lock:
            if name not in vars(self):  # Another thread may have been first.
                self.compiled = self._compile(deliver)
        return self.compiled

    def _compile(self, deliver_signals: Callable[[], None]) -> Callable[P, R]:
        # Compiled code lives only as long as its dispatcher.
        self._dispatcher = numba.njit(nogil=True, **_OPTIONS)(self._function)
        self._dispatcher._cache = CodeCache(self._function)
        parameters = inspect.signature(self._function).parameters.values()
        signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
        with event.install_listener("numba:compile", _Compiling(deliver_signals)):
            return cast(Callable[P, R], self._dispatcher.compile(signature))


def _numba_type(annotation: Any) -> Any:
    if hasattr(annotation, "numba_type"):
        return annotation.numba_type
    return _ARGUMENT_TYPES.get(annotation) or array_type(annotation)


class _Compiling(event.Listener):
    """Hears of each function that Numba starts on, which is a safe moment to be interrupted."""

    has_warned = False

    def __init__(self, deliver_signals: Callable[[], None]) -> None:
        self._deliver_signals = deliver_signals

    def on_start(self, _: Any) -> None:
        if not _Compiling.has_warned:
            _Compiling.has_warned = True
            logger.warning(
                "onlinew2v is compiling its kernels for this machine, which takes 15 to 30 s"
            )
        self._deliver_signals()

    def on_end(self, _: Any) -> None:
        pass


# A child must not inherit a compiler that another thread was in the middle of using.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
