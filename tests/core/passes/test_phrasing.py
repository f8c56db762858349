import copy
import random

import numpy as np
import pytest
from helpers import LOSSES, state_of, trained

from onlinew2v import SettingsError

PHRASES = ["hong kong", "bank of england", "new york", "new york city", "rio grande do sul"]
NEVER = ["the hague", "give up", "smith , john", "out of the"]


def sentences_with(phrases, count=1500, seed=0):
    rng = random.Random(seed)

    def filler():
        return [rng.choice(["the", "of", f"w{rng.randrange(300)}"]) for _ in range(6)]

    return [filler() + rng.choice(phrases).split() + filler() for _ in range(count)]


def phrases_of(model):
    return {word for word in model.wv if "_" in word}


@pytest.fixture(scope="module")
def model():
    return trained(sentences_with(PHRASES + NEVER), phrases=True)


def test_associated_neighbours_become_words(model):
    assert {"hong_kong", "bank_of_england", "new_york", "new_york_city"} <= phrases_of(model)


def test_chance_stop_words_and_punctuation_make_no_phrase(model):
    pieces = [phrase.split("_") for phrase in phrases_of(model)]
    assert {word for piece in pieces for word in piece} <= set(" ".join(PHRASES).split())
    assert not {"of", "do"} & {piece[end] for piece in pieces for end in (0, -1)}
    assert max(map(len, pieces)) == 3


def test_phrases_are_off_by_default():
    assert not phrases_of(trained(sentences_with(PHRASES)))


def test_scoring_joins_but_a_list_of_words_is_not_text(model):
    assert [
        len(scores)
        for scores in model.score_many(["hong kong w1", "", "w1 new york city"], per_token=True)
    ] == [2, 0, 2]
    assert model.wv[["hong", "kong"]].shape == (2, 16)
    np.testing.assert_allclose(model.wv.embed("Hong Kong"), model.wv["hong_kong"], atol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("cap", [12, 1000])
def test_batching_and_saving_change_no_bit(loss, cap):
    sentences = sentences_with(PHRASES[:2], 400) + sentences_with(PHRASES[2:], 1200)
    settings = {"phrases": True, "loss": loss, "max_vocab_size": cap, "half_life": 1000}
    stepwise = trained([], **settings)
    for number, sentence in enumerate(sentences):
        stepwise.learn_one(sentence)
        stepwise = copy.deepcopy(stepwise) if number % 200 == 0 else stepwise
    assert phrases_of(stepwise)
    assert state_of(stepwise) == state_of(trained(sentences, **settings))


def test_threads_find_the_same_phrases():
    sentences = sentences_with(PHRASES, 6000)
    one, two = (trained(sentences, phrases=True, workers=workers) for workers in (1, 2))
    assert {w: one.frequency(w) for w in one.wv} == {w: two.frequency(w) for w in two.wv}


def test_a_phrase_fades_and_can_return():
    def tokens():
        return len(model.score_many(["hong kong"], per_token=True)[0])

    model = trained(sentences_with(PHRASES), phrases=True, half_life=2000)
    assert tokens() == 1
    model.learn_many(sentences_with(PHRASES[1:], 2000))
    assert tokens() == 2
    model.learn_many(sentences_with(PHRASES))
    assert tokens() == 1


def test_forgetting_a_word_takes_its_phrases(model):
    model = copy.deepcopy(model)
    model.forget("york", forever=True)
    model.learn_many(sentences_with(PHRASES))
    assert b"york" not in state_of(model)
    assert "hong_kong" in model.wv


def test_a_phrase_can_be_forgotten_for_ever(model):
    model = copy.deepcopy(model)
    model.forget("hong_kong", forever=True)
    model.learn_many(sentences_with(PHRASES))
    assert "hong_kong" not in model.wv
    assert "kong" in model.wv


def test_phrases_cannot_be_merged(model):
    with pytest.raises(SettingsError, match="phrases"):
        model.merge([model])
