"""Turn texts into vectors without Numba: one through `word_dict`, many through `spans`.

With subwords, both go through `word_table`.
"""

import functools
import operator
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.errors import SentenceError
from onlinew2v.text.cleaning import ESCAPE
from onlinew2v.text.sentences import require_sentences
from onlinew2v.vectors.parts import word_dict, word_table
from onlinew2v.vectors.parts.columns import weighted_sums
from onlinew2v.vectors.parts.phrases import PhraseIndex
from onlinew2v.vectors.parts.spans import SIMPLE_TOKENIZERS, KeyIndex, Spans, bounds_of, translation
from onlinew2v.vectors.parts.weighing import WORDS_AT_A_TIME, Weights
from onlinew2v.vectors.parts.word_table import GrowingTable, Pool, TableFullError
from onlinew2v.vectors.store import NO_ROW, Vectors

if TYPE_CHECKING:
    from onlinew2v.vectors.snapshot import Snapshot

_TOKENS_AT_A_TIME = word_table.MOST_ADDED
_CHARACTERS_AT_A_TIME = 1 << 17
_MOST_CHARACTERS = 1 << 19  # A longer text is looked up in pieces, to bound the arrays.
_CHARACTERS_PER_TOKEN = 6
_LEAST_CHARACTERS = 1200  # A shorter text is embedded sooner as tokens than as spans.
_LEAST_BATCH = 16  # Fewer sentences are embedded sooner one by one.
_MOST_COMPOSED_WORDS = 1 << 14  # To add up a word's n-grams ahead of need costs 3 microseconds.

Totals = tuple[Vectors, NDArray[Any]]  # For each sentence: its weighted sum, and its weight.


