"""Refits: their arithmetic against NumPy's, their schedule, and how they go with the rest."""

import copy
import string
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, churning_sentences, state_of, topic_purity, topic_sentences, trained
from threadpoolctl import threadpool_limits

from onlinew2v import NoCountsError, SettingsError, UnknownWordError, Word2Vec, WordVectors
from onlinew2v.core.parts import pairs
from onlinew2v.core.parts.matrix import padded
from onlinew2v.engine.training import refitting, tall
from onlinew2v.model import trainer_of


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def dense_counts(state):
    both, counts = np.divmod(state.pairs.sorted(), 1 << pairs.COUNT_BITS)
    lower = np.zeros((state.vocab.extent,) * 2)
    lower[np.divmod(both, pairs.COUNTED_ROWS)] = counts
    return lower + lower.T


def plain_pmi(counts):
    totals = counts.sum(axis=1)
    return np.log((counts + 1e-99) / np.outer(totals, totals**0.75 / (totals**0.75).sum()))


def plain_refit(state, size):
    """The method of docs/refit.md, with dense matrices and an SVD at every step."""
    counts = dense_counts(state)
    ppmi = (plain_pmi(counts) - 0.4).clip(0)
    olds = [
        matrix.rows(len(counts), size).astype(float) for matrix in (state.inputs, state.outputs)
    ]

    def with_singular_values(matrix, power):
        left, values, _ = np.linalg.svd(matrix, full_matrices=False)
        return left * values**power

    start = unit(olds[0]) * np.sqrt(np.count_nonzero(counts, axis=1))[:, None]
    contexts = ppmi.T @ with_singular_values(start, 0)
    words = ppmi @ with_singular_values(contexts, 0)
    inertia = 0.35 + state.vocab.counts[: len(counts), None] / 2000
    for fitted, old in zip((words, contexts), olds, strict=True):
        fitted = unit(with_singular_values(fitted, 0.6))
        fitted = unit(fitted - fitted.mean(axis=0))
        left, _, right = np.linalg.svd(fitted.T @ unit(old))
        blended = unit(fitted @ left @ right + inertia * unit(old))
        yield blended * np.linalg.norm(old, axis=1, keepdims=True)


@pytest.mark.parametrize("size", [5, 16, 37])
def test_a_refit_matches_numpy(size, monkeypatch):
    monkeypatch.setattr(tall, "_BLOCK_PARTNERS", 5000)
    model = trained(topic_sentences(3000, topics=string.ascii_lowercase, words=8), vector_size=size)
    state, random = trainer_of(model).state, np.random.default_rng(size)
    for matrix in (state.inputs, state.outputs):  # So that the refit has far to go.
        rows = matrix.rows(state.vocab.extent, size)
        rows += random.normal(size=rows.shape) * rows.std()
    expected = list(plain_refit(state, size))
    model.refit()
    for matrix, rows in zip((state.inputs, state.outputs), expected, strict=True):
        errors = np.linalg.norm(matrix.rows(len(rows), size) - rows, axis=1)
        errors /= np.linalg.norm(rows, axis=1)  # They come from rounding to bytes.
        assert errors.mean() < 0.02
        assert errors.max() < 0.05
        assert not matrix.rows(len(rows), matrix.stride)[:, size:].any()


def test_a_sampled_gram_matrix_is_near_the_whole_when_kinds_of_words_alternate():
    rows = np.zeros((24_000, padded(4)), np.float32)
    rows[np.arange(len(rows)), np.arange(len(rows)) % 4] = 1
    blocks = tall.Blocks(np.full(len(rows), 20), padded(4), threads=1)
    matrix = tall.Tall(np.zeros(len(rows) * 64, np.int8), 4, blocks)
    gram = matrix.fill(lambda block, target: np.copyto(target, rows[block]))
    assert gram == pytest.approx(6000 * np.eye(4), rel=0.25)


def test_cooccurring_lists_discounted_pmi():
    model = trained(topic_sentences(500))
    trainer = trainer_of(model)
    counts, words = dense_counts(trainer.state), list(model.wv)
    scores = (plain_pmi(counts) * counts / (counts + 160))[trainer.find(["b3"])[0]]
    expected = {w: s for w, s in zip(words, scores[trainer.find(words)], strict=True) if s > 0}
    assert dict(model.cooccurring("b3", None)) == pytest.approx(expected)
    assert [w for w, _ in model.cooccurring("b3", 3)] == sorted(expected, key=expected.get)[:-4:-1]
    with pytest.raises(UnknownWordError, match="spells it 'b3'"):
        model.cooccurring("B3")
    with pytest.raises(SettingsError, match="topn"):
        model.cooccurring("b3", 2.5)


@pytest.mark.parametrize("arguments", [{}, {"loss": "hs"}, {"architecture": "cbow"}], ids=str)
def test_refits_find_topics_that_small_steps_miss(arguments):
    stepped, refitted = trained([], max_pairs=0, **arguments), trained([], **arguments)
    for model in (stepped, refitted):
        model.learning_rate = 1e-3
        model.learn_many(topic_sentences(2000))
    assert topic_purity(stepped.wv) < 0.6
    assert topic_purity(refitted.wv) > 0.9


