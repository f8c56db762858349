"""Run an iterator on a thread of its own, a few items ahead of their use."""

import queue
import threading
from collections.abc import Generator, Iterator
from typing import Any

from onlinew2v.core.machine.signals import signals_deferred

_ITEMS_AHEAD = 3


def read_ahead[T](items: Iterator[T]) -> Generator[T]:
    """The same items, and then any error. Once this is closed, the iterator is not in use.

    >>> list(read_ahead(iter(range(6))))
    [0, 1, 2, 3, 4, 5]
    """
    # Unlike the other queues, these are left whole by Ctrl-C, as they run no Python code.
    turns: queue.SimpleQueue[None] = queue.SimpleQueue()
    results: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()
    is_wanted = True

    def work() -> None:
        try:
            while turns.get() is None and is_wanted:
                results.put((next(items), None))
        except BaseException as error:
            results.put((None, error))

    for _ in range(_ITEMS_AHEAD):
        turns.put(None)
    thread = threading.Thread(target=work, name="onlinew2v-read", daemon=True)
    try:
        with signals_deferred():
            thread.start()
        while True:
            item, error = results.get()
            if isinstance(error, StopIteration):
                return
            if error is not None:
                raise error
            turns.put(None)
            yield item
    finally:
        is_wanted = False
        turns.put(None)
        with signals_deferred():
            if thread.is_alive():
                thread.join()
