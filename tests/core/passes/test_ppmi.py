"""The sparse matrix of a refit against a dense one."""

import numpy as np
import pytest

from onlinew2v.core.machine import narrow
from onlinew2v.core.machine.simd import LANES
from onlinew2v.core.parts.pairs import COUNT_BITS, MAX_COUNT, ROW_BITS
from onlinew2v.core.passes.refit import ppmi

WORDS = 90


def random_counts(random):
    """Entries, and the same as a symmetric matrix. Words have from no partners to nearly all."""
    counts = np.exp(random.uniform(0, 17, (WORDS, WORDS))).astype(np.int64).clip(max=MAX_COUNT)
    chances = random.permutation(np.linspace(0, 1.2, WORDS))
    counts = np.tril(counts * (random.random(counts.shape) < np.outer(chances, chances)), -1)
    high, low = counts.nonzero()
    return (high << ROW_BITS | low) << COUNT_BITS | counts[high, low], counts + counts.T


def test_totals_and_partners():
    entries, counts = random_counts(np.random.default_rng(0))
    totals, partners = np.zeros((2, WORDS), np.int64)
    ppmi.sum_counts(entries, totals, partners)
    assert totals.tolist() == counts.sum(axis=1).tolist()
    assert partners.tolist() == np.count_nonzero(counts, axis=1).tolist()


@pytest.mark.parametrize("stride", [LANES, 112, 304])
def test_a_product_matches_numpy(stride):
    random, row_bytes = np.random.default_rng(stride), narrow.row_bytes(stride)
    entries, counts = random_counts(random)
    partners, items = np.count_nonzero(counts, axis=1), np.zeros(2 * len(entries), np.int32)
    starts, stops = np.cumsum(partners) - partners, np.cumsum(partners) - partners
    ppmi.fill_lists(entries, np.arange(WORDS, dtype=np.int32), ppmi.SMALL_LOGARITHMS, stops, items)
    as_word, as_context, scales = random.uniform(0.1, 6, (3, WORDS)).astype(np.float32)
    as_context[5] = np.inf
    matrix = ppmi.Association(
        items=items, starts=starts, stops=stops, as_word=as_word, as_context=as_context
    )
    codes = random.integers(-127, 128, (WORDS, row_bytes), np.int8)
    source = narrow.Narrow(codes=codes.ravel(), scales=scales, stride=stride, row_bytes=row_bytes)
    target, room = np.zeros((WORDS - 4, stride), np.float32), partners.max() + ppmi.SPARE_PARTNERS
    scratch = np.full(room, -(2**31), np.int32), np.full(room, np.nan, np.float32)
    ppmi.multiply(matrix, 4, source, target.ravel(), *scratch)
    logarithms = np.rint(np.log(counts + 1e-99) * 128) / 128
    cells = (logarithms - as_word[:, None] - as_context).clip(0)
    assert target == pytest.approx((cells * scales @ codes[:, :stride])[4:], abs=0.05)
