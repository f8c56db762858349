"""What the one update works on: a block of tiles, each a few hidden rows against GROUP output rows.

Skip-gram, CBOW, every loss and subwords differ only in how they fill the block. A *target* is one
of a tile's output rows, and a *line* one of its hidden rows. Each line and target make a *pair*.
A pair's logit is the dot product of its rows plus the target's bias. Its error `e[i, j]` is the
derivative, by that logit, of the pair's log-likelihood times its weight. By the chain rule, the
gradient is `sum_j e[i, j] * output[j]` for line i and `sum_i e[i, j] * hidden[i]` for target j.

A block holds several neighbouring windows. All their errors are computed before any weight moves,
so that the long latencies of one window (sums, exponential, square root) hide behind the next.
"""

from typing import Any

import numpy as np

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.arrays import F32, I32, I64, zeros
from onlinew2v.core.machine.jit import inline
from onlinew2v.core.machine.simd import CHUNK, GROUP, LANES, STRIP
from onlinew2v.core.machine.structs import Struct
from onlinew2v.core.parts.matrix import BIAS, HEADER, Matrix, Scratch, new_scratch

HALF = GROUP // 2
FULL_TILES = 16  # A block takes no further window, so that its rows stay in the L1 cache.


class Block(Struct):
    windows: int  # The most that it takes.
    # By place in the sentence, in rings:
    ring: int  # Place p has row p & ring.
    hidden: Scratch
    gradients: Scratch
    # By tile, in strips of STRIP:
    tiles: int
    targets: I32
    signs: F32  # +1 for a label of one, -1 for a label of zero, 0 for padding.
    steps: F32
    bounds: I64  # Tile t has lines bounds[t] to bounds[t + 1].
    # By line, which is one hidden row in one tile:
    lines: int
    line_starts: I64
    errors: F32  # A strip each; holds logits first.
    weights: F32  # A strip each: how much each pair counts, times its target's sign.
    predictions: float  # Of a word from a context; the loss is a mean over them.
    # Output rows of later blocks, which are fetched into the cache while this one is trained.
    coming: int
    coming_rows: I32


def new_block(windows: int, tiles: int, ring_rows: int, size: int) -> Block:
    tiles += 1  # Padding is written past a tile's end.
    lines = tiles * ring_rows
    return Block(
        windows=windows,
        ring=ring_rows - 1,
        hidden=new_scratch(ring_rows, size),
        gradients=new_scratch(ring_rows, size),
        targets=zeros(tiles * STRIP, np.int32),
        signs=zeros(tiles * STRIP, np.float32),
        steps=zeros(tiles * STRIP, np.float32),
        bounds=zeros(tiles + 1, np.int64),
        line_starts=zeros(lines, np.int64),
        errors=zeros(lines * STRIP, np.float32),
        weights=zeros(lines * STRIP, np.float32),
        coming_rows=zeros(tiles * STRIP, np.int32),
    )


@inline
def clear(block: Block) -> None:
    block.tiles = block.lines = block.coming = 0
    block.predictions = 0.0


@inline
def first_target(block: Block) -> int:
    return block.tiles * STRIP


@inline
def put_target(block: Block, at: int, row: int, sign: np.float32) -> int:
    """Set an output of the window that is being added, and return the place for the next."""
    block.targets[at], block.signs[at] = row, sign
    return at + (1 + STRIP - GROUP if at % STRIP == GROUP - 1 else 1)


@inline
def count_tiles(block: Block, at: int) -> int:
    """How many tiles the targets put before `at` take. The last is padded with one of its rows."""
    if at % STRIP:
        simd.store(block.signs, at, simd.zero_strip())
        row = block.targets[at - 1]
        for lane in range(GROUP - 1):
            block.targets[at + lane] = row
    return (at + STRIP - 1) // STRIP - block.tiles


@inline
def open_signs(block: Block) -> simd.Vectors:
    """The signs of the first tile that has not been closed."""
    return simd.load_strip(block.signs, first_target(block))


@inline
def add_line(block: Block, place: int, weights: simd.Vectors) -> None:
    """Set the hidden row of a place against the open tile."""
    line = block.lines
    block.line_starts[line] = (place & block.ring) * block.hidden.stride
    simd.store(block.weights, line * STRIP, weights)
    block.lines = line + 1


@inline
def close_tile(block: Block) -> None:
    block.tiles += 1
    block.bounds[block.tiles] = block.lines


@inline
def add_lines(block: Block, at: int, first: int, stop: int, skipped: int) -> None:
    """Set places `first` to `stop`, but for `skipped`, against the targets put before `at`."""
    tiles, count = count_tiles(block, at), stop - first - (first <= skipped < stop)
    line_starts, weights = block.line_starts, block.weights
    ring, stride, line = block.ring, block.hidden.stride, block.lines
    for tile in range(block.tiles, block.tiles + tiles):
        signs = simd.load_strip(block.signs, tile * STRIP)
        for i in range(count):
            simd.keep_rolled()
            place = first + i + (first + i >= skipped)
            line_starts[line + i] = (place & ring) * stride
            simd.store(weights, (line + i) * STRIP, signs)
        line += count
        block.bounds[tile + 1] = line
    block.tiles, block.lines = block.tiles + tiles, line
    block.predictions += count


@inline
def add_to_gradients(block: Block, tile: int, source: Scratch, row: int, scale: float) -> None:
    """Add a multiple of a row to the gradient of each line of a tile."""
    gradients, values, stride = block.gradients.values, source.values, source.stride
    for line in range(block.bounds[tile], block.bounds[tile + 1]):
        simd.keep_rolled()
        start = block.line_starts[line]
        for column in range(0, stride, LANES):
            simd.keep_rolled()
            share = simd.load(values, row * stride + column) * scale
            simd.store(gradients, start + column, simd.load(gradients, start + column) + share)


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
