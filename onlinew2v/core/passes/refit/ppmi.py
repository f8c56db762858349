"""The sparse matrix of positive PMI, and its products with dense ones.

Each word has a list of its partners, with the logarithms of their counts. The cell for word w and
context c is `max(0, log(count) - as_word[w] - as_context[c])`, so swapping the two arrays
transposes the matrix. Words go by their *places*: their rows in the dense matrices.
"""

import math

import numpy as np

from onlinew2v.core.machine import narrow, simd
from onlinew2v.core.machine.arrays import CACHE_LINE, F32, I32, I64
from onlinew2v.core.machine.jit import entry, inline
from onlinew2v.core.machine.narrow import Narrow
from onlinew2v.core.machine.simd import GROUP, LANES
from onlinew2v.core.machine.structs import Struct
from onlinew2v.core.parts.pairs import MAX_COUNT, rows_of

# An item of a list is one int32: the partner's place, then the logarithm in steps of 1 / 128.
_LOG_BITS, _LOG_STEPS = 11, 128
SMALL_LOGARITHMS = np.rint(np.log(np.arange(4096).clip(1)) * _LOG_STEPS).astype(np.int32)
_AHEAD = 3 * GROUP  # How many partners early a row is fetched.
SPARE_PARTNERS = _AHEAD + GROUP


class Association(Struct):
    """The matrix of positive PMI. Words that are left out share a place with infinite terms."""

    items: I32
    starts: I64  # By place, where the word's list starts and stops.
    stops: I64
    as_word: F32
    as_context: F32


@entry
def sum_counts(entries: I64, totals: I64, partners: I64) -> None:
    """Add up each word's counts, and count its different partners."""
    at = 0
    while at < len(entries):
        word, first, total = rows_of(entries[at])[0], at, 0
        while at < len(entries) and rows_of(entries[at])[0] == word:
            other, count = rows_of(entries[at])[1], entries[at] & MAX_COUNT
            totals[other] += count
            partners[other] += 1
            at, total = at + 1, total + count
        totals[word], partners[word] = total, at - first  # Its higher partners all come later.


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


@entry
def fill_lists(entries: I64, places: I32, logarithms: I32, cursors: I64, items: I32) -> None:
    """Put each entry in both of its words' lists. By row, `cursors` are where those start."""
    at = 0
    while at < len(entries):
        word = rows_of(entries[at])[0]
        own, place = cursors[word], places[word]
        while at < len(entries) and rows_of(entries[at])[0] == word:
            other, count = rows_of(entries[at])[1], entries[at] & MAX_COUNT
            is_small = count < len(logarithms)
            logarithm = logarithms[count] if is_small else int(math.log(count) * _LOG_STEPS + 0.5)
            theirs = cursors[other]
            items[own] = places[other] << _LOG_BITS | logarithm
            items[theirs] = place << _LOG_BITS | logarithm
            simd.prefetch(items, theirs + CACHE_LINE // 4)  # Too many lists for the CPU to follow.
            at, own, cursors[other] = at + 1, own + 1, theirs + 1
        cursors[word] = own


@inline
def _list_cells(matrix: Association, word: int, scales: F32, partners: I32, cells: F32) -> int:
    """The word's positive cells, times their partners' scales. Returns how many there are."""
    items, as_context, as_word, listed = matrix.items, matrix.as_context, matrix.as_word[word], 0
    for at in range(matrix.starts[word], matrix.stops[word]):
        other, steps = items[at] >> _LOG_BITS, items[at] & (1 << _LOG_BITS) - 1
        cell = np.float32(steps) * np.float32(1 / _LOG_STEPS) - as_word - as_context[other]
        partners[listed], cells[listed] = other, cell * scales[other]
        listed += cell > 0
    for spare in range(listed, listed + GROUP):
        partners[spare], cells[spare] = 0, 0
    return listed


@entry
def multiply(
    matrix: Association, first: int, source: Narrow, target: F32, partners: I32, cells: F32
) -> None:
    """Add the matrix's rows from `first` on, times `source`, to the rows of `target`.

    `partners` and `cells` are scratch: room for the longest list, and `SPARE_PARTNERS` more.
    """
    codes, stride, row_bytes = source.codes, source.stride, source.row_bytes
    for row in range(len(target) // stride):
        listed = _list_cells(matrix, first + row, source.scales, partners, cells)
        for group in range(0, listed, GROUP):
            ahead = simd.group_rows(partners, group + _AHEAD, row_bytes)
            for column in range(0, row_bytes, CACHE_LINE):
                simd.keep_rolled()
                simd.prefetch_tile(codes, ahead, column)
            starts = simd.group_rows(partners, group, row_bytes)
            weights = simd.splat_tile(cells, group, narrow.load_tile(codes, starts, 0))
            for column in range(0, stride, LANES):
                simd.keep_rolled()
                at, tile = row * stride + column, narrow.load_tile(codes, starts, column)
                simd.store(target, at, simd.add_rows(simd.load(target, at), weights * tile))
