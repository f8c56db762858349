"""The part of `WordVectors` that recommends items for baskets."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from onlinew2v.errors import SettingsError
from onlinew2v.text import Token
from onlinew2v.vectors import searching
from onlinew2v.vectors.lookup import Lookup, is_token
from onlinew2v.vectors.searching import known_rows, unit_queries
from onlinew2v.vectors.shrinkage import DEFAULT_SHRINKAGE, checked_shrinkage
from onlinew2v.vectors.store import RowIds, Vectors, VectorStore, normalized

Items = Token | Iterable[Token]


def _lists_of(items: Any) -> tuple[list[Any], bool]:
    """What was given as a list of lists of items, and whether it was one already."""
    given = [items] if is_token(items) else list(items)
    is_nested = bool(given) and all(isinstance(g, Iterable) and not is_token(g) for g in given)
    return (given if is_nested else [given]), is_nested


def _query_for(store: VectorStore, basket: RowIds) -> Vectors:
    rows, repeats = np.unique(basket, return_counts=True)
    return repeats.astype(np.float32) @ normalized(store.vectors(rows))


class Recommending(Lookup):
    def recommend(
        self,
        basket: Items | Iterable[Items],
        topn: int = 10,
        *,
        exclude: Items | Iterable[Items] | None = None,
        among: Items | None = None,
        shrinkage: float = DEFAULT_SHRINKAGE,
    ) -> Any:
        """The items that go best with a basket, with their scores, best first.

        Unknown items are skipped, wherever they are given. A basket's own items are never
        recommended, and a basket in which nothing is known gets an empty list.

        Parameters
        ----------
        basket
            A list of items. For a list of such lists, the result has a list for each, and comes
            several times faster per basket.
        topn
            The most items to recommend for a basket.
        exclude
            Items not to recommend, such as those bought before. With many baskets, either one
            list for all or a list for each.
        among
            The only items that may be recommended, such as those in stock.
        shrinkage
            As in `most_similar`.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> [item for item, _ in wv.recommend(["king", "woman", "unicorn"], topn=2)]
        ['queen', 'man']
        >>> wv.recommend(["king"], exclude=["queen"], among=["queen", "woman"])[0][0]
        'woman'
        >>> [len(found) for found in wv.recommend([["king"], ["unicorn"]], topn=3)]
        [3, 0]
        """
        baskets, is_many = _lists_of(basket)
        exclusions, _ = _lists_of([] if exclude is None else exclude)
        if len(exclusions) not in (1, len(baskets)):
            raise SettingsError(
                f"`exclude` holds {len(exclusions):,} lists for {len(baskets):,} baskets; give one"
                " list for all, or a list for each"
            )
        store, shrinkage = self._store, checked_shrinkage(shrinkage)
        with store.held():
            held = [known_rows(store, items) for items in baskets]
            excluded = [known_rows(store, items) for items in exclusions]
            left_out = [set(rows.tolist()) for rows in held]
            if len(excluded) == len(baskets):
                for rows in reversed(left_out):
                    rows.update(excluded.pop().tolist())
            search = _search_for(store, among, excluded, shrinkage)
            queries = unit_queries(np.array([_query_for(store, rows) for rows in held]))
            found = searching.neighbours_of(store, search, queries, left_out, topn)
        return found if is_many else found[0]


def _search_for(
    store: VectorStore, among: Items | None, excluded: list[RowIds], shrinkage: float
) -> searching.Search:
    """`excluded` holds the rows that no basket may get, if there are any."""
    if among is not None:
        segments = [store.segment_of(np.unique(known_rows(store, among)), shrinkage)]
    elif any(map(len, excluded)):
        segments = store.discounted_segments(shrinkage)
    else:
        return searching.search_of(store, None, shrinkage)
    for rows in excluded:
        segments = [segment.without(rows) for segment in segments]
    return searching.search_among(segments)
