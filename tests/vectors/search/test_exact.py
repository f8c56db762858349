import numpy as np
import pytest

from onlinew2v.vectors.search import exact
from onlinew2v.vectors.store import NO_ROW, normalized


@pytest.mark.parametrize("seed", range(12))
def test_search_equals_a_full_sort(seed):
    rng = np.random.default_rng(seed)
    size, count = rng.choice([0, 5, 33, 9000]), int(rng.choice([1, 10, 400]))
    matrix, queries = (
        normalized(rng.normal(size=(n, 8)).astype("f")) for n in (size, rng.choice([1, 3, 600]))
    )
    rows = np.where(rng.random(size) < 0.2, NO_ROW, np.arange(size))
    segments = [
        exact.Segment(matrix, np.ones(size, "f"), rows).take(part)
        for part in (slice(size // 8), slice(size // 8, None))
    ]
    for query, (found, scores) in zip(
        queries, exact.nearest(segments, queries, count), strict=True
    ):
        np.testing.assert_allclose(
            scores, np.sort(matrix[rows != NO_ROW] @ query)[::-1][:count], atol=1e-6
        )
        np.testing.assert_allclose(matrix[found] @ query, scores, atol=1e-6)
