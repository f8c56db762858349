"""What the one update works on: a block of tiles, each a few hidden rows against GROUP output rows.

Skip-gram, CBOW, every loss and subwords differ only in how they fill the block. With `e[i, j]`
the error (label minus prediction) of hidden row i on output j, the log-likelihood's gradients are
`sum_j e[i, j] * output[j]` for row i and `sum_i e[i, j] * hidden[i]` for output j.

A block holds several neighbouring windows. All their errors are computed before any weight moves,
so that the long latencies of one window (sums, exponential, square root) hide behind the next.
"""

import math
from typing import Any

import numpy as np

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.arrays import F32, I32, I64, zeros
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.simd import CHUNK, GROUP, LANES, STRIP
from onlinew2v.core.machine.structs import Struct
from onlinew2v.core.parts.matrix import BIAS, HEADER, Matrix, Scratch, new_scratch

MAX_WINDOWS = 8
HALF = GROUP // 2
_LOGIT_LIMIT = 20.0  # Keeps squared errors clear of denormal numbers, which are slow.


class Block(Struct):
    # By place in the sentence, in rings:
    ring: int  # Place p has row p & ring.
    hidden: Scratch
    gradients: Scratch
    # By tile, in strips of STRIP:
    tiles: int
    full: int  # At about this many tiles, the block takes no further window.
    targets: I32
    signs: F32  # +1 for a label of one, -1 for a label of zero, 0 for padding.
    steps: F32
    bounds: I64  # Tile t has lines bounds[t] to bounds[t + 1].
    # By line, which is one hidden row in one tile:
    line_tiles: I32
    line_starts: I64
    errors: F32  # A strip each; holds logits first.
    predictions: int


