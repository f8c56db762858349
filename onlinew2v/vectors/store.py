"""What `WordVectors` needs from wherever its vectors live: a trainer, a folder, or memory."""

import abc
import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.errors import UnknownWordError, Word2VecError
from onlinew2v.text import Tokenizer
from onlinew2v.vectors.naming import Naming
from onlinew2v.vectors.search import exact
from onlinew2v.vectors.search.exact import NO_ROW, RowIds, Segment, Vectors
from onlinew2v.vectors.shrinkage import discounts

__all__ = [
    "NO_ROW",
    "RowIds",
    "Segment",
    "VectorStore",
    "Vectors",
    "inverse_lengths",
    "normalized",
]

_MOST_TOKENS_IN_A_HINT = 5
_ARGUMENTS_KEPT = 3


def inverse_lengths(vectors: Vectors) -> Vectors:
    """Zero for a zero vector, so that its cosine with anything is zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)


def normalized(vectors: Vectors) -> Vectors:
    return vectors * inverse_lengths(vectors)[:, None]


class VectorStore(abc.ABC):
    """Words and their vectors, by row. Rows need not be consecutive."""

    vector_size: int
    tokenizer: Tokenizer
    has_subwords: bool

    @abc.abstractmethod
    def held(self) -> contextlib.AbstractContextManager[Any]:
        """Keep the store from changing; other methods are called inside this."""

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def naming(self) -> Naming | None:
        """How the model that made these vectors names its features, if that is known."""

    @abc.abstractmethod
    def memo(self) -> dict[Any, Any]:
        """A place for what is derived from the contents. It is emptied when they change."""

    @abc.abstractmethod
    def find(self, words: Sequence[str]) -> RowIds:
        """Each word's row, or NO_ROW."""

    @abc.abstractmethod
    def rows(self) -> RowIds:
        """Every row that holds a word."""

    @abc.abstractmethod
    def words(self, rows: RowIds) -> list[str]: ...

    @abc.abstractmethod
    def counts(self, rows: RowIds) -> NDArray[np.float64]:
        """In proportion to how often the words have occurred."""

    @abc.abstractmethod
    def occurrences(self, rows: RowIds) -> NDArray[np.float64]:
        """The words' decayed counts, or infinity for a word that shrinkage must leave alone."""

    @abc.abstractmethod
    def vectors(self, rows: RowIds) -> Vectors:
        """A new array."""

    @abc.abstractmethod
    def segments(self) -> list[Segment]:
        """All vectors, scaled so that a search gives cosines."""

    @abc.abstractmethod
    def embed(self, sentences: Iterable[Any]) -> Vectors:
        """One pooled vector per sentence."""

    @abc.abstractmethod
    def fixed(self) -> VectorStore:
        """The present contents, which will never change."""

    @abc.abstractmethod
    def embed_one(self, sentence: Any) -> Vectors:
        """One sentence's vector. It holds the store itself, since each microsecond counts here."""

    @abc.abstractmethod
    def tokenize(self, sentence: Any) -> list[str]:
        """The tokens of a text or a list of tokens, with known phrases joined."""

    def unknown(self, word: str) -> UnknownWordError:
        """The error for a word that is not held, which says what the tokenizer makes of it."""
        try:
            tokens = self.tokenize(word)
        except Word2VecError:
            tokens = [word]
        if tokens == [word] or len(tokens) > _MOST_TOKENS_IN_A_HINT:
            return UnknownWordError(word)
        if not tokens:
            return UnknownWordError(word, "the tokenizer drops it")
        if len(tokens) > 1:
            pieces = ", ".join(map(repr, tokens))
            return UnknownWordError(word, f"the tokenizer splits it into {pieces}")
        remark = ", which is not there either" if self.find(tokens)[0] == NO_ROW else ""
        return UnknownWordError(word, f"the tokenizer spells it {tokens[0]!r}{remark}")

    def memoized[Kept](self, name: str, argument: Any, compute: Callable[[], Kept]) -> Kept:
        """What `compute` gives, kept for the few latest arguments until the contents change."""
        kept = self.memo().get(name, {})
        if argument not in kept:
            kept = dict(list(kept.items())[1 - _ARGUMENTS_KEPT :]) | {argument: compute()}
            self.memo()[name] = kept
        return kept[argument]

    def rows_by_frequency(self) -> RowIds:
        """Every row, the most frequent word's first; equally frequent ones in the rows' order."""
        return self.memoized("rows by frequency", None, self.sort_rows)

    def sort_rows(self) -> RowIds:
        rows = self.rows()
        return rows[np.argsort(-self.counts(rows), kind="stable")]

    def words_by_frequency(self) -> list[str]:
        return self.memoized("words", None, lambda: self.words(self.rows_by_frequency()))

    def discounted_segments(self, shrinkage: float) -> list[Segment]:
        """`segments`, scaled so that a search gives each cosine times its word's discount."""
        if not shrinkage:
            return self.segments()
        return self.memoized(
            "segments", shrinkage, lambda: [self._discounted(s, shrinkage) for s in self.segments()]
        )

    def _discounted(self, segment: Segment, shrinkage: float) -> Segment:
        scales, is_held = segment.scales.copy(), segment.rows != NO_ROW
        scales[is_held] *= discounts(self.occurrences(segment.rows[is_held]), shrinkage)
        return segment._replace(scales=scales)

    def segment_of(self, rows: RowIds, shrinkage: float) -> Segment:
        """A copy of these rows' vectors, to search among them alone."""
        vectors = self.vectors(rows)
        return self._discounted(Segment(vectors, inverse_lengths(vectors), rows), shrinkage)

    def nearest(
        self, queries: Vectors, count: int, shrinkage: float
    ) -> list[tuple[RowIds, Vectors]]:
        """For each unit query, the `count` best of all rows and their scores, best first."""
        return exact.nearest(self.discounted_segments(shrinkage), queries, count)