@pytest.mark.parametrize(
    ("size", "half_life", "expected"),
    [
        (16, 4000, [2000, 2400, 2880, 3456, 4000]),
        (50, 18_000, [2000, 4147, 7166, 10_319, 14_860, 17_832, 18_000]),
    ],
    ids=["by a fifth", "wide vectors wait longer at first"],
)
def test_refits_come_as_the_stream_grows_until_one_half_life(size, half_life, expected):
    model, times = trained([], vector_size=size, half_life=half_life), []
    for sentence in topic_sentences(2600):
        model.learn_one(sentence)
        if trainer_of(model).state.pairs.refits > len(times):
            times.append(model.stats.tokens)
    assert times == pytest.approx(expected, rel=0.015)
    assert model.stats.pairs == 0


@pytest.mark.parametrize(
    "arguments", [{}, {"max_vocab_size": 60}, {"max_pairs": 4000}, {"loss": "hs"}], ids=str
)
def test_batching_saving_and_reading_change_no_bit(arguments):
    sentences, model = churning_sentences(1500), trained([], **arguments)
    for line, sentence in enumerate(sentences):
        model.learn_one(sentence)
        if line % 311 == 0:
            model = copy.deepcopy(model)
        if line % 127 == 0:
            assert model.stats.pairs <= arguments.get("max_pairs", np.inf)
    whole = trained(sentences, **arguments)
    assert whole.stats.refits
    assert state_of(model) == state_of(whole)
    assert model.stats.pairs == whole.stats.pairs


def test_blas_threads_change_no_bit():
    states = set()
    for threads in (1, 2, 5):
        with threadpool_limits(threads):
            states.add(state_of(trained(topic_sentences(1700, words=900), vector_size=100)))
    assert len(states) == 1


def test_the_number_of_workers_changes_no_bit_of_a_refit(monkeypatch):
    monkeypatch.setattr(tall, "_BLOCK_PARTNERS", 5000)
    base, states = trained(topic_sentences(1500, words=300), vector_size=40), set()
    for workers in (1, 2, 5):
        model = copy.deepcopy(base)
        model.workers = workers
        model.refit()
        model.workers = 1
        states.add(state_of(model))
    assert len(states) == 1
    assert state_of(base) not in states


@pytest.mark.parametrize("size", [1, 100])
@pytest.mark.parametrize("text", [[], ["a"], ["a a"], ["a b"], ["a b", "c"], ["a b c", "d e"] * 50])
def test_tiny_streams(text, size):
    model = trained(text, vector_size=size)
    model.refit()
    model.learn_many(text)
    assert np.isfinite(model.wv.vectors).all()
    assert model.wv.vectors.any(axis=1).all()


def test_words_beyond_a_refits_size_stay_as_they_are(monkeypatch):
    model = trained(topic_sentences(1000))
    monkeypatch.setattr(refitting, "_MOST_FLOATS", 30 * 16)
    before = model.wv.vectors
    model.refit()
    has_moved = (model.wv.vectors != before).any(axis=1)
    assert has_moved.sum() == 30
    assert has_moved[:15].all()


def test_frozen_and_imported_words_do_not_move(tmp_path):
    trained(topic_sentences(500, topics="ab")).wv.save_word2vec_format(tmp_path / "old.vec")
    model = Word2Vec.from_vectors(tmp_path / "old.vec", min_count=1, max_pairs=10_000)
    model.forget("a3")
    model.learn_many(topic_sentences(800))
    model.freeze("c0")
    model, before = copy.deepcopy(model), model.wv.snapshot()
    model.refit()
    moved = {word for word in model.wv if (model.wv[word] != before[word]).any()}
    assert moved == {word for word in model.wv if word[0] in "cd"} - {"c0"} | {"a3"}


def test_replicas_and_searches_follow_a_refit(tmp_path):
    model = trained(topic_sentences(500))
    model.publish(tmp_path / "live")
    replica, before = WordVectors.open(tmp_path / "live"), model.wv.most_similar("a1")
    model.refit()
    model.publish(tmp_path / "live")
    replica.refresh()
    assert np.array_equal(replica.vectors, model.wv.vectors)
    assert model.wv.most_similar("a1") != before


def test_a_model_without_counts_says_so():
    freed = trained(["a b"])
    freed.refit(final=True)
    released = Word2Vec.load(ROOT / "tests/fixtures/version_1/ns.checkpoint")
    released.learn_many(topic_sentences(2000))
    assert (released.stats.pairs, released.stats.refits) == (0, 0)
    causes = [
        (freed, "final refit"),
        (released, "format version 1"),
        (trained(topic_sentences(100), max_pairs=50), "filled `max_pairs`"),
        (trained(topic_sentences(100), half_life=50), "half_life"),
        (trained(["a b"], max_pairs=0), "keeps none"),
        (trained(["a b"], subwords=(2, 3)), "keeps none"),
    ]
    for model, cause in causes:
        with pytest.raises(NoCountsError, match=cause):
            model.refit()
        with pytest.raises(NoCountsError, match=cause):
            copy.deepcopy(model).cooccurring("a")
    with pytest.raises(SettingsError, match="subwords"):
        Word2Vec(subwords=(2, 3), max_pairs=1000)


def test_a_short_stream_compiles_no_refit():
    program = """
from onlinew2v import Word2Vec
from onlinew2v.core.passes.refit.ppmi import multiply
Word2Vec(min_count=1).learn_many(["a b c"] * 100)
assert "compiled" not in vars(multiply)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