class Pooler:
    """Averages the word vectors of a snapshot, which must outlive it."""

    def __init__(self, snapshot: Snapshot) -> None:
        # A cycle would keep an old version's memory until the collector ran.
        self._snapshot: Snapshot = weakref.proxy(snapshot)
        self._weights = Weights(self._snapshot)
        self.is_used = False

    def prepare(self, before: Snapshot | None = None) -> None:
        """Build now what the first sentences would have to wait for.

        Parameters
        ----------
        before
            An earlier version, whose work is taken over as far as it holds.
        """
        snapshot = self._snapshot
        places = vars(before.pooler).get("_places") if before else None
        if before and places and before.columns is snapshot.columns and "_places" not in vars(self):
            self._places = word_dict.updated_places(places, before, snapshot)
        _ = self._pool, snapshot.has_subwords or self._indexes

    def embedder(self) -> Callable[[Any], Vectors]:
        """A function from one sentence to its vector."""
        self.is_used = True
        tokenize, phrases = self._snapshot.tokenizer.tokens, self._snapshot.phrases
        pool, most, name = self._pool, word_table.MOST_TOKENS, self._snapshot.tokenizer.name
        spacing = translation(name) if name in SIMPLE_TOKENIZERS else None
        longest = _MOST_CHARACTERS if self._takes_spans() else 0

        def embed(sentence: Any) -> Vectors:
            if spacing and type(sentence) is str and sentence.isascii() and ESCAPE not in sentence:
                if _LEAST_CHARACTERS <= len(sentence) < longest:
                    return self._pool_text(sentence)
                tokens = sentence.encode().translate(spacing).decode().split()
            else:
                tokens = tokenize(sentence)
            if phrases:
                tokens = phrases.join(tokens)
            return pool(tokens) if len(tokens) <= most else self._pool_long(tokens)

        return embed

    def embed_many(self, sentences: Iterable[Any]) -> Vectors:
        """A vector for each text or list of tokens."""
        snapshot, parts, self.is_used = self._snapshot, [], True
        longest = _MOST_CHARACTERS if self._takes_spans() else 0
        for first, texts, others in _batches(sentences, snapshot.tokenizer.tokens, longest):
            part = np.empty((len(texts) + len(others), snapshot.vector_size), np.float32)
            is_text = np.ones(len(part), bool)
            is_text[np.fromiter(others, np.intp, len(others)) - first] = False
            if texts:
                part[is_text] = self._pool_texts(texts)
            if others:
                part[~is_text] = self._pool_lists(others)
            parts.append(part)
        return np.concatenate(parts)

    def _takes_spans(self) -> bool:
        """Whether a plain ASCII text need not be split into strings."""
        # The n-grams of an unknown word need its spelling.
        snapshot = self._snapshot
        return snapshot.tokenizer.name in SIMPLE_TOKENIZERS and not snapshot.has_subwords

    def _pool_texts(self, texts: list[str]) -> Any:
        is_small = len(texts) < _LEAST_BATCH and sum(map(len, texts)) < _LEAST_CHARACTERS
        if is_small or len(texts) == 1:
            return list(map(self._snapshot.embed_one, texts))
        spans = Spans.of_ascii(texts, self._snapshot.tokenizer.name)
        bounds = spans.starts.searchsorted(bounds_of(texts) + np.arange(len(texts) + 1))
        return _means(*self._span_totals(spans, bounds))

    def _pool_text(self, text: str) -> Vectors:
        spans = Spans.of_ascii([text], self._snapshot.tokenizer.name)
        return self._mean_of(self._lines_of(spans, np.array([0, len(spans.starts)])))

    def _pool_lists(self, by_index: dict[int, list[Any]]) -> Any:
        snapshot, sentences = self._snapshot, list(by_index.values())
        if len(sentences) < _LEAST_BATCH:
            return [_indexed(snapshot.embed_one, s, i) for i, s in by_index.items()]
        try:
            spans = Spans.of_tokens(_flat(sentences))
        except TypeError:  # Some token is no string.
            tokenize = snapshot.tokenizer.tokens
            return self._pool_lists({i: _indexed(tokenize, s, i) for i, s in by_index.items()})
        if not snapshot.has_subwords:
            return _means(*self._span_totals(spans, bounds_of(sentences)))
        if snapshot.phrases:
            sentences = list(map(snapshot.phrases.join, sentences))
        return _means(*self._table_totals(_flat(sentences), bounds_of(sentences)))

    def _pool_long(self, tokens: list[str]) -> Vectors:
        """The mean for tokens whose phrases have been joined."""
        firsts = range(0, len(tokens), _TOKENS_AT_A_TIME)
        pieces = (tokens[first : first + _TOKENS_AT_A_TIME] for first in firsts)
        if not self._snapshot.has_subwords:
            find = self._snapshot.key_index.find
            return self._mean_of(np.concatenate([find(Spans.of_tokens(p).keys()) for p in pieces]))
        totals = [self._table_totals(piece, bounds_of([piece])) for piece in pieces]
        return _means(*(np.sum(parts, 0) for parts in zip(*totals, strict=True)))[0]

    def _mean_of(self, lines: NDArray[Any]) -> Vectors:
        """For one sentence, a sparse product would take longer to set up than to do."""
        vectors, lines = self._snapshot.columns["vectors"], lines[lines != NO_ROW]
        weights, total = self._weights.of_line.take(lines), np.zeros(self._snapshot.vector_size)
        for first in range(0, len(lines), WORDS_AT_A_TIME):
            some = slice(first, first + WORDS_AT_A_TIME)
            total += weights[some].dot(vectors.take(lines[some]))
        return (total / (weights.sum() or 1)).astype(np.float32)

    def _table_totals(self, tokens: list[str], bounds: NDArray[Any]) -> Totals:
        table, lines = self._tables.use(GrowingTable.lines_of_many, tokens)
        totals = weighted_sums(table.matrix, lines, np.ones(len(lines), np.float32), bounds)
        return totals[:, :-1], totals[:, -1]

    def _lines_of(self, spans: Spans, bounds: NDArray[Any]) -> NDArray[Any]:
        (words, phrases), keys = self._indexes, spans.keys()
        lines = words.find(keys)
        if phrases:
            phrases.join(keys, lines, bounds)
        return lines

    def _span_totals(self, spans: Spans, bounds: NDArray[Any]) -> Totals:
        lines = self._lines_of(spans, bounds)
        known = np.flatnonzero(lines != NO_ROW)
        lines, bounds = lines.take(known), known.searchsorted(bounds)
        if self._weights.are_equal:
            weights, running = np.ones(len(lines), np.float32), bounds
        else:
            weights = self._weights.of_line.take(lines)
            running = np.append(0, np.cumsum(weights, dtype=np.float64))[bounds]
        return self._snapshot.columns["vectors"].sums(lines, weights, bounds), np.diff(running)

    @functools.cached_property
    def _indexes(self) -> tuple[KeyIndex, PhraseIndex | None]:
        words, phrases = self._snapshot.key_index, self._snapshot.phrases
        return words, PhraseIndex(phrases, words) if phrases else None

    @functools.cached_property
    def _tables(self) -> _Tables:
        return _Tables(self._snapshot, self._weights)

    @functools.cached_property
    def _places(self) -> word_dict.Places:
        return word_dict.places_of(self._snapshot)

    @functools.cached_property
    def _pool(self) -> Pool:
        if not self._snapshot.has_subwords:
            return word_dict.pool_of(self._places, self._snapshot.columns["vectors"], self._weights)
        use = self._tables.use
        return lambda tokens: use(GrowingTable.pool, tokens)[1]


