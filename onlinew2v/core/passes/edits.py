"""Changes to the vocabulary that come from outside the stream."""

import numpy as np

from onlinew2v.core.machine.arrays import F32, F64, I64, U64
from onlinew2v.core.machine.jit import entry
from onlinew2v.core.parts import replay, sketch, waitlist
from onlinew2v.core.parts.matrix import ACCUMULATOR, HEADER, mark_changed
from onlinew2v.core.parts.sketch import Sketch
from onlinew2v.core.parts.vocab import NO_ROW, find
from onlinew2v.core.passes import losses, observe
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
def forget_keys(state: State, sorted_keys: U64) -> None:
    size = state.vocab.size
    for i in range(len(sorted_keys)):
        key = sorted_keys[i]
        sketch.erase(state.sketch, key)
        waitlist.take(state.waitlist, key)
        row = find(state.vocab, key)
        if row != NO_ROW:
            observe.reset_row(state, row)
    replay.scrub(state.history, sorted_keys)
    if state.vocab.size != size:
        state.pairs.is_census_stale = state.pairs.is_counting
        losses.follow_all_counts(state)


@entry
def freeze_rows(state: State, rows: I64, vectors: F32) -> None:
    """Give the rows these input vectors, for good. An infinite accumulator makes a step of zero."""
    inputs, size = state.inputs, state.rules.size
    for i in range(len(rows)):
        row = rows[i]
        for column in range(size):
            inputs.values[row * inputs.stride + column] = vectors[i * size + column]
        state.vocab.frozen[row] = 1
        mark_changed(inputs, row)
        inputs.headers[row * HEADER + ACCUMULATOR] = np.inf
        if state.rules.sums_vectors:
            state.outputs.headers[row * HEADER + ACCUMULATOR] = np.inf


@entry
def follow_counts(state: State) -> None:
    """Bring the loss in line with counts that were set by hand."""
    losses.follow_all_counts(state)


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
