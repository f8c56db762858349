"""Count a sentence's tokens, admitting and evicting words as their counts demand."""

import math

import numpy as np

from onlinew2v.core.machine.arrays import CACHE_LINE, I32
from onlinew2v.core.machine.hashing import is_among, mix
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.rng import centred_noise
from onlinew2v.core.machine.simd import prefetch, prefetch_shared
from onlinew2v.core.parts import pairs, phrases, sketch, vocab, waitlist
from onlinew2v.core.parts.batch import NO_SPELLING, Batch
from onlinew2v.core.parts.matrix import erase_row
from onlinew2v.core.parts.replay import remember
from onlinew2v.core.parts.subwords import claim_rows
from onlinew2v.core.parts.vocab import NO_ROW
from onlinew2v.core.passes import losses
from onlinew2v.core.state import State, tally

# At the cap a newcomer must lead its victim by more than chance would, or two rare words would take
# turns and each lose its vector every time: by three standard deviations, or at most a quarter.
EVICTION_MARGIN, _EVICTION_DEVIATIONS = 1.25, 3.0
_RECURRING = 1.75  # Occurrences in the sketch that earn a place on the waitlist.
LOOKAHEAD = 32  # Tokens; more than most sentences have, so that training covers the wait.
_BATCH_AHEAD = 256  # Tokens. The batch may lie in the cache of the core that split it, far away.
_KEYS_PER_LINE = CACHE_LINE // 8


@kernel
def reset_row(state: State, row: int) -> None:
    """Erase all that a word has left in its row."""
    state.vocab.named[row] = state.revision
    erase_row(state.inputs, row)
    losses.remove_word(state, row)
    phrases.reset_row(state.phrases, row)
    pairs.reset_row(state.pairs, row)
    vocab.remove(state.vocab, row)


@kernel
def admit(state: State, batch: Batch, token: int, count: float) -> int:
    """Give a token of the batch a row. There must be one to spare."""
    rules, inputs, key = state.rules, state.inputs, batch.keys[token]
    start, stop = int(batch.edges[2 * token]), int(batch.edges[2 * token + 1])
    row = vocab.insert(state.vocab, key, batch.text, start, stop)
    state.admissions += 1
    state.vocab.counts[row] = count
    state.vocab.named[row] = state.revision
    # Seeded by the word, so that machines which admit it independently start it alike.
    bits = mix(key ^ np.uint64(rules.seed))
    values, first, scale = inputs.values, row * inputs.stride, np.float32(rules.initial_scale)
    for column in range(rules.size):
        values[first + column] = centred_noise(bits, column) * scale
    losses.add_word(state, row, count)
    if state.subwords.shortest:
        claim_rows(state.subwords, batch.text, start, stop, state.ngram_scratch)
    return row


@inline
def evict(state: State, row: int) -> None:
    key, count = state.vocab.keys[row], state.vocab.counts[row]
    if count >= _RECURRING * state.decay_scale:
        waitlist.put(state.waitlist, key, count)
    sketch.raise_to(state.sketch, key, count)
    reset_row(state, row)
    state.evictions += 1


@inline
def _outweighs(count: float, rival: float, occurrence: float) -> bool:
    by_chance = _EVICTION_DEVIATIONS * math.sqrt(rival * occurrence)
    return count > min(rival * EVICTION_MARGIN, rival + by_chance)


@inline
def make_way(state: State, count: float) -> bool:
    """Whether a word with this count gets a row, for which a rare word may be evicted."""
    words = state.vocab
    if count < state.rules.admission * state.decay_scale:
        return False
    if words.size == words.cap:
        victim = vocab.rarest_word(words, state.random)
        if victim == NO_ROW or not _outweighs(count, words.counts[victim], state.decay_scale):
            return False
        evict(state, victim)
    return True


