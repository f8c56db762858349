"""Neighbour queries discount the words that have hardly been seen."""

import pickle

import numpy as np
import pytest
from helpers import ROOT, topic_sentences, trained

from onlinew2v import SettingsError, Word2Vec, WordVectors
from onlinew2v.vectors.shrinkage import decay_scale_of

RELEASE = ROOT / "tests/fixtures/version_1"


def discounts_of(wv, query, **options):
    found = wv.most_similar(query, topn=10_000, **options)
    return {word: score / wv.similarity(query, word) for word, score in found}


@pytest.mark.parametrize("half_life", [None, 200, 5000])
def test_scores_are_cosines_discounted_by_decayed_counts(half_life, tmp_path):
    model = trained(topic_sentences(1000), half_life=half_life)
    model.publish(tmp_path)
    served = WordVectors.open(tmp_path)
    for seed in (1, 2):
        model.learn_many(topic_sentences(10, seed, topics="a"))
        model.publish(tmp_path)
        served.refresh()
        for shrinkage in (5, 0, 40):
            counts = {word: model.frequency(word) for word in model.wv if word != "a0"}
            expected = {word: count / (count + shrinkage) for word, count in counts.items()}
            for wv in (model.wv, served, pickle.loads(pickle.dumps(served))):
                found = discounts_of(wv, "a0", shrinkage=shrinkage)
                assert found == pytest.approx(expected, abs=2e-3)


def test_every_neighbour_query_gives_the_same_scores(topics):
    wv = topics.wv
    expected = wv.most_similar("a1", topn=5, shrinkage=5)
    assert expected != wv.most_similar("a1", topn=5, shrinkage=0)
    every_score = dict(zip(wv, wv.most_similar("a1", topn=None), strict=True))
    for found in (
        wv.most_similar("a1", topn=5),
        wv.most_similar("a1", topn=5, restrict_vocab=len(wv)),
        wv.most_similar_many(["a1"], 5)[0],
        wv.similar_by_word("a1", 5),
        [pair for pair in wv.similar_by_vector(wv["a1"], 6) if pair[0] != "a1"][:5],
        [(word, every_score[word]) for word, _ in expected],
    ):
        assert dict(found) == pytest.approx(dict(expected), abs=1e-5)


def test_imported_vectors_keep_the_plain_cosine(topics, tmp_path):
    topics.wv.save_word2vec_format(tmp_path / "v")
    model = Word2Vec.from_vectors(tmp_path / "v", half_life=100)
    model.learn_many(topic_sentences(300, topics="a"))
    model.save(tmp_path / "m")
    model.publish(tmp_path / "out")
    for wv in (model.wv, Word2Vec.load(tmp_path / "m").wv, WordVectors.open(tmp_path / "out")):
        np.testing.assert_allclose(list(discounts_of(wv, "a0").values()), 1, atol=1e-2)


def test_a_word_that_comes_after_the_import_is_discounted(topics, tmp_path):
    topics.wv.save_word2vec_format(tmp_path / "v")
    model = Word2Vec.from_vectors(tmp_path / "v", min_count=1, half_life=None)
    model.learn_many([["new", "a0"]] * 5)
    assert discounts_of(model.wv, "a0")["new"] == pytest.approx(0.5, abs=1e-3)


def test_a_frozen_word_does_not_fade():
    model = trained(topic_sentences(300), half_life=100)
    model.freeze("b0")
    model.learn_many(topic_sentences(300, topics="a"))
    found = discounts_of(model.wv, "b2")
    assert found["b0"] == pytest.approx(1, abs=1e-3)
    assert found["b1"] < 0.01


def test_a_folder_of_the_release_with_a_short_half_life_keeps_the_plain_cosine():
    wv = WordVectors.open(RELEASE / "published")
    assert wv.most_similar("seed") == wv.most_similar("seed", shrinkage=0)


@pytest.mark.parametrize(
    ("tokens", "total", "scale"),
    [
        (1e6, 1e6, 1),
        (1e9, 1.4427e8 * 1023 / 1.005, 1024 / 1.005),
        (2.6e9, 1.4427e8 * 4, 4),  # The counts have been rescaled once.
    ],
)
def test_the_decay_scale_of_the_release(tokens, total, scale):
    assert decay_scale_of({"tokens": tokens, "total": total}) == pytest.approx(scale, rel=0.01)


@pytest.mark.parametrize("tokens", [0, 1e6])
def test_a_warm_start_of_the_release_has_no_decay_scale(tokens):
    assert decay_scale_of({"tokens": tokens, "total": 3e7}) is None


@pytest.mark.parametrize("shrinkage", [-1, float("nan"), float("inf"), None, "5"])
def test_a_senseless_shrinkage_is_refused(topics, shrinkage):
    with pytest.raises(SettingsError, match="shrinkage"):
        topics.wv.most_similar("a1", shrinkage=shrinkage)
