"""Counts of the recurring words that a full vocabulary has no row for.

The sketch is halved often, to keep one-off ids out, so its counts cannot be compared with those of
admitted words, which fade only by the half-life. A word that recurs is therefore counted here too,
on the vocabulary's own time scale, until it outweighs a word that is held. Pairs of words wait in
the same way to become phrases.

This is a set-associative cache: a key has one bucket, whose most recently seen entry comes first.
"""

import numpy as np

from onlinew2v.core.machine.arrays import F32, F64, U64, power_of_two, zeros
from onlinew2v.core.machine.hashing import NO_KEY
from onlinew2v.core.machine.jit import entry, inline, kernel
from onlinew2v.core.machine.simd import prefetch
from onlinew2v.core.parts.part import Arrays, Part, Stored, require, within

_BUCKET = 8  # Entries, whose keys fill one cache line.


class Waitlist(Part):
    keys: U64
    counts: F32
    is_used: int  # Until then its pages are not touched, and take no memory.

    def __init__(self, name: str, entries: int) -> None:
        super().__init__(keys=zeros(entries, np.uint64), counts=zeros(entries, np.float32))
        self._names = f"{name}_keys", f"{name}_counts"

    def in_use(self, rows: int) -> dict[str, int]:
        return {name: used * self.is_used for name, used in super().in_use(rows).items()}

    def export(self, rows: int, since: int | None) -> Arrays:
        places = np.flatnonzero(self.keys[: len(self.keys) * self.is_used] != NO_KEY)
        return dict(zip(self._names, (self.keys[places], self.counts[places]), strict=True))

    def restore(self, rows: int, stored: Stored) -> None:
        keys, counts = map(stored.read, self._names)
        require(len(keys) == len(counts) and within(counts, 0, 1e38), "the waiting words")
        self.replace(keys, counts)

    def replace(self, keys: U64, counts: F32 | F64) -> None:
        """Hold only these words. Where a bucket cannot hold all, those listed first stay."""
        self.keys, self.counts = zeros(len(self.keys), np.uint64), zeros(len(self.keys), np.float32)
        self.is_used = 0
        if len(keys):
            _put_all(self, keys[::-1].astype(np.uint64), counts[::-1].astype(np.float64))


def new_waitlist(name: str, max_words: int) -> Waitlist:
    entries = power_of_two(min(max(64 * max_words, 1 << 16), max(max_words, 1 << 20), 1 << 24))
    return Waitlist(name, entries)


@inline
def _bucket(waitlist: Waitlist, key: np.uint64) -> int:
    return int(np.int64(key)) & (len(waitlist.keys) - _BUCKET)


@inline
def prefetch_bucket(waitlist: Waitlist, key: np.uint64) -> None:
    prefetch(waitlist.keys, _bucket(waitlist, key))
    prefetch(waitlist.counts, _bucket(waitlist, key))


@kernel
def take(waitlist: Waitlist, key: np.uint64) -> float:
    """Remove a word, and return its count, which is 0 if it was not waiting."""
    keys, counts, first = waitlist.keys, waitlist.counts, _bucket(waitlist, key)
    for at in range(first, first + _BUCKET * waitlist.is_used):
        if keys[at] == key:
            count = float(counts[at])
            for later in range(at + 1, first + _BUCKET):
                keys[later - 1], counts[later - 1] = keys[later], counts[later]
            keys[first + _BUCKET - 1] = NO_KEY
            return count
    return 0.0


@kernel
def put(waitlist: Waitlist, key: np.uint64, count: float) -> None:
    """Add a word that is not waiting. In a full bucket, the one seen longest ago is dropped."""
    keys, counts, first = waitlist.keys, waitlist.counts, _bucket(waitlist, key)
    for at in range(first + _BUCKET - 1, first, -1):
        keys[at], counts[at] = keys[at - 1], counts[at - 1]
    keys[first], counts[first], waitlist.is_used = key, count, 1


@inline
def count_of(waitlist: Waitlist, key: np.uint64) -> float:
    first = _bucket(waitlist, key)
    for at in range(first, first + _BUCKET * waitlist.is_used):
        if waitlist.keys[at] == key:
            return float(waitlist.counts[at])
    return 0.0


@inline
def rescale(waitlist: Waitlist, factor: float) -> None:
    for at in range(len(waitlist.counts) * waitlist.is_used):
        count = waitlist.counts[at] * factor
        waitlist.counts[at] = count if count > 1e-6 else 0.0  # Denormal numbers are slow.


@entry
def _put_all(waitlist: Waitlist, keys: U64, counts: F64) -> None:
    for i in range(len(keys)):
        put(waitlist, keys[i], counts[i])
