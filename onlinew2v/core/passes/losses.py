"""Where compiled code tells the three losses apart.

Negative sampling keeps a reservoir of words, hierarchical softmax a tree, and the exact softmax
nothing but the output rows. Python's side of each loss is in `engine/training/losses.py`.
"""

import math

from onlinew2v.core.machine.jit import inline
from onlinew2v.core.machine.simd import prefetch, prefetch_shared
from onlinew2v.core.parts import sampler, tree
from onlinew2v.core.parts.matrix import BIAS, HEADER, erase_row
from onlinew2v.core.state import HIERARCHICAL, NEGATIVE_SAMPLING, SOFTMAX, State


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
        prefetch(state.sampler.fed, row)


@inline
def follow_count(state: State, row: int) -> None:
    """A word's count has grown."""
    count = state.vocab.counts[row]
    if state.rules.loss == NEGATIVE_SAMPLING and sampler.is_due(state.sampler, row, count):
        sampler.feed(state.sampler, state.random, row, count)


@inline
def follow_all_counts(state: State) -> None:
    """Counts have changed other than by growing."""
    if state.rules.loss == NEGATIVE_SAMPLING:
        sampler.refill(state.sampler, state.random, state.vocab.counts, state.vocab.extent)
