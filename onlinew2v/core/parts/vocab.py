"""The admitted words: their rows, spellings and counts."""

from typing import Annotated

import numpy as np

from onlinew2v.core.machine.arrays import F64, I32, I64, U8, U64, grown, power_of_two, zeros
from onlinew2v.core.machine.hashing import HASH_OVERREAD, NO_KEY, token_key
from onlinew2v.core.machine.jit import adopt, entry, inline, kernel
from onlinew2v.core.machine.rng import Random, below
from onlinew2v.core.machine.structs import SavedInt
from onlinew2v.core.parts.part import Arrays, ByRow, Part, Stored, require, within

NO_ROW = -1
_VICTIM_DRAWS = 4
_FREE = -1  # In a file, the length of the word in a row that holds none.
_LEAST_COUNT = 1e-30
_SPARE_ARENA_BYTES = 1 << 18


class Vocab(Part):
    cap: int
    size: int  # Words held now.
    extent: int  # Rows ever used. Those that hold no word have NO_KEY and are listed in `free`.
    victim: SavedInt  # The rarest word that the search for a victim has met.
    keys: Annotated[U64, ByRow()]
    counts: Annotated[F64, ByRow("counts")]
    frozen: Annotated[U8, ByRow("frozen")]
    free: Annotated[I32, ByRow()]
    named: Annotated[I64, ByRow()]  # The revision at which each row last changed its word.
    # Row r is spelled arena[starts[r] : starts[r] + lengths[r]].
    starts: Annotated[I64, ByRow()]
    lengths: Annotated[I32, ByRow()]
    arena: U8
    arena_used: int
    # A hash table with linear probing, at most half full. It holds row + 1, so that zero is empty.
    slots: I32

    def in_use(self, rows: int) -> dict[str, int]:
        return super().in_use(rows) | {"arena": self.arena_used}

    def memory_bytes(self, rows: int) -> int:
        """Without the slots that a large batch has reserved, so that batching changes nothing."""
        spare_slots = len(self.slots) - min(power_of_two(4 * rows), power_of_two(2 * self.cap))
        return super().memory_bytes(rows) - spare_slots * self.slots.itemsize

    def reserve_slots(self, rows: int) -> None:
        """Words fall all over the table, so unlike the other arrays it grows only as needed."""
        if len(self.slots) < (needed := slots_needed(self, rows)):
            self.slots = zeros(power_of_two(needed), np.int32)
            if self.extent:
                _index_words(self)

    def reserve_bytes(self, new_bytes: int) -> None:
        """Make room for more spellings. Moving drops those of the words that have left."""
        if self.arena_used + new_bytes + HASH_OVERREAD > len(self.arena):
            spellings, ends = gather_spellings(self, np.arange(self.extent))
            length = 2 * (len(spellings) + new_bytes) + max(_SPARE_ARENA_BYTES, len(self.keys))
            self.arena, self.arena_used = grown(spellings, length, len(spellings)), len(spellings)
            self.starts = grown(ends - self.lengths[: self.extent], len(self.starts), self.extent)

    def export(self, rows: int, since: int | None) -> Arrays:
        return super().export(rows, since) | {
            "spellings": gather_spellings(self, np.arange(rows))[0],
            "lengths": np.where(self.keys[:rows], self.lengths[:rows], np.int32(_FREE)),
            "free_rows": self.free[: rows - self.size],
        }

    def rows_in(self, stored: Stored) -> int:
        rows = len(stored.read("lengths"))
        require(rows <= self.cap, "there are more words than the cap")
        return rows

    def restore(self, rows: int, stored: Stored) -> None:
        lengths, spellings = stored.read("lengths"), stored.read("spellings")
        rows, is_held = len(lengths), lengths != _FREE
        lengths = np.where(is_held, lengths, 0)
        require(within(lengths, 0, np.inf) and lengths.sum() == len(spellings), "the spellings")
        self.extent = self.arena_used = 0
        self.reserve_bytes(len(spellings))
        self.extent, self.size, self.arena_used = rows, int(is_held.sum()), len(spellings)
        self.arena[: len(spellings)], self.lengths[:rows] = spellings, lengths
        self.starts[:rows], self.keys[:rows] = np.cumsum(lengths) - lengths, is_held
        self.slots[:] = 0
        require(not rows or _index_words(self) == self.size, "a word is there twice")
        free = stored.read_into("free_rows", self.free)
        require(np.array_equal(np.sort(free), np.flatnonzero(~is_held)), "the free rows")
        super().restore(rows, stored)
        counts = self.counts[:rows]
        require(within(counts[is_held], 1e-300, 1e300) and not counts[~is_held].any(), "the counts")
        require(0 <= self.victim < max(rows, 1), "the next victim")


