"""Turn texts into vectors without Numba, from a cache of the words that texts use."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from onlinew2v.errors import SentenceError
from onlinew2v.vectors.store import Vectors

# Gives one line for each word: its vector times its weight, and then that weight.
Weigher = Callable[[list[str]], Vectors]

_TOKENS_AT_A_TIME = 1 << 14
_CACHE_BYTES = 1 << 26
_BYTES_PER_ENTRY, _BYTES_PER_CHARACTER = 100, 4  # Of the dict.
_NO_WEIGHT = 0  # The table's line for all words that have no vector.


class _Table:
    """Weighted vectors, and each word's line. Lines never change, so reads need no lock."""

    def __init__(self, width: int) -> None:
        # Memory that has not been written to is not resident.
        capacity = _CACHE_BYTES // (4 * width) + _TOKENS_AT_A_TIME + 1
        self.values = np.zeros((capacity, width), np.float32)
        self.line_of_word: dict[str, int] = {}
        self.lines, self.size_in_bytes = 1, 0

    def add(self, words: list[str], weighted: Vectors) -> None:
        has_weight = weighted[:, -1] > 0
        kept = weighted[has_weight]
        self.values[self.lines : self.lines + len(kept)] = kept
        lines = np.where(has_weight, self.lines - 1 + np.cumsum(has_weight), _NO_WEIGHT)
        self.line_of_word.update(zip(words, lines.tolist(), strict=True))
        self.lines += len(kept)
        self.size_in_bytes += kept.nbytes + _BYTES_PER_ENTRY * len(words)
        self.size_in_bytes += _BYTES_PER_CHARACTER * sum(map(len, words))


class Pooler:
    """Averages word vectors. Its cache starts anew when it is full.

    Each call is given `weigh`, since to keep it would tie a snapshot's memory up in a cycle.
    """

    def __init__(self, vector_size: int) -> None:
        self._width = vector_size + 1
        self._table = _Table(self._width)
        self._adding = threading.Lock()

    def pool_one(self, tokens: list[str], weigh: Weigher) -> Vectors:
        if len(tokens) > _TOKENS_AT_A_TIME:
            return self.pool_many([tokens], weigh)[0]
        values, lines = self._look_up(tokens, weigh)
        total = np.add.reduce(values.take(lines, 0))
        return total[:-1] / (total[-1] or 1)

    def pool_many(self, sentences: list[list[str]], weigh: Weigher) -> Vectors:
        from scipy.sparse import csr_array  # Slow to import, and only needed here.

        tokens = list(itertools.chain.from_iterable(sentences))
        bounds = np.cumsum([0, *map(len, sentences)], dtype=np.int32)
        totals = np.zeros((len(sentences), self._width), np.float32)
        for first in range(0, len(tokens), _TOKENS_AT_A_TIME):
            values, lines = self._look_up(tokens[first : first + _TOKENS_AT_A_TIME], weigh)
            ones, its_bounds = np.ones(len(lines), np.float32), (bounds - first).clip(0, len(lines))
            totals += csr_array((ones, lines, its_bounds), (len(sentences), len(values))) @ values
        weights = totals[:, -1:]
        weights[weights == 0] = 1
        return np.divide(totals[:, :-1], weights)

    def _look_up(self, tokens: list[str], weigh: Weigher) -> tuple[Vectors, Any]:
        """A table's values, and each token's line in them."""
        table = self._table
        try:
            lines = np.fromiter(map(table.line_of_word.__getitem__, tokens), np.int32, len(tokens))
        except KeyError:
            table = self._table_with(tokens, weigh)
            lines = np.fromiter(map(table.line_of_word.__getitem__, tokens), np.int32, len(tokens))
        return table.values, lines

    def _table_with(self, tokens: list[str], weigh: Weigher) -> _Table:
        with self._adding:
            if self._table.size_in_bytes > _CACHE_BYTES:
                self._table = _Table(self._width)
            table = self._table
            new = list(set(itertools.filterfalse(table.line_of_word.__contains__, tokens)))
            table.add(new, weigh(new))
            return table


def token_batches(
    sentences: Iterable[Any], tokenize: Callable[[Any], list[str]]
) -> Iterator[list[list[str]]]:
    """The sentences' tokens, in batches of about the size that is pooled at one go."""
    if isinstance(sentences, str | bytes | Mapping) or not isinstance(sentences, Iterable):
        raise SentenceError(
            f"expected an iterable of sentences, not a {type(sentences).__name__};"
            " wrap a single sentence in a list"
        )
    batch: list[list[str]] = []
    size = 0
    for index, sentence in enumerate(sentences):
        try:
            tokens = tokenize(sentence)
        except SentenceError as error:
            raise SentenceError(error.cause, index) from None
        if (size := size + len(tokens) + 1) > _TOKENS_AT_A_TIME:
            yield batch
            batch, size = [], len(tokens)
        batch.append(tokens)
    yield batch