@kernel
def _count_outsider(state: State, batch: Batch, token: int) -> int:
    """Count a word that has no row, and return the row that this earns it, or NO_ROW."""
    key, occurrence = batch.keys[token], state.decay_scale
    # A phrase that has lost its row since it was joined must be found anew.
    if batch.edges[2 * token] == NO_SPELLING or is_among(state.bans.keys, key):
        return NO_ROW
    prefetch_shared(batch.text, batch.edges[2 * token])
    count = sketch.add(state.sketch, key, occurrence)
    waited = waitlist.take(state.waitlist, key) if state.waitlist.is_used else 0.0
    count = max(count, waited + occurrence)
    if make_way(state, count):
        return admit(state, batch, token, count)
    if waited or (state.vocab.size == state.vocab.cap and count >= _RECURRING * occurrence):
        waitlist.put(state.waitlist, key, count)
    return NO_ROW


@kernel
def guess_rows(slots: I32, batch: Batch, start: int, stop: int) -> None:
    """Give each token the row in its key's first slot, which is nearly always its own.

    `observe` checks every guess. So any thread may make them, while the vocabulary is changing.
    """
    keys, rows = batch.keys, batch.rows
    for token in range(start, stop):
        rows[token] = slots[vocab.home_slot(slots, keys[token])] - 1


@inline
def _fetch_word(state: State, batch: Batch, token: int) -> None:
    """Ask for the memory that counting a token will most likely touch."""
    words, guess = state.vocab, batch.rows[token]
    if guess == NO_ROW:
        prefetch_shared(words.slots, vocab.home_slot(words.slots, batch.keys[token]))
        sketch.prefetch_counters(state.sketch, batch.keys[token])
        prefetch_shared(batch.edges, 2 * token)
    else:
        prefetch_shared(words.keys, guess)
        prefetch(words.counts, guess)


@inline
def _extend_stream_hash(state: State, key: np.uint64, tokens: int) -> None:
    state.stream_hash = int(np.int64(mix(np.uint64(state.stream_hash) ^ key)))
    before, state.tokens = state.tokens, state.tokens + tokens
    if before ^ state.tokens > before:  # The top bit has moved.
        state.milestones[1 + int(math.log2(state.tokens))] = state.stream_hash


@kernel
def observe(state: State, batch: Batch, start: int, stop: int) -> None:
    """Count tokens `start` to `stop`, whose rows have been guessed, and make those rows exact."""
    words, keys, rows, decay_scale = state.vocab, batch.keys, batch.rows, state.decay_scale
    admissions, unknown, last = state.admissions, 0, batch.ends[batch.sentences] - 1
    _extend_stream_hash(state, keys[start] ^ (keys[stop - 1] >> np.uint64(1)), stop - start)
    state.total += decay_scale * (stop - start)
    for token in range(start, min(stop, LOOKAHEAD)):  # No earlier token has fetched for these.
        _fetch_word(state, batch, token)
    for token in range(start, stop, _KEYS_PER_LINE):
        prefetch_shared(keys, token + _BATCH_AHEAD)
        prefetch_shared(rows, token + _BATCH_AHEAD)
    held, counts = words.keys, words.counts
    for token in range(start, stop):
        _fetch_word(state, batch, min(token + LOOKAHEAD, last))
        row = int(rows[token])
        if not (0 <= row < len(held) and held[row] == keys[token]):
            rows[token] = row = vocab.find(words, keys[token])
        if row != NO_ROW:
            counts[row] += decay_scale
        else:
            unknown += 1
            rows[token] = _count_outsider(state, batch, token)
    if state.admissions != admissions:
        for token in range(start, stop):
            if rows[token] == NO_ROW or held[rows[token]] != keys[token]:
                rows[token] = vocab.find(words, keys[token])
    tally(state.unknown, unknown, stop - start)
    if state.pairs.is_counting:
        pairs.record(state.pairs, rows, start, stop)
        if state.pairs.since_census >= state.pairs.allowance:
            state.maintenance_due = 0
    if state.rules.replay and stop - start > 1:
        remember(state.history, state.random, batch.keys, start, stop)