def slots_needed(vocab: Vocab, rows: int) -> int:
    """Enough to be a quarter full with this many rows, or half full with all."""
    return min(4 * rows, 2 * len(vocab.keys))


adopt(slots_needed)


@inline
def home_slot(slots: I32, key: np.uint64) -> int:
    return int(np.int64(key)) & (len(slots) - 1)


@inline
def _find_slot(vocab: Vocab, key: np.uint64) -> int:
    slots = vocab.slots
    slot = home_slot(slots, key)
    while slots[slot] and vocab.keys[slots[slot] - 1] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inline
def find(vocab: Vocab, key: np.uint64) -> int:
    return int(vocab.slots[_find_slot(vocab, key)]) - 1


@inline
def index_row(vocab: Vocab, row: int) -> None:
    vocab.slots[_find_slot(vocab, vocab.keys[row])] = row + 1


@kernel
def insert(vocab: Vocab, key: np.uint64, text: U8, start: int, stop: int) -> int:
    """Give a row to a new word. The caller has made room, in the arena too."""
    if vocab.size < vocab.extent:
        row = vocab.free[vocab.extent - vocab.size - 1]
    else:
        row = vocab.extent
        vocab.extent += 1
    vocab.size += 1
    vocab.keys[row] = key
    vocab.starts[row], vocab.lengths[row] = vocab.arena_used, stop - start
    for i in range(stop - start):
        vocab.arena[vocab.arena_used + i] = text[start + i]
    vocab.arena_used += stop - start
    index_row(vocab, row)
    return int(row)


@kernel
def remove(vocab: Vocab, row: int) -> None:
    """Take a word out, and reset its row."""
    slots = vocab.slots
    mask = len(slots) - 1
    hole = _find_slot(vocab, vocab.keys[row])
    slot = (hole + 1) & mask
    # Shift later entries back rather than leave a tombstone, which would slow probes for ever.
    while slots[slot]:
        home = home_slot(slots, vocab.keys[slots[slot] - 1])
        if (slot - home) & mask >= (slot - hole) & mask:
            slots[hole] = slots[slot]
            hole = slot
        slot = (slot + 1) & mask
    slots[hole] = 0
    vocab.keys[row] = NO_KEY
    vocab.counts[row] = vocab.frozen[row] = vocab.lengths[row] = 0
    vocab.free[vocab.extent - vocab.size] = row
    vocab.size -= 1


@inline
def rarest_word(vocab: Vocab, random: Random) -> int:
    """A rare, unfrozen word of a full vocabulary, or NO_ROW. Each call improves on the last."""
    best = vocab.victim
    for _ in range(_VICTIM_DRAWS):
        row = below(random, vocab.extent)
        if not vocab.frozen[row] and (vocab.frozen[best] or vocab.counts[row] < vocab.counts[best]):
            best = row
    vocab.victim = best
    return NO_ROW if vocab.frozen[best] else best


@inline
def rescale(vocab: Vocab, factor: float) -> None:
    for row in range(vocab.extent):
        if vocab.keys[row]:
            vocab.counts[row] = max(vocab.counts[row] * factor, _LEAST_COUNT)


@entry
def _index_words(words: Vocab) -> int:
    """Key and index every row whose key is not zero; returns the number of distinct words."""
    distinct = 0
    for row in range(words.extent):
        if words.keys[row]:
            start = words.starts[row]
            words.keys[row] = token_key(words.arena, start, start + words.lengths[row])
            distinct += find(words, words.keys[row]) == NO_ROW
            index_row(words, row)
    return distinct


def gather_spellings(words: Vocab, rows: I64) -> tuple[U8, I64]:
    """These rows' spellings end to end, and where each ends."""
    ends = np.cumsum(words.lengths[rows], dtype=np.int64)
    spellings = np.empty(ends[-1] if len(ends) else 0, np.uint8)
    if len(spellings):
        _copy_spellings(words, np.ascontiguousarray(rows, np.int64), spellings)
    return spellings, ends


@entry
def _copy_spellings(words: Vocab, rows: I64, out: U8) -> None:
    used = 0
    for i in range(len(rows)):
        start, length = words.starts[rows[i]], words.lengths[rows[i]]
        for offset in range(length):
            out[used + offset] = words.arena[start + offset]
        used += length
