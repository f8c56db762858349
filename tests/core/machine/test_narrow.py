"""Rows of bytes against NumPy's rounding."""

import numpy as np
import pytest

from onlinew2v.core.machine import narrow
from onlinew2v.core.machine.simd import LANES


@pytest.mark.parametrize("stride", [LANES, 64, 64 + LANES])
def test_rows_of_any_magnitude_come_back_rounded_to_a_127th_of_their_largest(stride):
    random, row_bytes = np.random.default_rng(stride), narrow.row_bytes(stride)
    rows = random.normal(size=(40, stride)) * 10.0 ** random.integers(-20, 20, (40, 1))
    rows, back = rows.astype(np.float32), np.ones((43, stride), np.float32)
    rows[7] = 0
    codes, scales = np.zeros(43 * row_bytes, np.int8), np.zeros(43, np.float32)
    matrix = narrow.Narrow(codes=codes, scales=scales, stride=stride, row_bytes=row_bytes)
    narrow.write_rows(matrix, 3, rows.ravel())
    narrow.read_rows(matrix, 0, back.ravel())
    steps = np.abs(rows).max(axis=1, keepdims=True) / 127
    assert (np.abs(back[3:] - rows) <= 0.501 * steps).all()
    assert not back[:3].any()
