"""Say how far a compilation has got, once it has kept someone waiting."""

import inspect
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import event

from onlinew2v.core.machine.linking import Callee

logger = logging.getLogger("onlinew2v")

SECONDS_BETWEEN_NOTICES = 2.5  # Most entries take less, and are compiled without a word.
_ASSEMBLY_SHARE = 0.25  # Of the time. It comes after the last function has been translated.


class Progress(event.Listener):
    """Hears of each function that Numba starts on, which is also a safe moment to be interrupted."""

    def __init__(self, function: Callable[..., Any], deliver_signals: Callable[[], None]) -> None:
        self._function, self._deliver_signals = function, deliver_signals
        self._notice_due = time.monotonic() + SECONDS_BETWEEN_NOTICES

    def on_start(self, _: Any) -> None:
        if time.monotonic() >= self._notice_due:
            self._notice_due = time.monotonic() + SECONDS_BETWEEN_NOTICES
            logger.warning(
                "onlinew2v is compiling a kernel, once for this machine: %d%% done",
                100 * self._share_done(),
            )
        self._deliver_signals()

    def on_end(self, _: Any) -> None:
        pass

    def _share_done(self) -> float:
        callees = list(_named_by(self._function))
        for callee in callees:  # The list grows as it is read.
            callees += {*_named_by(callee.py_func)}.difference(callees)
        translated = sum(bool(callee.overloads) for callee in callees)
        return (1 - _ASSEMBLY_SHARE) * translated / max(len(callees), 1)


def _named_by(function: Callable[..., Any]) -> Iterator[Callee]:
    """The compiled functions that this one names, directly or as `module.name`."""
    names, own_scope = function.__code__.co_names, function.__globals__
    modules = filter(inspect.ismodule, map(own_scope.get, names))
    for scope in (own_scope, *map(vars, modules)):
        yield from (named for named in map(scope.get, names) if isinstance(named, Callee))
