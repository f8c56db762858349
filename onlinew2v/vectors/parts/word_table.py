"""Embed without Numba where there are subwords, from a table of the words added up so far.

As in `word_dict`, a dict holds each word's line as bytes, which one join turns into an array.
"""

import functools
import itertools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.vectors.store import Vectors

# Gives one line for each word: its vector times its weight, and then that weight.
Weigher = Callable[[list[str]], Vectors]
Pool = Callable[[list[str]], Vectors]

MOST_TOKENS = 1024  # A longer sentence is better summed without a copy of its vectors.
MOST_ADDED = 1 << 15  # At one time.
_TABLE_BYTES, _BYTES_PER_WORD, _BYTES_PER_CHARACTER = 3 << 25, 150, 4
LINE = np.dtype(np.intp)
_PACKED_LINE = np.dtype((np.void, LINE.itemsize))
join = bytearray().join  # `take` would copy lines that cannot be written to.


def most_words(vector_size: int) -> int:
    """How many words a table may start with, so that it has room for half as many again."""
    return 2 * _TABLE_BYTES // 3 // (4 * vector_size + _BYTES_PER_WORD)


class TableFullError(Exception):
    """A table has no room for more words."""


class GrowingTable(dict[str, bytes]):
    """Adds a word to `matrix` when first asked for it. Lines never change: reads need no lock."""

    def __init__(self, vector_size: int, weigh: Weigher) -> None:
        self._line_bytes = 4 * vector_size + _BYTES_PER_WORD
        capacity = _TABLE_BYTES // self._line_bytes + MOST_ADDED
        # Memory that has not been written to is not resident.
        self.matrix = np.zeros((capacity, vector_size + 1), np.float32)
        self._weigh, self._used, self._room = weigh, 0, _TABLE_BYTES
        self._adding = threading.Lock()

    def __missing__(self, word: str) -> bytes:
        self._add_new([word])
        return self[word]

    def pool(self, tokens: list[str]) -> Vectors:
        """The mean for at most `MOST_TOKENS`."""
        return _weighted_mean(self.matrix.take(self._lines(tokens), 0))

    def lines_of_many(self, tokens: list[str]) -> NDArray[np.intp]:
        """The lines of at most `MOST_ADDED` tokens."""
        if new := list(set(itertools.filterfalse(self.__contains__, tokens))):
            self._add_new(new)
        return self._lines(tokens)

    def _lines(self, tokens: list[str]) -> NDArray[np.intp]:
        return np.frombuffer(join(map(self.__getitem__, tokens)), LINE)

    def _add_new(self, words: list[str]) -> None:
        self.add(words, self._weigh(words), _BYTES_PER_CHARACTER * sum(map(len, words)))

    def add(self, words: list[str], weighted: Vectors, spelling_bytes: int = 0) -> None:
        """Raises `TableFullError` if the table has reached its limit."""
        with self._adding:
            if self._room < 0:
                raise TableFullError
            self._room -= len(words) * self._line_bytes + spelling_bytes
            start, self._used = self._used, self._used + len(words)
            self.matrix[start : self._used] = weighted
            self.update(zip(words, packed(np.arange(start, self._used)), strict=True))


def _weighted_mean(weighted: Vectors) -> Vectors:
    total = ones(len(weighted)).dot(weighted)
    return total[:-1] / (total.item(-1) or 1)


@functools.cache
def ones(count: int) -> Vectors:
    """A product with these is the quickest way to add up a few vectors."""
    return np.ones(count, np.float32)


def packed(lines: NDArray[Any]) -> list[bytes]:
    """Each number as the bytes of a `LINE`."""
    return lines.astype(LINE, copy=False).view(_PACKED_LINE).tolist()
