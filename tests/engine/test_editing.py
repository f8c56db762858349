"""Forgetting, freezing, replay and subwords."""

import copy

import numpy as np
import pytest
from helpers import (
    churning_sentences,
    counts_of,
    every_variant,
    state_of,
    topic_sentences,
    trained,
)

from onlinew2v import UnknownWordError, WordVectors
from onlinew2v.core.parts import replay


@every_variant
def test_a_forgotten_word_is_gone_from_everywhere(variant, tmp_path):
    model = trained(topic_sentences(100) + [["secret", "a0"]] * 20, min_count=2, **variant)
    key = model._trainer.state.vocab.keys[model._trainer.find(["secret"])].tobytes()
    model.publish(tmp_path)
    served = WordVectors.open(tmp_path)
    model.wv.most_similar("a0")
    model.forget(["secret", "never seen"])
    model.publish(tmp_path), served.refresh()
    for wv in (model.wv, served):
        assert "secret" not in wv
        assert "secret" not in dict(wv.most_similar("a0", topn=1000))
    assert model.frequency("secret") == 0
    assert b"secret" not in state_of(model)
    assert key not in state_of(model)
    model.learn_one(["secret"])
    assert "secret" not in model.wv


@every_variant
def test_forgetting_every_word_leaves_a_working_model(variant):
    model = trained(topic_sentences(50), **variant)
    model.forget(model.wv.index_to_key)
    model = copy.deepcopy(model)
    model.learn_one("x y x")
    assert counts_of(model) == {"x": 2, "y": 1}


@every_variant
def test_frozen_words_never_move_or_leave(variant):
    model = trained(topic_sentences(200, words=5), max_vocab_size=25, half_life=300, **variant)
    before = model.wv["a0", "b4"].tobytes()
    model.freeze(["a0", "b4"])
    model = copy.deepcopy(model)
    model.learn_many([*sentence, "a0"] for sentence in churning_sentences(1500))
    assert model.stats.evictions > 20
    assert model.wv["a0", "b4"].tobytes() == before
    with pytest.raises(UnknownWordError):
        model.freeze(["nowhere"])


def test_new_words_learn_among_frozen_ones():
    model = trained(topic_sentences(2000))
    model.freeze(model.wv)
    model.learn_many([*sentence, "new"] for sentence in topic_sentences(100, topics="c"))
    assert {word[0] for word, _ in model.wv.most_similar("new", topn=5)} == {"c"}


def test_replay_adds_training_but_not_counts():
    sentences, held_out = topic_sentences(150), topic_sentences(200, seed=1)
    plain, replayed = (
        trained(sentences, loss="softmax", replay=k, learning_rate=0.1) for k in (0, 5)
    )
    assert counts_of(plain) == counts_of(replayed)
    assert plain.stats.tokens == replayed.stats.tokens
    assert replayed.score_many(held_out).mean() < plain.score_many(held_out).mean() - 0.05


def test_replay_does_not_train_a_rows_next_owner():
    model = trained(
        [["old", "x"]] * 3 + [["x", "y"]] * 20, replay=20, max_vocab_size=3, vectors="input"
    )
    model.learn_many([["heir"]] * 10)
    before = model.wv["heir"]
    model.learn_many([["x", "y"]] * 20)
    assert "old" not in model.wv
    assert np.array_equal(model.wv["heir"], before)


def test_replay_keeps_a_bounded_sample_of_the_whole_past():
    model = trained([], replay=1, sample=1e-9, vector_size=1, half_life=None)
    for era in "ab":
        model.learn_many([[era] * 1000] * replay.MAX_PAGES)
    history = model._trainer.state.history
    _, pages = np.unique(history.keys[:: replay.PAGE], return_counts=True)
    assert history.pages == replay.MAX_PAGES
    assert pages / history.pages == pytest.approx([0.5, 0.5], abs=0.03)


@pytest.mark.parametrize("stems", [("walk", "swim"), ("ходить", "плавать")])
def test_subwords_give_unseen_words_a_vector(stems, tmp_path):
    names = dict(zip("ab", stems, strict=True))
    sentences = (
        [names[word[0]] + word[1:] for word in s] for s in topic_sentences(1000, topics="ab")
    )
    model, unseen = trained(sentences, subwords=(3, 5)), stems[0] + "ing"
    model.publish(tmp_path)
    for wv in (model.wv, WordVectors.open(tmp_path)):
        assert unseen not in wv
        assert all(word.startswith(stems[0]) for word, _ in wv.most_similar(unseen))
        np.testing.assert_allclose(
            wv[unseen], list(model.transform_one(unseen).values()), atol=1e-6
        )
        assert not wv["§§§"].any()


def test_a_word_forgotten_for_ever_never_returns_and_is_not_spelled():
    model = trained([["secret", "a"]] * 5)
    unaware = copy.deepcopy(model)
    model.forget("secret", forever=True)
    model = copy.deepcopy(model)
    model.learn_many([["secret", "a"]] * 5)
    unaware.learn_many([["secret", "a"]] * 10)
    model.merge([unaware])
    assert list(model.wv) == ["a"]
    assert b"secret" not in state_of(model)
