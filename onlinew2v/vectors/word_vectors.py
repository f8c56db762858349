"""Read-only queries on word vectors. Nothing here imports Numba."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np

from onlinew2v.errors import SettingsError, UnknownWordError
from onlinew2v.storage.atomic import StrPath
from onlinew2v.text import Sentence, Token, spelling
from onlinew2v.vectors import neighbours, word2vec_files
from onlinew2v.vectors.shrinkage import DEFAULT_SHRINKAGE, checked_shrinkage, discounts
from onlinew2v.vectors.store import NO_ROW, RowIds, Vectors, VectorStore, normalized
from onlinew2v.vectors.versions import Versioned

Neighbours = list[tuple[str, float]]
Term = Token | Vectors | tuple[Token | Vectors, float]


def _is_token(value: Any) -> bool:
    return isinstance(value, str | int | np.integer)


def _terms(terms: Any) -> list[Any]:
    if terms is None:
        return []
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    return [terms] if is_vector or _is_token(terms) else list(terms)


class WordVectors(Versioned):
    """Vectors by word, with gensim's names for the queries.

    Get one from `Word2Vec.wv`, which follows the model as it learns, or from `WordVectors.open`.
    Each call sees one consistent state, and returns arrays that never change afterwards. An
    integer stands for its decimal spelling, never for a position.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return WordVectors, (self.snapshot()._store,)

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self):,} words, {self.vector_size} dimensions>"

    @property
    def vector_size(self) -> int:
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
            return _is_token(word) and bool(store.find([spelling(word)])[0] != NO_ROW)  # type: ignore[arg-type]

    has_index_for = __contains__

    def __getitem__(self, words: Token | Iterable[Token]) -> Vectors:
        store = self._store
        with store.held():
            vectors, _ = self._look_up(store, [words] if _is_token(words) else words)  # type: ignore[arg-type]
        return vectors[0] if _is_token(words) else vectors

    def get_vector(self, key: Token, norm: bool = False) -> Vectors:
        vectors = self[[key]]
        return (normalized(vectors) if norm else vectors)[0]

    @staticmethod
    def _look_up(store: VectorStore, tokens: Iterable[Any]) -> tuple[Vectors, RowIds]:
        words = [spelling(token) for token in tokens]
        rows = store.find(words)
        if rows.min(initial=0) != NO_ROW:
            return store.vectors(rows), rows
        if not store.has_subwords:
            raise UnknownWordError(words[rows.argmin()])
        vectors, is_known = np.empty((len(words), store.vector_size), np.float32), rows != NO_ROW
        vectors[is_known] = store.vectors(rows[is_known])
        vectors[~is_known] = store.embed([words[i]] for i in np.flatnonzero(~is_known))
        return vectors, rows

    def _listed(self, store: VectorStore, name: str) -> Any:
        """One of the listings in order of frequency, kept until the store changes."""
        cache = store.memo()
        if "rows" not in cache:
            rows = store.rows()
            cache["rows"] = rows[np.argsort(-store.counts(rows), kind="stable")]
        if name == "words" and name not in cache:
            cache[name] = store.words(cache["rows"])
        elif name == "indexes" and name not in cache:
            cache[name] = {word: i for i, word in enumerate(self._listed(store, "words"))}
        elif name == "vectors" and name not in cache:
            cache[name] = store.vectors(cache["rows"])
            cache[name].flags.writeable = False
        return cache[name]

    def _listing(self, name: str) -> Any:
        store = self._store
        with store.held():
            return self._listed(store, name)

    @property
    def index_to_key(self) -> list[str]:
        """The words, most frequent first."""
        return self._listing("words")

    @property
    def key_to_index(self) -> dict[str, int]:
        return self._listing("indexes")

    @property
    def vectors(self) -> Vectors:
        """All vectors, in the order of `index_to_key`; read-only."""
        return self._listing("vectors")

    def get_normed_vectors(self) -> Vectors:
        return normalized(self.vectors)

    def get_index(self, key: Token, default: int | None = None) -> int:
        if (index := self.key_to_index.get(spelling(key), default)) is None:
            raise UnknownWordError(spelling(key))
        return index

    def most_frequent(self, count: int | None = None) -> tuple[list[str], Vectors]:
        """Words and their vectors from one and the same state, most frequent first."""
        store = self._store
        with store.held():
            rows = self._listed(store, "rows")[:count]
            return store.words(rows), store.vectors(rows)

    def similarity(self, w1: Token, w2: Token) -> float:
        first, second = normalized(self[[w1, w2]])
        return float(first @ second)

    def distance(self, w1: Token, w2: Token) -> float:
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Sequence[Token], ws2: Sequence[Token]) -> float:
        """The cosine between the means of two lists of words."""
        if not (len(ws1) and len(ws2)):
            raise SettingsError("n_similarity needs two lists that are not empty")
        halves = np.split(self[[*ws1, *ws2]], [len(ws1)])
        first, second = normalized(np.array([half.mean(axis=0) for half in halves]))
        return float(first @ second)

    def doesnt_match(self, words: Iterable[Token]) -> str:
        """The word that is farthest from the mean of those that are known."""
        known = [spelling(word) for word in words if word in self]
        if not known:
            raise SettingsError("doesnt_match needs at least one word of the vocabulary")
        vectors = normalized(self[known])
        return known[(vectors @ vectors.mean(axis=0)).argmin()]

    @overload
    def most_similar(
        self,
        positive: Any = ...,
        negative: Any = ...,
        topn: int = ...,
        *,
        restrict_vocab: int | None = ...,
        shrinkage: float = ...,
    ) -> Neighbours: ...

    @overload
    def most_similar(
        self,
        positive: Any = ...,
        negative: Any = ...,
        *,
        topn: None,
        restrict_vocab: int | None = ...,
        shrinkage: float = ...,
    ) -> Vectors: ...

    def most_similar(
        self,
        positive: Term | Iterable[Term] | None = None,
        negative: Term | Iterable[Term] | None = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
        shrinkage: float = DEFAULT_SHRINKAGE,
    ) -> Neighbours | Vectors:
        """The words nearest to a sum of words, vectors or `(word, weight)` pairs.

        The words given are left out. `restrict_vocab` searches only that many of the most frequent
        words. With `topn=None` the result is every score, in the order of `index_to_key`.
        A score is the cosine times `count / (count + shrinkage)`; 0 gives gensim's plain cosine.
        """
        terms = [
            term if isinstance(term, tuple) else (term, sign)
            for sign, given in ((1.0, positive), (-1.0, negative))
            for term in _terms(given)
        ]
        if not terms:
            raise SettingsError("most_similar needs at least one word or vector")
        store = self._store
        with store.held():
            vectors, rows = self._resolve(store, [term for term, _ in terms])
            query = normalized(np.array([[weight for _, weight in terms]], np.float32) @ vectors)
            if topn is None:
                listed = self._listed(store, "rows")[:restrict_vocab]
                cosines = normalized(self._listed(store, "vectors")[:restrict_vocab]) @ query[0]
                return cosines * discounts(store.occurrences(listed), checked_shrinkage(shrinkage))
            return self._nearest(
                store, query, [set(rows.tolist())], topn, restrict_vocab, shrinkage
            )[0]

    def most_similar_many(
        self,
        queries: Iterable[Token | Vectors],
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
        shrinkage: float = DEFAULT_SHRINKAGE,
    ) -> list[Neighbours]:
        """`most_similar` for each of many words or vectors, several times faster per query."""
        store = self._store
        with store.held():
            vectors, rows = self._resolve(store, _terms(queries))
            given = [{row} for row in rows.tolist()]
            return self._nearest(store, normalized(vectors), given, topn, restrict_vocab, shrinkage)

    def similar_by_word(
        self,
        word: Token,
        topn: int = 10,
        restrict_vocab: int | None = None,
        *,
        shrinkage: float = DEFAULT_SHRINKAGE,
    ) -> Neighbours:
        return self.most_similar(
            [word], topn=topn, restrict_vocab=restrict_vocab, shrinkage=shrinkage
        )

    similar_by_key = similar_by_word

    def similar_by_vector(
        self,
        vector: Any,
        topn: int = 10,
        restrict_vocab: int | None = None,
        *,
        shrinkage: float = DEFAULT_SHRINKAGE,
    ) -> Neighbours:
        return self.most_similar(
            [np.asarray(vector, np.float32)],
            topn=topn,
            restrict_vocab=restrict_vocab,
            shrinkage=shrinkage,
        )

    def _resolve(self, store: VectorStore, terms: list[Any]) -> tuple[Vectors, RowIds]:
        """Words become unit vectors, and vectors stay as they are."""
        vectors = np.empty((len(terms), store.vector_size), np.float32)
        rows = np.full(len(terms), NO_ROW)
        words = [i for i, term in enumerate(terms) if _is_token(term)]
        found, rows[words] = self._look_up(store, [terms[i] for i in words])
        vectors[words] = normalized(found)
        for i in set(range(len(terms))).difference(words):
            if np.shape(terms[i]) != (store.vector_size,) or not np.isfinite(terms[i]).all():
                raise SettingsError(f"a query is a word, or {store.vector_size} finite numbers")
            vectors[i] = terms[i]
        return vectors, rows

    def _nearest(
        self,
        store: VectorStore,
        queries: Vectors,
        given: list[set[int]],
        topn: int,
        restrict: int | None,
        shrinkage: float,
    ) -> list[Neighbours]:
        shrinkage = checked_shrinkage(shrinkage)
        if topn < 1 or not given:
            return [[] for _ in given]
        if restrict is None:
            segments = store.discounted_segments(shrinkage)
        else:
            rows = self._listed(store, "rows")[:restrict]
            factors = discounts(store.occurrences(rows), shrinkage)
            segments = [(normalized(store.vectors(rows)), factors, rows)]
        found = neighbours.nearest(segments, queries, topn + max(map(len, given)))
        words = iter(store.words(np.concatenate([rows for rows, _ in found])))
        return [
            [
                (word, score)
                for row, score, word in zip(rows.tolist(), scores.tolist(), words, strict=False)
                if row not in left_out
            ][:topn]
            for (rows, scores), left_out in zip(found, given, strict=True)
        ]

    def tokenize(self, sentence: Sentence) -> list[str]:
        """The tokens that the model sees in a text."""
        return self._store.tokenizer.tokens(sentence)

    def embed(self, sentence: Sentence) -> Vectors:
        """One vector for a text or a list of tokens; zeros if no word of it is known."""
        store = self._store
        with store.held():
            return store.embed_one(sentence)

    def embed_many(self, sentences: Iterable[Sentence]) -> Vectors:
        store = self._store
        with store.held():
            return store.embed(sentences)

    def save_word2vec_format(
        self, path: StrPath, binary: bool = False, *, escape: bool = False
    ) -> None:
        """Write the format that gensim, fastText and word2vec.c read, most frequent word first.

        It cannot hold a word that is empty or contains white space. Such a word is an error, or
        with `escape=True` is percent-encoded.
        """
        word2vec_files.write_word2vec(path, *self.most_frequent(), binary=binary, escape=escape)


def store_of(wv: WordVectors) -> VectorStore:
    """What is behind some vectors, for this library's other packages. It is not public."""
    return wv._store
