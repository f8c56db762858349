"""The learning path: for each sentence observe, then train; stop when maintenance is due."""

from onlinew2v.core.machine.hashing import HASH_OVERREAD
from onlinew2v.core.machine.jit import entry, inline
from onlinew2v.core.parts.batch import Batch, split
from onlinew2v.core.passes.observe import observe
from onlinew2v.core.passes.train import train
from onlinew2v.core.state import Job, State, piece_end

DONE, NEEDS_ROOM, NEEDS_MAINTENANCE, REJECTED = range(4)


@inline
def has_room(state: State, batch: Batch) -> bool:
    """Whether every token of the batch could be admitted without growing an array."""
    words = state.vocab
    rows = min(words.extent + batch.ends[batch.sentences], words.cap)
    spare_bytes = len(words.arena) - words.arena_used - HASH_OVERREAD
    return bool(rows <= len(words.keys) and batch.token_bytes <= spare_bytes)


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
        while start < end:
            stop = piece_end(start, end)
            if job.observes:
                observe(state, batch, start, stop)
            if job.trains:
                train(state, job.worker, batch.keys, batch.rows, start, stop)
            start = stop
    return NEEDS_MAINTENANCE
