"""The compact search against the exact one, with limits lowered so that small data uses it."""

import pickle

import numpy as np
import pytest
from helpers import topic_sentences, trained

from onlinew2v import WordVectors
from onlinew2v.vectors.search import compact, exact
from onlinew2v.vectors.store import NO_ROW, Segment, inverse_lengths, normalized


@pytest.fixture(autouse=True)
def shortlists(monkeypatch):
    """The length of every shortlist that a search has been given."""
    for name, value in {
        "LEAST_NUMBERS": 0,
        "_SMALLEST_PART": 300,
        "_LARGEST_PART": 5000,
        "_FIRST_SHORTLIST": 16,
        "_GROWTH": 4,
        "_MOST_GATHERED_LINES": 2000,
    }.items():
        monkeypatch.setattr(compact, name, value)
    lengths, shortlist = [], compact._Part.shortlist

    def noting(part, query, length):
        if found := shortlist(part, query, length):
            lengths.append(length)
        return found

    monkeypatch.setattr(compact._Part, "shortlist", noting)
    return lengths


def spread(rng, shape):
    return rng.normal(size=shape)


def clustered(rng, shape):
    """Neighbours that are closer together than four bits can tell."""
    return rng.normal(size=(5, shape[1]))[rng.integers(5, size=shape[0])] + spread(rng, shape) / 50


def spiky(rng, shape):
    return rng.standard_cauchy(shape) * (np.arange(shape[1]) > 0)


@pytest.mark.parametrize("size", [3, 33, 100, 700])
@pytest.mark.parametrize("kind", [spread, clustered, spiky])
def test_it_finds_what_an_exact_search_finds(kind, size, shortlists):
    rng = np.random.default_rng(size)
    matrix = kind(rng, (6100, size)).astype("f")
    rows = np.where(rng.random(len(matrix)) < 0.2, NO_ROW, np.arange(len(matrix)))
    indexed = Segment(matrix, inverse_lengths(matrix), rows)
    parts = compact.CompactIndex().parts_for(indexed, compact.ceilings_of(indexed, indexed))
    rescaled = indexed._replace(
        scales=indexed.scales * rng.uniform(0.5, 1.2, len(rows)).astype("f")
    )
    queries = normalized(matrix[:20])
    for segment in (indexed, rescaled):
        search = compact.CompactSearch()
        search.add(segment, compact.ceilings_of(segment, indexed), *parts)
        found = [search.nearest(query, 10)[1] for query in queries]
        expected = [scores for _, scores in exact.nearest([segment], queries, 10)]
        assert np.isclose(found, expected, atol=1e-5).mean() >= 0.995
    assert shortlists


@pytest.mark.parametrize(("spacing", "searched"), [(0.1, 1), (100, 2)])
def test_rare_words_are_searched_only_if_they_could_win(spacing, searched, monkeypatch):
    rng = np.random.default_rng(0)
    matrix = (1 + spacing * rng.normal(size=(10_000, 64))).astype("f")
    plain = Segment(matrix, inverse_lengths(matrix), np.arange(len(matrix)))
    segment = plain._replace(scales=plain.scales * np.tile(np.float32([1, 0.6]), 5000))
    ceilings, search = compact.ceilings_of(segment, plain), compact.CompactSearch()
    search.add(segment, ceilings, *compact.CompactIndex().parts_for(segment, ceilings))
    parts, shortlist = set(), compact._Part.shortlist
    monkeypatch.setattr(compact._Part, "shortlist", lambda *a: parts.add(a[0]) or shortlist(*a))
    query = normalized(matrix[1:2])
    rows, _ = search.nearest(query[0], 3)
    assert rows.tolist() == exact.nearest([segment], query, 3)[0][0].tolist()
    assert len(parts) == searched


def test_it_follows_deltas_and_leaves_earlier_versions_alone(tmp_path, shortlists):
    model = trained([*topic_sentences(3000, words=400), range(3000)], half_life=20_000)
    model.publish(tmp_path)
    served, versions = WordVectors.open(tmp_path), []
    for seed in range(1, 6):
        model.learn_many(topic_sentences(60, seed, topics="ae", words=400))
        model.forget(f"a{seed + 2}")
        model.publish(tmp_path)
        served.refresh()
        versions.append(served.snapshot())
        for wv in (*versions, pickle.loads(pickle.dumps(served))):
            for word, shrinkage in (("a1", 5), ("e1", 0), ("b2", 1), ("a2", 50)):
                expected = wv.most_similar(word, shrinkage=shrinkage, exact=True)
                found = wv.most_similar(word, shrinkage=shrinkage)
                assert dict(found) == pytest.approx(dict(expected), abs=1e-5)
    assert shortlists


def test_without_faiss_it_scans(monkeypatch, shortlists):
    monkeypatch.setattr(compact, "load_faiss", lambda: None)
    wv = trained([range(2000)]).wv.snapshot()
    assert wv.most_similar(1) == wv.most_similar(1, exact=True)
    assert not shortlists
