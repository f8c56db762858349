"""Rows of one byte a number, for products that are bound by fetching their rows."""

from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.arrays import CACHE_LINE, F32
from onlinew2v.core.machine.jit import entry
from onlinew2v.core.machine.simd import _CHUNK, _FLOAT, LANES, _Emitter, _instruction, _Vectors
from onlinew2v.core.machine.structs import Struct

I8 = Annotated[NDArray[np.int8], np.int8]

_LARGEST_CODE = 127
_LEAST_NUMBER = 1e-30  # A row with none larger has no direction, and comes out as zeros.
_BYTES, _FLOATS = ir.VectorType(ir.IntType(8), LANES), ir.VectorType(_FLOAT, LANES)


class Narrow(Struct):
    """A matrix whose row r is `scales[r]` times its codes, to within about 1% of its length."""

    codes: I8
    scales: F32
    stride: int  # The floats that a row stands for, which are whole chunks.
    row_bytes: int


def row_bytes(stride: int) -> int:
    """Whole cache lines, so that fetching a row takes as few as it can."""
    return -(-stride // CACHE_LINE) * CACHE_LINE


def _chunk_pointer(emit: _Emitter, codes: Any, index: Any) -> Any:
    return emit.builder.bitcast(emit.pointer(codes, index, LANES), _BYTES.as_pointer())


def _load(emit: _Emitter, codes: Any, index: Any) -> Any:
    chunk = emit.builder.load(_chunk_pointer(emit, codes, index), align=1)
    return emit.builder.sitofp(chunk, _FLOATS)


@_instruction(_CHUNK)
def load(emit: _Emitter, codes: Any, index: Any) -> Any:
    """A chunk of codes, as floats."""
    return [_load(emit, codes, index)]


@_instruction(lambda _codes, starts, _column: _Vectors(len(starts), LANES))
def load_tile(emit: _Emitter, codes: Any, starts: Any, column: Any) -> Any:
    """A chunk of codes from each of several rows, as floats."""
    return [_load(emit, codes, emit.builder.add(start, column)) for start in starts]


@_instruction(types.none)
def _store(emit: _Emitter, codes: Any, index: Any, chunk: Any) -> None:
    rounded = emit.builder.fptosi(emit.call("rint", chunk[0]), _BYTES)
    emit.builder.store(rounded, _chunk_pointer(emit, codes, index), align=1)


def _larger_of(emit: _Emitter, left: Any, right: Any) -> Any:
    return emit.builder.select(emit.builder.fcmp_ordered(">", left, right), left, right)


@_instruction(_CHUNK)
def _larger(emit: _Emitter, left: Any, right: Any) -> Any:
    return [_larger_of(emit, left[0], right[0])]


@_instruction(types.float32)
def _largest(emit: _Emitter, chunk: Any) -> Any:
    (vector,) = chunk
    while half := vector.type.count // 2:
        halves = (emit.shuffle(vector, vector, range(at, at + half)) for at in (0, half))
        vector = _larger_of(emit, *halves)
    return emit.builder.extract_element(vector, ir.IntType(32)(0))


@entry
def write_rows(matrix: Narrow, first: int, values: F32) -> None:
    """Round rows of `stride` floats into the matrix, from its row `first` on."""
    codes, stride = matrix.codes, matrix.stride
    for row in range(len(values) // stride):
        start, target = row * stride, (first + row) * matrix.row_bytes
        sizes = simd.zero_chunk()
        for column in range(0, stride, LANES):
            simd.keep_rolled()
            sizes = _larger(sizes, simd.absolute(simd.load(values, start + column)))
        scale = max(_largest(sizes), _LEAST_NUMBER) / _LARGEST_CODE
        matrix.scales[first + row] = scale
        for column in range(0, stride, LANES):
            simd.keep_rolled()
            _store(codes, target + column, simd.load(values, start + column) * (1 / scale))


@entry
def read_rows(matrix: Narrow, first: int, values: F32) -> None:
    """Fill rows of `stride` floats from the matrix, from its row `first` on."""
    codes, stride = matrix.codes, matrix.stride
    for row in range(len(values) // stride):
        source, scale = (first + row) * matrix.row_bytes, matrix.scales[first + row]
        for column in range(0, stride, LANES):
            simd.keep_rolled()
            simd.store(values, row * stride + column, load(codes, source + column) * scale)