def new_block(full: int, max_targets: int, ring_rows: int, size: int) -> Block:
    tiles = full + 1 + -(-max_targets // GROUP)
    lines = tiles * ring_rows + 1
    return Block(
        ring=ring_rows - 1,
        full=full,
        hidden=new_scratch(ring_rows, size),
        gradients=new_scratch(ring_rows, size),
        targets=zeros(tiles * STRIP, np.int32),
        signs=zeros(tiles * STRIP, np.float32),
        steps=zeros(tiles * STRIP, np.float32),
        bounds=zeros(tiles + 1, np.int64),
        line_tiles=zeros(lines, np.int32),
        line_starts=zeros(lines, np.int64),
        errors=zeros(lines * STRIP, np.float32),
    )


@inline
def first_target(block: Block) -> int:
    return block.tiles * STRIP


@inline
def put_target(block: Block, at: int, row: int, sign: np.float32) -> int:
    """Set an output of the window that is being added, and return the place for the next."""
    block.targets[at], block.signs[at] = row, sign
    return at + (1 + STRIP - GROUP if at % STRIP == GROUP - 1 else 1)


@inline
def add_lines(block: Block, at: int, first: int, stop: int, skipped: int) -> None:
    """Set places `first` to `stop`, but for `skipped`, against the targets put before `at`."""
    tiles, count = (at + STRIP - 1) // STRIP - block.tiles, stop - first - (first <= skipped < stop)
    if at % STRIP:  # Pad the last tile with a row that is in it anyway.
        simd.store(block.signs, at, simd.zero_strip())
        row = block.targets[at - 1]
        for lane in range(GROUP - 1):
            block.targets[at + lane] = row
    line_tiles, line_starts = block.line_tiles, block.line_starts
    ring, stride = block.ring, block.hidden.stride
    line = block.bounds[block.tiles]
    for tile in range(block.tiles, block.tiles + tiles):
        for i in range(count):
            simd.keep_rolled()
            place = first + i + (first + i >= skipped)
            line_tiles[line + i], line_starts[line + i] = tile, (place & ring) * stride
        line += count
        block.bounds[tile + 1] = line
    block.tiles += tiles
    block.predictions += count


@inline
def is_half_empty(block: Block, tile: int) -> bool:
    signs, at = block.signs, tile * STRIP + HALF
    return not (signs[at] or signs[at + 1] or signs[at + 2])


@inline
def _lane_sums(values: F32, starts: Any, hidden: F32, lines: Any, stride: int) -> Any:
    """Each output's dot product with each line, still spread over the lanes."""
    weights = simd.load_tile(values, starts, 0, CHUNK)
    sums = simd.outer(weights, simd.load_tile(hidden, lines, 0, CHUNK))
    column = LANES
    while column < stride:
        simd.keep_rolled()
        weights = simd.load_tile(values, starts, column, CHUNK)
        sums += simd.outer(weights, simd.load_tile(hidden, lines, column, CHUNK))
        column += LANES
    return sums


@inline
def _tile_logits(block: Block, tile: int, outputs: Matrix, starts: Any) -> None:
    hidden, values, stride = block.hidden.values, outputs.values, outputs.stride
    errors, line_starts = block.errors, block.line_starts
    bias = simd.gather(outputs.headers, simd.group_rows(block.targets, tile * STRIP, HEADER), BIAS)
    line, stop = block.bounds[tile], block.bounds[tile + 1]
    while line + 1 < stop:  # Two lines share each load of the outputs.
        both = line_starts[line], line_starts[line + 1]
        pair = _lane_sums(values, starts, hidden, both, stride)
        simd.store(errors, line * STRIP, simd.sum_lanes(simd.even_rows(pair)) + bias)
        simd.store(errors, line * STRIP + STRIP, simd.sum_lanes(simd.odd_rows(pair)) + bias)
        line += 2
    if line < stop:
        last = _lane_sums(values, starts, hidden, (line_starts[line],), stride)
        simd.store(errors, line * STRIP, simd.sum_lanes(last) + bias)


@inline
def compute_logits(block: Block, outputs: Matrix) -> None:
    for tile in range(block.tiles):
        starts = simd.group_rows(block.targets, tile * STRIP, outputs.stride)
        if is_half_empty(block, tile):
            _tile_logits(block, tile, outputs, starts[:HALF])
        else:
            _tile_logits(block, tile, outputs, starts)


@inline
def logistic_errors(block: Block) -> None:
    """label - sigmoid(logit), which for either label is sign / (1 + exp(sign * logit))."""
    errors, tile_signs, tiles = block.errors, block.signs, block.line_tiles
    lines = block.bounds[block.tiles]
    tiles[lines] = 0  # Lines go in pairs.
    for line in range(0, lines, 2):
        simd.keep_rolled()
        signs = simd.load_strips(tile_signs, tiles[line] * STRIP, tiles[line + 1] * STRIP)
        margins = simd.clip(simd.load_pair(errors, line * STRIP) * signs, _LOGIT_LIMIT)
        simd.store(errors, line * STRIP, signs / (simd.exp(margins) + 1.0))


@kernel
def logistic_loss(block: Block) -> float:
    """The negative log-likelihood behind the logits, summed over the block."""
    loss = 0.0
    for line in range(block.bounds[block.tiles]):
        product = 1.0  # One logarithm for the line.
        for lane in range(GROUP):
            simd.keep_rolled()
            sign = block.signs[block.line_tiles[line] * STRIP + lane]
            if sign:
                margin = float(sign * block.errors[line * STRIP + lane])
                loss += max(-margin, 0.0)
                product *= 1 + float(math.exp(-abs(margin)))
        loss += math.log(product)
    return loss


@kernel
def softmax_errors(block: Block, label: int) -> float:
    """label - softmax(logits) for a block of one window, and the negative log-likelihood."""
    errors, signs, size = block.errors, block.signs, block.predictions
    loss = 0.0
    for i in range(size):
        top = np.float32(-np.inf)
        for tile in range(block.tiles):
            for lane in range(GROUP):
                if signs[tile * STRIP + lane]:
                    top = max(top, errors[(tile * size + i) * STRIP + lane])
        labelled = (label // GROUP * size + i) * STRIP + label % GROUP
        loss += top - errors[labelled]
        sums = simd.zero_strip()
        for tile in range(block.tiles):
            at = (tile * size + i) * STRIP
            logits = simd.clip(simd.load_strip(errors, at) - top, 1.5 * _LOGIT_LIMIT)
            weights = simd.exp(logits) * simd.load_strip(signs, tile * STRIP)
            simd.store(errors, at, weights)
            sums += weights
        total = simd.total(sums)
        for tile in range(block.tiles):
            at = (tile * size + i) * STRIP
            simd.store(errors, at, simd.load_strip(errors, at) * (-1.0 / total))
        errors[labelled] += 1
        loss += math.log(total)
    return loss
