"""The part of `WordVectors` that recommends items for baskets."""

import numbers
from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from onlinew2v.errors import SettingsError
from onlinew2v.text import Token, spellings
from onlinew2v.vectors import searching
from onlinew2v.vectors.lookup import Lookup, is_token
from onlinew2v.vectors.searching import Found, Neighbours, known_rows, unit_queries
from onlinew2v.vectors.shrinkage import checked_shrinkage, discounts
from onlinew2v.vectors.store import RowIds, Vectors, VectorStore, normalized

Items = Token | Iterable[Token]

# These three were set on purchase histories. What sells well is more likely to be bought, so
# shrinkage is stronger than for neighbours.
DEFAULT_RECENCY = 0.6
RECOMMENDING_SHRINKAGE = 20.0
_TEMPERATURE = 0.2  # A cosine that is higher by this much counts e times as much.

_REFERENCE_ITEMS = 2048
_LEAST_CANDIDATES, _CANDIDATES_PER_RESULT = 200, 4
_BASKETS_AT_A_TIME = _ITEMS_AT_A_TIME = 512


def _closeness(units: Vectors, others: Vectors) -> Vectors:
    return np.exp(units @ others.T / np.float32(_TEMPERATURE))


def _crowding(store: VectorStore, rows: RowIds, units: Vectors) -> Vectors:
    """How close these items are to popular ones. Some are hubs, which are near to everything."""

    def start() -> tuple[Vectors, Vectors]:
        listed = store.rows_by_frequency()
        references = normalized(store.vectors(listed[:_REFERENCE_ITEMS]))
        return references, np.zeros(listed.max(initial=0) + 1, np.float32)

    references, known = store.memoized("crowding", None, start)
    new = np.flatnonzero(known[rows] == 0)
    for first in range(0, len(new), _ITEMS_AT_A_TIME):
        block = new[first : first + _ITEMS_AT_A_TIME]
        known[rows[block]] = _closeness(units[block], references).mean(axis=1)
    return known[rows]


class _Basket(NamedTuple):
    """A basket's distinct known items, and their weights, which add up to 1."""

    rows: RowIds
    units: Vectors
    weights: Vectors

    @classmethod
    def of(cls, store: VectorStore, items: Any, recency: float) -> _Basket:
        listed = known_rows(store, items)
        ages = np.zeros(len(listed)) if isinstance(items, Set) else np.arange(len(listed))[::-1]
        rows, places = np.unique(listed, return_inverse=True)
        totals = np.bincount(places, recency**ages, len(rows))
        weights = (totals / (totals.sum() or 1)).astype(np.float32)
        return cls(rows, normalized(store.vectors(rows)), weights)

    def rank(self, store: VectorStore, candidates: RowIds, shrinkage: float, topn: int) -> Found:
        """Score by a soft maximum of the cosines, so that one close match counts for much."""
        units = normalized(store.vectors(candidates))
        votes = np.zeros(len(candidates))
        for first in range(0, len(self.rows), _ITEMS_AT_A_TIME):
            block = slice(first, first + _ITEMS_AT_A_TIME)
            votes += _closeness(units, self.units[block]) @ self.weights[block]
        votes *= discounts(store.occurrences(candidates), shrinkage)
        votes /= np.sqrt(_crowding(store, candidates, units))
        best = np.argsort(-votes, kind="stable")[:topn]
        scores = _TEMPERATURE * np.log(np.maximum(votes[best], np.finfo(float).tiny))
        return candidates[best], scores.astype(np.float32)


def _lists_of(given: Any, name: str) -> tuple[list[Collection[str]], bool]:
    """An argument as a list of lists of items, and whether it was one already."""
    if is_token(given) or isinstance(given, Mapping | Set) or not isinstance(given, Iterable):
        return [_items_of(given, name)], False
    given = list(given)
    if given and all(isinstance(items, Iterable) and not is_token(items) for items in given):
        return [_items_of(items, name) for items in given], True
    return [_items_of(given, name)], False


def _items_of(given: Any, name: str) -> Collection[str]:
    """Refuses what would otherwise pass for a list of unknown items."""
    if isinstance(given, str) and len(given.split()) > 1:
        raise SettingsError(f"`{name}` takes a list of items, not a text; split it first")
    is_pair = isinstance(given, tuple) and len(given) == 2
    is_weighted = is_pair and isinstance(given[0], str) and isinstance(given[1], numbers.Real)
    if is_weighted or isinstance(given, Mapping):
        raise SettingsError(f"`{name}` takes a list of items alone, without weights or scores")
    try:
        items = spellings(given)
    except TypeError:
        raise SettingsError(
            f"`{name}` takes a list of items, each a string or an integer"
        ) from None
    return set(items) if isinstance(given, Set) else items


