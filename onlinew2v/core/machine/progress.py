"""Say how far a compilation has got, once it has kept someone waiting."""

import inspect
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import event

logger = logging.getLogger("onlinew2v")

SECONDS_BETWEEN_NOTICES = 2.5  # Most entries take less, and are compiled without a word.
_ASSEMBLY_SHARE = 0.25  # Of the time. It comes after the last function has been translated.
_translated: set[Callable[..., Any]] = set()


class Progress(event.Listener):
    """Hears of each function that Numba starts on, which is a safe moment to be interrupted."""

    def __init__(self, function: Callable[..., Any], deliver_signals: Callable[[], None]) -> None:
        self._function, self._deliver_signals = function, deliver_signals
        self._notice_due = time.monotonic() + SECONDS_BETWEEN_NOTICES
        self._has_spoken = False

    def on_start(self, _: Any) -> None:
        if time.monotonic() >= self._notice_due:
            self._notice_due = time.monotonic() + SECONDS_BETWEEN_NOTICES
            self._say(self._share_done())
        self._deliver_signals()

    def on_end(self, compiled: Any) -> None:
        _translated.add(compiled.data["dispatcher"].py_func)

    def finish(self) -> None:
        """Tell whoever was told to wait that the wait is over."""
        if self._has_spoken:
            self._say(1.0)

    def _say(self, share: float) -> None:
        self._has_spoken = True
        logger.warning(
            "onlinew2v is compiling a kernel, once for this machine: %d%% of it is done",
            100 * share,
        )

    def _share_done(self) -> float:
        needed = [self._function]
        for function in needed:  # The list grows as it is read.
            needed += set(_named_by(function)).difference(needed)
        return (1 - _ASSEMBLY_SHARE) * len(_translated.intersection(needed)) / len(needed)


def _named_by(function: Callable[..., Any]) -> Iterator[Callable[..., Any]]:
    """The functions of the core that this one names, directly or as `module.name`."""
    names, own_scope = function.__code__.co_names, function.__globals__
    modules = filter(inspect.ismodule, map(own_scope.get, names))
    for scope in (own_scope, *map(vars, modules)):
        for named in map(scope.get, names):
            plain = getattr(named, "py_func", named)
            if inspect.isfunction(plain) and plain.__module__.startswith("onlinew2v.core."):
                yield plain
