"""Changes to the vocabulary that come from outside the stream."""

from onlinew2v.core.machine.arrays import F64, I64, U64
from onlinew2v.core.machine.jit import entry
from onlinew2v.core.parts import sketch
from onlinew2v.core.parts.sketch import Sketch
from onlinew2v.core.parts.vocab import NO_ROW, find
from onlinew2v.core.passes import observe
from onlinew2v.core.state import Job, State


@entry
def admit_batch(job: Job, counts: F64) -> None:
    """Admit the looked-up tokens that are new. The caller has made room."""
    batch = job.batch
    for token in range(len(counts)):
        batch.rows[token] = find(job.state.vocab, batch.keys[token])
        if batch.rows[token] == NO_ROW:
            batch.rows[token] = observe.admit(job.state, batch, token, counts[token])


@entry
def forget_batch(job: Job, tokens: int) -> None:
    for token in range(tokens):
        key = job.batch.keys[token]
        sketch.erase(job.state.sketch, key)
        row = find(job.state.vocab, key)
        if row != NO_ROW:
            observe.reset_row(job.state, row)


@entry
def evict_rows(state: State, rows: I64) -> None:
    for i in range(len(rows)):
        observe.evict(state, rows[i])


@entry
def estimate_keys(counted: Sketch, keys: U64, out: F64) -> None:
    for i in range(len(keys)):
        out[i] = sketch.estimate(counted, keys[i])


@entry
def find_keys(state: State, keys: U64, out: I64) -> None:
    for i in range(len(keys)):
        out[i] = find(state.vocab, keys[i])
