"""The part of `WordVectors` that looks words up and lists them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from onlinew2v.text import Token, spelling
from onlinew2v.vectors.parts.read_only import ReadOnlyDict, ReadOnlyList
from onlinew2v.vectors.store import NO_ROW, RowIds, Vectors, VectorStore, normalized
from onlinew2v.vectors.versions import Versioned


def is_token(value: Any) -> bool:
    return isinstance(value, str | int | np.integer)


def look_up(store: VectorStore, tokens: Iterable[Any]) -> tuple[Vectors, RowIds]:
    """The tokens' vectors and rows. With subwords, an unknown word has a vector but no row."""
    words = [spelling(token) for token in tokens]
    rows = store.find(words)
    if rows.min(initial=0) != NO_ROW:
        return store.vectors(rows), rows
    if not store.has_subwords:
        raise store.unknown(words[rows.argmin()])
    vectors, is_known = np.empty((len(words), store.vector_size), np.float32), rows != NO_ROW
    vectors[is_known] = store.vectors(rows[is_known])
    vectors[~is_known] = store.embed([words[i]] for i in np.flatnonzero(~is_known))
    return vectors, rows


def vectors_by_frequency(store: VectorStore) -> Vectors:
    def gather() -> Vectors:
        vectors = store.vectors(store.rows_by_frequency())
        vectors.flags.writeable = False
        return vectors

    return store.memoized("vectors", None, gather)


def _places_of_rows(store: VectorStore) -> RowIds:
    rows = store.rows_by_frequency()
    places = np.zeros(rows.max() + 1, np.int64)
    places[rows] = np.arange(len(rows))
    return places


class Lookup(Versioned):
    @property
    def vector_size(self) -> int:
        """The number of dimensions.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.vector_size
        3
        """
        return self._store.vector_size

    def __len__(self) -> int:
        store = self._store
        with store.held():
            return len(store)

    def __iter__(self) -> Iterator[str]:
        return iter(self.index_to_key)

    def __contains__(self, word: object) -> bool:
        store = self._store
        with store.held():
            return is_token(word) and bool(store.find([spelling(word)])[0] != NO_ROW)  # type: ignore[arg-type]

    def __getitem__(self, words: Token | Iterable[Token]) -> Vectors:
        store = self._store
        with store.held():
            vectors, _ = look_up(store, [words] if is_token(words) else words)  # type: ignore[arg-type]
        return vectors[0] if is_token(words) else vectors

    def has_index_for(self, key: Token) -> bool:
        """Whether a word is in the vocabulary; the same as `key in wv`.

        Parameters
        ----------
        key
            The word, as the tokenizer spells it.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.has_index_for("king"), "King" in wv
        (True, False)
        """
        return key in self

    def get_vector(self, key: Token, norm: bool = False) -> Vectors:
        """A word's vector; without `norm`, the same as `wv[key]`.

        An unknown word raises `UnknownWordError`, unless subwords can give it a vector.

        Parameters
        ----------
        key
            The word.
        norm
            Whether to scale the vector to length 1.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.get_vector("man").tolist(), wv.get_vector("man", norm=True).tolist()
        ([2.0, 0.0, 0.0], [1.0, 0.0, 0.0])
        >>> wv.get_vector("Man")
        Traceback (most recent call last):
        onlinew2v.errors.UnknownWordError: 'Man' is not in the vocabulary; the tokenizer spells it 'man'
        """  # noqa: E501
        vectors = self[[key]]
        return (normalized(vectors) if norm else vectors)[0]

    @property
    def index_to_key(self) -> list[str]:
        """The words, most frequent first; read-only. Their places shift as a model learns.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.index_to_key
        ['man', 'woman', 'king', 'queen', 'pear']
        """
        store = self._store
        with store.held():
            return store.memoized("keys", None, lambda: ReadOnlyList(store.words_by_frequency()))

    @property
    def key_to_index(self) -> dict[str, int]:
        """Each word's place in `index_to_key`; read-only.

        It is built anew whenever a model has learned, so `word in wv` and `get_index` are cheaper.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.key_to_index["king"]
        2
        """
        store = self._store
        with store.held():
            words = store.words_by_frequency()
            return store.memoized(
                "indexes", None, lambda: ReadOnlyDict(zip(words, range(len(words)), strict=True))
            )

    @property
    def vectors(self) -> Vectors:
        """All vectors, in the order of `index_to_key`; read-only.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.vectors.shape
        (5, 3)
        """
        store = self._store
        with store.held():
            return vectors_by_frequency(store)

    def get_normed_vectors(self) -> Vectors:
        """A copy of `vectors` in which each has length 1.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.get_normed_vectors()[0].tolist()
        [1.0, 0.0, 0.0]
        """
        return normalized(self.vectors)

    def get_index(self, key: Token, default: int | None = None) -> int:
        """A word's place in `index_to_key`.

        Parameters
        ----------
        key
            The word.
        default
            What to return for an unknown word, in place of raising `UnknownWordError`.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.get_index("king"), wv.get_index("unicorn", -1)
        (2, -1)
        """
        store, word = self._store, spelling(key)
        with store.held():
            if (row := store.find([word])[0]) != NO_ROW:
                return int(store.memoized("places", None, lambda: _places_of_rows(store))[row])
            if default is None:
                raise store.unknown(word)
            return default

    def most_frequent(self, count: int | None = None) -> tuple[list[str], Vectors]:
        """Words and their vectors from one and the same state, most frequent first.

        Parameters
        ----------
        count
            The most words to give; `None` for all.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> words, vectors = wv.most_frequent(2)
        >>> words, vectors.shape
        (['man', 'woman'], (2, 3))
        """
        store = self._store
        with store.held():
            rows = store.rows_by_frequency()[:count]
            return store.words(rows), store.vectors(rows)
