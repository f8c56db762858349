"""What is done to the state between sentences: decay and growth. Each is whole or undone."""

import numpy as np

from onlinew2v.core.machine.arrays import power_of_two
from onlinew2v.core.machine.jit import entry, inline
from onlinew2v.core.machine.structs import whole_or_undone
from onlinew2v.core.parts import matrix, sampler, sketch, vocab, waitlist
from onlinew2v.core.state import State
from onlinew2v.core.update.copies import ROWS_PER_THREAD

_LARGEST_SCALE = 2.0**24
_LEAST_TOTAL = 1e-30
# Growth takes few, large steps. Each copies the matrices, which below a million rows is brief.
_FIRST_CAPACITY, _SECOND_CAPACITY = 1 << 15, 1 << 20


@inline
def _rescale(state: State, factor: float) -> None:
    """Multiply everything that is kept on the decay's scale."""
    words = state.vocab
    state.total = max(state.total * factor, _LEAST_TOTAL)
    vocab.rescale(words, factor)
    sketch.scale(state.sketch, factor, 1.0)
    waitlist.rescale(state.waitlist, factor)
    waitlist.rescale(state.phrases.candidates, factor)
    sampler.rescale(state.sampler, words.extent, factor)
    matrix.rescale(state.inputs, words.extent, factor)
    matrix.rescale(state.outputs, words.extent, factor)
    matrix.rescale(state.subwords.vectors, state.subwords.extent, factor)
    for row in range(words.extent):
        if words.keys[row]:
            matrix.mark_changed(state.inputs, row)  # Its count is published with it.


@entry
def decay(state: State, growth: float, decays: int) -> None:
    """Make an occurrence worth `growth` times more, which fades all that came before.

    It takes constant time, but for one sweep in every 24 half-lives that keeps float32 in range.
    """
    scale = state.decay_scale * growth
    if scale > _LARGEST_SCALE:
        _rescale(state, 1 / scale)
        scale = 1.0
    state.decay_scale, state.decays = scale, decays
    for weights in (state.inputs, state.outputs, state.subwords.vectors):
        weights.decay_scale, weights.inverse_scale = scale, 1 / scale


def make_room(state: State, new_words: int, new_bytes: int) -> None:
    """Reserve rows and spelling space. Reserved memory is not resident until it is used."""
    words = state.vocab
    needed = min(words.extent + new_words, words.cap)
    step = max(_SECOND_CAPACITY, power_of_two(needed))
    capacity = min(_FIRST_CAPACITY if needed <= _FIRST_CAPACITY else step, words.cap)

    def grow() -> None:
        if needed > len(words.keys):
            for part, rows in state.parts():
                part.grow(rows, capacity)
        words.reserve_slots(needed)
        words.reserve_bytes(new_bytes)

    whole_or_undone(grow, state)


def make_room_for_threads(state: State, threads: int) -> None:
    def grow() -> None:
        for weights, rows in state.matrices().values():
            weights.reserve_spare(rows, threads * ROWS_PER_THREAD)

    if threads > 1:
        whole_or_undone(grow, state)


def next_revision(state: State) -> int:
    """Rows that change from now on are stamped with the revision returned, or a later one."""
    revision = state.revision + 1
    # The matrices come first: if this is interrupted, a stamp is too late rather than too early.
    for owner in (state.inputs, state.outputs, state.subwords.vectors, state):
        owner.revision = revision
    return revision


def hold_frozen_rows(state: State) -> None:
    """An infinite accumulator makes a step of zero."""
    rows = np.flatnonzero(state.vocab.frozen[: state.vocab.extent])
    state.inputs.accumulators[rows] = np.inf
    if state.rules.sums_vectors:
        state.outputs.accumulators[rows] = np.inf
