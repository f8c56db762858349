"""The arrays of a snapshot, to which each delta appends its lines."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array


class Column:
    """A base array followed by appended lines.

    Appending never changes a line, so versions share one column and each reads only its own part.
    """

    def __init__(self, base: NDArray[Any]) -> None:
        self.base, self.extra, self.used = base, np.empty_like(base[:0]), 0

    def __len__(self) -> int:
        return len(self.base) + self.used

    def append(self, lines: NDArray[Any]) -> None:
        needed = self.used + len(lines)
        if needed > len(self.extra):
            larger = np.zeros(
                (max(2 * needed, len(self.base) // 2), *self.base.shape[1:]), self.base.dtype
            )
            larger[: self.used] = self.extra[: self.used]
            self.extra = larger
        self.extra[self.used : needed] = lines
        self.used = needed

    def take(self, lines: NDArray[Any]) -> NDArray[Any]:
        if not self.used:
            return self.base.take(lines, axis=0)
        if not len(self.base):
            return self.extra.take(lines, axis=0)
        taken, is_extra = self.base.take(lines, axis=0, mode="clip"), lines >= len(self.base)
        taken[is_extra] = self.extra.take(lines[is_extra] - len(self.base), axis=0)
        return taken

    def at(self, line: int) -> Any:
        """One line, which is far quicker than `take`."""
        return self.base[line] if line < len(self.base) else self.extra[line - len(self.base)]

    def sums(self, lines: NDArray[Any], weights: NDArray[Any], bounds: NDArray[Any]) -> Any:
        """`weighted_sums` of this column."""
        if not self.used:
            return weighted_sums(self.base, lines, weights, bounds)
        sums = np.zeros((len(bounds) - 1, *self.base.shape[1:]), self.base.dtype)
        for part, first in ((self.base, 0), (self.extra, len(self.base))):
            its = np.flatnonzero((lines >= first) & (lines < first + len(part)))
            sums += weighted_sums(part, lines[its] - first, weights[its], its.searchsorted(bounds))
        return sums


def weighted_sums(
    matrix: NDArray[Any], lines: NDArray[Any], weights: NDArray[Any], bounds: NDArray[Any]
) -> NDArray[Any]:
    """For each two bounds, the sum of the lines between them times their weights, in order."""
    members = weights, lines.astype(np.int32, copy=False), bounds.astype(np.int32)
    return csr_array(members, (len(bounds) - 1, len(matrix))) @ matrix


def bounds_of_runs(ends: Column, lines: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where these lines' runs start and stop, in a column that holds all runs end to end."""
    return ends.take(np.maximum(lines - 1, 0)) * (lines > 0), ends.take(lines)


def take_runs(values: Column, ends: Column, lines: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """These lines' runs end to end, and the length of each."""
    starts, stops = bounds_of_runs(ends, lines)
    lengths = stops - starts
    shifts = np.repeat(stops - np.cumsum(lengths), lengths)
    return values.take(shifts + np.arange(len(shifts))), lengths


def run_at(values: Column, ends: Column, line: int) -> NDArray[Any]:
    """One line's run."""
    start, stop, based = int(ends.at(line - 1)) if line else 0, int(ends.at(line)), len(values.base)
    return values.base[start:stop] if start < based else values.extra[start - based : stop - based]
