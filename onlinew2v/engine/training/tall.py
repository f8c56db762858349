"""The dense matrices of a refit, which have a row for each word, and are made a block at a time."""

import itertools
import queue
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
Task = Callable[[slice, Dense, Dense], Any]  # Takes a block, and two sets of scratch rows for it.

# A block's work is measured in partners, and a word's own row costs as much as 200 of them. A block
# stays in the cache, and is still far more work than Python's part in it.
_BLOCK_PARTNERS, _PARTNERS_PER_WORD = 1 << 18, 200
# A Gram matrix is estimated from this many rows for each column, shared equally among the blocks.
# Frequent words, whose rows are long, have blocks of few words, and so are all in the sample.
_SAMPLED_PER_COLUMN = 200
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Blocks:
    """Ranges of words that are about equal work. They are the same for any number of threads."""

    def __init__(self, partners: I64, stride: int, threads: int) -> None:
        numbers = np.cumsum(partners + _PARTNERS_PER_WORD) // _BLOCK_PARTNERS
        bounds = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(partners)]
        self._blocks = [slice(first, stop) for first, stop in itertools.pairwise(bounds)]
        self._threads = min(threads, len(self._blocks))
        # Each thread reuses its rows, because fresh pages would cost as much as the work in them.
        self._scratch: queue.SimpleQueue[Dense] = queue.SimpleQueue()
        for _ in range(self._threads):
            self._scratch.put(np.empty((2, np.diff(bounds).max(), stride), np.float32))

    def __len__(self) -> int:
        return len(self._blocks)

    def run(self, task: Task, consume: Callable[[Any], Any] = list) -> Any:
        """Run a task on each block, and give `consume` the results as they come, in order."""

        def with_scratch(block: slice) -> Any:
            scratch = self._scratch.get()
            try:
                return task(block, *scratch[:, : block.stop - block.start])
            finally:
                self._scratch.put(scratch)

        if self._threads == 1:
            return consume(map(with_scratch, self._blocks))
        with signals_deferred(), ThreadPoolExecutor(self._threads, "onlinew2v-refit") as executor:
            return consume(executor.map(with_scratch, self._blocks))


class Tall:
    """A matrix of `size` columns, held in a byte a number in the given memory."""

    def __init__(self, memory: I8, size: int, blocks: Blocks) -> None:
        self._size, self._blocks = size, blocks
        self._sampled = -(-_SAMPLED_PER_COLUMN * size // len(blocks))  # Rows of each block.
        stride = padded(size)
        row_bytes = narrow.row_bytes(stride)
        self._codes = memory.reshape(-1, row_bytes)
        scales = np.zeros(len(self._codes) + 1, np.float32)  # One more, for the words left out.
        self.narrow = Narrow(codes=memory, scales=scales, stride=stride, row_bytes=row_bytes)

    def fill(self, fill_rows: Callable[[slice, Dense], None]) -> F64:
        """Have a function fill in each block's padded rows. Returns the Gram matrix, or near it."""

        def fill_block(block: slice, rows: Dense, _: Dense) -> Dense:
            fill_rows(block, rows)
            narrow.write_rows(self.narrow, block.start, rows.ravel())
            sample = rows[_spread(len(rows), self._sampled), : self._size]
            return sample.T @ sample * (len(rows) / len(sample))

        return np.asarray(self._blocks.run(fill_block, sum), np.float64)

    def transform(self, by: F64) -> None:
        """Multiply in place by a square matrix."""
        size, factor = self._size, by.astype(np.float32)

        def transform_block(block: slice, old: Dense, new: Dense) -> None:
            narrow.read_rows(self.narrow, block.start, old.ravel())
            np.matmul(old[:, :size], factor, out=new[:, :size])
            new[:, size:] = 0
            narrow.write_rows(self.narrow, block.start, new.ravel())

        self._blocks.run(transform_block)

    def directions(self, places: I64) -> Dense:
        """Some of the rows, each at a length that means nothing."""
        return self._codes[places, : self._size].astype(np.float32)


def _spread(length: int, most: int) -> slice | I64:
    """Indices spread over a range with no period, since kinds of words may be admitted in turns."""
    if length <= most:
        return slice(length)
    return (np.arange(most) * _GOLDEN_RATIO % 1 * length).astype(np.int64)
