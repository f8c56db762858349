"""The learning path: for each sentence observe, then train; stop when maintenance is due."""

from onlinew2v.core.machine.arrays import I32
from onlinew2v.core.machine.hashing import HASH_OVERREAD
from onlinew2v.core.machine.indirect import call_for_pair
from onlinew2v.core.machine.jit import adopt, entry, inline
from onlinew2v.core.machine.simd import prefetch_shared
from onlinew2v.core.parts.batch import Batch, split
from onlinew2v.core.parts.matrix import HEADER, is_marked, mark_changed
from onlinew2v.core.parts.vocab import NO_ROW, slots_needed
from onlinew2v.core.passes import losses
from onlinew2v.core.passes.observe import LOOKAHEAD, guess_rows, observe
from onlinew2v.core.passes.train import train
from onlinew2v.core.state import Job, State, piece_end

DONE, NEEDS_ROOM, NEEDS_MAINTENANCE, REJECTED = range(4)


def room_needed(state: State, batch: Batch) -> tuple[int, int]:
    """The most rows and bytes of spellings that learning a batch can take."""
    tokens = int(batch.ends[batch.sentences])
    if state.phrases.learn_sentence:  # A token can also end one new phrase and begin another.
        return 2 * tokens, 3 * (batch.token_bytes + tokens)
    return tokens, batch.token_bytes


def has_room(state: State, batch: Batch) -> bool:
    """Whether every token of the batch could be admitted without growing an array."""
    words, (new_rows, new_bytes) = state.vocab, room_needed(state, batch)
    rows = min(words.extent + new_rows, words.cap)
    spare_bytes = len(words.arena) - words.arena_used - HASH_OVERREAD
    has_slots = len(words.slots) >= slots_needed(words, rows)
    return bool(rows <= len(words.keys) and has_slots and new_bytes <= spare_bytes)


adopt(room_needed, has_room)


@inline
def _split_and_guess(batch: Batch, packed: bytes, slots: I32) -> None:
    split(batch, packed)
    guess_rows(slots, batch, 0, batch.ends[batch.sentences])


@entry
def split_apart(batch: Batch, packed: bytes, slots: I32) -> None:
    """Do all that can be done before a batch's turn to be counted, for `learn` to go on with.

    The vocabulary's `slots` are an argument, which keeps them alive if it grows meanwhile.
    """
    _split_and_guess(batch, packed, slots)


@inline
def _mark_counted(state: State, rows: I32, start: int, stop: int) -> None:
    """A word's count is published with its vector, even if subsampling leaves that as it is.

    This falls to the thread that trains, which is about to use the same cache lines. It reads
    before it writes, so that threads do not take the lines of frequent words from each other.
    """
    for token in range(start, stop):
        later = rows[min(token + LOOKAHEAD, len(rows) - 1)]
        prefetch_shared(state.inputs.headers, later * HEADER)
        losses.prefetch_word(state, later)
        if rows[token] != NO_ROW and not is_marked(state.inputs, rows[token]):
            mark_changed(state.inputs, rows[token])


@entry
def follow_counts(job: Job) -> None:
    """What `learn` leaves out for a worker among others, for they must take turns at it."""
    batch = job.batch
    losses.follow_counts(job.state, job.worker, batch.rows, 0, batch.ends[batch.sentences])


@entry
def learn(job: Job, packed: bytes) -> int:
    """Learn packed sentences; or, given none, go on with the last ones."""
    state, batch = job.state, job.batch
    if len(packed):
        _split_and_guess(batch, packed, state.vocab.slots)
        if batch.fault and job.all_or_nothing:
            batch.cursor = batch.sentences
    if job.observes and batch.cursor == 0 and not has_room(state, batch):
        return NEEDS_ROOM
    # Maintenance comes before the next sentence, even if an earlier call was interrupted in it.
    while not (job.observes and state.tokens >= state.maintenance_due):
        if batch.cursor == batch.sentences:
            return REJECTED if batch.fault else DONE
        start, end = int(batch.ends[batch.cursor]), int(batch.ends[batch.cursor + 1])
        batch.cursor += 1
        if job.observes and end > start:
            state.sentences += 1
            if state.phrases.learn_sentence:
                start, end = call_for_pair(state.phrases.learn_sentence, (state, batch, start, end))
                guess_rows(state.vocab.slots, batch, start, end)
        while start < end:
            stop = piece_end(start, end)
            if job.observes:
                observe(state, batch, start, stop)
            if job.trains:
                if not job.worker.shares:
                    losses.follow_counts(state, job.worker, batch.rows, start, stop)
                _mark_counted(state, batch.rows, start, stop)
                train(state, job.worker, batch.keys, batch.rows, start, stop)
            start = stop
    return NEEDS_MAINTENANCE
