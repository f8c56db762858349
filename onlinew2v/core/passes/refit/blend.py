"""The last step of a refit, and the only one that changes the model."""

import math

from onlinew2v.core.machine import narrow, simd
from onlinew2v.core.machine.arrays import F32, F64, I64
from onlinew2v.core.machine.jit import entry, inline
from onlinew2v.core.machine.narrow import Narrow
from onlinew2v.core.machine.simd import LANES
from onlinew2v.core.machine.structs import Struct
from onlinew2v.core.parts.matrix import Matrix, mark_changed
from onlinew2v.core.state import State

_LEAST_SQUARE = 1e-30  # Of a row's length. A shorter row has no direction.


class Fit(Struct):
    """New directions for some rows of a matrix, or for none if it has no centre."""

    matrix: Matrix
    directions: Narrow
    centre: F32  # What their unit vectors have in common.


@inline
def _length(values: F32, start: int, stride: int) -> float:
    squares = simd.zero_chunk()
    for at in range(start, start + stride, LANES):
        simd.keep_rolled()
        squares += simd.load(values, at) * simd.load(values, at)
    square = simd.total(squares)
    return math.sqrt(square) if square > _LEAST_SQUARE else 0.0


@inline
def _turn(row: F32, other: F32, origin: int, weight: float) -> bool:
    """Make a row unit and add `weight` times another. False if it has no direction."""
    length = _length(row, 0, len(row))
    if length:
        for column in range(0, len(row), LANES):
            simd.keep_rolled()
            unit = simd.load(row, column) * (1 / length)
            simd.store(row, column, unit + simd.load(other, origin + column) * weight)
    return length > 0


@inline
def _blend_row(fit: Fit, place: int, row: int, inertia: float, new: F32) -> None:
    values, stride = fit.matrix.values, fit.matrix.stride
    old, fitted = row * stride, place * fit.directions.row_bytes
    for column in range(0, stride, LANES):
        simd.keep_rolled()
        simd.store(new, column, narrow.load(fit.directions.codes, fitted + column))
    old_length = _length(values, old, stride)
    if not (old_length and _turn(new, fit.centre, 0, -1.0)):
        return
    _turn(new, values, old, inertia / old_length)
    new_length = _length(new, 0, stride)
    if new_length:
        for column in range(0, stride, LANES):
            simd.keep_rolled()
            simd.store(values, old + column, simd.load(new, column) * (old_length / new_length))
        mark_changed(fit.matrix, row)


@entry
def blend(state: State, rows: I64, inertia: F64, inputs: Fit, outputs: Fit, scratch: F32) -> None:
    """Turn each row to `unit(fitted) + inertia * unit(old)` at its old length; note the refit."""
    for fit in (inputs, outputs):
        for place in range(len(rows) if len(fit.centre) else 0):
            row = rows[place]
            if not (state.vocab.frozen[row] or state.pairs.imported[row]):
                _blend_row(fit, place, row, inertia[place], scratch)
    state.pairs.refits += 1
    state.pairs.refitted_at = state.tokens
