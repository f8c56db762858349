"""Apply a block's errors: move its outputs, and add to the gradients of its hidden rows.

Later outputs are fetched meanwhile, a few cache lines with each column, because a burst of whole
rows stalls the arithmetic behind it. `starts` are a tile's rows and `ahead` those being fetched.
"""

from typing import Any

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.arrays import F32
from onlinew2v.core.machine.jit import inline
from onlinew2v.core.machine.simd import CHUNK, GROUP, LANES, STRIP, WIDE
from onlinew2v.core.parts.matrix import ACCUMULATOR, HEADER, LINE, Matrix
from onlinew2v.core.update.block import HALF, Block, is_half_empty


@inline
def _choose_steps(block: Block, tile: int, outputs: Matrix) -> None:
    errors, steps = block.errors, block.steps
    # A window's errors on one output all pull the same way, so it is charged with the square
    # of their sum. With the sum of their squares, wide windows diverge.
    summed = simd.zero_strip()
    for line in range(block.bounds[tile], block.bounds[tile + 1]):
        simd.keep_rolled()
        summed += simd.load_strip(errors, line * STRIP)
    headers = simd.group_rows(block.targets, tile * STRIP, HEADER)
    charge = summed * summed * outputs.decay_scale
    accumulator = simd.gather(outputs.headers, headers, ACCUMULATOR) + charge
    step = outputs.rate / simd.sqrt(accumulator * outputs.inverse_scale + outputs.floor)
    simd.store(steps, tile * STRIP, step)
    simd.update_headers(outputs.headers, headers, charge, summed * step, outputs.revision)


@inline
def _first_due(ahead: Any, column: int) -> int:
    """The first column at which to fetch, or -1 if no rows are coming."""
    return column if ahead[0] >= 0 else -1


@inline
def _fetch_columns(outputs: F32, ahead: Any, due: int, column: int, width: Any) -> int:
    """Fetch if this column is due, and return the next that will be."""
    if column == due:
        for offset in range(0, len(width), LINE):
            simd.prefetch_tile(outputs, ahead, column + offset)
        return due + max(len(width), LINE)
    return due


@inline
def _descend_columns(
    block: Block, tile: int, outputs: Matrix, starts: Any, ahead: Any, column: int, width: Any
) -> int:
    """A tile of outputs and its gradient stay in registers while the lines stream past.

    Goes on from `column` while `width` fits, and returns the column that it reached.
    """
    hidden, pulls, values = block.hidden.values, block.gradients.values, outputs.values
    errors, steps, line_starts = block.errors, block.steps, block.line_starts
    first, stop, stride = block.bounds[tile], block.bounds[tile + 1], outputs.stride
    due = _first_due(ahead, column)
    while column + len(width) <= stride:
        due = _fetch_columns(values, ahead, due, column, width)
        weights = simd.load_tile(values, starts, column, width)
        gradient, line = simd.zero_like(weights), first
        while line < stop:
            simd.keep_rolled()
            at = line_starts[line] + column
            gradient = simd.cross_multiply(
                gradient, weights, errors, line * STRIP, hidden, pulls, at
            )
            line += 1
        moves = gradient * simd.splat_tile(steps, tile * STRIP, weights)
        simd.add_tile(values, starts, column, moves)
        column += len(width)
    return column


@inline
def _descend_line(block: Block, tile: int, outputs: Matrix, starts: Any, ahead: Any) -> None:
    """A tile of one line, as under CBOW, has no sum to hold, so its errors stay in registers."""
    hidden, pulls, values = block.hidden.values, block.gradients.values, outputs.values
    line, shape = block.bounds[tile], simd.load_tile(values, starts, 0, CHUNK)
    error, first = simd.splat_tile(block.errors, line * STRIP, shape), block.line_starts[line]
    moves = error * simd.splat_tile(block.steps, tile * STRIP, shape)
    due = _first_due(ahead, 0)
    for column in range(0, outputs.stride, LANES):
        simd.keep_rolled()
        due = _fetch_columns(values, ahead, due, column, CHUNK)
        at = first + column
        pull, move = simd.load(pulls, at), moves * simd.load(hidden, at)
        simd.store(pulls, at, simd.read_and_add(pull, error, values, starts, column, move))


@inline
def _descend_rows(block: Block, tile: int, outputs: Matrix, starts: Any, ahead: Any) -> None:
    if block.bounds[tile + 1] == block.bounds[tile] + 1:
        _descend_line(block, tile, outputs, starts, ahead)
        return
    column = _descend_columns(block, tile, outputs, starts, ahead, 0, WIDE)
    if len(WIDE) > len(CHUNK):
        _descend_columns(block, tile, outputs, starts, ahead, column, CHUNK)


@inline
def descend(block: Block, outputs: Matrix) -> None:
    for tile in range(block.tiles):  # In a loop of their own, the roots and divisions overlap.
        _choose_steps(block, tile, outputs)
    for lane in range(GROUP):
        block.coming_rows[block.coming + lane] = -1
    for tile in range(block.tiles):
        coming = min(tile * GROUP, block.coming)
        ahead = simd.group_rows(block.coming_rows, coming, outputs.stride)
        if ahead[0] >= 0:
            simd.prefetch_tile(
                outputs.headers, simd.group_rows(block.coming_rows, coming, HEADER), 0
            )
        starts = simd.group_rows(block.targets, tile * STRIP, outputs.stride)
        if is_half_empty(block, tile):
            _descend_rows(block, tile, outputs, starts[:HALF], ahead)
        else:
            _descend_rows(block, tile, outputs, starts, ahead)
