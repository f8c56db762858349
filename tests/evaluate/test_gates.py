import copy
import random

import pytest
from helpers import topic_sentences, trained

from onlinew2v import SettingsError, WordVectors, folder_status, promote
from onlinew2v.evaluate import BenchmarkGate, DriftGate, Score, drift
from onlinew2v.evaluate.benchmarks import Benchmark

SPAM = [random.Random(n).sample(["a0", "buy", "cheap", "pills", "now"], 5) for n in range(6000)]


@pytest.fixture
def pairs(tmp_path):
    words = [f"{topic}{rank}" for topic in "abcd" for rank in range(4)]
    lines = (f"{a} {b} {9 if a[0] == b[0] else 1}\n" for a in words for b in words if a < b)
    (tmp_path / "pairs").write_text("".join(lines))
    return tmp_path / "pairs"


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_spam_is_held_and_ordinary_text_passes(tmp_path, caplog, seed):
    # Among so few words, a refit undoes much of the spam's pull, by chance of when it falls.
    model = trained(topic_sentences(4000), sample=1e-3, seed=seed, max_pairs=0)
    gates = [DriftGate(0.15)]  # The ordinary text drifts 0.01, and the spam 0.3 to 0.7.
    for text in ([], topic_sentences(2000, seed=1), SPAM, topic_sentences(10, seed=2)):
        model.learn_many(text), model.publish(tmp_path, gates=gates)
    status = folder_status(tmp_path)
    assert (status.live, status.held_count) == (2, 2)
    assert "version 3 is held, and version 2 stays live: drift" in caplog.text
    assert drift(WordVectors.open(tmp_path), model.wv).moved[0].word == "a0"
    promote(tmp_path)
    model.learn_many(topic_sentences(10, seed=3))
    assert model.publish(tmp_path, gates=gates) == folder_status(tmp_path).live


def test_forgetting_a_frequent_word_is_not_drift_but_losing_it_is(topics, tmp_path):
    model = copy.deepcopy(topics)
    model.publish(tmp_path), model.forget("a0")
    assert model.publish(tmp_path, gates=[DriftGate(0.1)]) == folder_status(tmp_path).live
    assert "drift" in DriftGate(0.3)(topics.wv, model.wv)


def test_words_that_are_hardly_known_do_not_top_the_list(topics):
    model = copy.deepcopy(topics)
    model.learn_many([f"rare{n}", "a0"] for n in range(50) for _ in range(3))
    before, swap = model.wv.snapshot(), {"c1": "d1", "d1": "c1"}
    model.learn_many([f"rare{n}", "b0"] for n in range(50) for _ in range(5))
    model.learn_many([swap.get(w, w) for w in words] for words in topic_sentences(4000, seed=1))
    assert {move.word for move in drift(before, model.wv).moved[:2]} == set(swap)


def test_a_drop_on_the_benchmark_is_held(topics, tmp_path, pairs):
    model, gates = copy.deepcopy(topics), [BenchmarkGate(pairs, 0.05)]
    mixed = [[f"{topic}{rank}" for topic in "abcd"] for rank in range(4)] * 3000
    for text in ([], topic_sentences(500, seed=1), mixed):
        model.learn_many(text), model.publish(tmp_path / "out", gates=gates)
    status = folder_status(tmp_path / "out")
    assert status.live == 2
    assert "pairs has dropped" in status.versions[-1].held


def test_small_drops_add_up(topics, tmp_path, pairs, monkeypatch):
    monkeypatch.setattr(Benchmark, "score", lambda _, wv: Score(1 - wv.version / 100, 120, 120))
    model, gates = copy.deepcopy(topics), [BenchmarkGate(pairs, 0.025)]
    for _ in range(5):
        model.learn_one("a0"), model.publish(tmp_path / "out", gates=gates)
    assert folder_status(tmp_path / "out").live == 3


def test_losing_a_benchmark_s_words_is_a_drop(topics, pairs):
    assert "dropped" in BenchmarkGate(pairs)(topics.wv, trained(["other words"]).wv)


def test_a_benchmark_of_unknown_words_is_reported(topics, pairs, caplog):
    assert BenchmarkGate(pairs)(trained(["other words"]).wv, topics.wv) is None
    assert "holds nothing back" in caplog.text


@pytest.mark.parametrize("bounds", [{}, {"max_drift": float("nan")}, {"min_stability": 95}])
def test_a_bound_that_means_nothing_is_refused(bounds):
    with pytest.raises(SettingsError):
        DriftGate(**bounds)


def test_drift_agrees_with_a_plain_computation(topics):
    model = copy.deepcopy(topics)
    model.learn_many(topic_sentences(2000, seed=1, topics="ab") + SPAM)
    old, new = topics.wv, model.wv

    def weight(of, word):
        return of.frequency(word) / (of.frequency(word) + 100)

    for move in drift(old, new, top=100).moved:
        gains = [
            weight(model, near) * (cosine - (old.similarity(move.word, near) if near in old else 0))
            for near, cosine in new.most_similar(move.word, topn=5, shrinkage=0)
        ]
        expected = weight(topics, move.word) * max(sum(gains) / 5, (1 - move.cosine) / 2)
        assert move.drift == pytest.approx(expected, abs=2e-3)
