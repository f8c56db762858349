"""A bounded random sample of past sentences.

Sentences are kept as keys, not rows: a word that has left is then simply not found, and a word
admitted since is trained on its earlier occurrences too. They fill pages, each ended by NO_KEY,
and the pages form a reservoir.
"""

import math

import numpy as np

from onlinew2v.core.machine.arrays import U64, zeros
from onlinew2v.core.machine.hashing import NO_KEY, is_among
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.rng import Random, below, uniform
from onlinew2v.core.machine.structs import SavedInt
from onlinew2v.core.parts.part import Arrays, Part, Stored, require

PAGE = 1024
MAX_PAGES = 8192
_NO_PAGE = -1
_NO_WORD = np.uint64(1)  # Stands for a forgotten word. No word is likely ever to have this key.


class History(Part):
    keys: U64
    pages: int  # In use.
    offered: SavedInt  # Pages' worth of sentences seen.
    horizon: float  # `offered` counts no higher, so that old pages fade as counts do.
    page: SavedInt  # Being written, or _NO_PAGE while this page's worth is passed over.
    written: SavedInt

    def in_use(self, rows: int) -> dict[str, int]:
        return super().in_use(rows) | {"keys": self.pages * PAGE}

    def export(self, rows: int, since: int | None) -> Arrays:
        return super().export(rows, since) | {"history": self.keys[: self.pages * PAGE]}

    def restore(self, rows: int, stored: Stored) -> None:
        super().restore(rows, stored)
        pages = stored.read_into("history", self.keys).reshape(-1, PAGE)
        self.pages = len(pages)
        require(not pages[:, -1].any(), "a page of the history has no end")
        require(_NO_PAGE <= self.page < max(self.pages, 1), "the history's page")
        require(0 <= self.written <= PAGE and bool(self.offered) == bool(self.pages), "the history")


def new_history(is_kept: bool, half_life: float) -> History:
    keys = zeros(MAX_PAGES * PAGE if is_kept else 0, np.uint64)
    return History(keys=keys, horizon=max(half_life / math.log(2) / PAGE, MAX_PAGES))


@inline
def scrub(history: History, sorted_keys: U64) -> None:
    """Take these words out of every past sentence."""
    for at in range(history.pages * PAGE):
        if is_among(sorted_keys, history.keys[at]):
            history.keys[at] = _NO_WORD


@kernel
def remember(history: History, random: Random, keys: U64, start: int, stop: int) -> None:
    if history.offered == 0 or history.written + stop - start >= PAGE:
        history.offered += 1
        history.written = 0
        if history.pages < MAX_PAGES:
            history.page = history.pages
            history.pages += 1
        elif uniform(random) * min(history.offered, history.horizon) < MAX_PAGES:
            history.page = below(random, MAX_PAGES)
            for i in range(PAGE):
                history.keys[history.page * PAGE + i] = NO_KEY
        else:
            history.page = _NO_PAGE
    if history.page != _NO_PAGE:
        for i in range(stop - start):
            history.keys[history.page * PAGE + history.written + i] = keys[start + i]
    history.written += stop - start + 1


@inline
def recall(history: History, random: Random, cursor: int) -> tuple[int, int]:
    """The span of the sentence at `cursor`, or of a random page's first one at a page's end."""
    if cursor % PAGE == 0 or history.keys[cursor] == NO_KEY:
        cursor = below(random, history.pages) * PAGE
    stop = cursor
    while history.keys[stop] != NO_KEY:
        stop += 1
    return cursor, stop
