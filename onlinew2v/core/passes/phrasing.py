"""Join the tokens of known phrases, and find new ones, in the same single pass.

Neighbours are counted in a bounded table. A pair becomes a phrase once it is frequent and its
normalized pointwise mutual information (NPMI) is high. A phrase and its neighbour are a pair too,
which gives "new_york_city", and so are two words around a stop word, as in "bank_of_england".
"""

import math

import numpy as np

from onlinew2v.core.machine.hashing import GOLDEN, is_among, mix
from onlinew2v.core.machine.jit import entry, inline, kernel
from onlinew2v.core.parts import phrases as table
from onlinew2v.core.parts import vocab, waitlist
from onlinew2v.core.parts.batch import NO_SPELLING, Batch
from onlinew2v.core.parts.matrix import Matrix, add_row, copy_row, mark_changed
from onlinew2v.core.parts.phrases import MAX_TOKENS
from onlinew2v.core.parts.vocab import NO_ROW
from onlinew2v.core.passes import observe
from onlinew2v.core.state import HIERARCHICAL, State

# NPMI is 0 for words that meet by chance and 1 for words that never occur apart, however long the
# stream. The least share keeps a long stream from making a phrase of every rare coincidence.
_LEAST_NPMI, _LEAST_COUNT, _LEAST_SHARE = 0.45, 10.0, 2e-7
_FADED = 0.25  # Of the count that made a phrase. The gap keeps one from coming and going.
_WORD, _CONNECTOR, _BARRIER = range(3)


@inline
def _least_count(state: State) -> float:
    occurrences = max(_LEAST_COUNT - 0.25, state.rules.admission)
    return max(occurrences * state.decay_scale, _LEAST_SHARE * state.total)


@kernel
def _longest_phrase(state: State, batch: Batch, first: int, end: int) -> tuple[int, int]:
    """The tokens and the row of the longest phrase that starts at `first`; or 1 and NO_ROW."""
    phrases, length, found = state.phrases, 1, NO_ROW
    for token in range(first, min(first + MAX_TOKENS, end)):
        start, stop = int(batch.edges[2 * token]), int(batch.edges[2 * token + 1])
        if not table.extend_draft(phrases, batch.text, start, stop, token == first):
            break
        key = phrases.draft.keys[0]
        row = vocab.find(state.vocab, key) if token > first else NO_ROW
        if row != NO_ROW and phrases.is_phrase[row]:
            length, found = token - first + 1, row
        if not table.may_open(phrases, key):
            break
    return length, found


@kernel
def _join(state: State, batch: Batch, start: int, end: int, to: int) -> int:
    """Rewrite a sentence's tokens from place `to` on, and return their end.

    A phrase has NO_SPELLING for its first edge, and its number of tokens for the second.
    """
    keys, edges = batch.keys, batch.edges
    while start < end:
        length, row = 1, NO_ROW
        if table.may_open(state.phrases, keys[start]):
            length, row = _longest_phrase(state, batch, start, end)
        if row == NO_ROW:
            keys[to] = keys[start]
            edges[2 * to], edges[2 * to + 1] = edges[2 * start], edges[2 * start + 1]
        else:
            keys[to] = state.vocab.keys[row]
            edges[2 * to], edges[2 * to + 1] = NO_SPELLING, length
        start, to = start + length, to + 1
    return to


@inline
def _role(state: State, batch: Batch, token: int) -> int:
    """Punctuation and masks such as <num> are barriers: no phrase has one anywhere."""
    start = batch.edges[2 * token]
    if start == NO_SPELLING:
        return _WORD
    byte = batch.text[start]
    is_letter = (97 <= byte | 0x20 <= 122) | (48 <= byte <= 57) | (byte >= 0x80)
    if not is_letter or start == batch.edges[2 * token + 1]:
        return _BARRIER
    return _CONNECTOR if table.is_stop_word(state.phrases, batch.keys[token]) else _WORD


@inline
def _length(batch: Batch, token: int) -> int:
    return int(batch.edges[2 * token + 1]) if batch.edges[2 * token] == NO_SPELLING else 1


@inline
def _candidate_key(batch: Batch, first: int, last: int) -> np.uint64:
    key = batch.keys[first] * GOLDEN + batch.keys[first + 1]
    return mix(key * GOLDEN + batch.keys[last]) | np.uint64(1 << 63)


@inline
def _is_associated(state: State, count: float, first_row: int, last_row: int) -> bool:
    counts, total = state.vocab.counts, state.total
    information = math.log(count / counts[first_row] * total / counts[last_row])
    return information >= _LEAST_NPMI * math.log(total / count) and information > math.log(2)