class Recommending(Lookup):
    def recommend(
        self,
        basket: Items | Iterable[Items],
        topn: int = 10,
        *,
        exclude: Items | Iterable[Items] | None = None,
        among: Items | None = None,
        recency: float = DEFAULT_RECENCY,
        shrinkage: float = RECOMMENDING_SHRINKAGE,
    ) -> Any:
        """The items that go best with a basket, with their scores, best first.

        Unknown items are skipped, wherever they are given. A basket's own items are never
        recommended, and a basket in which nothing is known gets an empty list.

        Parameters
        ----------
        basket
            A list of items, the latest last. For a list of such lists, the result has a list for
            each, and comes faster per basket.
        topn
            The most items to recommend for a basket.
        exclude
            Items not to recommend, such as those bought before. With many baskets, either one
            list for all or a list for each.
        among
            The only items that may be recommended, such as those in stock. All baskets share it.
        recency
            The weight of each item against the one after it. Use 1, or pass a set, where the order
            means nothing.
        shrinkage
            Favours popular items: an item's votes are multiplied by `count / (count + shrinkage)`.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> [item for item, _ in wv.recommend(["woman", "king", "unicorn"], topn=2)]
        ['queen', 'man']
        >>> wv.recommend(["king"], exclude=["queen"], among=["queen", "woman"])[0][0]
        'woman'
        >>> [len(found) for found in wv.recommend([["king"], ["unicorn"]], topn=3)]
        [3, 0]
        """
        baskets, is_many = _lists_of(basket, "basket")
        exclusions, is_for_each = _lists_of([] if exclude is None else exclude, "exclude")
        if is_for_each and len(exclusions) != len(baskets):
            raise SettingsError(
                f"`exclude` holds {len(exclusions):,} lists for {len(baskets):,} baskets; give one"
                " list for all, or a list for each"
            )
        if not (isinstance(recency, numbers.Real) and 0 <= recency <= 1):
            raise SettingsError(f"`recency` must be a number from 0 to 1, not {recency!r}")
        allowed = None if among is None else _items_of(among, "among")
        store, shrinkage = self._store, checked_shrinkage(shrinkage)
        results: list[Neighbours] = []
        with store.held():
            topn = searching.checked_topn(topn, store)
            excluded = [known_rows(store, items) for items in exclusions]
            for_all = np.zeros(0, np.int64)
            if len(excluded) < len(baskets):
                for_all, excluded = excluded[0], [for_all] * len(baskets)
            search = _search_for(store, allowed, for_all, shrinkage)
            for first in range(0, len(baskets), _BASKETS_AT_A_TIME):
                batch = slice(first, first + _BASKETS_AT_A_TIME)
                held = [_Basket.of(store, items, recency) for items in baskets[batch]]
                results += _recommend(store, search, held, excluded[batch], shrinkage, topn)
        return results if is_many else results[0]


def _recommend(
    store: VectorStore,
    search: searching.Search,
    baskets: list[_Basket],
    excluded: list[RowIds],
    shrinkage: float,
    topn: int,
) -> list[Neighbours]:
    """Find candidates near the mean of each basket, and let its items rank them."""
    queries = unit_queries(np.array([basket.weights @ basket.units for basket in baskets]))
    left_out = [np.append(b.rows, rows) for b, rows in zip(baskets, excluded, strict=True)]
    count = max(_LEAST_CANDIDATES, _CANDIDATES_PER_RESULT * topn)
    candidates = searching.best_rows(search, queries, left_out, count)
    ranked = [
        basket.rank(store, rows, shrinkage, topn)
        for basket, (rows, _) in zip(baskets, candidates, strict=True)
    ]
    return searching.spelled_out(store, ranked)


def _search_for(
    store: VectorStore, among: Items | None, excluded: RowIds, shrinkage: float
) -> searching.Search:
    if among is not None:
        segments = [store.segment_of(np.unique(known_rows(store, among)), shrinkage)]
    elif len(excluded):
        segments = store.discounted_segments(shrinkage)
    else:
        return searching.search_of(store, None, shrinkage)
    return searching.search_among([segment.without(excluded) for segment in segments])
