"""What is done to the state between sentences: decay, growth, and changes by hand."""

import numpy as np

from onlinew2v.core.machine.arrays import I64, U8, grown, power_of_two, zeros
from onlinew2v.core.machine.hashing import HASH_OVERREAD, token_key
from onlinew2v.core.machine.jit import entry, inline
from onlinew2v.core.parts import sampler, sketch, vocab
from onlinew2v.core.parts.matrix import ACCUMULATOR, HEADER, Matrix, mark_changed, reserve_rows
from onlinew2v.core.parts.vocab import Vocab
from onlinew2v.core.state import HIERARCHICAL, State
from onlinew2v.core.update.copies import ROWS_PER_THREAD

_LARGEST_SCALE = 2.0**24
_LEAST_COUNT = 1e-30


def set_decay_scale(state: State, decay_scale: float) -> None:
    state.decay_scale = decay_scale
    for matrix in (state.inputs, state.outputs, state.subwords.vectors):
        matrix.decay_scale, matrix.inverse_scale = decay_scale, 1 / decay_scale


def decay(state: State, half_lives: float) -> None:
    """Constant time, but for one sweep in every 24 half-lives that keeps float32 in range."""
    decay_scale = state.decay_scale * 2.0**half_lives
    if decay_scale > _LARGEST_SCALE:
        _rescale(state, 1 / decay_scale)
        decay_scale = 1.0
    set_decay_scale(state, decay_scale)


@inline
def _rescale_accumulators(matrix: Matrix, rows: int, factor: float) -> None:
    for row in range(rows):
        accumulator = matrix.headers[row * HEADER + ACCUMULATOR] * factor
        matrix.headers[row * HEADER + ACCUMULATOR] = accumulator if accumulator > 1e-6 else 0.0


@entry
def _rescale(state: State, factor: float) -> None:
    words = state.vocab
    for row in range(words.extent):
        if words.keys[row]:
            words.counts[row] = max(words.counts[row] * factor, _LEAST_COUNT)
            mark_changed(state.inputs, row)
    state.total = max(state.total * factor, _LEAST_COUNT)
    sketch.scale(state.sketch, factor, 1.0)
    sampler.rescale(state.sampler, words.extent, factor)
    _rescale_accumulators(state.inputs, words.extent, factor)
    _rescale_accumulators(state.outputs, words.extent, factor)
    _rescale_accumulators(state.subwords.vectors, state.subwords.extent, factor)


def make_room(state: State, new_words: int, new_bytes: int) -> None:
    """Reserve rows and spelling space. Reserved memory is not resident until it is used."""
    words = state.vocab
    rows = min(words.extent + new_words, words.cap)
    if rows > len(words.keys):
        # Few, large steps: each copies the matrices, and below a million rows that stays brief.
        step = 1 << 15 if rows <= 1 << 15 else max(1 << 20, power_of_two(rows))
        _reserve_rows(state, min(step, words.cap))
    if words.arena_used + new_bytes + HASH_OVERREAD > len(words.arena):
        spellings, ends = gather_spellings(words, np.arange(words.extent))
        words.arena = grown(spellings, 2 * (len(spellings) + new_bytes) + (1 << 18), len(spellings))
        words.starts[: words.extent] = ends - words.lengths[: words.extent]
        words.arena_used = len(spellings)


def _reserve_rows(state: State, rows: int) -> None:
    words, used = state.vocab, state.vocab.extent
    per_row = [(words, "keys counts frozen free named starts lengths"), (state.sampler, "fed")]
    if state.rules.loss == HIERARCHICAL:
        per_row.append((state.tree, "node_branch word_branch"))
        state.tree.children = grown(state.tree.children, 2 * rows, 2 * used)
    for struct, names in per_row:
        for name in names.split():
            setattr(struct, name, grown(getattr(struct, name), rows, used))
    reserve_rows(state.inputs, rows, used)
    reserve_rows(state.outputs, rows, used)
    words.slots = zeros(power_of_two(2 * rows + 1), np.int32)
    if used:
        index_words(words)


def make_room_for_threads(state: State, threads: int) -> None:
    words, subwords, spare = state.vocab, state.subwords, threads * ROWS_PER_THREAD
    for matrix, used in (
        (state.inputs, words.extent),
        (state.outputs, words.extent),
        (subwords.vectors, subwords.extent),
    ):
        if threads > 1 and spare > matrix.spare:
            rows, matrix.spare = len(matrix.accumulators) - matrix.spare, spare
            reserve_rows(matrix, rows, used)


@entry
def index_words(words: Vocab) -> int:
    """Key and index every row whose key is not zero; returns the number of distinct words."""
    distinct = 0
    for row in range(words.extent):
        if words.keys[row]:
            start = words.starts[row]
            words.keys[row] = token_key(words.arena, start, start + words.lengths[row])
            distinct += vocab.find(words, words.keys[row]) == vocab.NO_ROW
            vocab.index_row(words, row)
    return distinct


def gather_spellings(words: Vocab, rows: I64) -> tuple[U8, I64]:
    """These rows' spellings end to end, and where each ends."""
    ends = np.cumsum(words.lengths[rows], dtype=np.int64)
    spellings = np.empty(ends[-1] if len(ends) else 0, np.uint8)
    if len(spellings):
        _copy_spellings(words, np.ascontiguousarray(rows, np.int64), spellings)
    return spellings, ends


@entry
def _copy_spellings(words: Vocab, rows: I64, out: U8) -> None:
    used = 0
    for i in range(len(rows)):
        start, length = words.starts[rows[i]], words.lengths[rows[i]]
        for offset in range(length):
            out[used + offset] = words.arena[start + offset]
        used += length


def next_revision(state: State) -> int:
    """Rows that change from now on are stamped with the version returned, or a later one."""
    state.revision += 1
    state.inputs.revision = state.outputs.revision = state.subwords.vectors.revision = (
        state.revision
    )
    return state.revision


def hold_frozen_rows(state: State) -> None:
    """Infinite energy makes a step of zero."""
    rows = np.flatnonzero(state.vocab.frozen[: state.vocab.extent])
    state.inputs.accumulators[rows] = np.inf
    if state.rules.sums_vectors:
        state.outputs.accumulators[rows] = np.inf
