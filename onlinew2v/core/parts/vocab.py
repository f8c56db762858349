"""The admitted words: their rows, spellings and counts."""

import numpy as np

from onlinew2v.core.machine.arrays import F64, I32, I64, U8, U64
from onlinew2v.core.machine.hashing import NO_KEY
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.rng import Random, below
from onlinew2v.core.machine.structs import Struct

NO_ROW = -1
_VICTIM_DRAWS = 4


class Vocab(Struct):
    cap: int
    size: int  # Words held now.
    extent: int  # Rows ever used. Those that hold no word have NO_KEY and are listed in `free`.
    victim: int  # The rarest word that the search for a victim has met.
    keys: U64
    counts: F64
    frozen: U8
    free: I32
    named: I64  # The version at which each row last changed its word.
    starts: I64  # Row r is spelled arena[starts[r] : starts[r] + lengths[r]].
    lengths: I32
    arena: U8
    arena_used: int
    slots: I32  # Linear probing; row + 1, so that zero is empty. At most half full.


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
    vocab.lengths[row] = 0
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
