"""The words that a sentence's windows currently cover. Training and scoring share this.

A word's input vector is read once, as it enters the windows, and its gradient is applied once, as
it leaves. In between, both live in rings of rows that are indexed by the word's place.

CBOW costs the same for any window: a window's sum is a difference of two running sums, and its
gradient is added where the window opens and taken off where it closes.
"""

import numpy as np

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.simd import LANES
from onlinew2v.core.parts.matrix import (
    Scratch,
    add_row,
    clear_row,
    copy_row,
    prefetch_row,
    squared_length,
    take_step,
)
from onlinew2v.core.parts.subwords import find_rows
from onlinew2v.core.portable.ngrams import MAX_NGRAMS
from onlinew2v.core.state import CBOW_MEAN, SKIPGRAM, State, Worker
from onlinew2v.core.update import block as blocks
from onlinew2v.core.update.block import Block
from onlinew2v.core.update.copies import own


@kernel
def _add_ngrams(state: State, worker: Worker, place: int, into: Scratch, at: int) -> None:
    words, ngrams, vectors = state.vocab, worker.ngram_scratch, state.subwords.vectors
    row, listed = worker.kept[place], place & worker.block.ring
    start = words.starts[row]
    stop = min(start + words.lengths[row], len(words.arena))
    count = 0 if words.frozen[row] else find_rows(state.subwords, words.arena, start, stop, ngrams)
    worker.ngram_counts[listed] = count
    for i in range(count):
        worker.ngram_rows[listed * MAX_NGRAMS + i] = ngrams[i]
        if worker.shares:
            ngrams[i] = own(worker.ngrams, ngrams[i])
        prefetch_row(vectors, ngrams[i])
    for i in range(count):
        add_row(into, at, vectors, ngrams[i], 1.0 / count)


@inline
def enter(state: State, worker: Worker, place: int) -> None:
    block, pools = worker.block, state.rules.architecture != SKIPGRAM
    into = worker.sums if pools else block.hidden
    at = (place + pools) & block.ring
    copy_row(into, at, state.inputs, own(worker.inputs, worker.kept[place]), 1.0)
    clear_row(block.gradients, place & block.ring)
    if state.subwords.shortest:
        _add_ngrams(state, worker, place, into, at)
    if pools:
        if place == 0:
            clear_row(worker.sums, 0)
            clear_row(worker.changes, 0)
        add_row(worker.sums, at, worker.sums, place & block.ring, 1.0)
        clear_row(worker.changes, at)


@inline
def leave(state: State, worker: Worker, place: int) -> None:
    gradients, at = worker.block.gradients, place & worker.block.ring
    if state.rules.architecture != SKIPGRAM:
        gradients = worker.changes
        add_row(gradients, (place + 1) & worker.block.ring, gradients, at, 1.0)
    # Charged with its gradient's true length, a row moves by less than `rate` whatever the text.
    squared, row = squared_length(gradients, at), own(worker.inputs, worker.kept[place])
    add_row(state.inputs, row, gradients, at, take_step(state.inputs, row, squared))
    if state.subwords.shortest:
        vectors = state.subwords.vectors
        for i in range(worker.ngram_counts[at]):
            ngram = worker.ngram_rows[at * MAX_NGRAMS + i]
            if worker.shares:
                ngram = own(worker.ngrams, ngram)
            if ngram:
                add_row(vectors, ngram, gradients, at, take_step(vectors, ngram, squared))


@kernel
def aim_at_vocabulary(state: State, block: Block) -> int:
    at = blocks.first_target(block)
    for row in range(state.vocab.extent):
        at = blocks.put_target(block, at, row, np.float32(state.vocab.keys[row] != 0))
    return at


@inline
def add_window(
    state: State, worker: Worker, targets_end: int, centre: int, reach: int, count: int
) -> None:
    """Add a window, whose words have all entered, against the targets just set."""
    block, first, stop = worker.block, max(centre - reach, 0), min(centre + reach + 1, count)
    if state.rules.architecture == SKIPGRAM:
        blocks.add_lines(block, targets_end, first, stop, centre)
        return
    worker.firsts[centre], worker.stops[centre] = first, stop
    averages = state.rules.architecture == CBOW_MEAN
    scale = np.float32(1) / np.float32(stop - first - 1 if averages else 1)
    sums, hidden = worker.sums.values, block.hidden.values
    opens, before, after, closes = _corners(worker, centre)
    for column in range(0, block.hidden.stride, LANES):
        simd.keep_rolled()
        left = simd.load(sums, before + column) - simd.load(sums, opens + column)
        right = simd.load(sums, closes + column) - simd.load(sums, after + column)
        simd.store(hidden, before + column, (left + right) * scale)
    blocks.add_lines(block, targets_end, centre, centre + 1, centre + 1)


@inline
def _corners(worker: Worker, centre: int) -> tuple[int, int, int, int]:
    """Where the two halves of a window start and stop, as offsets into a ring."""
    ring, stride = worker.block.ring, worker.sums.stride
    return (
        (worker.firsts[centre] & ring) * stride,
        (centre & ring) * stride,
        ((centre + 1) & ring) * stride,
        (worker.stops[centre] & ring) * stride,
    )


@inline
def spread_gradient(worker: Worker, centre: int) -> None:
    """Give each word of a CBOW context the context's whole gradient, as word2vec does."""
    changes, gradients = worker.changes.values, worker.block.gradients.values
    opens, before, after, closes = _corners(worker, centre)
    for column in range(0, worker.changes.stride, LANES):
        simd.keep_rolled()
        gradient = simd.load(gradients, before + column)
        simd.store(changes, opens + column, simd.load(changes, opens + column) + gradient)
        simd.store(changes, before + column, simd.load(changes, before + column) - gradient)
        simd.store(changes, after + column, simd.load(changes, after + column) + gradient)
        simd.store(changes, closes + column, simd.load(changes, closes + column) - gradient)
