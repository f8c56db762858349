"""The exact softmax, whose blocks set a few hidden rows against the whole vocabulary.

Under skip-gram, a word has the same logits in every window that it is in, and only the label
differs. So it takes one line for them all, labelled with each word nearby by word2vec's chance that
the two share a window. The expected loss is word2vec's.
"""

import numpy as np

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.simd import GROUP, STRIP
from onlinew2v.core.passes.windows import pair_chance
from onlinew2v.core.state import State, Worker
from onlinew2v.core.update import block as blocks
from onlinew2v.core.update.block import Block


@kernel
def aim_at_vocabulary(state: State, block: Block) -> int:
    """Put every row as a target, and return their end. A free row has no sign."""
    at = blocks.first_target(block)
    for row in range(state.vocab.extent):
        at = blocks.put_target(block, at, row, np.float32(state.vocab.keys[row] != 0))
    return at


@inline
def _clear_labels(block: Block) -> None:
    for line in range(block.lines):
        simd.keep_rolled()
        simd.store(block.weights, line * STRIP, simd.zero_strip())


@inline
def _add_label(block: Block, line: int, row: int, weight: float) -> None:
    """`line` is counted within a tile."""
    block.weights[(block.bounds[row // GROUP] + line) * STRIP + row % GROUP] += weight


@kernel
def label_window(block: Block, row: int) -> None:
    """Each line of a block of one window predicts this word."""
    _clear_labels(block)
    for line in range(block.bounds[1]):
        _add_label(block, line, row, 1.0)


@kernel
def add_run(state: State, worker: Worker, first: int, count: int) -> int:
    """Add skip-gram's lines for the words from place `first` on, and return the next place."""
    block, window = worker.block, state.rules.window if state.rules.window else count
    stop = min(first + block.windows, count)
    blocks.add_lines(block, aim_at_vocabulary(state, block), first, stop, stop)
    _clear_labels(block)
    block.predictions = 0.0
    for place in range(first, stop):
        for centre in range(max(place - window, 0), min(place + window + 1, count)):
            chance = pair_chance(state, abs(centre - place))
            _add_label(block, place - first, worker.kept[centre], chance)
            block.predictions += chance
    return stop
