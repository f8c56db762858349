"""How functions are compiled."""

import functools
import inspect
import logging
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numba
from numba import types
from numba.core import event
from numba.extending import register_jitable

from onlinew2v.core.machine.cache import CodeCache
from onlinew2v.core.machine.indexing import array_type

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

    It runs without the GIL, and its arguments are not type-checked.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.compiled(*args, **kwargs)

    @functools.cached_property
    def compiled(self) -> Callable[P, R]:
        """The machine code's own wrapper, which skips Numba's dispatch on types."""
        # Compiled code lives only as long as its dispatcher.
        self._dispatcher = numba.njit(nogil=True, **_OPTIONS)(self._function)
        self._dispatcher._cache = CodeCache(self._function)
        parameters = inspect.signature(self._function).parameters.values()
        signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
        with event.install_listener("numba:compile", _NOTICE):
            return cast(Callable[P, R], self._dispatcher.compile(signature))


def _numba_type(annotation: Any) -> Any:
    if hasattr(annotation, "numba_type"):
        return annotation.numba_type
    return _ARGUMENT_TYPES.get(annotation) or array_type(annotation)


class _CompileNotice(event.Listener):
    shown = False

    def on_start(self, _: Any) -> None:
        if not self.shown:
            self.shown = True
            logger.warning(
                "onlinew2v is compiling its kernels for this machine, which takes 15 to 30 s"
            )

    def on_end(self, _: Any) -> None:
        pass


_NOTICE = _CompileNotice()
