"""A thread's own copies of the rows that all threads keep changing.

A cache line that two cores write passes between them on every use. So each thread trains copies of
the busiest rows, and now and then exchanges its changes for those of the others. The copies lie in
spare rows at the matrix's end, where the kernel treats them as any other row.
"""

import math

import numpy as np

from onlinew2v.core.arrays import I32
from onlinew2v.core.jit import inline, kernel
from onlinew2v.core.matrix import BIAS, ENERGY, NOTE, Matrix, add_row, copy_row, mark_changed
from onlinew2v.core.simd import GROUP
from onlinew2v.core.structs import Struct
from onlinew2v.core.vocab import NO_ROW

SLOTS = 256
ROWS_PER_THREAD = 2 * SLOTS  # Each copy, and how it stood at the last exchange.
_LEAST_ENERGY = 4.0  # In floors. A younger row moves too fast to be trained apart.


class Copies(Struct):
    matrix: Matrix
    rows: I32  # Row r can be copied only into slot r % SLOTS.
    first: int  # The spare row of slot 0.
    threads: int  # How many share the matrix.


def new_copies(matrix: Matrix) -> Copies:
    return Copies(matrix=matrix, rows=np.full(SLOTS, NO_ROW, np.int32))


@inline
def _own(rows: I32, first: int, row: int) -> int:
    slot = row & (SLOTS - 1)
    return first + slot if rows[slot] == row else row


@inline
def own(copies: Copies, row: int) -> int:
    """The row that this thread uses in place of `row`."""
    return _own(copies.rows, copies.first, row)


@inline
def own_group(copies: Copies, source: I32, start: int, target: I32, to: int) -> None:
    rows, first = copies.rows, copies.first
    for lane in range(GROUP):
        target[to + lane] = _own(rows, first, source[start + lane])


@inline
def _energy(matrix: Matrix, row: int) -> float:
    return float(matrix.notes[row * NOTE + ENERGY])


@inline
def _is_current(copies: Copies, slot: int) -> bool:
    """Only a row that has been erased for a new word can have lost energy since it was copied."""
    matrix, row = copies.matrix, int(copies.rows[slot])
    return row != NO_ROW and _energy(matrix, row) > _energy(matrix, copies.first + SLOTS + slot) / 2


@kernel
def prepare(copies: Copies, thread: int, threads: int) -> None:
    """Before each batch, whose counting may have grown the matrix or evicted words."""
    copies.first = len(copies.matrix.notes) // NOTE - (thread + 1) * ROWS_PER_THREAD
    copies.threads = threads
    for slot in range(SLOTS):
        if not _is_current(copies, slot):
            copies.rows[slot] = NO_ROW


@kernel
def release(copies: Copies, slot: int) -> None:
    """Add a copy's changes to its row, and empty the slot."""
    matrix, row, mine = copies.matrix, int(copies.rows[slot]), copies.first + slot
    notes, before, is_current = matrix.notes, mine + SLOTS, _is_current(copies, slot)
    copies.rows[slot] = NO_ROW
    if not is_current:
        return
    # Small changes add up. But threads that have each gone all the way to the same optimum must be
    # averaged; squared gradients estimate the curvature, and so the share of the way gone.
    spent = _energy(matrix, mine) - _energy(matrix, before)
    step = matrix.rate / math.sqrt(matrix.floor + _energy(matrix, before) * matrix.fade)
    weight = 1 / (1 + (copies.threads - 1) * min(step * spent * matrix.fade, 1.0))
    add_row(matrix, mine, matrix, before, -1.0)
    add_row(matrix, row, matrix, mine, weight)
    notes[row * NOTE + BIAS] += (notes[mine * NOTE + BIAS] - notes[before * NOTE + BIAS]) * weight
    notes[row * NOTE + ENERGY] += spent
    mark_changed(matrix, row)


@inline
def _duplicate(matrix: Matrix, to_row: int, from_row: int) -> None:
    copy_row(matrix, to_row, matrix, from_row, 1.0)
    for field in (ENERGY, BIAS):
        matrix.notes[to_row * NOTE + field] = matrix.notes[from_row * NOTE + field]


@kernel
def exchange(copies: Copies, row: int) -> None:
    """Bring a row's copy up to date; or start one, if the row is the busiest for its slot."""
    if row >= copies.first:  # It is named by its copy.
        row = int(copies.rows[row - copies.first])
    matrix, slot = copies.matrix, row & (SLOTS - 1)
    mine, held, energy = copies.first + slot, copies.rows[slot], _energy(matrix, row)
    if held != row:
        least = _LEAST_ENERGY * matrix.floor * matrix.unit
        if not (least if held == NO_ROW else _energy(matrix, mine)) < energy < np.inf:
            return
    release(copies, slot)
    _duplicate(matrix, mine, row)
    _duplicate(matrix, mine + SLOTS, mine)
    copies.rows[slot] = row
