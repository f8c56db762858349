"""The kernels of a refit: products with the matrix of positive PMI, and the blend of the result.

The matrix is never stored. Its cell for word w and context c is computed from their entry as
`max(0, log(count) - as_word[w] - as_context[c])`, and swapping the two arrays transposes it.
`engine/training/refitting.py` has the algorithm that these serve.
"""

import math

import numpy as np

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.arrays import F32, F64, I32, I64
from onlinew2v.core.machine.jit import entry, inline
from onlinew2v.core.machine.simd import CHUNK, GROUP, LANES
from onlinew2v.core.machine.structs import Struct
from onlinew2v.core.parts.matrix import Matrix, mark_changed
from onlinew2v.core.parts.pairs import MAX_COUNT, rows_of
from onlinew2v.core.state import State

_LEAST_SQUARE = 1e-30  # Of a row's length. A shorter row has no direction.


class Association(Struct):
    """The matrix of positive PMI."""

    entries: I64
    logarithms: F32  # Of small counts.
    stride: int  # Of the dense matrices.
    # By row of the vocabulary. A word that is left out has infinite terms.
    places: I32  # Its row in the dense matrices.
    as_word: F32
    as_context: F32
    # For the word at hand, its lower partners' places, and its cell and theirs.
    partners: I32
    cells: F32
    mirrored: F32


class Fit(Struct):
    """New directions for some rows of a matrix."""

    matrix: Matrix
    values: F32
    centre: F32  # What their unit vectors have in common.


@entry
def sum_counts(entries: I64, totals: F64, partners: F64) -> None:
    """Add up each word's counts, and count its different partners."""
    for i in range(len(entries)):
        high, low = rows_of(entries[i])
        for row in (high, low):
            totals[row] += entries[i] & MAX_COUNT
            partners[row] += 1


@entry
def list_partners(entries: I64, row: int, partners: I64, counts: I64) -> int:
    """One word's partners and its counts with them; returns their number."""
    found = 0
    for i in range(len(entries)):
        high, low = rows_of(entries[i])
        if high == row or low == row:
            partners[found], counts[found] = high + low - row, entries[i] & MAX_COUNT
            found += 1
    return found


@inline
def _list_cells(matrix: Association, at: int) -> tuple[int, int]:
    """Fill in the word whose entries start here. Returns where they end, and how many count."""
    entries, logarithms, places = matrix.entries, matrix.logarithms, matrix.places
    as_word, as_context = matrix.as_word, matrix.as_context
    partners, cells, mirrored = matrix.partners, matrix.cells, matrix.mirrored
    word, listed, zero = rows_of(entries[at])[0], 0, np.float32(0)
    while at < len(entries) and rows_of(entries[at])[0] == word:
        other, count = rows_of(entries[at])[1], entries[at] & MAX_COUNT
        together = logarithms[count] if count < len(logarithms) else np.float32(math.log(count))
        cell = max(together - as_word[word] - as_context[other], zero)
        mirror = max(together - as_context[word] - as_word[other], zero)
        partners[listed], cells[listed], mirrored[listed] = places[other], cell, mirror
        listed += int(cell + mirror > 0)
        at += 1
    for spare in range(listed, listed + GROUP):
        partners[spare], cells[spare], mirrored[spare] = 0, zero, zero
    return at, listed


@entry
def multiply(matrix: Association, source: F32, target: F32) -> None:
    """Add the matrix times `source` to `target`.

    Each entry serves both of its cells. Words are visited in order and their lower partners at
    random, and those are mostly frequent words, whose rows stay in the cache.
    """
    stride, at = matrix.stride, 0
    while at < len(matrix.entries):
        own = matrix.places[rows_of(matrix.entries[at])[0]] * stride
        at, listed = _list_cells(matrix, at)
        for first in range(0, listed, GROUP):
            starts = simd.group_rows(matrix.partners, first, stride)
            ahead = simd.group_rows(matrix.partners, first + GROUP, stride)
            shape = simd.load_tile(source, starts, 0, CHUNK)
            cells = simd.splat_tile(matrix.cells, first, shape)
            mirrored = simd.splat_tile(matrix.mirrored, first, shape)
            for column in range(0, stride, LANES):
                simd.keep_rolled()
                simd.prefetch_tile(source, ahead, column)
                simd.prefetch_tile(target, ahead, column)
                gathered = cells * simd.load_tile(source, starts, column, CHUNK)
                total = simd.add_rows(simd.load(target, own + column), gathered)
                simd.store(target, own + column, total)
                simd.add_tile(target, starts, column, mirrored * simd.load(source, own + column))


@inline
def _length(values: F32, start: int, stride: int) -> float:
    squares = simd.zero_chunk()
    for at in range(start, start + stride, LANES):
        simd.keep_rolled()
        squares += simd.load(values, at) * simd.load(values, at)
    square = simd.total(squares)
    return math.sqrt(square) if square > _LEAST_SQUARE else 0.0


@inline
def _turn(values: F32, start: int, stride: int, other: F32, origin: int, weight: float) -> bool:
    """Make a row unit and add `weight` times another. False if it has no direction."""
    length = _length(values, start, stride)
    if length:
        for column in range(0, stride, LANES):
            simd.keep_rolled()
            unit = simd.load(values, start + column) * (1 / length)
            simd.store(values, start + column, unit + simd.load(other, origin + column) * weight)
    return length > 0


@inline
def _blend_row(fit: Fit, place: int, row: int, inertia: float) -> None:
    fitted, values, stride = fit.values, fit.matrix.values, fit.matrix.stride
    new, old = place * stride, row * stride
    old_length = _length(values, old, stride)
    if not (old_length and _turn(fitted, new, stride, fit.centre, 0, -1.0)):
        return
    _turn(fitted, new, stride, values, old, inertia / old_length)
    new_length = _length(fitted, new, stride)
    if new_length:
        for column in range(0, stride, LANES):
            simd.keep_rolled()
            blended = simd.load(fitted, new + column) * (old_length / new_length)
            simd.store(values, old + column, blended)
        mark_changed(fit.matrix, row)


@entry
def blend(state: State, rows: I64, inertia: F64, inputs: Fit, outputs: Fit) -> None:
    """Turn each row to `unit(fitted) + inertia * unit(old)` at its old length; note the refit."""
    for fit in (inputs, outputs):
        for place in range(len(fit.values) // fit.matrix.stride):
            row = rows[place]
            if not (state.vocab.frozen[row] or state.pairs.imported[row]):
                _blend_row(fit, place, row, inertia[place])
    state.pairs.refits += 1
    state.pairs.refitted_at = state.tokens
