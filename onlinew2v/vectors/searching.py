"""Turn what a caller asks for into queries, and what a search finds into words."""

import collections
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from onlinew2v.errors import SettingsError
from onlinew2v.text import spellings
from onlinew2v.vectors.lookup import is_token, look_up
from onlinew2v.vectors.search import exact
from onlinew2v.vectors.store import NO_ROW, RowIds, Segment, Vectors, VectorStore, normalized

Neighbours = list[tuple[str, float]]
Found = tuple[RowIds, Vectors]  # Rows and their scores, best first.
# Given unit queries and a count, it finds that many rows for each.
Search = Callable[[Vectors, int], list[Found]]

_FEW_LEFT_OUT = 32


def terms_of(given: Any) -> list[Any]:
    """One word or vector, or several, as a list."""
    if given is None:
        return []
    is_vector = isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind == "f"
    return [given] if is_vector or is_token(given) else list(given)


def resolve(
    store: VectorStore, terms: Sequence[Any], normalizes: bool = True
) -> tuple[Vectors, RowIds]:
    """The terms' vectors and rows. Words become unit vectors, and vectors stay as they are."""
    vectors = np.empty((len(terms), store.vector_size), np.float32)
    rows = np.full(len(terms), NO_ROW)
    words = [i for i, term in enumerate(terms) if is_token(term)]
    found, rows[words] = look_up(store, [terms[i] for i in words])
    vectors[words] = normalized(found) if normalizes else found
    for i in set(range(len(terms))).difference(words):
        vector = np.asarray(terms[i])
        is_vector = vector.shape == (store.vector_size,) and vector.dtype.kind in "fiu"
        if not (is_vector and (np.abs(vector) <= np.finfo(np.float32).max).all()):
            raise SettingsError(f"a query is a word, or {store.vector_size} finite numbers")
        vectors[i] = vector
    return vectors, rows


def unit_queries(vectors: Any) -> Vectors:
    """In double precision, in which no float32's square overflows or vanishes."""
    return normalized(vectors.astype(np.float64)).astype(np.float32)


def known_rows(store: VectorStore, words: Any) -> RowIds:
    rows = store.find(spellings(words))
    return rows[rows != NO_ROW]


def checked_limit(restrict_vocab: int | None) -> int | None:
    """As in gensim, 0 means no limit."""
    if restrict_vocab is not None and restrict_vocab < 0:
        raise SettingsError(f"`restrict_vocab` must not be negative, but is {restrict_vocab}")
    return restrict_vocab or None


def most_frequent_segment(store: VectorStore, limit: int | None, shrinkage: float) -> Segment:
    """A line for each of the most frequent words, in their order."""
    rows = store.rows_by_frequency()[:limit]
    return store.memoized("frequent", (limit, shrinkage), lambda: store.segment_of(rows, shrinkage))


def search_among(segments: list[Segment]) -> Search:
    return lambda queries, count: exact.nearest(segments, queries, count)


def search_of(
    store: VectorStore, restrict_vocab: int | None, shrinkage: float, is_exact: bool = False
) -> Search:
    if limit := checked_limit(restrict_vocab):
        return search_among([most_frequent_segment(store, limit, shrinkage)])
    if is_exact:
        return search_among(store.discounted_segments(shrinkage))
    return lambda queries, count: store.nearest(queries, count, shrinkage)


def checked_topn(topn: int, store: VectorStore) -> int:
    if not isinstance(topn, numbers.Integral):
        raise SettingsError(f"`topn` must be a whole number, not {topn!r}")
    return min(max(int(topn), 0), len(store))


def best_rows(
    search: Search, queries: Vectors, left_out: Sequence[RowIds], count: int
) -> list[Found]:
    """Each query's `count` best rows but for those in its `left_out`; none for a zero query."""
    # Queries are grouped, so that one which leaves many rows out does not slow all the others.
    groups = collections.defaultdict(list)
    for i in np.flatnonzero(queries.any(axis=1)).tolist() if count else ():
        groups[(len(left_out[i]) // _FEW_LEFT_OUT).bit_length()].append(i)
    best: list[Found] = [(np.zeros(0, np.int64), np.zeros(0, np.float32))] * len(queries)
    for group in groups.values():
        results = search(queries[group], count + max(len(left_out[i]) for i in group))
        for i, (rows, scores) in zip(group, results, strict=True):
            is_unwanted = map(set(left_out[i].tolist()).__contains__, rows.tolist())
            is_kept = ~np.fromiter(is_unwanted, bool, len(rows))
            best[i] = rows[is_kept][:count], scores[is_kept][:count]
    return best


def neighbours_of(
    store: VectorStore, search: Search, queries: Vectors, left_out: Sequence[RowIds], topn: int
) -> list[Neighbours]:
    return spelled_out(store, best_rows(search, queries, left_out, checked_topn(topn, store)))


def spelled_out(store: VectorStore, results: list[Found]) -> list[Neighbours]:
    distinct = list({row for rows, _ in results for row in rows.tolist()})
    word_of = dict(zip(distinct, store.words(np.array(distinct, np.int64)), strict=True))
    return [
        list(zip(map(word_of.__getitem__, rows.tolist()), scores.tolist(), strict=True))
        for rows, scores in results
    ]
