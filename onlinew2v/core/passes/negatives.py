"""Negative samples, which under skip-gram a run of neighbouring words shares.

In word2vec, each pair of a context word and a centre word draws `negative` samples. But a sample's
term, log sigmoid(-context . sample), does not involve the centre. So a word that is in n windows
can meet any number k of samples, each with the weight n * negative / k, for the same expected loss.
And its neighbours can meet the same samples, whose rows are then fetched and moved only once.
"""

import numpy as np

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.jit import inline
from onlinew2v.core.machine.rng import below
from onlinew2v.core.machine.simd import GROUP
from onlinew2v.core.parts.matrix import ACCUMULATOR, HEADER, Matrix
from onlinew2v.core.passes.windows import add_band, expected_windows, mark_of
from onlinew2v.core.state import State, Worker
from onlinew2v.core.update import block as blocks

# A run is two tiles of centres, or the rest of the sentence if that is at most three. Longer runs
# would not stay in the L1 cache, and the lengths in between would leave a very short one.
USUAL_RUN, LONGEST_RUN = 2 * GROUP, 3 * GROUP
# About how many of word2vec's samples one sample stands for. More is faster but noisier: at 2.5,
# similarity on three million tokens of prose is 0.02 lower.
_SAMPLE_WEIGHT = 1.3
_GROWN_UP = 15.0  # Floors in an accumulator, which have cut its step to a quarter.
_DRAWS_AHEAD = 40  # A sample's row is fetched this long before its use: a block or more.


@inline
def put_samples(state: State, worker: Worker, at: int, samples: int) -> int:
    """Read on through the reservoir, whose order is random; that lets rows be fetched early."""
    block, reservoir = worker.block, state.sampler.reservoir
    filled, draw, coming = worker.filled, worker.draw, block.coming
    for sample in range(samples):
        simd.keep_rolled()
        if draw >= filled:
            draw = below(worker.random, filled)
        at = blocks.put_target(block, at, reservoir[draw], np.float32(-1))
        block.coming_rows[coming + sample] = reservoir[min(draw + _DRAWS_AHEAD, filled - 1)]
        draw += 1
    worker.draw, block.coming = draw, coming + samples
    return at


@inline
def _is_young(outputs: Matrix, row: int) -> bool:
    squares = outputs.headers[row * HEADER + ACCUMULATOR] * outputs.inverse_scale
    return bool(squares < _GROWN_UP * outputs.floor)


@inline
def _run_end(state: State, worker: Worker, first: int, count: int) -> int:
    """A run ends before a tile that repeats a young centre, for `windows.block_end`'s reason.

    Older words take such short steps that they may repeat, which keeps runs long.
    """
    kept, earlier = worker.kept, 0
    stop = count if count - first <= LONGEST_RUN else first + USUAL_RUN
    for band in range(first + GROUP, stop, GROUP):
        for centre in range(band - GROUP, band):
            earlier |= mark_of(kept[centre])
        for centre in range(band, min(band + GROUP, stop)):
            simd.keep_rolled()
            if earlier & mark_of(kept[centre]) and _is_young(state.outputs, kept[centre]):
                for other in range(first, band):
                    simd.keep_rolled()
                    if kept[other] == kept[centre]:
                        return band
    return stop


@inline
def add_run(state: State, worker: Worker, first: int, count: int) -> int:
    """Add skip-gram's true pairs and samples for a run from `first` on, and return its end."""
    stop = _run_end(state, worker, first, count)
    for centre in range(first, stop, GROUP):
        add_band(state, worker, centre, min(centre + GROUP, stop), count)
    _add_shared(state, worker, first, stop, count)
    return stop


@inline
def _add_shared(state: State, worker: Worker, first: int, stop: int, count: int) -> None:
    """Set the words at places `first` to `stop` of a sentence against the next samples."""
    block, negative, counts = worker.block, state.rules.negative, worker.window_counts
    windows = np.float32(0)
    for place in range(first, stop):
        simd.keep_rolled()
        counts[place - first] = expected_windows(state, place, count)
        windows += counts[place - first]
    # Each word meets at least `negative` samples, and no more are drawn than word2vec would draw.
    per_negative = min(max(float(windows) / ((stop - first) * _SAMPLE_WEIGHT), 1.0), stop - first)
    samples = GROUP * max(int(negative * per_negative / GROUP + 0.5), 1)
    targets = put_samples(state, worker, blocks.first_target(block), samples)
    weight = np.float32(negative) / np.float32(samples)
    for _ in range(blocks.count_tiles(block, targets)):
        for place in range(first, stop):
            simd.keep_rolled()
            blocks.add_line(
                block, place, blocks.open_signs(block) * (counts[place - first] * weight)
            )
        blocks.close_tile(block)
