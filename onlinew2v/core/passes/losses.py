"""Where compiled code tells the three losses apart.

The first half follows the vocabulary, and the second fills a block and turns it into errors.
Negative sampling keeps a reservoir of words, hierarchical softmax a tree, and the exact softmax
nothing but the output rows. Python's side of each loss is in `engine/training/losses.py`.
"""

import math

import numpy as np

from onlinew2v.core.machine.arrays import I32
from onlinew2v.core.machine.jit import inline
from onlinew2v.core.machine.simd import STRIP, prefetch_shared
from onlinew2v.core.parts import sampler, tree
from onlinew2v.core.parts.matrix import BIAS, HEADER, erase_row, prefetch_row
from onlinew2v.core.passes import hierarchy, negatives, sharing, softmax, windows
from onlinew2v.core.state import (
    HIERARCHICAL,
    NEGATIVE_SAMPLING,
    SKIPGRAM,
    SOFTMAX,
    State,
    Worker,
    tally,
)
from onlinew2v.core.update import errors
from onlinew2v.core.update.block import FULL_TILES, first_target, put_target
from onlinew2v.core.update.copies import own

_LOSS_EVERY = 256  # Blocks between measurements of a logistic loss, which the errors do not need.


@inline
def add_word(state: State, row: int, count: float) -> None:
    """Make a newly admitted word something that can be predicted."""
    if state.rules.loss == HIERARCHICAL:
        tree.graft(state.tree, state.outputs, state.random, row)
    elif state.rules.loss == SOFTMAX:
        state.outputs.headers[row * HEADER + BIAS] = math.log(count / max(state.total, count))
    else:
        state.outputs.headers[row * HEADER + BIAS] = state.rules.initial_bias


@inline
def remove_word(state: State, row: int) -> None:
    """The row's negative samples stay, and pass to its next owner."""
    if state.rules.loss == HIERARCHICAL:
        tree.prune(state.tree, state.outputs, row)
    else:
        erase_row(state.outputs, row)


@inline
def prefetch_word(state: State, row: int) -> None:
    if state.rules.loss == HIERARCHICAL:
        prefetch_shared(state.tree.word_branch, row)
    else:
        prefetch_shared(state.sampler.fed, row)


@inline
def follow_counts(state: State, worker: Worker, rows: I32, start: int, stop: int) -> None:
    """The counts of these rows, among which may be NO_ROW, have grown. One thread at a time."""
    if state.rules.loss == NEGATIVE_SAMPLING:
        sampler.follow(state.sampler, worker.random, state.vocab.counts, rows, start, stop)


@inline
def follow_all_counts(state: State) -> None:
    """Counts have changed other than by growing."""
    if state.rules.loss == NEGATIVE_SAMPLING:
        sampler.refill(state.sampler, state.random, state.vocab.counts, state.vocab.extent)


@inline
def prefetch_centre(state: State, worker: Worker, place: int) -> None:
    if state.rules.loss == NEGATIVE_SAMPLING:
        prefetch_row(state.outputs, own(worker.outputs, worker.kept[place]))


@inline
def look_ahead(state: State, worker: Worker, centre: int, count: int) -> None:
    """Prepare for the windows from this centre on. Centres must come in order."""
    if state.rules.loss == HIERARCHICAL:
        hierarchy.trace_ahead(state, worker, centre, count)


@inline
def aim(state: State, worker: Worker, centre: int, samples: int) -> int:
    """Put the targets that predict a word, and return their end."""
    block = worker.block
    if state.rules.loss == NEGATIVE_SAMPLING:
        at = put_target(block, first_target(block), worker.kept[centre], np.float32(1))
        return negatives.put_samples(state, worker, at, samples)
    if state.rules.loss == HIERARCHICAL:
        return hierarchy.aim_at_path(worker, centre)
    return softmax.aim_at_vocabulary(state, block)


@inline
def _add_pooled(state: State, worker: Worker, first: int, count: int) -> int:
    """Add CBOW's windows from centre `first` on, and return the next centre."""
    block = worker.block
    centre, stop = first, windows.block_end(worker, first, count)
    reach = windows.draw_reach(state, worker, count)
    while centre < stop and block.tiles < FULL_TILES:
        targets = aim(state, worker, centre, state.rules.negative)
        windows.add_window(state, worker, targets, centre, reach, count)
        reach = windows.next_reach(state, reach)
        centre += 1
    if state.rules.loss == SOFTMAX:
        softmax.label_window(block, worker.kept[first])
    return centre


@inline
def fill_block(state: State, worker: Worker, first: int, count: int) -> int:
    """Add a block of windows from centre `first` on, and return the next centre."""
    rules = state.rules
    if rules.loss == HIERARCHICAL:
        return hierarchy.add_windows(state, worker, first, count)
    if rules.architecture != SKIPGRAM:
        stop = _add_pooled(state, worker, first, count)
    elif rules.loss == SOFTMAX:
        stop = softmax.add_run(state, worker, first, count)
    else:
        stop = negatives.add_run(state, worker, first, count)
    sharing.aim_at_copies(worker, 0)
    return stop


@inline
def compute_errors(state: State, worker: Worker) -> None:
    """Turn the block's logits into its errors, and keep up the mean of the loss."""
    block = worker.block
    if state.rules.loss == SOFTMAX:
        tally(worker.loss, errors.softmax_errors(block), block.predictions)
    else:
        if worker.blocks % _LOSS_EVERY == 0:
            tally(worker.loss, errors.logistic_loss(block), block.predictions)
        errors.logistic_errors(block)
    worker.blocks += 1


@inline
def surprise(state: State, worker: Worker, row: int) -> float:
    """The mean of -log p(word | context), from the logits of one window without negatives."""
    block = worker.block
    if state.rules.loss == SOFTMAX:
        softmax.label_window(block, row)
        return errors.softmax_errors(block) / block.predictions
    if state.rules.loss == NEGATIVE_SAMPLING:
        # The logit estimates log(p(word | context) / (negative * p(word as a negative))).
        share = sampler.share(state.sampler, state.vocab.counts[row])
        prior = math.log(state.rules.negative * share)
        for line in range(block.lines):
            block.errors[line * STRIP] += prior
    return errors.logistic_loss(block) / block.predictions
