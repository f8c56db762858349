"""Hold a model still: for a read, for an edit, and while the process forks."""

import contextlib
import os
import threading
import weakref
from collections.abc import Callable

from onlinew2v.engine.training.hogwild import HogwildPool


class Pause:
    """Holds a model's lock, and waits until its threads have handed back all that they learned."""

    def __init__(self, lock: threading.RLock, pool: HogwildPool) -> None:
        self.lock, self.pool = lock, pool
        _EVERY_PAUSE.add(weakref.ref(self, _EVERY_PAUSE.discard))

    def __enter__(self) -> None:
        try:
            self.lock.acquire()
            if self.pool.is_busy:
                self.pool.finish()
        except BaseException:
            with contextlib.suppress(RuntimeError):  # It was interrupted while waiting.
                self.lock.release()
            raise

    @property
    def __exit__(self) -> Callable[..., None]:
        """The lock's own, since Ctrl-C could fall in a Python method before it has let go."""
        return self.lock.__exit__


_EVERY_PAUSE: set[weakref.ref[Pause]] = set()
_forking = threading.local()


def _before_fork() -> None:
    """A child has no other threads, so none may be in the middle of changing a model."""
    _forking.pauses = []
    for reference in sorted(_EVERY_PAUSE.copy(), key=id):  # One order, in case two threads fork.
        if pause := reference():
            pause.__enter__()
            _forking.pauses.append(pause)
            pause.pool.splitters.dismiss()


def _after_fork() -> None:
    while _forking.pauses:
        _forking.pauses.pop().lock.release()


def _in_child() -> None:
    for pause in _forking.pauses:
        pause.pool.forget_threads()
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
