"""Exact nearest neighbours by cosine, for one query or many."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
RowIds = NDArray[np.int64]
NO_ROW = -1

_QUERIES_AT_A_TIME = 512
_SCORES_AT_A_TIME = 1 << 21
_LARGEST_GROUP = 32
_GROUPS_PER_RESULT = 2  # Fewer would give too low a floor.


class Segment(NamedTuple):
    """Vectors to search. A line's score is its product with the query, times its scale."""

    matrix: Vectors
    scales: Vectors
    rows: RowIds  # A line whose row is NO_ROW is ignored.

    def take(self, lines: slice | RowIds) -> Segment:
        return Segment(self.matrix[lines], self.scales[lines], self.rows[lines])

    def without(self, rows: RowIds) -> Segment:
        return self._replace(rows=np.where(np.isin(self.rows, rows), NO_ROW, self.rows))

    def scales_in_use(self) -> Vectors:
        return np.where(self.rows == NO_ROW, np.float32(0), self.scales)

    def scores(self, queries: Vectors) -> Vectors:
        """Lines by queries; minus infinity on lines that are ignored."""
        scores = self.matrix @ queries.T
        scores *= self.scales[:, None]
        scores[np.flatnonzero(self.rows == NO_ROW)] = -np.inf
        return scores


def nearest(segments: list[Segment], queries: Vectors, count: int) -> list[tuple[RowIds, Vectors]]:
    """For each unit query, the `count` nearest rows and their scores, nearest first."""
    least_lines = _LARGEST_GROUP * _GROUPS_PER_RESULT * max(count, 1)
    size = min(max(_SCORES_AT_A_TIME // least_lines, 1), _QUERIES_AT_A_TIME)
    batches = np.split(queries, range(size, len(queries), size))
    return [found for batch in batches if len(batch) for found in _search(segments, batch, count)]


def _search(segments: list[Segment], queries: Vectors, count: int) -> list[tuple[RowIds, Vectors]]:
    """Sorting every score would cost more than computing it, so only the maximum of each small
    group is looked at: the `count` best maxima give a floor, and few groups reach it."""
    step = _SCORES_AT_A_TIME // len(queries)
    floors = np.full(len(queries), np.finfo(np.float32).min)
    found = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0, np.float32))]
    for segment in segments:
        for first in range(0, len(segment.rows), step):
            scores = segment.take(slice(first, first + step)).scores(queries)
            size = min(max(len(scores) // (_GROUPS_PER_RESULT * count), 1), _LARGEST_GROUP)
            groups = len(scores) // size
            # Group g is lines g, g + groups, ..., which lets NumPy reduce along whole rows.
            grouped = scores[: groups * size].reshape(size, groups, len(queries))
            maxima = grouped.max(axis=0)
            if groups > count and (first == 0 or len(queries) == 1):
                floors = np.maximum(floors, np.partition(maxima, -count, axis=0)[-count])
            group, query = np.divmod(np.flatnonzero(maxima >= floors), len(queries))
            member, hit = np.nonzero(grouped[:, group, query] >= floors[query])
            rest, rest_query = np.nonzero(scores[groups * size :] >= floors)
            lines = np.concatenate([member * groups + group[hit], groups * size + rest])
            query = np.concatenate([query[hit], rest_query])
            found.append((query, segment.rows[first + lines], scores[lines, query]))
            if sum(len(part[0]) for part in found[1:]) > 2 * count * len(queries):
                found = [_best(found, count, floors)]
    query, rows, best = _best(found, count, floors)
    ends = np.searchsorted(query, np.arange(len(queries) + 1)).tolist()
    return [(rows[ends[i] : ends[i + 1]], best[ends[i] : ends[i + 1]]) for i in range(len(queries))]


def _best(
    found: list[tuple[RowIds, RowIds, Vectors]], count: int, floors: Vectors
) -> tuple[RowIds, RowIds, Vectors]:
    """Each query's best candidates in order. Raises `floors` to the worst that is still needed."""
    query, rows, scores = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(4.0 * query - scores, kind="stable")
    query, rows, scores = query[order], rows[order], scores[order]
    rank = np.arange(len(query)) - np.searchsorted(query, np.arange(len(floors)))[query]
    floors[query[rank == count - 1]] = scores[rank == count - 1]
    return query[rank < count], rows[rank < count], scores[rank < count]
