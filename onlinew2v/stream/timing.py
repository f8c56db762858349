"""When the run loop does what, and how it is stopped."""

import contextlib
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator


class Schedule:
    """Falls due after some seconds, or after some tokens if that comes first."""

    def __init__(self, seconds: float, tokens: int | None = None, tokens_now: int = 0) -> None:
        self._seconds, self._tokens = seconds, tokens or math.inf
        self._last_time = time.monotonic()
        self._last_tokens = self._tokens_now = tokens_now

    def is_due(self, tokens: int = 0) -> bool:
        """Whether the interval is over, given the model's present count of tokens."""
        self._tokens_now = tokens
        return (
            tokens - self._last_tokens >= self._tokens
            or time.monotonic() - self._last_time >= self._seconds
        )

    @contextlib.contextmanager
    def restarted(self) -> Iterator[None]:
        """The interval starts once the work is done, so slow work cannot crowd out learning."""
        yield
        self._last_time, self._last_tokens = time.monotonic(), self._tokens_now


@contextlib.contextmanager
def stopped_by_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on SIGINT or SIGTERM: an exception could fall between learning and advancing."""
    is_main, process = threading.current_thread() is threading.main_thread(), os.getpid()

    def handle(number: int, _: object) -> None:
        if os.getpid() == process:
            stop()
        else:  # A forked child runs no loop, so the signal means what it did before.
            signal.signal(number, before[number])
            signal.raise_signal(number)

    numbers: tuple[int, ...] = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
