"""A bounded random sample of past sentences.

Sentences are kept as keys, not rows: a word that has left is then simply not found, and a word
admitted since is trained on its earlier occurrences too. They fill pages, each ended by NO_KEY,
and the pages form a reservoir.
"""

from onlinew2v.core.machine.arrays import U64
from onlinew2v.core.machine.hashing import NO_KEY
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.rng import Random, below, uniform
from onlinew2v.core.machine.structs import Struct

PAGE = 1024
MAX_PAGES = 8192
_NO_PAGE = -1


class History(Struct):
    keys: U64
    pages: int  # In use.
    offered: int  # Pages' worth of sentences seen.
    horizon: float  # `offered` counts no higher, so that old pages fade as counts do.
    page: int  # Being written, or _NO_PAGE while this page's worth is passed over.
    written: int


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
