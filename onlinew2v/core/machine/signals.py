"""Hold back Ctrl-C, and any other signal with a Python handler, during code that cannot take it.

A handler's exception can fall between any two steps of the main thread. Thread pools and Numba's
compiler are not written for that, and are left holding locks or half-linked code.
"""

import _signal  # Its functions build no enums, which are slow.
import contextlib
import itertools
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

_NUMBERS = sorted(map(int, signal.valid_signals()))


@contextlib.contextmanager
def signals_deferred() -> Iterator[Callable[[], None]]:
    """Handlers run when the block ends, or when it calls the function that it is given."""
    is_main = threading.current_thread() is threading.main_thread()
    installed = list(map(_signal.getsignal, _NUMBERS)) if is_main else []
    handlers: dict[int, Any] = dict(
        itertools.compress(zip(_NUMBERS, installed, strict=False), map(callable, installed))
    )
    waiting: list[tuple[int, FrameType | None]] = []
    is_deferring = True

    def note(number: int, frame: FrameType | None) -> None:
        waiting.append((number, frame))
        if not is_deferring:  # Another signal came before this one's handler was put back.
            deliver()

    def deliver() -> None:
        while waiting:
            number, frame = waiting.pop(0)
            handlers[number](number, frame)

    try:
        for number in handlers:
            _signal.signal(number, note)
        yield deliver
    finally:
        is_deferring = False
        for number, handler in handlers.items():
            _signal.signal(number, handler)
        deliver()
