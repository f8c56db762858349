"""Combine, row by row, the changes that several copies of a model have made to a matrix."""

from onlinew2v.core.machine.arrays import F32, F64, I64
from onlinew2v.core.machine.jit import entry
from onlinew2v.core.machine.structs import Struct
from onlinew2v.core.parts.matrix import (
    Matrix,
    Scratch,
    add_row,
    copy_row,
    mark_changed,
    squared_length,
)

RULES = SUM, MEAN, ADASUM = range(3)


class Combination(Struct):
    rule: int
    size: int
    base: Matrix
    pending: Scratch  # By row of the base.
    change: Scratch  # One row.
    copies: F64  # How many have changed each row.


@entry
def collect(combination: Combination, rows: I64, values: F32) -> None:
    """Take in one copy's values for these rows of the base."""
    base, pending, change = combination.base, combination.pending, combination.change
    size = combination.size
    for i in range(len(rows)):
        row = rows[i]
        for column in range(size):
            change.values[column] = (
                values[i * size + column] - base.values[row * base.stride + column]
            )
        earlier, later = squared_length(pending, row), squared_length(change, 0)
        if later == 0:
            continue
        combination.copies[row] += 1
        add_row(pending, row, change, 0, 1.0)
        if combination.rule == ADASUM and earlier > 0:
            # (1 - a.b / 2|a|^2) a + (1 - a.b / 2|b|^2) b: the sum of orthogonal changes and the
            # mean of parallel ones.
            overlap = (squared_length(pending, row) - earlier - later) / 2
            kept = 1 - overlap / (2 * earlier)
            copy_row(pending, row, pending, row, kept)
            add_row(pending, row, change, 0, 1 - overlap / (2 * later) - kept)


@entry
def apply(combination: Combination) -> None:
    for row in range(len(combination.copies)):
        copies = combination.copies[row]
        if copies:
            share = 1 / copies if combination.rule == MEAN else 1.0
            add_row(combination.base, row, combination.pending, row, share)
            mark_changed(combination.base, row)
