"""Read-only queries on word vectors. Nothing here imports Numba."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np

from onlinew2v import neighbours
from onlinew2v.errors import SettingsError, UnknownWordError
from onlinew2v.storage import formats
from onlinew2v.storage.atomic import StrPath
from onlinew2v.storage.folder import Change, Follower, changes_between
from onlinew2v.table import NO_ROW, Rows, Table, Vectors, unit
from onlinew2v.text import Sentence, Splitter, Token, spelling

Neighbours = list[tuple[str, float]]
Term = Token | Vectors | tuple[Token | Vectors, float]


def _is_token(value: Any) -> bool:
    return isinstance(value, str | int | np.integer)


def _terms(terms: Any) -> list[Any]:
    if terms is None:
        return []
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    return [terms] if is_vector or _is_token(terms) else list(terms)


class WordVectors:
    """Vectors by word, with gensim's names for the queries.

    Get one from `Word2Vec.wv`, which follows the model as it learns, or from `WordVectors.open`.
    Each call sees one consistent state, and returns arrays that never change afterwards. An
    integer stands for its decimal spelling, never for a position.
    """

    def __init__(self, table: Table, follower: Follower | None = None) -> None:
        self._table, self._follower = table, follower
        self._refreshing = threading.Lock()
        self._cache: tuple[object, dict[str, Any]] = None, {}

    @classmethod
    def open(
        cls, directory: StrPath, version: int | None = None, *, tokenizer: Splitter | None = None
    ) -> "WordVectors":
        """Map the newest vectors that `Word2Vec.publish` wrote, or stay pinned to `version`."""
        follower = Follower(directory, version, tokenizer)
        return cls(follower.snapshot, follower)

    def refresh(self) -> bool:
        """Move to the newest published version, unless pinned; true if the version changed.

        On a gap or a damaged file this raises `FormatError` and keeps the last good version.
        """
        return self._follow(self._folder().pinned)

    def pin(self, version: int | None) -> bool:
        """Go to one of `versions` and stay there; `None` follows the newest again."""
        return self._follow(version)

    def _follow(self, version: int | None) -> bool:
        follower = self._folder()
        with self._refreshing:
            before = self._table
            try:
                follower.move_to(version)
            finally:
                self._table = follower.snapshot
            return self._table is not before

    def _folder(self) -> Follower:
        if self._follower is None:
            raise SettingsError("only vectors from WordVectors.open(directory) have versions")
        return self._follower

    @property
    def version(self) -> int | None:
        """The published version that is being read, if these vectors come from a folder."""
        return getattr(self._table, "meta", {}).get("number")

    @property
    def versions(self) -> list[int]:
        """The versions that the folder retains."""
        return self._folder().versions()

    def changes(self, since: "int | WordVectors | None") -> Iterator[Change]:
        """The removals, then the upserts, that lead to these vectors.

        `since` is a retained version, an earlier `snapshot()`, or `None` for all words.
        """
        if since is None or isinstance(since, WordVectors):
            old = None if since is None else since.snapshot()._table
        else:
            old = Follower(self._folder().directory, since, None).snapshot
        return changes_between(old, self.snapshot()._table)

    def snapshot(self) -> "WordVectors":
        """The present vectors, unaffected by later learning or refreshes."""
        table = self._table
        with table.held():
            return WordVectors(table.fixed())

    def __reduce__(self) -> tuple[Any, ...]:
        return WordVectors, (self.snapshot()._table,)

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self):,} words, {self.vector_size} dimensions>"

    @property
    def vector_size(self) -> int:
        return self._table.vector_size

    def __len__(self) -> int:
        table = self._table
        with table.held():
            return len(table)

    def __iter__(self) -> Iterator[str]:
        return iter(self.index_to_key)

    def __contains__(self, word: object) -> bool:
        table = self._table
        with table.held():
            return _is_token(word) and bool(table.find([spelling(word)])[0] != NO_ROW)  # type: ignore[arg-type]

    has_index_for = __contains__

    def __getitem__(self, words: Token | Iterable[Token]) -> Vectors:
        table = self._table
        with table.held():
            vectors, _ = self._look_up(table, [words] if _is_token(words) else words)  # type: ignore[arg-type]
        return vectors[0] if _is_token(words) else vectors

    def get_vector(self, key: Token, norm: bool = False) -> Vectors:
        vectors = self[[key]]
        return (unit(vectors) if norm else vectors)[0]

    @staticmethod
    def _look_up(table: Table, tokens: Iterable[Any]) -> tuple[Vectors, Rows]:
        words = [spelling(token) for token in tokens]
        rows = table.find(words)
        if rows.min(initial=0) != NO_ROW:
            return table.vectors(rows), rows
        if not table.has_subwords:
            raise UnknownWordError(words[rows.argmin()])
        vectors, is_known = np.empty((len(words), table.vector_size), np.float32), rows != NO_ROW
        vectors[is_known] = table.vectors(rows[is_known])
        vectors[~is_known] = table.embed([words[i]] for i in np.flatnonzero(~is_known))
        return vectors, rows

    def _listed(self, table: Table, name: str) -> Any:
        """One of the listings in order of frequency, kept until the table changes."""
        identity, cache = self._cache
        if identity != table.identity():
            rows = table.rows()
            cache = {"rows": rows[np.argsort(-table.counts(rows), kind="stable")]}
            self._cache = table.identity(), cache
        if name == "words" and name not in cache:
            cache[name] = table.words(cache["rows"])
        elif name == "indexes" and name not in cache:
            cache[name] = {word: i for i, word in enumerate(self._listed(table, "words"))}
        elif name == "vectors" and name not in cache:
            cache[name] = table.vectors(cache["rows"])
            cache[name].flags.writeable = False
        return cache[name]

    def _listing(self, name: str) -> Any:
        table = self._table
        with table.held():
            return self._listed(table, name)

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
        return unit(self.vectors)

    def get_index(self, key: Token, default: int | None = None) -> int:
        if (index := self.key_to_index.get(spelling(key), default)) is None:
            raise UnknownWordError(spelling(key))
        return index

    def most_frequent(self, count: int | None = None) -> tuple[list[str], Vectors]:
        """Words and their vectors from one and the same state, most frequent first."""
        table = self._table
        with table.held():
            rows = self._listed(table, "rows")[:count]
            return table.words(rows), table.vectors(rows)

    def similarity(self, w1: Token, w2: Token) -> float:
        first, second = unit(self[[w1, w2]])
        return float(first @ second)

    def distance(self, w1: Token, w2: Token) -> float:
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Sequence[Token], ws2: Sequence[Token]) -> float:
        """The cosine between the means of two lists of words."""
        if not (len(ws1) and len(ws2)):
            raise SettingsError("n_similarity needs two lists that are not empty")
        halves = np.split(self[[*ws1, *ws2]], [len(ws1)])
        first, second = unit(np.array([half.mean(axis=0) for half in halves]))
        return float(first @ second)

    def doesnt_match(self, words: Iterable[Token]) -> str:
        """The word that is farthest from the mean of those that are known."""
        known = [spelling(word) for word in words if word in self]
        if not known:
            raise SettingsError("doesnt_match needs at least one word of the vocabulary")
        vectors = unit(self[known])
        return known[(vectors @ vectors.mean(axis=0)).argmin()]

    @overload
    def most_similar(
        self,
        positive: Any = ...,
        negative: Any = ...,
        topn: int = ...,
        *,
        restrict_vocab: int | None = ...,
    ) -> Neighbours: ...

    @overload
    def most_similar(
        self,
        positive: Any = ...,
        negative: Any = ...,
        *,
        topn: None,
        restrict_vocab: int | None = ...,
    ) -> Vectors: ...

    def most_similar(
        self,
        positive: Term | Iterable[Term] | None = None,
        negative: Term | Iterable[Term] | None = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> Neighbours | Vectors:
        """The words nearest to a sum of words, vectors or `(word, weight)` pairs.

        The words given are left out. `restrict_vocab` searches only that many of the most frequent
        words. With `topn=None` the result is every cosine, in the order of `index_to_key`.
        """
        terms = [
            term if isinstance(term, tuple) else (term, sign)
            for sign, given in ((1.0, positive), (-1.0, negative))
            for term in _terms(given)
        ]
        if not terms:
            raise SettingsError("most_similar needs at least one word or vector")
        table = self._table
        with table.held():
            vectors, rows = self._resolve(table, [term for term, _ in terms])
            query = unit(np.array([[weight for _, weight in terms]], np.float32) @ vectors)
            if topn is None:
                return unit(self._listed(table, "vectors")[:restrict_vocab]) @ query[0]
            return self._nearest(table, query, [set(rows.tolist())], topn, restrict_vocab)[0]

    def most_similar_many(
        self,
        queries: Iterable[Token | Vectors],
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> list[Neighbours]:
        """`most_similar` for each of many words or vectors, several times faster per query."""
        table = self._table
        with table.held():
            vectors, rows = self._resolve(table, _terms(queries))
            given = [{row} for row in rows.tolist()]
            return self._nearest(table, unit(vectors), given, topn, restrict_vocab)

    def similar_by_word(
        self, word: Token, topn: int = 10, restrict_vocab: int | None = None
    ) -> Neighbours:
        return self.most_similar([word], topn=topn, restrict_vocab=restrict_vocab)

    similar_by_key = similar_by_word

    def similar_by_vector(
        self, vector: Any, topn: int = 10, restrict_vocab: int | None = None
    ) -> Neighbours:
        return self.most_similar(
            [np.asarray(vector, np.float32)], topn=topn, restrict_vocab=restrict_vocab
        )

    def _resolve(self, table: Table, terms: list[Any]) -> tuple[Vectors, Rows]:
        """Words become unit vectors, and vectors stay as they are."""
        vectors = np.empty((len(terms), table.vector_size), np.float32)
        rows = np.full(len(terms), NO_ROW)
        words = [i for i, term in enumerate(terms) if _is_token(term)]
        found, rows[words] = self._look_up(table, [terms[i] for i in words])
        vectors[words] = unit(found)
        for i in set(range(len(terms))).difference(words):
            if np.shape(terms[i]) != (table.vector_size,) or not np.isfinite(terms[i]).all():
                raise SettingsError(f"a query is a word, or {table.vector_size} finite numbers")
            vectors[i] = terms[i]
        return vectors, rows

    def _nearest(
        self, table: Table, queries: Vectors, given: list[set[int]], topn: int, restrict: int | None
    ) -> list[Neighbours]:
        if topn < 1 or not given:
            return [[] for _ in given]
        if restrict is None:
            segments = table.segments()
        else:
            rows = self._listed(table, "rows")[:restrict]
            segments = [(unit(table.vectors(rows)), None, rows)]
        found = neighbours.nearest(segments, queries, topn + max(map(len, given)))
        words = iter(table.words(np.concatenate([rows for rows, _ in found])))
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
        return self._table.tokenizer.tokens(sentence)

    def embed(self, sentence: Sentence) -> Vectors:
        """One vector for a text or a list of tokens; zeros if no word of it is known."""
        table = self._table
        with table.held():
            return table.embed_one(sentence)

    def embed_many(self, sentences: Iterable[Sentence]) -> Vectors:
        table = self._table
        with table.held():
            return table.embed(sentences)

    def save_word2vec_format(
        self, path: StrPath, binary: bool = False, *, escape: bool = False
    ) -> None:
        """Write the format that gensim, fastText and word2vec.c read, most frequent word first.

        It cannot hold a word that is empty or contains white space. Such a word is an error, or
        with `escape=True` is percent-encoded.
        """
        formats.write_word2vec(path, *self.most_frequent(), binary=binary, escape=escape)
