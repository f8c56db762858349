"""Which words of the vocabulary are phrases, and the counts of the pairs that may become one.

A phrase is an ordinary word, spelled as its tokens joined by underscores, whose row is flagged. So
it is counted, evicted, saved and published as any word is. `passes/phrasing.py` finds them.
"""

from typing import Annotated

import numpy as np

from onlinew2v.core.machine.arrays import I64, U8, U64, zeros
from onlinew2v.core.machine.hashing import HASH_OVERREAD, NO_KEY, token_key
from onlinew2v.core.machine.jit import entry, inline, kernel
from onlinew2v.core.machine.structs import SavedInt
from onlinew2v.core.parts.batch import Batch
from onlinew2v.core.parts.part import ByRow, Part, Stored
from onlinew2v.core.parts.vocab import Vocab
from onlinew2v.core.parts.waitlist import Waitlist, new_waitlist

JOINER = ord("_")
MAX_TOKENS, MAX_BYTES = 3, 256  # Of one phrase.
_OPENING_BITS = 18
_STOP_SLOTS = 1 << 12  # Several for each stop word, so that most probes end at once.


class Phrases(Part):
    words: Vocab
    is_phrase: Annotated[U8, ByRow("is_phrase")]
    candidates: Waitlist
    # A Bloom filter of every phrase's spelling up to each joiner. Most tokens open no phrase, and
    # this says so without building a spelling. It is derived, and a false hit only costs time.
    openings: U8
    stop_keys: U64  # A hash set with linear probing.
    draft: Batch  # Holds the one phrase that is being spelled.
    sweep_due: SavedInt  # The token count at which faded phrases are next looked for.
    sweep_every: int
    # The addresses of the compiled passes, so that only a model with phrases compiles them.
    learn_sentence: int
    join_batch: int

    def flag_rows(self, rows: I64) -> None:
        self.is_phrase[rows] = 1
        _index_openings(self)

    def restore(self, rows: int, stored: Stored) -> None:
        super().restore(rows, stored)
        if self.learn_sentence:
            _index_openings(self)


def new_phrases(words: Vocab, stop_words: list[bytes] | None, half_life: float) -> Phrases:
    """Without `stop_words`, phrases are off."""
    phrases = Phrases(words=words, candidates=new_waitlist("candidate", words.cap), draft=Batch())
    if stop_words is not None:
        phrases.sweep_every = int(min(half_life / 4, 1 << 60))
        phrases.openings = zeros(1 << _OPENING_BITS, np.uint8)
        phrases.stop_keys = zeros(_STOP_SLOTS, np.uint64)
        phrases.draft.text = zeros(MAX_BYTES + HASH_OVERREAD, np.uint8)
        phrases.draft.edges, phrases.draft.keys = zeros(2, np.int32), zeros(1, np.uint64)
        for word in stop_words:
            _add_stop_word(phrases, np.frombuffer(word + bytes(HASH_OVERREAD), np.uint8), len(word))
    return phrases


@inline
def _stop_slot(phrases: Phrases, key: np.uint64) -> int:
    slot = int(np.int64(key)) & (_STOP_SLOTS - 1)
    while phrases.stop_keys[slot] != NO_KEY and phrases.stop_keys[slot] != key:
        slot = (slot + 1) & (_STOP_SLOTS - 1)
    return slot


@entry
def _add_stop_word(phrases: Phrases, text: U8, length: int) -> None:
    key = token_key(text, 0, length)
    phrases.stop_keys[_stop_slot(phrases, key)] = key


@inline
def is_stop_word(phrases: Phrases, key: np.uint64) -> bool:
    return bool(phrases.stop_keys[_stop_slot(phrases, key)] != NO_KEY)


@inline
def _opening(key: np.uint64) -> int:
    return int(np.int64(key >> np.uint64(64 - _OPENING_BITS)))


@inline
def may_open(phrases: Phrases, key: np.uint64) -> bool:
    return bool(phrases.openings[_opening(key)])


@kernel
def flag(phrases: Phrases, row: int) -> None:
    """Make a word a phrase."""
    arena, start = phrases.words.arena, phrases.words.starts[row]
    phrases.is_phrase[row] = 1
    for at in range(start, start + phrases.words.lengths[row]):
        if arena[at] == JOINER:
            phrases.openings[_opening(token_key(arena, start, at))] = 1


@kernel
def index_openings(phrases: Phrases) -> None:
    for i in range(len(phrases.openings)):
        phrases.openings[i] = 0
    for row in range(phrases.words.extent):
        if phrases.is_phrase[row]:
            flag(phrases, row)


@entry
def _index_openings(phrases: Phrases) -> None:
    index_openings(phrases)


@inline
def reset_row(phrases: Phrases, row: int) -> None:
    phrases.is_phrase[row] = 0


@inline
def extend_draft(phrases: Phrases, text: U8, start: int, stop: int, is_first: bool) -> bool:
    """Add a token to the phrase that is being spelled, and key it. False if it is too long."""
    draft = phrases.draft
    length = 0 if is_first else draft.edges[1] + 1
    if length + stop - start > MAX_BYTES:
        return False
    if not is_first:
        draft.text[length - 1] = JOINER
    for i in range(stop - start):
        draft.text[length + i] = text[start + i]
    draft.edges[1] = length + stop - start
    draft.keys[0] = token_key(draft.text, 0, length + stop - start)
    return True
