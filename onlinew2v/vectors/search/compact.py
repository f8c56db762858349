"""Search a large vocabulary in a copy of four bits a number, then score the best exactly.

A scan is bound by the speed of memory, and the copy is an eighth of the size. Its rounding error
is known, so a search can tell whether its shortlist was long enough, and lengthens it if not.
Shrinkage puts a ceiling on a rare word's score, so the parts of rare words are often passed over.
"""

import functools
import logging
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from onlinew2v.errors import MissingExtraError
from onlinew2v.extras import require
from onlinew2v.vectors.search import exact
from onlinew2v.vectors.search.exact import NO_ROW, RowIds, Segment, Vectors

logger = logging.getLogger("onlinew2v")

LEAST_NUMBERS = 1 << 24  # Fewer are scanned in a few milliseconds anyway.
_SMALLEST_PART, _LARGEST_PART = 1 << 14, 1 << 18  # Lines. Fewer than the smallest are scanned.
_LINES_AT_A_TIME = 1024
_BITS = 4
_TOP_LEVEL = 2**_BITS - 1
_FIRST_SHORTLIST, _GROWTH = 256, 16
# Gathering a line costs about as much as scanning this many.
_LINES_PER_GATHERED_LINE = 8
_MOST_GATHERED_LINES = 1 << 16  # In place of a copy of more, all vectors are scanned.
# Standard deviations of rounding error to allow for. A neighbour that is right at the edge of
# the shortlist is then missed once in 700 times.
_MARGIN = 3.0
# A part waits for the others' results unless its ceiling is above this share of the highest.
_CLEAR_SHARE = 0.7
_ROUNDING = 1.0001  # A computed cosine can be a little over 1.
# Faiss rounds each dimension's products to 8 bits and adds them in 16.
_LARGEST_PRODUCT, _LARGEST_SUM = 2**8 - 1, 2**16 - 1


@functools.cache
def load_faiss() -> Any:
    """The module, or `None` if it is not installed, which is logged once."""
    try:
        return require("faiss", "index")
    except MissingExtraError as error:
        logger.warning("every query scans all vectors, which is several times slower: %s", error)
        return None


