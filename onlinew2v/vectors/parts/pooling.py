"""Turn texts into vectors without Numba, from a cache of the words that texts use."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.errors import SentenceError
from onlinew2v.text.cleaning import ESCAPE
from onlinew2v.text.sentences import require_sentences
from onlinew2v.vectors.parts.spans import LineCache, Spans
from onlinew2v.vectors.store import Vectors

# Gives one line for each word: its vector times its weight, and then that weight.
Weigher = Callable[[list[str]], Vectors]

# The cache starts anew at either limit. The second counts characters of spellings.
_CACHE_BYTES, _CACHE_CHARACTERS = 1 << 26, 1 << 22
_BYTES_PER_ENTRY = 100  # Of the dict.
_TOKENS_AT_A_TIME = 1 << 15
_CHARACTERS_AT_A_TIME = 2 * _TOKENS_AT_A_TIME  # So few cannot hold more tokens than that.
_CHARACTERS_PER_TOKEN = 6
_MOST_GATHERED_TOKENS = 256  # A longer sentence is summed without a copy of its vectors.
_NO_WEIGHT = 0  # The line of all words that have no vector.
_ONES = [np.ones(count, np.float32) for count in range(_MOST_GATHERED_TOKENS + 1)]


class _Table:
    """Weighted vectors, and each word's line. Lines never change, so reads need no lock."""

    def __init__(self, width: int) -> None:
        # Memory that has not been written to is not resident.
        capacity = _CACHE_BYTES // (4 * width + _BYTES_PER_ENTRY) + _TOKENS_AT_A_TIME + 2
        self.values = np.zeros((capacity, width), np.float32)
        self.line_of_word: dict[str, int] = {}
        self.line_cache = LineCache()
        self._used, self._characters = 1, 0
        self._adding = threading.Lock()

    def lines(self, words: list[str], weigh: Weigher) -> NDArray[np.int32]:
        """Raises `_Full` if some words are new and there is no room for them."""
        line_of = self.line_of_word.__getitem__
        try:
            return np.fromiter(map(line_of, words), np.int32, len(words))
        except KeyError:
            with self._adding:
                new = set(itertools.filterfalse(self.line_of_word.__contains__, words))
                self._add(list(new), weigh)
            return np.fromiter(map(line_of, words), np.int32, len(words))

    def _add(self, words: list[str], weigh: Weigher) -> None:
        size = self.values[: self._used].nbytes + _BYTES_PER_ENTRY * len(self.line_of_word)
        if size > _CACHE_BYTES or self._characters > _CACHE_CHARACTERS:
            raise _Full
        weighted = weigh(words)
        has_weight = weighted[:, -1] > 0
        lines = np.where(has_weight, self._used - 1 + np.cumsum(has_weight), _NO_WEIGHT)
        self.values[lines[has_weight]] = weighted[has_weight]
        self._used += int(has_weight.sum())
        self._characters += sum(map(len, words))
        self.line_of_word.update(zip(words, lines.tolist(), strict=True))


class _Full(Exception):
    """A table has reached its limit."""


class Pooler:
    """Averages word vectors.

    Each call is given `weigh`, since to keep it would tie a snapshot's memory up in a cycle.
    """

    def __init__(self, vector_size: int) -> None:
        self._width = vector_size + 1
        self._table = _Table(self._width)

    def pool_one(self, tokens: list[str], weigh: Weigher) -> Vectors:
        if len(tokens) > _MOST_GATHERED_TOKENS:
            return self._pool_tokens([tokens], weigh)[0]
        table = self._table
        known = table.line_of_word
        try:
            # The quickest way, but it gives a tuple only for two or more.
            lines = itemgetter(*tokens)(known) if len(tokens) > 1 else [known[t] for t in tokens]
        except KeyError:
            table, lines = self._with_room(lambda table: table.lines(tokens, weigh))
        total = _ONES[len(tokens)].dot(table.values.take(lines, 0))
        return total[:-1] / (total[-1] or 1)

    def _pool_tokens(self, sentences: list[list[str]], weigh: Weigher) -> Vectors:
        tokens = list(itertools.chain.from_iterable(sentences))
        bounds = np.cumsum([0, *map(len, sentences)])
        totals = np.zeros((len(sentences), self._width), np.float32)
        for first in range(0, len(tokens), _TOKENS_AT_A_TIME):
            spans = Spans.of_tokens(tokens[first : first + _TOKENS_AT_A_TIME])
            totals += self._totals(spans, (bounds - first).clip(0, len(spans.starts)), weigh)
        return _means(totals)

    def _totals(self, spans: Spans, bounds: NDArray[Any], weigh: Weigher) -> Vectors:
        """The sum of the weighted vectors of the tokens between each two bounds."""
        from scipy.sparse import csr_array  # Slow to import, and only needed here.

        table, lines = self._with_room(
            lambda table: table.line_cache.lines(spans, lambda words: table.lines(words, weigh))
        )
        members = np.ones(len(lines), np.float32), lines, bounds.astype(np.int32)
        return csr_array(members, (len(bounds) - 1, len(table.values))) @ table.values

    def _with_room(self, find_lines: Callable[[_Table], Any]) -> tuple[_Table, Any]:
        """Find lines in the table, or in a new one if that is full."""
        table = self._table
        try:
            return table, find_lines(table)
        except _Full:
            table = _Table(self._width)
            lines = find_lines(table)
            self._table = table
            return table, lines

    def pool_many(
        self,
        sentences: Iterable[Any],
        tokenize: Callable[[Any], list[str]],
        simple_tokenizer: str | None,
        weigh: Weigher,
    ) -> Vectors:
        """With `simple_tokenizer`, which must split as `tokenize` does, ASCII takes a short cut."""
        parts = []
        for texts, others in _batches(sentences, tokenize, simple_tokenizer is not None):
            part = np.empty((len(texts) + len(others), self._width - 1), np.float32)
            is_text = np.ones(len(part), bool)
            if others:
                is_text[list(others)] = False
                part[~is_text] = self._pool_tokens(list(others.values()), weigh)
            if texts and simple_tokenizer:
                spans, bounds = Spans.of_ascii(texts, simple_tokenizer)
                part[is_text] = _means(self._totals(spans, bounds, weigh))
            parts.append(part)
        return np.concatenate(parts)


def _means(totals: Vectors) -> Vectors:
    weights = totals[:, -1:].copy()
    weights[weights == 0] = 1
    return np.divide(totals[:, :-1], weights)


def _batches(
    sentences: Iterable[Any], tokenize: Callable[[Any], list[str]], keeps_ascii: bool
) -> Iterator[tuple[list[str], dict[int, list[str]]]]:
    """Each batch's plain ASCII texts, and the tokens of its other sentences by their places."""
    require_sentences(sentences)
    texts: list[str] = []
    others: dict[int, list[str]] = {}
    longest_text, size, first = _CHARACTERS_AT_A_TIME if keeps_ascii else 0, 0, 0
    for index, sentence in enumerate(sentences):
        is_text = type(sentence) is str and len(sentence) < longest_text
        if not (is_text := is_text and sentence.isascii() and ESCAPE not in sentence):
            try:
                sentence = tokenize(sentence)
            except SentenceError as error:
                raise SentenceError(error.cause, index) from None
        its_size = (len(sentence) + 1) * (1 if is_text else _CHARACTERS_PER_TOKEN)
        if (size := size + its_size) > _CHARACTERS_AT_A_TIME:
            yield texts, others
            texts, others, size, first = [], {}, its_size, index
        if is_text:
            texts.append(sentence)
        else:
            others[index - first] = sentence
    yield texts, others
