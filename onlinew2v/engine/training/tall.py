"""The dense matrices of a refit, which have a row for each word, and are made a block at a time."""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.machine import narrow
from onlinew2v.core.machine.arrays import F64, I64
from onlinew2v.core.machine.narrow import I8, Narrow
from onlinew2v.core.machine.signals import signals_deferred
from onlinew2v.core.parts.matrix import padded

Dense = NDArray[np.float32]

# A block takes about as long as a product with this many partners, of which a word's own row costs
# so many. It then stays in the cache, and is still far more work than Python's part in it.
_BLOCK_PARTNERS, _PARTNERS_PER_WORD = 1 << 18, 200


class Blocks:
    """Ranges of words that are about equal work. They are the same for any number of threads."""

    def __init__(self, partners: I64, threads: int) -> None:
        numbers = np.cumsum(partners + _PARTNERS_PER_WORD) // _BLOCK_PARTNERS
        bounds = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(partners)]
        self._blocks = [slice(first, stop) for first, stop in itertools.pairwise(bounds)]
        self._threads = min(threads, len(self._blocks))

    def run(self, task: Callable[[slice], Any], consume: Callable[[Any], Any] = list) -> Any:
        """Run a task on each block, and give `consume` the results as they come, in order."""
        if self._threads == 1:
            return consume(map(task, self._blocks))
        with signals_deferred(), ThreadPoolExecutor(self._threads, "onlinew2v-refit") as executor:
            return consume(executor.map(task, self._blocks))


class Tall:
    """A matrix of `size` columns, held in a byte a number in the given memory."""

    def __init__(self, memory: I8, size: int, blocks: Blocks) -> None:
        self._size, self._blocks = size, blocks
        stride = padded(size)
        row_bytes = narrow.row_bytes(stride)
        self._codes = memory.reshape(-1, row_bytes)
        scales = np.zeros(len(self._codes) + 1, np.float32)  # One more, for the words left out.
        self.narrow = Narrow(codes=memory, scales=scales, stride=stride, row_bytes=row_bytes)

    def zeros(self, block: slice) -> Dense:
        """Padded rows for a block."""
        return np.zeros((block.stop - block.start, self.narrow.stride), np.float32)

    def fill(self, rows_for: Callable[[slice], Dense]) -> F64:
        """Take each block's padded rows from a function. Returns the Gram matrix of them all."""

        def fill_block(block: slice) -> Dense:
            rows = rows_for(block)
            narrow.write_rows(self.narrow, block.start, rows.ravel())
            return rows[:, : self._size].T @ rows[:, : self._size]

        return np.asarray(self._blocks.run(fill_block, sum), np.float64)

    def transform(self, by: F64) -> None:
        """Multiply in place by a square matrix."""
        size, factor = self._size, by.astype(np.float32)

        def transform_block(block: slice) -> None:
            old, new = self.zeros(block), self.zeros(block)
            narrow.read_rows(self.narrow, block.start, old.ravel())
            np.matmul(old[:, :size], factor, out=new[:, :size])
            narrow.write_rows(self.narrow, block.start, new.ravel())

        self._blocks.run(transform_block)

    def directions(self, places: I64) -> Dense:
        """Some of the rows, each at a length that means nothing."""
        return self._codes[places, : self._size].astype(np.float32)
