"""The arrays of a snapshot, to which each delta appends its lines."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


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


def bounds_of_runs(ends: Column, lines: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where these lines' runs start and stop, in a column that holds all runs end to end."""
    return ends.take(np.maximum(lines - 1, 0)) * (lines > 0), ends.take(lines)


def take_runs(values: Column, ends: Column, lines: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """These lines' runs end to end, and the length of each."""
    starts, stops = bounds_of_runs(ends, lines)
    lengths = stops - starts
    shifts = np.repeat(stops - np.cumsum(lengths), lengths)
    return values.take(shifts + np.arange(len(shifts))), lengths
