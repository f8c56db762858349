"""Queries, exports and warm starts, with gensim as the reference."""

import gensim
import numpy as np
import pytest

from onlinew2v.vectors.search import exact
from onlinew2v.vectors.store import NO_ROW, normalized


def same_neighbours(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], abs=1e-5)


@pytest.mark.parametrize("binary", [False, True])
def test_gensim_loads_our_export_and_answers_alike(topics, tmp_path, binary):
    ours = topics.wv
    ours.save_word2vec_format(tmp_path / "v", binary=binary)
    theirs = gensim.models.KeyedVectors.load_word2vec_format(tmp_path / "v", binary=binary)
    assert theirs.index_to_key == ours.index_to_key and np.array_equal(theirs.vectors, ours.vectors)
    for query in (
        {"positive": "a1"},
        {"positive": ["a1", "b2"], "negative": ["a2"], "topn": 500},
        {"positive": [("a1", 2.0), ours["c3"]]},
        {"positive": "a1", "restrict_vocab": 12, "topn": 3},
    ):
        same_neighbours(ours.most_similar(**query, shrinkage=0), theirs.most_similar(**query))
    for name, arguments in (
        ("similarity", ("a1", "b1")),
        ("distance", ("a1", "a2")),
        ("n_similarity", (["a1", "a2"], ["b1"])),
        ("get_vector", ("a1", True)),
        ("get_index", ("c2",)),
        ("doesnt_match", (["a1", "a2", "b1", "a3"],)),
    ):
        assert getattr(ours, name)(*arguments) == pytest.approx(
            getattr(theirs, name)(*arguments), abs=1e-5
        )
    np.testing.assert_allclose(
        ours.most_similar("a1", topn=None, shrinkage=0),
        theirs.most_similar("a1", topn=None),
        atol=1e-5,
    )
    for word, found in zip(ours, ours.most_similar_many(ours, 3, shrinkage=0), strict=True):
        same_neighbours(found, theirs.most_similar(word, topn=3))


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
