"""Rows of weights, each with a step size of its own that needs no end of stream."""

import math

import numpy as np

from onlinew2v.core.arrays import CACHE_LINE, F32, I32, I64, grown, zeros
from onlinew2v.core.jit import inline
from onlinew2v.core.simd import (
    GROUP,
    LANES,
    group_rows,
    keep_rolled,
    load,
    prefetch,
    prefetch_tile,
    store,
    total,
    zero_chunk,
)
from onlinew2v.core.structs import Struct

# A row's record: its squared gradients so far (in the model's unit; infinite if the row is frozen),
# its bias, and as an int64 the version at which it last changed.
NOTE, ENERGY, BIAS = 4, 0, 1
LINE = CACHE_LINE // 4  # Floats.
# Rows fetched together, one fewer than a tile has: the usual negatives, or the rare end of a path.
FETCHED = GROUP - 1


class Rows(Struct):
    """Scratch rows."""

    values: F32
    stride: int


class Matrix(Struct):
    """A row moves by `rate / sqrt(floor + energy * fade)` times its gradient."""

    values: F32  # Rows of `stride` floats; the padding stays zero.
    stride: int
    spare: int  # Rows at the end, for the threads' copies.
    # One record per row, so that a step touches one more cache line and not three.
    notes: F32
    stamps: I64  # The same memory as `notes`.
    version: int
    rate: float
    floor: float
    unit: float
    fade: float  # 1 / unit.

    @property
    def energy(self) -> F32:
        return self.notes[ENERGY::NOTE]

    @property
    def bias(self) -> F32:
        return self.notes[BIAS::NOTE]

    @property
    def changed(self) -> I64:
        return self.stamps[1::2]

    def rows(self, count: int, size: int) -> F32:
        return self.values[: count * self.stride].reshape(count, self.stride)[:, :size]


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def new_matrix(rows: int, size: int) -> Matrix:
    matrix = Matrix(stride=padded(size), unit=1.0, fade=1.0)
    reserve_rows(matrix, rows, 0)
    return matrix


def new_rows(rows: int, size: int) -> Rows:
    return Rows(values=zeros(rows * padded(size), np.float32), stride=padded(size))


def reserve_rows(matrix: Matrix, rows: int, used: int) -> None:
    rows += matrix.spare
    matrix.values = grown(matrix.values, rows * matrix.stride, used * matrix.stride)
    matrix.notes = grown(matrix.notes, rows * NOTE, used * NOTE)
    matrix.stamps = matrix.notes.view(np.int64)


@inline
def mark_changed(matrix: Matrix, row: int) -> None:
    matrix.stamps[2 * row + 1] = matrix.version


@inline
def take_step(matrix: Matrix, row: int, squared: float) -> float:
    """Charge a row with a gradient and return its step size."""
    energy = matrix.notes[row * NOTE + ENERGY] + np.float32(squared) * np.float32(matrix.unit)
    matrix.notes[row * NOTE + ENERGY] = energy
    mark_changed(matrix, row)
    damping = np.float32(matrix.floor) + energy * np.float32(matrix.fade)
    return float(np.float32(matrix.rate) / np.float32(math.sqrt(damping)))


@inline
def clear_row(matrix: Rows | Matrix, row: int) -> None:
    values, stride = matrix.values, matrix.stride
    for column in range(0, stride, LANES):
        keep_rolled()
        store(values, row * stride + column, zero_chunk())


@inline
def copy_row(
    target: Rows | Matrix, to_row: int, source: Rows | Matrix, from_row: int, scale: float
) -> None:
    into, out_of, stride = target.values, source.values, target.stride
    for column in range(0, stride, LANES):
        keep_rolled()
        store(into, to_row * stride + column, load(out_of, from_row * stride + column) * scale)


@inline
def add_row(
    target: Rows | Matrix, to_row: int, source: Rows | Matrix, from_row: int, scale: float
) -> None:
    into, out_of, stride = target.values, source.values, target.stride
    for column in range(0, stride, LANES):
        keep_rolled()
        at = to_row * stride + column
        store(into, at, load(into, at) + load(out_of, from_row * stride + column) * scale)


@inline
def squared_length(matrix: Rows, row: int) -> float:
    squares = zero_chunk()
    for column in range(0, matrix.stride, LANES):
        keep_rolled()
        chunk = load(matrix.values, row * matrix.stride + column)
        squares += chunk * chunk
    return float(total(squares))


@inline
def erase_row(matrix: Matrix, row: int) -> None:
    clear_row(matrix, row)
    matrix.notes[row * NOTE + ENERGY] = matrix.notes[row * NOTE + BIAS] = 0
    mark_changed(matrix, row)


@inline
def prefetch_row(matrix: Matrix, row: int) -> None:
    values, stride = matrix.values, matrix.stride
    for column in range(0, stride, LINE):
        keep_rolled()
        prefetch(values, row * stride + column)
    prefetch(matrix.notes, row * NOTE)


@inline
def prefetch_group(matrix: Matrix, rows: I32, first: int) -> None:
    starts = group_rows(rows, first, matrix.stride)[:FETCHED]
    for column in range(0, matrix.stride, LINE):
        keep_rolled()
        prefetch_tile(matrix.values, starts, column)
    prefetch_notes(matrix, rows, first)


@inline
def prefetch_notes(matrix: Matrix, rows: I32, first: int) -> None:
    prefetch_tile(matrix.notes, group_rows(rows, first, NOTE)[:FETCHED], 0)
