"""Walk a sentence's windows and fill the block for each.

Threads run this without locks. They race only on weights, where a lost update is harmless; every
row number they can read is in range. Of the busiest rows, each has its own copies.
"""

import math

import numpy as np

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.arrays import I32, U64
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.rng import below, uniform
from onlinew2v.core.parts import vocab
from onlinew2v.core.parts.matrix import FETCHED, prefetch_group, prefetch_row
from onlinew2v.core.parts.replay import recall
from onlinew2v.core.parts.vocab import NO_ROW
from onlinew2v.core.passes import sharing, windows
from onlinew2v.core.passes.observe import LOOKAHEAD
from onlinew2v.core.state import (
    HIERARCHICAL,
    NEGATIVE_SAMPLING,
    SKIPGRAM,
    SOFTMAX,
    State,
    Worker,
    tally,
)
from onlinew2v.core.update import block as blocks
from onlinew2v.core.update import paths
from onlinew2v.core.update.block import MAX_WINDOWS
from onlinew2v.core.update.copies import own
from onlinew2v.core.update.descent import descend

_NEVER_THINNED = 20.0  # Occurrences. In a very short stream, every word has a large share.
_LOSS_EVERY = 256  # Blocks between measurements of the loss, whose logarithms are slow.


@inline
def _subsample(state: State, worker: Worker, keys: U64, rows: I32, start: int, stop: int) -> int:
    words, kept = state.vocab, worker.kept
    threshold = max(state.rules.sample * state.total, _NEVER_THINNED * state.decay_scale)
    count = 0
    for token in range(start, stop):
        row = rows[token]
        if worker.shares:  # Another thread did the counting, so these are not in the cache.
            later = rows[min(token + LOOKAHEAD, len(rows) - 1)]
            simd.prefetch_shared(words.keys, later)
            simd.prefetch_shared(words.counts, later)
        # With several threads, the word may have left its row since it was counted.
        if row != NO_ROW and words.keys[row] == keys[token]:
            ratio = threshold / words.counts[row]
            kept[count] = row
            count += uniform(worker.random) < math.sqrt(ratio) + ratio
    return count


@inline
def _aim_at_negatives(state: State, worker: Worker, centre: int) -> int:
    """Read on through the reservoir, whose order is random; that lets rows be fetched early."""
    block, reservoir, filled, draw = (
        worker.block,
        state.sampler.reservoir,
        worker.filled,
        worker.draw,
    )
    at = blocks.put_target(block, blocks.first_target(block), centre, np.float32(1))
    for _ in range(state.rules.negative):
        simd.keep_rolled()
        if draw >= filled:
            draw = below(worker.random, filled)
        row, draw = reservoir[draw], draw + 1
        at = blocks.put_target(block, at, row, np.float32(0 if row == centre else -1))
    worker.draw = draw
    return at


@inline
def _fill_block(state: State, worker: Worker, centre: int, count: int) -> int:
    """Add windows from `centre` on, and return the first centre left for the next block."""
    rules, block, stop = state.rules, worker.block, min(centre + MAX_WINDOWS, count)
    block.tiles = block.predictions = 0
    while centre < stop and block.tiles < block.full:
        if rules.loss == NEGATIVE_SAMPLING:
            targets = _aim_at_negatives(state, worker, worker.kept[centre])
        elif rules.loss == HIERARCHICAL:
            targets = paths.aim_at_path(worker.paths, centre, block)
        else:
            targets, stop = windows.aim_at_vocabulary(state, block), centre
        if worker.shares:
            sharing.aim_at_copies(worker, targets)
        if rules.loss == HIERARCHICAL:  # The higher nodes are in the cache.
            prefetch_group(state.outputs, block.targets, blocks.first_target(block))
        reach = 1 + below(worker.random, rules.window) if rules.window else count
        windows.add_window(state, worker, targets, centre, reach, count)
        centre += 1
    return centre


@inline
def _train_block(state: State, worker: Worker, first_centre: int) -> None:
    block, loss, reservoir = worker.block, state.rules.loss, state.sampler.reservoir
    blocks.compute_logits(block, state.outputs)
    if loss == SOFTMAX:
        label = worker.kept[first_centre]
        tally(worker.loss, blocks.softmax_errors(block, label), block.predictions)
    else:
        if worker.blocks % _LOSS_EVERY == 0:
            tally(worker.loss, blocks.logistic_loss(block), block.predictions)
        blocks.logistic_errors(block)
    worker.blocks += 1
    coming = len(reservoir)
    if loss == NEGATIVE_SAMPLING:
        # Fetching stays a full block ahead, also through the short block that ends a sentence.
        coming = worker.draw + max(block.full - block.tiles, 0) * min(state.rules.negative, FETCHED)
        if worker.shares:
            sharing.list_coming(worker, reservoir, coming)
            reservoir, coming = worker.coming, 0
    descend(block, state.outputs, reservoir, coming)


@inline
def _train_kept(state: State, worker: Worker, count: int) -> None:
    window = state.rules.window if state.rules.window else count
    centre = traced = fetched = entered = left = 0
    while centre < count:
        while fetched < min(centre + window + 2 * MAX_WINDOWS, count):
            prefetch_row(state.inputs, own(worker.inputs, worker.kept[fetched]))
            if state.rules.loss == NEGATIVE_SAMPLING:
                prefetch_row(state.outputs, own(worker.outputs, worker.kept[fetched]))
            fetched += 1
        if state.rules.loss == HIERARCHICAL and traced < min(centre + MAX_WINDOWS, count):
            traced = paths.trace(worker.paths, state.tree, worker.kept, traced, count)
        while entered < min(centre + window + MAX_WINDOWS, count):
            windows.enter(state, worker, entered)
            entered += 1
        stop = _fill_block(state, worker, centre, count)
        _train_block(state, worker, centre)
        if worker.shares and below(worker.random, sharing.EXCHANGE_EVERY) == 0:
            sharing.exchange_block(worker, centre, stop)
        if state.rules.architecture != SKIPGRAM:
            for trained in range(centre, stop):
                windows.spread_gradient(worker, trained)
        while left < (stop - window if stop < count else count):
            windows.leave(state, worker, left)
            left += 1
        centre = stop


@kernel
def train(state: State, worker: Worker, keys: U64, rows: I32, start: int, stop: int) -> None:
    """Train on one sentence, then on `replay` sentences from the past."""
    worker.filled = state.sampler.filled  # It shares a cache line with what counting changes.
    replays = state.rules.replay if stop - start > 1 else 0
    for turn in range(1 + replays):
        if turn:
            first, last = recall(state.history, worker.random, worker.replay_cursor)
            worker.replay_cursor = last + 1
            keys, rows = worker.recalled_keys, worker.recalled_rows
            start, stop = 0, last - first
            for token in range(stop):
                keys[token] = state.history.keys[first + token]
                rows[token] = vocab.find(state.vocab, keys[token])
        count = _subsample(state, worker, keys, rows, start, stop)
        if count > 1:
            _train_kept(state, worker, count)
