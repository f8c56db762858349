"""The difference between two sets of vectors, for keeping a copy in step."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from onlinew2v.vectors.snapshot import Snapshot
from onlinew2v.vectors.store import NO_ROW, Vectors, VectorStore

_WORDS_AT_A_TIME = 4096


class Change(NamedTuple):
    """A word with its new vector, or with `None` if it was removed."""

    word: str
    vector: Vectors | None


def changes_between(old: VectorStore | None, new: VectorStore) -> Iterator[Change]:
    """The removals, then the upserts, that turn `old` into `new`."""
    old_rows, new_rows = (np.zeros(0, np.int64) if old is None else old.rows()), new.rows()
    if isinstance(old, Snapshot) and isinstance(new, Snapshot) and old.shares_base_with(new):
        old_rows, new_rows = old.rows_unlike(new), new.rows_unlike(old)
    for rows in np.array_split(old_rows, len(old_rows) // _WORDS_AT_A_TIME + 1):
        words = [] if old is None else old.words(rows)
        yield from (Change(words[i], None) for i in np.flatnonzero(new.find(words) == NO_ROW))
    for rows in np.array_split(new_rows, len(new_rows) // _WORDS_AT_A_TIME + 1):
        words, vectors, differs = new.words(rows), new.vectors(rows), np.ones(len(rows), bool)
        if old is not None and old.vector_size == new.vector_size:
            before = old.find(words)
            was_held = before != NO_ROW
            differs[was_held] = (old.vectors(before[was_held]) != vectors[was_held]).any(axis=1)
        yield from (Change(words[i], vectors[i]) for i in np.flatnonzero(differs))
