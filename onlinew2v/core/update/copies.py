"""A thread's own copies of the rows that all threads keep changing.

A cache line that two cores write passes between them on every use. So each thread trains copies of
the busiest rows, and now and then exchanges its changes for those of the others. The copies lie in
spare rows at the matrix's end, where the kernel treats them as any other row.
"""

import math

import numpy as np

from onlinew2v.core.machine.arrays import I32
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.simd import GROUP
from onlinew2v.core.machine.structs import Struct
from onlinew2v.core.parts.matrix import (
    ACCUMULATOR,
    BIAS,
    HEADER,
    Matrix,
    add_row,
    copy_row,
    mark_changed,
)
from onlinew2v.core.parts.vocab import NO_ROW

SEATS = 256
ROWS_PER_THREAD = 2 * SEATS  # Each copy, and how it stood at the last exchange.
_LEAST_ACCUMULATOR = 4.0  # In floors. A younger row moves too fast to be trained apart.


class Copies(Struct):
    matrix: Matrix
    rows: I32  # Row r can be copied only into seat r % SEATS.
    first: int  # The spare row of seat 0.
    threads: int  # How many share the matrix.


def new_copies(matrix: Matrix) -> Copies:
    return Copies(matrix=matrix, rows=np.full(SEATS, NO_ROW, np.int32))


@inline
def _own(rows: I32, first: int, row: int) -> int:
    seat = row & (SEATS - 1)
    return first + seat if rows[seat] == row else row


@inline
def own(copies: Copies, row: int) -> int:
    """The row that this thread uses in place of `row`."""
    return _own(copies.rows, copies.first, row)


@inline
def own_group(copies: Copies, listed: I32, start: int) -> None:
    """Replace `GROUP` rows of a list by those that this thread uses."""
    rows, first = copies.rows, copies.first
    for at in range(start, start + GROUP):
        listed[at] = _own(rows, first, listed[at])


@inline
def _accumulator(matrix: Matrix, row: int) -> float:
    return float(matrix.headers[row * HEADER + ACCUMULATOR])


@inline
def _is_current(copies: Copies, seat: int) -> bool:
    """An accumulator shrinks only when its row is erased for a new word."""
    matrix, row = copies.matrix, int(copies.rows[seat])
    return (
        row != NO_ROW
        and _accumulator(matrix, row) > _accumulator(matrix, copies.first + SEATS + seat) / 2
    )


@kernel
def prepare(copies: Copies, thread: int, threads: int) -> None:
    """Before each batch, whose counting may have grown the matrix or evicted words."""
    copies.first = len(copies.matrix.headers) // HEADER - (thread + 1) * ROWS_PER_THREAD
    copies.threads = threads
    for seat in range(SEATS):
        if not _is_current(copies, seat):
            copies.rows[seat] = NO_ROW


@kernel
def release(copies: Copies, seat: int) -> None:
    """Add a copy's changes to its row, and empty the seat."""
    matrix, row, mine = copies.matrix, int(copies.rows[seat]), copies.first + seat
    headers, before, is_current = matrix.headers, mine + SEATS, _is_current(copies, seat)
    copies.rows[seat] = NO_ROW
    if not is_current:
        return
    # Small changes add up. But threads that have each gone all the way to the same optimum must be
    # averaged; squared gradients estimate the curvature, and so the share of the way gone.
    spent = _accumulator(matrix, mine) - _accumulator(matrix, before)
    step = matrix.rate / math.sqrt(
        matrix.floor + _accumulator(matrix, before) * matrix.inverse_scale
    )
    weight = 1 / (1 + (copies.threads - 1) * min(step * spent * matrix.inverse_scale, 1.0))
    add_row(matrix, mine, matrix, before, -1.0)
    add_row(matrix, row, matrix, mine, weight)
    headers[row * HEADER + BIAS] += (
        headers[mine * HEADER + BIAS] - headers[before * HEADER + BIAS]
    ) * weight
    headers[row * HEADER + ACCUMULATOR] += spent
    mark_changed(matrix, row)


@inline
def _duplicate(matrix: Matrix, to_row: int, from_row: int) -> None:
    copy_row(matrix, to_row, matrix, from_row, 1.0)
    for field in (ACCUMULATOR, BIAS):
        matrix.headers[to_row * HEADER + field] = matrix.headers[from_row * HEADER + field]


@kernel
def exchange(copies: Copies, row: int) -> None:
    """Bring a row's copy up to date; or start one, if the row is the busiest for its seat."""
    if row >= copies.first:  # It is named by its copy.
        row = int(copies.rows[row - copies.first])
    matrix, seat = copies.matrix, row & (SEATS - 1)
    mine, held, accumulator = copies.first + seat, copies.rows[seat], _accumulator(matrix, row)
    if held != row:
        least = _LEAST_ACCUMULATOR * matrix.floor * matrix.decay_scale
        if not (least if held == NO_ROW else _accumulator(matrix, mine)) < accumulator < np.inf:
            return
    release(copies, seat)
    _duplicate(matrix, mine, row)
    _duplicate(matrix, mine + SEATS, mine)
    copies.rows[seat] = row
