"""Embed one sentence without Numba or subwords, straight from a snapshot's own vectors.

A call of NumPy costs a tenth of what a live model takes for a whole sentence. So a dict holds each
word's place as bytes, which one join turns into an array. A word's place is its line less the
length of the base: it counts back from the end of the base, or forward in the appended lines.
"""

import bisect
import functools
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.vectors.parts.columns import Column
from onlinew2v.vectors.parts.weighing import Weights
from onlinew2v.vectors.parts.word_table import LINE, Pool, join, ones, packed
from onlinew2v.vectors.store import RowIds, Vectors

if TYPE_CHECKING:
    from onlinew2v.vectors.snapshot import Snapshot

Places = dict[str, bytes]

_WORDS_AT_A_TIME = 1 << 14  # Other threads get their turn in between.


def places_of(snapshot: Snapshot) -> Places:
    """Every word's place."""
    return _with_rows({}, snapshot, snapshot.rows())


def updated_places(places: Places, old: Snapshot, new: Snapshot) -> Places:
    """The places of `new`, from those of a version that has the same columns."""
    places = places.copy()
    for word in old.words(old.rows_unlike(new)):
        places.pop(word, None)
    return _with_rows(places, new, new.rows_unlike(old))


def _with_rows(places: Places, snapshot: Snapshot, rows: RowIds) -> Places:
    # In this order, the words that texts use most share the CPU's cache lines.
    rows = rows[np.argsort(-snapshot.counts(rows))]
    for first in range(0, len(rows), _WORDS_AT_A_TIME):
        some = rows[first : first + _WORDS_AT_A_TIME]
        found = snapshot.line_of_row[some] - len(snapshot.columns["vectors"].base)
        places.update(zip(snapshot.words(some), packed(found), strict=True))
    return places


def pool_of(places: Places, vectors: Column, weights: Weights) -> Pool:
    """The mean for at most `MOST_TOKENS`."""
    # Looking these up in each call would add a tenth to its time, and `strict=` slows `map` too.
    place_of: Any = places.get
    nothing, as_array, take = itertools.repeat(b""), np.frombuffer, _taker(vectors)

    def mean(tokens: list[str]) -> Vectors:
        found = take(as_array(join(map(place_of, tokens, nothing)), LINE), 0)  # noqa: B912
        return _equal_shares(len(found)).dot(found)

    if weights.are_equal:
        return mean
    take_weights = np.roll(weights.of_line, -len(vectors.base)).take

    def weighted_mean(tokens: list[str]) -> Vectors:
        its_places = as_array(join(map(place_of, tokens, nothing)), LINE)  # noqa: B912
        found = take(its_places, 0)
        its_weights = take_weights(its_places)
        return its_weights.dot(found) / (sum(its_weights.tolist()) or 1)

    return weighted_mean


def _taker(vectors: Column) -> Callable[[NDArray[Any], int], Vectors]:
    """Like an array's `take`, for places. It may sort them, and gives the vectors in that order."""
    from_base, from_extra = vectors.base.take, vectors.extra.take
    if not vectors.used:
        return from_base

    def take(places: NDArray[Any], axis: int) -> Vectors:
        places.sort()
        in_base = bisect.bisect_left(places.data, 0)
        appended = from_extra(places[in_base:], axis)
        if not in_base:
            return appended
        return np.concatenate((from_base(places[:in_base], axis), appended))

    return take


@functools.cache
def _equal_shares(count: int) -> Vectors:
    return ones(count) / np.float32(count)
