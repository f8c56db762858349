"""Rows of weights, each with a step size of its own that needs no end of stream."""

import math

import numpy as np

from onlinew2v.core.machine.arrays import CACHE_LINE, F32, I32, I64, grown, zeros
from onlinew2v.core.machine.jit import inline
from onlinew2v.core.machine.simd import (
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
from onlinew2v.core.machine.structs import Struct
from onlinew2v.core.parts.part import Arrays, Part, Stored, require, within

# A row's header: AdaGrad's accumulator, which sums the row's squared gradients and is infinite if
# the row is frozen; its bias; and, as an int64, the revision at which it last changed.
HEADER, ACCUMULATOR, BIAS = 4, 0, 1
LINE = CACHE_LINE // 4  # Floats.
# Rows at the rare end of a path, which are fetched together. The others are in the cache.
_FETCHED = GROUP - 1


class Scratch(Struct):
    """Scratch rows."""

    values: F32
    stride: int


class Matrix(Part):
    """AdaGrad by row: a row moves by `rate / sqrt(floor + accumulator)` times its gradient."""

    values: F32  # Rows of `stride` floats; the padding after the first `size` stays zero.
    size: int
    stride: int
    spare: int  # Rows at the end, for the threads' copies.
    # One header per row, so that a step touches one more cache line and not three.
    headers: F32
    stamps: I64  # The same memory as `headers`.
    revision: int
    rate: float
    floor: float
    # Accumulators fade as counts do, and are kept on the same scale; see `State`.
    decay_scale: float
    inverse_scale: float

    def __init__(self, name: str, size: int, has_bias: bool = False) -> None:
        super().__init__(size=size, stride=padded(size), decay_scale=1.0, inverse_scale=1.0)
        self.name, self._has_bias = name, has_bias

    @property
    def accumulators(self) -> F32:
        return self.headers[ACCUMULATOR::HEADER]

    @property
    def bias(self) -> F32:
        return self.headers[BIAS::HEADER]

    @property
    def changed(self) -> I64:
        return self.stamps[1::2]

    def rows(self, count: int, size: int) -> F32:
        return self.values[: count * self.stride].reshape(count, self.stride)[:, :size]

    def in_use(self, rows: int) -> dict[str, int]:
        return {"values": rows * self.stride, "headers": rows * HEADER}

    def grow(self, rows: int, capacity: int) -> None:
        capacity += self.spare
        self.values = grown(self.values, capacity * self.stride, rows * self.stride)
        self.headers = grown(self.headers, capacity * HEADER, rows * HEADER)
        self.stamps = self.headers.view(np.int64)

    def detach(self, rows: int) -> None:
        self.grow(rows, len(self.accumulators) - self.spare)

    def reserve_spare(self, rows: int, spare: int) -> None:
        if spare > self.spare:
            capacity, self.spare = len(self.accumulators) - self.spare, spare
            self.grow(rows, capacity)

    def clear_rows(self, first: int, stop: int) -> None:
        self.values[first * self.stride : stop * self.stride] = 0
        self.accumulators[first:stop] = self.bias[first:stop] = 0

    def export(self, rows: int, since: int | None) -> Arrays:
        arrays: Arrays = {self.name: self.rows(rows, self.size)}
        if since is not None:
            changed = np.flatnonzero(self.changed[:rows] >= since)
            arrays = {f"{self.name}_rows": changed, self.name: arrays[self.name][changed]}
        arrays[f"{self.name}_energy"] = self.accumulators[:rows]
        return arrays | ({f"{self.name}_bias": self.bias[:rows]} if self._has_bias else {})

    def restore(self, rows: int, stored: Stored) -> None:
        name, values = self.name, self.rows(rows, self.size)
        if f"{name}_rows" in stored.names:
            values[stored.read(f"{name}_rows")] = stored.read(name)
        else:
            require(len(stored.read_into(name, values)) == rows, name)
            require(within(self.values[: rows * self.stride], -1e30, 1e30), name)
        accumulators = stored.read_into(f"{name}_energy", self.accumulators[:rows])
        require(within(accumulators, 0, np.inf), f"the accumulators of {name}")
        require(np.isfinite(stored.read_into(f"{name}_bias", self.bias[:rows])), "the biases")


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def new_scratch(rows: int, size: int) -> Scratch:
    return Scratch(values=zeros(rows * padded(size), np.float32), stride=padded(size))


@inline
def rescale(matrix: Matrix, rows: int, factor: float) -> None:
    for row in range(rows):
        accumulator = matrix.headers[row * HEADER + ACCUMULATOR] * factor
        matrix.headers[row * HEADER + ACCUMULATOR] = accumulator if accumulator > 1e-6 else 0.0


@inline
def mark_changed(matrix: Matrix, row: int) -> None:
    matrix.stamps[2 * row + 1] = matrix.revision


@inline
def is_marked(matrix: Matrix, row: int) -> bool:
    return bool(matrix.stamps[2 * row + 1] == matrix.revision)


@inline
def take_step(matrix: Matrix, row: int, squared: float) -> float:
    """Charge a row with a gradient and return its step size."""
    accumulator = matrix.headers[row * HEADER + ACCUMULATOR] + np.float32(squared) * np.float32(
        matrix.decay_scale
    )
    matrix.headers[row * HEADER + ACCUMULATOR] = accumulator
    mark_changed(matrix, row)
    damping = np.float32(matrix.floor) + accumulator * np.float32(matrix.inverse_scale)
    return float(np.float32(matrix.rate) / np.float32(math.sqrt(damping)))


@inline
def clear_row(matrix: Scratch | Matrix, row: int) -> None:
    values, stride = matrix.values, matrix.stride
    for column in range(0, stride, LANES):
        keep_rolled()
        store(values, row * stride + column, zero_chunk())


@inline
def copy_row(
    target: Scratch | Matrix, to_row: int, source: Scratch | Matrix, from_row: int, scale: float
) -> None:
    into, out_of, stride = target.values, source.values, target.stride
    for column in range(0, stride, LANES):
        keep_rolled()
        store(into, to_row * stride + column, load(out_of, from_row * stride + column) * scale)


@inline
def add_row(
    target: Scratch | Matrix, to_row: int, source: Scratch | Matrix, from_row: int, scale: float
) -> None:
    into, out_of, stride = target.values, source.values, target.stride
    for column in range(0, stride, LANES):
        keep_rolled()
        at = to_row * stride + column
        store(into, at, load(into, at) + load(out_of, from_row * stride + column) * scale)


@inline
def squared_length(matrix: Scratch | Matrix, row: int) -> float:
    squares = zero_chunk()
    for column in range(0, matrix.stride, LANES):
        keep_rolled()
        chunk = load(matrix.values, row * matrix.stride + column)
        squares += chunk * chunk
    return float(total(squares))


@inline
def erase_row(matrix: Matrix, row: int) -> None:
    clear_row(matrix, row)
    matrix.headers[row * HEADER + ACCUMULATOR] = matrix.headers[row * HEADER + BIAS] = 0
    mark_changed(matrix, row)


@inline
def prefetch_row(matrix: Matrix, row: int) -> None:
    values, stride = matrix.values, matrix.stride
    for column in range(0, stride, LINE):
        keep_rolled()
        prefetch(values, row * stride + column)
    prefetch(matrix.headers, row * HEADER)


@inline
def prefetch_group(matrix: Matrix, rows: I32, first: int) -> None:
    starts = group_rows(rows, first, matrix.stride)[:_FETCHED]
    for column in range(0, matrix.stride, LINE):
        keep_rolled()
        prefetch_tile(matrix.values, starts, column)
    prefetch_tile(matrix.headers, group_rows(rows, first, HEADER)[:_FETCHED], 0)
