"""What every part of a model's state does for itself: grow, save, restore, check and size.

Most of it follows from the annotations of a part's fields. A part's module also has the function
that creates it, and the compiled functions that rescale it and reset one of its rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.machine.arrays import grown
from onlinew2v.core.machine.structs import Struct

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class ByRow:
    """Marks an array that has `items` items for each row of the vocabulary."""

    saved_as: str | None = None
    items: int = 1


class Stored(Protocol):
    """A checkpoint's arrays. One that an older checkpoint lacks reads as empty."""

    @property
    def names(self) -> Iterable[str]: ...

    def read(self, name: str) -> NDArray[Any]: ...

    def read_into(self, name: str, out: NDArray[Any]) -> NDArray[Any]:
        """Fill the start of `out`, and return that part."""


def require(condition: Any, subject: str) -> None:
    """Kernels do not check indices, so a part checks every one that a file gives it."""
    if not np.all(condition):
        raise ValueError(subject)


def within(values: Any, low: float, high: float) -> bool:
    return bool(np.size(values) == 0 or low <= np.min(values) <= np.max(values) <= high)


class Part(Struct):
    """In every method, `rows` is the number of rows that are in use."""

    def in_use(self, rows: int) -> dict[str, int]:
        """For each array, how many of its items are in use."""
        lengths = {name: len(getattr(self, name)) for name in self.empty_arrays}
        return lengths | {name: rows * mark.items for name, mark in self.marked(ByRow)}

    def memory_bytes(self, rows: int) -> int:
        return sum(getattr(self, name)[:used].nbytes for name, used in self.in_use(rows).items())

    def grow(self, rows: int, capacity: int) -> None:
        """Make room for `capacity` rows. The old arrays stay as they are, so this can be undone."""
        for name, mark in self.marked(ByRow):
            larger = grown(getattr(self, name), capacity * mark.items, rows * mark.items)
            setattr(self, name, larger)

    def detach(self, rows: int) -> None:
        """Go on in copies of the arrays, so that whatever is done to them next can be undone."""
        for name, used in self.in_use(rows).items():
            array = getattr(self, name)
            setattr(self, name, grown(array, len(array), used))

    def clear_rows(self, first: int, stop: int) -> None:
        for name, mark in self.marked(ByRow):
            getattr(self, name)[first * mark.items : stop * mark.items] = 0

    def export(self, rows: int, since: int | None) -> Arrays:
        """The arrays to save. With `since`, a revision, what has not changed may be left out."""
        return {
            mark.saved_as: getattr(self, name)[: rows * mark.items]
            for name, mark in self.marked(ByRow)
            if mark.saved_as
        }

    def restore(self, rows: int, stored: Stored) -> None:
        """Overwrite the arrays with what `export` gave, and check them. The numbers are set."""
        for name, mark in self.marked(ByRow):
            if mark.saved_as:
                stored.read_into(mark.saved_as, getattr(self, name)[: rows * mark.items])
