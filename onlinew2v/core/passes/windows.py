"""The words that a sentence's windows currently cover. Training and scoring share this.

A word's input vector is read once, as it enters the windows, and its gradient is applied once, as
it leaves. In between, both live in rings of rows that are indexed by the word's place.

CBOW costs the same for any window: a window's sum is a difference of two running sums, and its
gradient is added where the window opens and taken off where it closes.
"""

import numpy as np

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.rng import below
from onlinew2v.core.machine.simd import LANES
from onlinew2v.core.parts.matrix import (
    Scratch,
    add_row,
    clear_row,
    prefetch_row,
    squared_length,
    take_step,
)
from onlinew2v.core.parts.subwords import find_rows
from onlinew2v.core.portable.ngrams import MAX_NGRAMS
from onlinew2v.core.state import CBOW_MEAN, SKIPGRAM, State, Worker
from onlinew2v.core.update import block as blocks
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
    """Read a word's input vector into the rings, and start its gradient at zero."""
    block, stride, inputs = worker.block, state.inputs.stride, state.inputs.values
    source, at = own(worker.inputs, worker.kept[place]) * stride, (place & block.ring) * stride
    if state.rules.architecture == SKIPGRAM:
        into, row, hidden = block.hidden, place & block.ring, block.hidden.values
        gradients = block.gradients.values
        for column in range(0, stride, LANES):
            simd.keep_rolled()
            simd.store(hidden, at + column, simd.load(inputs, source + column))
            simd.store(gradients, at + column, simd.zero_chunk())
    else:  # The row after a word's place holds the sum of the words so far.
        into, row = worker.sums, (place + 1) & block.ring
        sums, changes = worker.sums.values, worker.changes.values
        if place == 0:
            clear_row(worker.sums, 0)
            clear_row(worker.changes, 0)
        for column in range(0, stride, LANES):
            simd.keep_rolled()
            total = simd.load(sums, at + column) + simd.load(inputs, source + column)
            simd.store(sums, row * stride + column, total)
            simd.store(changes, row * stride + column, simd.zero_chunk())
    if state.subwords.shortest:
        _add_ngrams(state, worker, place, into, row)


@inline
def _gather_gradient(worker: Worker, at: int) -> float:
    """Replace the gradient of a CBOW word's own window by the word's, and give its squared length.

    That is the sum for all the windows that are open at its place, less its own.
    """
    changes, gradients = worker.changes.values, worker.block.gradients.values
    stride, squares = worker.changes.stride, simd.zero_chunk()
    here, following = at * stride, ((at + 1) & worker.block.ring) * stride
    for column in range(0, stride, LANES):
        simd.keep_rolled()
        total = simd.load(changes, here + column)
        simd.store(changes, following + column, simd.load(changes, following + column) + total)
        gradient = total - simd.load(gradients, here + column)
        simd.store(gradients, here + column, gradient)
        squares += gradient * gradient
    return float(simd.total(squares))


@inline
def leave(state: State, worker: Worker, first: int, stop: int) -> None:
    """Apply the gradients of the words at these places, which no further window covers."""
    block, pools = worker.block, state.rules.architecture != SKIPGRAM
    gradients, steps = block.gradients, worker.input_steps
    for place in range(first, stop):  # In a loop of their own, the roots and divisions overlap.
        at = place & block.ring
        # Charged with its gradient's true length, a row moves by less than `rate` on any text.
        squared = _gather_gradient(worker, at) if pools else squared_length(gradients, at)
        steps[at] = take_step(state.inputs, own(worker.inputs, worker.kept[place]), squared)
        if state.subwords.shortest:
            _move_ngrams(state, worker, gradients, at, squared)
    for place in range(first, stop):
        at = place & block.ring
        add_row(state.inputs, own(worker.inputs, worker.kept[place]), gradients, at, steps[at])


@kernel
def _move_ngrams(state: State, worker: Worker, gradients: Scratch, at: int, squared: float) -> None:
    vectors = state.subwords.vectors
    for i in range(worker.ngram_counts[at]):
        ngram = worker.ngram_rows[at * MAX_NGRAMS + i]
        if worker.shares:
            ngram = own(worker.ngrams, ngram)
        if ngram:
            add_row(vectors, ngram, gradients, at, take_step(vectors, ngram, squared))


