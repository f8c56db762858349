"""What `WordVectors` needs from wherever its vectors live: a trainer, a folder, or memory."""

import abc
import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.text import Tokenizer
from onlinew2v.vectors.naming import Naming
from onlinew2v.vectors.shrinkage import discounts

Vectors = NDArray[np.float32]
RowIds = NDArray[np.int64]
Segment = tuple[Vectors, Vectors | None, RowIds]
NO_ROW = -1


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
        """Keep the store from changing; every other method is called inside this."""

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def identity(self) -> object:
        """Differs whenever the contents might."""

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
        """All vectors for a search: matrices, their inverse lengths unless one, and their rows.

        A line whose row is NO_ROW is to be ignored.
        """

    @abc.abstractmethod
    def embed(self, sentences: Iterable[Any]) -> Vectors:
        """One pooled vector per sentence."""

    def discounted_segments(self, shrinkage: float) -> list[Segment]:
        """`segments`, scaled so that a search gives each cosine times its word's discount."""
        if not shrinkage:
            return self.segments()
        kept_for, segments = self.memo().get("segments", (None, []))
        if kept_for != shrinkage:
            segments = [self._discounted(segment, shrinkage) for segment in self.segments()]
            self.memo()["segments"] = shrinkage, segments
        return segments

    def _discounted(self, segment: Segment, shrinkage: float) -> Segment:
        matrix, scales, rows = segment
        factors, is_held = np.ones(len(rows), np.float32), rows != NO_ROW
        factors[is_held] = discounts(self.occurrences(rows[is_held]), shrinkage)
        return matrix, factors if scales is None else factors * scales, rows

    def embed_one(self, sentence: Any) -> Vectors:
        return self.embed([sentence])[0]

    @abc.abstractmethod
    def fixed(self) -> "VectorStore":
        """The present contents, which will never change."""
