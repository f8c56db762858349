"""Have other threads take the page faults that counting is about to meet.

A new model touches some 40 MB for the first time. On a virtual machine whose host has taken free
memory back, that can take a tenth of a second, which is as long as counting ten million tokens.
"""

import concurrent.futures
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from onlinew2v.core.machine.arrays import HUGE_PAGE, populate
from onlinew2v.core.state import State
from onlinew2v.engine.training.splitters import MOST_THREADS, Splitters

_ROWS_AHEAD = 1 << 13


class Pages:
    def __init__(self, state: State, threads: Splitters) -> None:
        self._state, self._threads = state, threads
        # The vocabulary's, when its memory was last populated.
        self._sizes, self._extent = (0, 0), 0

    def keep_ahead(self) -> None:
        """Call this before counting a batch. It waits only if the arrays are new."""
        words, run_soon = self._state.vocab, self._threads.run_soon
        if (sizes := (len(words.keys), len(words.slots))) != self._sizes:
            pieces = list(self._pieces(are_new=True))
            shares = (pieces[thread::MOST_THREADS] for thread in range(MOST_THREADS))
            concurrent.futures.wait([run_soon(populate, share) for share in shares])
        elif words.extent >= self._extent + _ROWS_AHEAD // 2:
            run_soon(populate, self._pieces(are_new=False))
        else:
            return
        self._sizes, self._extent = sizes, words.extent

    def _pieces(self, are_new: bool) -> Iterator[NDArray[Any]]:
        """The memory of the next rows; and in new arrays, all that comes before them."""
        ranges = [self._state.sampler.reservoir] if are_new else []
        for part, rows in self._state.parts():
            used = part.in_use(rows)
            for name, stop in part.in_use(rows + _ROWS_AHEAD).items():
                ranges.append(getattr(part, name)[0 if are_new else used[name] : stop])
        for items in ranges:
            step = HUGE_PAGE // items.itemsize
            yield from (items[start : start + step] for start in range(0, len(items), step))