class _Part:
    """Some of a segment's lines, scaled, with each number rounded to one of 16 even levels."""

    def __init__(self, segment: Segment, lines: RowIds) -> None:
        self.lines = lines
        self._scales = self._scales_in(segment)
        blocks = [
            slice(first, first + _LINES_AT_A_TIME)
            for first in range(0, len(lines), _LINES_AT_A_TIME)
        ]

        def scaled(block: slice) -> Vectors:
            return segment.matrix.take(lines[block], 0) * self._scales[block, None]

        ranges = np.array([(block.min(axis=0), block.max(axis=0)) for block in map(scaled, blocks)])
        self._lowest = ranges[:, 0].min(axis=0)
        self._steps = np.maximum((ranges[:, 1].max(axis=0) - self._lowest) / _TOP_LEVEL, 1e-30)
        codes = [self._encode(scaled(block)) for block in blocks]
        self._index = _fast_scan_index(np.concatenate(codes))

    def _scales_in(self, segment: Segment) -> Vectors:
        is_held = segment.rows[self.lines] != NO_ROW
        return np.where(is_held, segment.scales[self.lines], np.float32(0))

    def _encode(self, scaled: Vectors) -> Any:
        """Two dimensions to a byte."""
        scaled -= self._lowest
        scaled /= self._steps
        levels = np.rint(scaled, out=scaled).astype(np.uint8)
        codes = levels[:, 0::2].copy()
        codes[:, : levels.shape[1] // 2] |= levels[:, 1::2] << _BITS
        return codes

    def growth_in(self, segment: Segment) -> float:
        """The most by which a line's scale has been multiplied since the part was made."""
        scales = self._scales_in(segment)
        with np.errstate(divide="ignore"):
            growths = np.divide(scales, self._scales, out=np.zeros_like(scales), where=scales > 0)
        return float(growths.max())

    def shortlist(self, query: Vectors, length: int) -> tuple[RowIds, float] | None:
        """The lines that seem best, and a score that no other is likely to reach.

        `None` if a scan of the whole part is as quick, or is the only safe way.
        """
        weights = np.zeros((1, self._index.d), np.float32)
        weights[0, : len(query)] = query * self._steps
        largest = np.abs(weights).max()
        may_overflow = np.abs(weights).sum() * _LARGEST_PRODUCT >= largest * _LARGEST_SUM
        if may_overflow or length * _LINES_PER_GATHERED_LINE > len(self._scales):
            return None
        estimates, found = self._index.search(weights, length)
        # A rounding error is uniform over its step, so its variance is a twelfth of step squared.
        product_step = largest * _TOP_LEVEL / _LARGEST_PRODUCT
        deviation = np.sqrt((np.vdot(weights, weights) + len(query) * product_step**2) / 12)
        bound = estimates.min() + query @ self._lowest + _MARGIN * deviation
        return self.lines[found[found >= 0]], max(float(bound), 1e-30)


def _fast_scan_index(codes: Any) -> Any:
    """A product quantizer whose every dimension has the centroids 0 to 15, so none is trained."""
    faiss, dimensions = load_faiss(), 2 * codes.shape[1]
    plain = faiss.IndexPQ(dimensions, dimensions, _BITS, faiss.METRIC_INNER_PRODUCT)
    centroids = np.tile(np.arange(_TOP_LEVEL + 1, dtype=np.float32), dimensions)
    faiss.copy_array_to_vector(centroids, plain.pq.centroids)
    plain.is_trained = True
    plain.add_sa_codes(codes)
    index = faiss.IndexPQFastScan(plain)
    index.orig_codes = None  # They belong to `plain`, which is about to be freed.
    return index


class CompactIndex:
    """The parts of one segment. Its lines are only ever appended to, so versions share them."""

    def __init__(self) -> None:
        self._runs: list[tuple[int, list[_Part]]] = []  # Where each stops, and its parts.
        self._growing = threading.Lock()

    def parts_for(self, segment: Segment, ceilings: Vectors) -> tuple[list[_Part], int]:
        """Index the segment's new lines, if there are enough.

        Returns the parts within the segment, and how many of its first lines they cover.
        """
        with self._growing:
            covered = self._runs[-1][0] if self._runs else 0
            if len(segment.rows) - covered >= _SMALLEST_PART:
                # Words with like ceilings share a part, so that a search can pass over it.
                lines = covered + np.argsort(-ceilings[covered:], kind="stable")
                groups = np.array_split(lines, -(-len(lines) // _LARGEST_PART))
                parts = [_Part(segment, np.sort(group)) for group in groups]
                self._runs.append((len(segment.rows), parts))
            runs = [(stop, parts) for stop, parts in self._runs if stop <= len(segment.rows)]
        return [part for _, parts in runs for part in parts], runs[-1][0] if runs else 0


def ceilings_of(discounted: Segment, plain: Segment) -> Vectors:
    """The score that each line would have at a cosine of 1."""
    scales = discounted.scales_in_use()
    return np.divide(scales, plain.scales, out=np.zeros_like(scales), where=scales > 0)


@dataclass(frozen=True, eq=False)
class _PartInUse:
    part: _Part
    segment: Segment
    growth: float
    ceiling: float


class CompactSearch:
    """Searches the segments of one version."""

    def __init__(self) -> None:
        self._parts: list[_PartInUse] = []
        self._segments: list[Segment] = []
        self._tails: list[Segment] = []

    def add(self, segment: Segment, ceilings: Vectors, parts: list[_Part], covered: int) -> None:
        """Include a segment, whose first `covered` lines are in these parts."""
        for part in parts:
            ceiling = float(ceilings[part.lines].max()) * _ROUNDING
            self._parts.append(_PartInUse(part, segment, part.growth_in(segment), ceiling))
        self._segments.append(segment)
        self._tails.append(segment.take(slice(covered, None)))

    def nearest(self, query: Vectors, count: int) -> tuple[RowIds, Vectors]:
        """As `exact.nearest`, for one query."""
        candidates: dict[_PartInUse, Segment] = {}
        bounds = {used: used.ceiling for used in self._parts}  # On the scores not yet seen.
        lengths = dict.fromkeys(bounds, max(_FIRST_SHORTLIST, 4 * count))
        worst = _CLEAR_SHARE * max(bounds.values(), default=0)
        doubtful = [used for used, bound in bounds.items() if bound > worst]
        while True:
            for used in doubtful:
                shortlist = used.part.shortlist(query, lengths[used])
                if shortlist is None and len(used.part.lines) > _MOST_GATHERED_LINES:
                    return exact.nearest(self._segments, query[None], count)[0]
                lines, bound = shortlist or (used.part.lines, -np.inf)
                candidates[used] = used.segment.take(lines)
                bounds[used] = min(bound * used.growth, used.ceiling) if shortlist else bound
                lengths[used] *= _GROWTH
            [(rows, scores)] = exact.nearest(
                [*candidates.values(), *self._tails], query[None], count
            )
            worst = scores[-1] if len(scores) == count else -np.inf
            if not (doubtful := [used for used, bound in bounds.items() if bound > worst]):
                return rows, scores