class _Tables:
    """A table that starts with the most frequent words, and starts again when it is full."""

    def __init__(self, snapshot: Snapshot, weights: Weights) -> None:
        self._snapshot, self._weights = snapshot, weights
        self._table = self._new_table()

    def use(self, method: Callable[..., Any], tokens: list[str]) -> tuple[GrowingTable, Any]:
        table = self._table
        try:
            return table, method(table, tokens)
        except TableFullError:
            table = self._new_table()
            table.lines_of_many(tokens)  # In one step, and before another thread can fill it.
            self._table = table
            return table, method(table, tokens)

    def _new_table(self) -> GrowingTable:
        snapshot, most = self._snapshot, word_table.most_words(self._snapshot.vector_size)
        rows = snapshot.rows()
        rows = rows[np.argsort(-snapshot.counts(rows))[: min(most, _MOST_COMPOSED_WORDS)]]
        table = GrowingTable(snapshot.vector_size, self._weights.weigh)
        for first in range(0, len(rows), WORDS_AT_A_TIME):
            some = rows[first : first + WORDS_AT_A_TIME]
            table.add(snapshot.words(some), self._weights.weigh_rows(some))
        return table


def _means(sums: Vectors, weights: NDArray[Any]) -> Vectors:
    return sums / np.where(weights, weights, 1).astype(np.float32)[:, None]


def _flat(sentences: list[list[str]]) -> list[str]:
    return functools.reduce(operator.iadd, sentences, [])


def _indexed(function: Callable[[Any], Any], sentence: Any, index: int) -> Any:
    """Call a function so that its error says which sentence it was given."""
    try:
        return function(sentence)
    except SentenceError as error:
        raise SentenceError(error.cause, index) from None


def _batches(
    sentences: Iterable[Any], tokenize: Callable[[Any], list[str]], longest_text: int
) -> Iterator[tuple[int, list[str], dict[int, list[Any]]]]:
    """Each batch's first index, its plain ASCII texts, and by index the others' tokens."""
    require_sentences(sentences)
    texts: list[str] = []
    others: dict[int, list[Any]] = {}
    size, first = 0, 0
    for index, sentence in enumerate(sentences):
        is_text = type(sentence) is str and len(sentence) < longest_text
        if not (is_text := is_text and sentence.isascii() and ESCAPE not in sentence):
            is_list = type(sentence) is list  # Its tokens are checked with the whole batch's.
            sentence = sentence.copy() if is_list else _indexed(tokenize, sentence, index)
        its_size = (len(sentence) + 1) * (1 if is_text else _CHARACTERS_PER_TOKEN)
        if (size := size + its_size) > _CHARACTERS_AT_A_TIME:
            yield first, texts, others
            texts, others, size, first = [], {}, its_size, index
        if is_text:
            texts.append(sentence)
        else:
            others[index] = sentence
    yield first, texts, others
