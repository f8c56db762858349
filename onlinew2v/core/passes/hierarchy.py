"""The windows of hierarchical softmax, of which only some meet the top of the tree.

The *top* of a path is its last few nodes. They are on many other paths too, so they can learn from
one window in n, with the weight n. The context words cannot: a rare one needs every window.

But Huffman's tree groups words by count and not by meaning, so a context says little about the side
taken near the root. The gradient that a top gives is therefore close to a *guess* that ignores the
context: one row, which the tree keeps for each top. Every window gives its context words the guess,
and one that meets the top takes n times the guess back. The guesses cancel on average, so even a
stale one leaves word2vec's expected gradient: they are a control variate.
"""

import math

from onlinew2v.core.machine.arrays import I32
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.rng import below
from onlinew2v.core.machine.simd import STRIP
from onlinew2v.core.parts.matrix import BIAS, HEADER, add_row, clear_row, prefetch_group
from onlinew2v.core.parts.tree import LONGEST_TOP
from onlinew2v.core.passes import sharing, windows
from onlinew2v.core.state import State, Worker
from onlinew2v.core.update import paths
from onlinew2v.core.update.block import FULL_TILES, HALF, add_to_gradients, first_target

# With a lower mean loss, in nats, a context may well foretell the top, and guesses would only add
# noise. So small vocabularies and predictable streams meet the whole path in every window.
LEAST_LOSS = 5.0
_LEAST_TOKENS = 200_000.0  # Of the stream, after decay. Until then the top needs every window.
_RENEW_EVERY = 64  # The guesses of one block in this many are renewed. Top nodes move slowly.


@inline
def trace_ahead(state: State, worker: Worker, centre: int, count: int) -> None:
    """Have the paths ready for a block from this centre on. Centres must come in order."""
    if centre == 0:
        worker.traced = 0
    if worker.traced < min(centre + paths.CLIMBERS, count):
        worker.traced = paths.trace(worker.paths, state.tree, worker.kept, worker.traced, count)


@inline
def aim_at_path(worker: Worker, centre: int) -> int:
    """Put a word's whole path as targets, and return their end."""
    start, end = paths.bounds(worker.paths, centre)
    return paths.put_branches(
        worker.paths, start, end, 1.0, worker.block, first_target(worker.block)
    )


@inline
def _can_guess(state: State, worker: Worker) -> bool:
    return (
        state.rules.top_every > 1
        and state.total > _LEAST_TOKENS * state.decay_scale
        and worker.loss.total > LEAST_LOSS * worker.loss.weight
    )


@inline
def _top_length(depth: int) -> int:
    """The longest top that leaves whole half tiles below it, so that none has padding."""
    lower = (depth - LONGEST_TOP + HALF - 1) // HALF * HALF
    return depth - lower if lower > 0 else 0


@inline
def _guess_row(branches: I32, top: int, end: int) -> int:
    """A one, and then the top's sides from the root down, as a binary number."""
    row = 1
    for step in range(LONGEST_TOP):
        row = 2 * row + (branches[end - 1 - step] & 1)
    return row >> (LONGEST_TOP - (end - top))


@kernel
def _renew_guess(state: State, branches: I32, top: int, end: int) -> None:
    """The gradient that a top gives to a hidden row of zeros, whose logits are the biases."""
    guesses, outputs, row = state.tree.guesses, state.outputs, _guess_row(branches, top, end)
    clear_row(guesses, row)
    for step in range(top, end):
        node, side = branches[step] >> 1, branches[step] & 1
        chance = 1 / (1 + math.exp(-outputs.headers[node * HEADER + BIAS]))
        add_row(guesses, row, outputs, node, side - chance)


@inline
def add_windows(state: State, worker: Worker, first: int, count: int) -> int:
    """Add a block of windows from centre `first` on, and return the next centre."""
    block, branches, every = worker.block, worker.paths, state.rules.top_every
    centre, stop = first, windows.block_end(worker, first, count)
    reach = windows.draw_reach(state, worker, count)
    guesses = _can_guess(state, worker)
    renews = below(worker.random, _RENEW_EVERY) == 0
    meets_top = first + below(worker.random, every)
    # Tops take none of the room. If they ended a block, its last windows would get a second draw.
    room = FULL_TILES
    while centre < stop and block.tiles < room:
        tile = block.tiles
        start, end = paths.bounds(branches, centre)
        top = end - _top_length(end - start) if guesses else end
        targets = paths.put_branches(branches, start, top, 1.0, block, first_target(block))
        guess_weight = 1.0
        if centre == meets_top:
            targets = paths.put_branches(branches, top, end, float(every), block, targets)
            guess_weight -= every
            meets_top += every
            room += top < end
        windows.add_window(state, worker, targets, centre, reach, count)
        sharing.aim_at_copies(worker, tile)
        prefetch_group(state.outputs, block.targets, tile * STRIP)
        if top < end:
            if renews:
                _renew_guess(state, branches, top, end)
            row = _guess_row(branches, top, end)
            add_to_gradients(block, tile, state.tree.guesses, row, guess_weight)
        reach = windows.next_reach(state, reach)
        centre += 1
    return centre
