"""Hierarchical softmax, and the probabilities and scores of every loss."""

import heapq
import random

import numpy as np
import pytest
from helpers import LOSSES, topic_sentences, trained

from onlinew2v import SettingsError, UnknownWordError
from onlinew2v.core.update.paths import MAX_DEPTH


def huffman_length(counts):
    heap, cost = sorted(counts), 0.0
    while len(heap) > 1:
        cost += (merged := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, merged)
    return cost / sum(counts)


def live_length(model):
    tree, cost = model._trainer.state.tree, 0.0
    for word, row in zip(model.wv, model._trainer.find(model.wv.index_to_key), strict=True):
        branch = tree.word_branch[row]
        while branch >= 0:
            cost, branch = cost + model.frequency(word), tree.node_branch[branch // 2]
    return cost / sum(map(model.frequency, model.wv))


@pytest.mark.parametrize("seed", range(40))
def test_a_rebuild_reaches_huffman_length_for_any_counts(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([2, 3, 4, 5, 9, 50, 700]))
    model = trained([[f"w{i}" for i in range(size)]], loss="hs", half_life=None)
    shapes = [
        np.ones(size),
        rng.random(size),
        1 / np.arange(1, size + 1),
        2.0 ** rng.uniform(-90, 60, size),
        1.6 ** np.arange(size),
    ]
    counts = model._trainer.state.vocab.counts[:size] = rng.permutation(shapes[seed % 5])
    model.rebuild_tree()
    assert live_length(model) <= 1.011 * huffman_length(counts)
    assert model.stats.mean_code_length == pytest.approx(live_length(model), rel=1e-6)
    assert model.stats.optimal_code_length == pytest.approx(huffman_length(counts), rel=1e-6)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_a_rebuild_keeps_what_was_learned(architecture):
    model = trained(topic_sentences(2000, words=200), loss="hs", architecture=architecture)
    model.rebuild_every = None
    model.learn_many(topic_sentences(2000, topics="aaaabcd", words=200))
    held_out = topic_sentences(300, seed=1, topics="aaaabcd", words=200)
    before, length = model.score_many(held_out).mean(), model.stats.mean_code_length
    model.rebuild_tree()
    assert model.stats.mean_code_length < 0.995 * length
    assert model.score_many(held_out).mean() < 1.03 * before
    model._trainer.state.outputs.values[: 800 * 16] = 0
    assert model.score_many(held_out).mean() > 1.1 * before


def test_rebuilds_follow_the_token_count():
    assert trained([["a", "b", "c", "d"]] * 1000, loss="hs", rebuild_every=400).stats.rebuilds == 10
    with pytest.raises(SettingsError, match="only loss='hs'"):
        trained([]).rebuild_tree()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_scores_and_predictions_make_sense(loss, architecture):
    model = trained(topic_sentences(3000), loss=loss, architecture=architecture)
    sentences = ["a0 a1 a2 a3", "a0 b1 c2 d3", "a0 a1 a2 unheard", "", "a0"]
    usual, mixed, unknown, empty, alone = scores = model.score_many(sentences)
    assert list(scores) == [model.score_one(sentence) for sentence in sentences]
    assert 0 == empty < usual < min(mixed, unknown)
    assert alone == pytest.approx(np.log(model.stats.tokens / model.frequency("a0")))
    per_token = model.score_one(sentences[2], per_token=True)
    assert max(per_token, key=lambda pair: pair[1])[0] == "unheard"
    assert [value for _, value in per_token] == list(model.score_many(sentences, per_token=True)[2])
    assert {
        word[0]
        for word, _ in model.predict_context("b3", 5) + model.predict_word("b1 b2 unheard", 5)
    } == {"b"}
    with pytest.raises(UnknownWordError):
        model.predict_word("unheard")


@pytest.mark.parametrize("loss", ["hs", "softmax"])
def test_surprise_and_prediction_agree(loss):
    model = trained(topic_sentences(300), loss=loss)
    surprise = dict(model.score_one("a1 b2", per_token=True))["b2"]
    assert dict(model.predict_context("a1", None))["b2"] == pytest.approx(
        np.exp(-surprise), rel=1e-3
    )


@pytest.mark.parametrize("words", [2, 7, 8, 13, 60, MAX_DEPTH + 1, MAX_DEPTH + 30])
def test_paths_of_every_length_are_followed(words):
    """A tree like a comb, whose nodes know nothing: each one on a path costs log 2."""
    model = trained([[f"w{i}" for i in range(words)]], loss="hs")
    state, nodes = model._trainer.state, np.arange(words - 1)
    state.outputs.rows(words - 1, 16)[:] = state.outputs.bias[: words - 1] = 0
    state.tree.node_branch[nodes] = 2 * nodes - 1
    state.tree.word_branch[:words] = [*2 * nodes, 2 * words - 3]
    rows = np.random.default_rng(0).permutation(words)
    scored = model.score_one([f"w{row}" for row in rows], per_token=True)
    depths = np.minimum(rows + 1, min(words - 1, MAX_DEPTH))
    np.testing.assert_allclose([value for _, value in scored], depths * np.log(2), rtol=1e-6)


def test_the_tree_keeps_up_with_a_few_words_that_keep_changing():
    model, rng = trained([], loss="hs", half_life=1e4, min_count=3), random.Random(0)
    for era in range(150):
        model.learn_many([5 * era + rng.randrange(5) for _ in range(10)] for _ in range(200))
        assert model.stats.mean_code_length < model.stats.optimal_code_length + 1
    state = model._trainer.state
    assert np.linalg.norm(state.outputs.rows(state.tree.nodes, 16), axis=1).max() < 15
