import collections
import copy
import math

import numpy as np
import pytest
from helpers import LOSSES, churning_sentences, counts_of, state_of, trained

from onlinew2v import SettingsError, Word2Vec
from onlinew2v.core.machine.arrays import zeros
from onlinew2v.core.parts import sketch


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("first", [[], ["a"], ["a", "a", "a"], ""])
def test_the_very_first_call(loss, first):
    model = Word2Vec(loss=loss, min_count=1)
    model.learn_one(first)
    assert (model.stats.tokens, len(model.wv)) == (len(first), min(len(first), 1))


@pytest.mark.parametrize("half_life", [1e8, 10_000, None])
def test_admission_counts_across_calls(half_life):
    model = Word2Vec(min_count=5, half_life=half_life)
    for seen in range(5):
        assert "rare" not in model.wv
        assert model.frequency("rare") == pytest.approx(seen, abs=0.2)
        model.learn_one(["rare"] + ["filler"] * 50)
    assert "rare" in model.wv


def test_every_token_of_a_long_sentence_is_learned():
    tail = [f"tail{i}" for i in range(5)]
    model, untrained = trained([["head", "word"] * 7498 + tail]), trained([word] for word in tail)
    assert model.stats.tokens == 15_001
    assert (model.wv[tail] != untrained.wv[tail]).any(axis=1).all()


def test_a_corpus_on_one_line():
    model = trained(["alpha beta gamma " * 6_000_000 + "omega"], sample=1e-6, half_life=None)
    assert counts_of(model) == {"alpha": 6e6, "beta": 6e6, "gamma": 6e6, "omega": 1}


def test_frequent_words_outlast_a_million_one_off_ids():
    frequent = [f"word{i}" for i in range(50)]
    for min_count in (1, 3):
        stream = ([*range(i * 10, i * 10 + 10), frequent[i % 50]] for i in range(100_000))
        model = trained(stream, max_vocab_size=100, min_count=min_count)
        assert len(model.wv) <= 100
        assert set(frequent) <= set(model.wv)
    assert model.stats.admissions == 50


def test_one_off_ids_are_not_admitted_however_many():
    model = Word2Vec(vector_size=1)
    model.learn_many(np.arange(8_000_000).reshape(-1, 1000))
    assert model.stats.admissions <= 2
    assert model.stats.unknown_rate == 1


def test_sketch_never_undercounts_and_keeps_its_error_bound():
    model, width = Word2Vec(min_count=1_000_000, half_life=None), 512
    model._trainer.state.sketch.counters = zeros(sketch.DEPTH * width, np.float32)
    model._trainer.state.sketch.width = width
    stream = np.random.default_rng(0).zipf(1.2, 50_000)
    model.learn_one(stream)
    errors = np.array(
        [model.frequency(word) - n for word, n in collections.Counter(stream.tolist()).items()]
    )
    assert errors.min() >= 0
    assert errors.max() > 0
    assert (errors > math.e / width * len(stream)).mean() <= math.exp(-sketch.DEPTH)


def test_counts_halve_every_half_life():
    model = trained([["old"] * 1024], half_life=6400)
    start = model.frequency("old")
    for _ in range(30):  # Past a change of unit.
        model.learn_many([["other"] * 100] * 64)
    assert model.frequency("old") == pytest.approx(start / 2**30, rel=1e-6)


def test_an_evicted_word_keeps_its_frequency():
    model = trained([["a"] * 4, ["b"] * 50], max_vocab_size=1)
    assert list(model.wv) == ["b"]
    assert model.frequency("a") == 4


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("power", [24, 31, 32, 45])
def test_still_counting_past_large_counts(loss, power, tmp_path):
    model = trained([["a", "b", "c", "d"]], loss=loss, half_life=None, sample=0)
    state = model._trainer.state
    state.vocab.counts[0] = state.total = state.tokens = model._trainer.job.worker.blocks = 2**power
    model.learn_many([["a", "b", "c"]] * 3000)
    model.save(tmp_path / "m")
    model = Word2Vec.load(tmp_path / "m")
    assert (model.frequency("a"), model.stats.tokens) == (2**power + 3000, 2**power + 9000)
    assert 0 < model.stats.loss < 10
    assert sum(chance for _, chance in model.predict_context("a", None)) == pytest.approx(1)


def test_recent_loss_forgets_the_past():
    model = trained([], loss="softmax")
    model._trainer.job.worker.loss.total, model._trainer.job.worker.loss.weight = 2.0**28, 2000
    model.learn_many([["a", "b"]] * 50_000)
    assert model.stats.loss < 0.1


