"""Embed one sentence at a time without Numba, from a dict of words and one matrix.

A call of NumPy costs a tenth of what a live model takes for a whole sentence. So the dict holds
each word's line as bytes, which one join turns into an array.
"""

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

MOST_TOKENS = 256  # A longer sentence is better summed without a copy of its vectors.
MOST_ADDED = 1 << 15  # At one time.
_TABLE_BYTES, _BYTES_PER_WORD, _BYTES_PER_CHARACTER = 3 << 25, 150, 4
_LINE = np.dtype(np.intp)
_PACKED_LINE = np.dtype((np.void, _LINE.itemsize))
_join = bytearray().join  # `take` would copy lines that cannot be written to.
_ONES = [np.ones(count, np.float32) for count in range(MOST_TOKENS + 1)]
_EQUAL_SHARES = [ones / len(ones) for ones in _ONES]


def most_words(vector_size: int) -> int:
    """How many words a table may start with, so that it has room for half as many again."""
    return 2 * _TABLE_BYTES // 3 // (4 * vector_size + _BYTES_PER_WORD)


def pool_of(words: list[str], lines: NDArray[Any], matrix: Vectors, is_weighted: bool) -> Pool:
    """The mean for at most `MOST_TOKENS`, where only `words` have vectors, on these `lines`.

    With `is_weighted`, the matrix is as a `Weigher` gives it.
    """
    # Looking these up in each call would add a tenth to its time.
    line_of: Any = dict(zip(words, _packed(lines), strict=True)).get
    nothing, join, as_array, take = itertools.repeat(b""), _join, np.frombuffer, matrix.take

    def pool(tokens: list[str]) -> Vectors:
        found = take(as_array(join(map(line_of, tokens, nothing)), _LINE), 0)
        return _weighted_mean(found) if is_weighted else _EQUAL_SHARES[len(found)].dot(found)

    return pool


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
        return np.frombuffer(_join(map(self.__getitem__, tokens)), _LINE)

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
            self.update(zip(words, _packed(np.arange(start, self._used)), strict=True))


def _weighted_mean(weighted: Vectors) -> Vectors:
    total = _ONES[len(weighted)].dot(weighted)
    return total[:-1] / (total.item(-1) or 1)


def _packed(lines: NDArray[Any]) -> list[bytes]:
    return lines.astype(_LINE, copy=False).view(_PACKED_LINE).tolist()