@inline
def mark_of(row: int) -> int:
    """A row's bit in a rough set of 64."""
    return 1 << (row & 63)


@inline
def block_end(worker: Worker, first: int, count: int) -> int:
    """The end of a block of windows from centre `first` on, in which no centre comes twice.

    A second one would have its errors from before its outputs' step, and its gradient from after.
    That lengthens the vector of a word which keeps meeting repeated rare ones, without bound.
    """
    stop, seen = min(first + worker.block.windows, count), 0
    for centre in range(first, stop):
        simd.keep_rolled()
        if seen & mark_of(worker.kept[centre]):  # Rows that share a mark only end a block early.
            return centre
        seen |= mark_of(worker.kept[centre])
    return stop


@inline
def draw_reach(state: State, worker: Worker, count: int) -> int:
    """As in word2vec, a window reaches d places with the chance 1 - (d - 1) / window."""
    return 1 + below(worker.random, state.rules.window) if state.rules.window else count


@inline
def next_reach(state: State, reach: int) -> int:
    """A reach that is as random as the one before, but half a window away from it.

    Short and long windows then take turns, and each word is in about as many as it should be.
    """
    window = state.rules.window
    reach += window >> 1
    return reach - window * (reach > window)


@inline
def _fading(state: State) -> np.float32:
    """By how much that chance falls with each place."""
    window = state.rules.window
    return np.float32(1) / np.float32(window) if window else np.float32(0)


@inline
def pair_chance(state: State, distance: int) -> float:
    """The chance that a window holds the word at this distance, which is at most `window`."""
    return 1.0 - (distance - 1) * float(_fading(state)) if distance else 0.0


@inline
def expected_windows(state: State, place: int, count: int) -> np.float32:
    """How many other words' windows reach this place of a sentence, on average."""
    window = state.rules.window if state.rules.window else count
    before, after = min(place, window), min(count - 1 - place, window)
    faded = (before * (before - 1) + after * (after - 1)) >> 1
    return np.float32(before + after) - np.float32(faded) * _fading(state)


@inline
def add_band(state: State, worker: Worker, first: int, stop: int, count: int) -> None:
    """Add skip-gram's true pairs for up to GROUP neighbouring centres, as one tile.

    The centres share one reach, counted from the nearest of them. Each pair weighs word2vec's
    chance of including it, divided by the chance that its line is included here.
    """
    block, fading = worker.block, _fading(state)
    reach = draw_reach(state, worker, count)
    at = blocks.first_target(block)
    for centre in range(first, stop):
        simd.keep_rolled()
        at = blocks.put_target(block, at, worker.kept[centre], np.float32(1))
    blocks.count_tiles(block, at)
    signs, predictions = blocks.open_signs(block), simd.zero_strip()
    for place in range(max(first - reach, 0), min(stop + reach, count)):
        simd.keep_rolled()
        distances = simd.absolute(simd.lane_numbers() + np.float32(first - place))
        chances = simd.clip(1.0 - (distances - 1.0) * fading, 0.0, 1.0)
        gap = max(max(first - 1 - place, place - stop), 0)
        weights = chances / (np.float32(1) - np.float32(gap) * fading)
        weights = weights * simd.clip(distances, 0.0, 1.0) * signs  # No word is its own context.
        blocks.add_line(block, place, weights)
        predictions += weights
    blocks.close_tile(block)
    block.predictions += simd.total(predictions)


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
    sums, hidden, gradients = worker.sums.values, block.hidden.values, block.gradients.values
    opens, before, after, closes = _corners(worker, centre)
    for column in range(0, block.hidden.stride, LANES):
        simd.keep_rolled()
        left = simd.load(sums, before + column) - simd.load(sums, opens + column)
        right = simd.load(sums, closes + column) - simd.load(sums, after + column)
        simd.store(hidden, before + column, (left + right) * scale)
        simd.store(gradients, before + column, simd.zero_chunk())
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
    opens, before, _, closes = _corners(worker, centre)
    for column in range(0, worker.changes.stride, LANES):
        simd.keep_rolled()
        gradient = simd.load(gradients, before + column)
        simd.store(changes, opens + column, simd.load(changes, opens + column) + gradient)
        simd.store(changes, closes + column, simd.load(changes, closes + column) - gradient)