@pytest.mark.parametrize("exponent", [0, 0.5, 0.75, 1])
@pytest.mark.parametrize(
    "limits",
    [{}, {"half_life": 3000}, {"max_vocab_size": 25}, {"max_vocab_size": 25, "half_life": 1000}],
    ids=str,
)
def test_reservoir_follows_the_exact_distribution(exponent, limits):
    model = trained([], ns_exponent=exponent, sample=1e-5, **limits)
    state = model._trainer.state
    state.sampler.reservoir = zeros(1 << 18, np.int32)
    state.sampler.density = 2000.0  # So that this short stream fills it, and leaves little noise.
    model.learn_many(churning_sentences(6000))
    assert bool(model.stats.evictions) == ("max_vocab_size" in limits)
    exact = state.vocab.counts[: state.vocab.extent] ** exponent
    drawn = np.bincount(state.sampler.reservoir[: state.sampler.filled], minlength=len(exact))
    assert np.abs(drawn / drawn.sum() - exact / exact.sum()).sum() / 2 < 0.03


def test_a_tiny_cap_draws_only_live_words():
    model = trained(churning_sentences(3000), max_vocab_size=3, half_life=500)
    model.forget(model.wv.index_to_key[0])
    sampler = model._trainer.state.sampler
    assert set(sampler.reservoir[: sampler.filled]) == set(
        model._trainer.find(model.wv.index_to_key)
    )


def test_subsampling_thins_frequent_words_only():
    def energy(sample):
        model = trained([], sample=sample)
        model.learning_rate = 1e-6
        model.learn_many(["the", "the", f"x{i}", f"y{i}"] for i in range(5000))
        return model._trainer.state.outputs.accumulators[0], np.count_nonzero(
            model._trainer.state.outputs.accumulators
        )

    (all_kept, trained_words), (thinned, still_trained) = energy(0), energy(1e-3)
    assert thinned < all_kept / 5
    assert trained_words == still_trained == 10_001


def test_a_checkpoint_is_sized_by_its_words():
    assert len(state_of(Word2Vec())) < 5000
    assert len(state_of(trained([["a", "b"]], subwords=(3, 6), replay=1))) < 15_000


@pytest.mark.parametrize(
    "wrong",
    [
        {"window": 0},
        {"vector_size": 2.5},
        {"min_count": True},
        {"sample": float("nan")},
        {"loss": "nce"},
        {"subwords": (6, 3)},
        {"half_life": 0},
        {"tokenizer": "x"},
        {"loss": "hs", "vectors": "sum"},
    ],
    ids=str,
)
def test_wrong_settings_are_named(wrong):
    with pytest.raises(SettingsError, match=list(wrong)[-1]):
        Word2Vec(**wrong)


def test_softmax_refuses_a_large_vocabulary():
    with pytest.raises(SettingsError, match="4096.*'hs'.*'ns'"):
        Word2Vec(loss="softmax", max_vocab_size=4097)


def rounds_of(ids, times):
    return np.tile(ids, times).reshape(-1, 100)


@pytest.mark.parametrize("min_count", [1, 3])
def test_a_full_vocabulary_takes_words_that_outgrow_it_slowly(min_count):
    """The newcomers recur too seldom for the sketch ever to count them as high as the old words."""
    model = Word2Vec(vector_size=1, max_vocab_size=2000, min_count=min_count, sample=1e-9)
    model._trainer.state.sketch.period = 1000
    model.learn_many(np.repeat(np.arange(2000), 30).reshape(-1, 100))
    model.learn_many(rounds_of(np.arange(2000, 2400), 80))
    assert all(word in model.wv for word in range(2000, 2400))
    assert model.stats.evictions == 400


def test_waiting_words_are_saved_merged_and_forgotten():
    model = trained([["old"] * 100], max_vocab_size=1, half_life=None)
    model._trainer.state.sketch.period = 4
    model.learn_many([["new"]] * 40)
    copies = [copy.deepcopy(model) for _ in range(2)]
    for each in copies:
        each.learn_many([["new"]] * 30)
    model.merge(copies)
    assert model.frequency("new") == 100
    model.forget("new")
    assert model.frequency("new") == 0


def test_a_flood_of_one_off_ids_evicts_nothing_from_a_full_vocabulary():
    model = Word2Vec(vector_size=1, max_vocab_size=1000)
    model.learn_many(rounds_of(np.arange(1000), 5))
    model.learn_many(np.arange(1000, 3_001_000).reshape(-1, 1000))
    assert model.stats.admissions == 1000
