"""Search a large vocabulary in a copy of four bits a number, then score the best exactly.

A scan is bound by the speed of memory, and the copy is an eighth of the size. Its rounding error
is known, so a search can tell whether its shortlist was long enough, and lengthens it if not.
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
from onlinew2v.vectors.search.exact import RowIds, Segment, Vectors

logger = logging.getLogger("onlinew2v")

LEAST_NUMBERS = 1 << 24  # Fewer are scanned in a few milliseconds anyway.
_SMALLEST_PART, _LARGEST_PART = 1 << 14, 1 << 18  # Lines. Fewer than the smallest are scanned.
_LINES_AT_A_TIME = 1024
_BITS = 4
_TOP_LEVEL = 2**_BITS - 1
_FIRST_SHORTLIST, _GROWTH = 256, 16
# Gathering a line costs about as much as scanning this many.
_LINES_PER_GATHERED_LINE = 8
# Standard deviations of rounding error to allow for. A neighbour that is right at the edge of
# the shortlist is then missed once in 700 times.
_MARGIN = 3.0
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
    """A run of a segment's lines, scaled, with each number rounded to one of 16 even levels."""

    def __init__(self, segment: Segment, lines: slice) -> None:
        self.lines = lines
        part = segment.take(lines)
        self._scales = part.scales_in_use()
        blocks = [
            slice(first, first + _LINES_AT_A_TIME)
            for first in range(0, len(part.rows), _LINES_AT_A_TIME)
        ]
        scaled = (part.matrix[block] * self._scales[block, None] for block in blocks)
        ranges = np.array([(block.min(axis=0), block.max(axis=0)) for block in scaled])
        self._lowest = ranges[:, 0].min(axis=0)
        self._steps = np.maximum((ranges[:, 1].max(axis=0) - self._lowest) / _TOP_LEVEL, 1e-30)
        codes = [self._encode(part.matrix[block] * self._scales[block, None]) for block in blocks]
        self._index = _fast_scan_index(np.concatenate(codes))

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
        scales = segment.take(self.lines).scales_in_use()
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
        return self.lines.start + found[found >= 0], max(float(bound), 1e-30)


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
        self._parts: list[_Part] = []
        self._growing = threading.Lock()

    def parts_for(self, segment: Segment) -> list[_Part]:
        """Index the segment's new lines, if there are enough, and give the parts within it."""
        with self._growing:
            covered = self._parts[-1].lines.stop if self._parts else 0
            while len(segment.rows) - covered >= _SMALLEST_PART:
                lines = slice(covered, min(covered + _LARGEST_PART, len(segment.rows)))
                self._parts.append(_Part(segment, lines))
                covered = lines.stop
            return [part for part in self._parts if part.lines.stop <= len(segment.rows)]


@dataclass(frozen=True, eq=False)
class _PartInUse:
    part: _Part
    segment: Segment
    growth: float


class CompactSearch:
    """Searches the segments of one version, given the parts that cover the start of each."""

    def __init__(self, segments: list[Segment], parts: list[list[_Part]]) -> None:
        self._parts: list[_PartInUse] = []
        self._tails: list[Segment] = []
        for segment, its_parts in zip(segments, parts, strict=True):
            self._parts += [_PartInUse(p, segment, p.growth_in(segment)) for p in its_parts]
            covered = its_parts[-1].lines.stop if its_parts else 0
            self._tails.append(segment.take(slice(covered, None)))

    def nearest(self, query: Vectors, count: int) -> tuple[RowIds, Vectors]:
        """As `exact.nearest`, for one query."""
        candidates: dict[_PartInUse, Segment] = {}
        doubtful, length = self._parts, max(_FIRST_SHORTLIST, 4 * count)
        while True:
            bounds = {}
            for used in doubtful:
                if shortlist := used.part.shortlist(query, length):
                    candidates[used] = used.segment.take(shortlist[0])
                    bounds[used] = shortlist[1] * used.growth
                else:
                    candidates[used] = used.segment.take(used.part.lines)
            [(rows, scores)] = exact.nearest(
                [*candidates.values(), *self._tails], query[None], count
            )
            worst = scores[-1] if len(scores) == count else -np.inf
            if not (doubtful := [used for used, bound in bounds.items() if bound > worst]):
                return rows, scores
            length *= _GROWTH
