"""The learning path: for each sentence observe, then train; stop when maintenance is due."""

from onlinew2v.core.machine.hashing import HASH_OVERREAD
from onlinew2v.core.machine.indirect import call_for_pair
from onlinew2v.core.machine.jit import adopt, entry, inline
from onlinew2v.core.parts.batch import Batch, split
from onlinew2v.core.passes.observe import observe
from onlinew2v.core.passes.train import train
from onlinew2v.core.state import Job, State, piece_end

DONE, NEEDS_ROOM, NEEDS_MAINTENANCE, REJECTED = range(4)


def room_needed(state: State, batch: Batch) -> tuple[int, int]:
    """The most rows and bytes of spellings that learning a batch can take."""
    tokens = int(batch.ends[batch.sentences])
    if state.phrases.learn_sentence:  # A token can also end one new phrase and begin another.
        return 2 * tokens, 3 * (batch.token_bytes + tokens)
    return tokens, batch.token_bytes


adopt(room_needed)


@inline
def has_room(state: State, batch: Batch) -> bool:
    """Whether every token of the batch could be admitted without growing an array."""
    words, (new_rows, new_bytes) = state.vocab, room_needed(state, batch)
    rows = min(words.extent + new_rows, words.cap)
    spare_bytes = len(words.arena) - words.arena_used - HASH_OVERREAD
    return bool(rows <= len(words.keys) and new_bytes <= spare_bytes)


@entry
def learn(job: Job, packed: bytes) -> int:
    """Learn packed sentences; or, given none, go on with the last ones."""
    state, batch = job.state, job.batch
    if len(packed):
        split(batch, packed)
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
        while start < end:
            stop = piece_end(start, end)
            if job.observes:
                observe(state, batch, start, stop)
            if job.trains:
                train(state, job.worker, batch.keys, batch.rows, start, stop)
            start = stop
    return NEEDS_MAINTENANCE