@inline
def _start_between(matrix: Matrix, row: int, first_row: int, last_row: int) -> None:
    """Until now its occurrences trained these two words, so they are the best first guess."""
    copy_row(matrix, row, matrix, first_row, 0.5)
    add_row(matrix, row, matrix, last_row, 0.5)


@kernel
def _promote(state: State, batch: Batch, first: int, last: int, count: float) -> bool:
    """Make a phrase of a frequent candidate, if it is strongly associated and finds a row."""
    phrases, words = state.phrases, state.vocab
    first_row, last_row = vocab.find(words, batch.keys[first]), vocab.find(words, batch.keys[last])
    if min(first_row, last_row) == NO_ROW or not _is_associated(state, count, first_row, last_row):
        return False
    for token in range(first, last + 1):
        row = vocab.find(words, batch.keys[token])
        if row == NO_ROW:
            return False
        start, stop = words.starts[row], words.starts[row] + words.lengths[row]
        if not table.extend_draft(phrases, words.arena, start, stop, token == first):
            return False
    key = phrases.draft.keys[0]
    row = vocab.find(words, key)
    if row != NO_ROW:
        words.counts[row] = max(words.counts[row], count)
    elif is_among(state.bans.keys, key) or not observe.make_way(state, count):
        return False
    else:
        waitlist.take(state.waitlist, key)
        row = observe.admit(state, phrases.draft, 0, count)
        if row != first_row and row != last_row:  # Either may have been evicted for it.
            _start_between(state.inputs, row, first_row, last_row)
            if state.rules.loss != HIERARCHICAL:
                _start_between(state.outputs, row, first_row, last_row)
    table.flag(phrases, row)
    mark_changed(state.inputs, row)
    return True


@kernel
def _count_candidates(state: State, batch: Batch, start: int, end: int) -> None:
    candidates, least = state.phrases.candidates, _least_count(state)
    # All of a sentence's buckets are asked for before any is used. Until the sentence is observed,
    # its rows are free to note where the candidate that ends at each token begins.
    first = -MAX_TOKENS
    for last in range(start, end):
        role, batch.rows[last] = _role(state, batch, last), NO_ROW
        if role == _WORD and first >= start:
            length = _length(batch, first) + last - first - 1 + _length(batch, last)
            if length <= MAX_TOKENS:
                batch.rows[last] = first
                waitlist.prefetch_bucket(candidates, _candidate_key(batch, first, last))
        if role != _CONNECTOR:
            first = last if role == _WORD else -MAX_TOKENS
    for last in range(start, end):
        first = batch.rows[last]
        if first != NO_ROW:
            key = _candidate_key(batch, first, last)
            count = waitlist.take(candidates, key) + state.decay_scale
            if count < least or not _promote(state, batch, first, last, count):
                waitlist.put(candidates, key, count)


@kernel
def _sweep(state: State) -> None:
    """A faded phrase is no longer joined. It keeps its row until a more frequent word needs it."""
    phrases, words, least = state.phrases, state.vocab, _FADED * _least_count(state)
    for row in range(words.extent):
        if phrases.is_phrase[row] and words.counts[row] < least and not words.frozen[row]:
            phrases.is_phrase[row] = 0
            mark_changed(state.inputs, row)
    table.index_openings(phrases)
    # It visits every row and the whole filter, so the next waits for as many tokens as that costs.
    cost = (words.extent + len(phrases.openings) // 64) // 4
    phrases.sweep_due = state.tokens + max(phrases.sweep_every, cost)


@entry
def learn_sentence(state: State, batch: Batch, start: int, end: int) -> tuple[int, int]:
    """Join a sentence that is about to be observed, and count its pairs. Returns its new span."""
    if state.tokens >= state.phrases.sweep_due:
        _sweep(state)
    stop = _join(state, batch, start, end, start)
    _count_candidates(state, batch, start, stop)
    for token in range(stop, end):  # A worker thread still reads these places, and skips them.
        batch.rows[token] = NO_ROW
    return start, stop


@entry
def join_batch(state: State, batch: Batch) -> tuple[int, int]:
    """Join every sentence, learning nothing. Returns the span of all the tokens."""
    start = to = 0
    for sentence in range(1, batch.sentences + 1):
        end = int(batch.ends[sentence])
        start, to = end, _join(state, batch, start, end, to)
        batch.ends[sentence] = to
    return 0, to
