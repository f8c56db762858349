"""Training on several threads, each with its own copies of the busiest rows."""

import copy
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import (
    CROWDED,
    churning_sentences,
    counts_of,
    every_variant,
    state_of,
    topic_purity,
    topic_sentences,
    trained,
)

from onlinew2v import WordVectors
from onlinew2v.core.parts.batch import MAX_TOKEN_BYTES
from onlinew2v.core.passes import learn, sharing
from onlinew2v.core.update import copies
from onlinew2v.engine.training.build import new_worker
from onlinew2v.errors import SentenceError


def train_with(model, worker, sentences):
    """As a pool's thread would, but in this one, and without counting."""
    trainer, job = model._trainer, model._trainer.job
    lead, job.worker = job.worker, worker
    for _, _, packed in trainer.tokenizer.batches(sentences):
        with trainer.looked_up(packed):
            job.observes = 0
            learn.learn(job, b"")
    job.worker, job.observes = lead, 1


def joined(model, number, threads):
    worker = new_worker(model._trainer.state, model._trainer.settings, number, number)
    sharing.join(worker, threads)
    return worker


def held(copies_of_matrix):
    return np.count_nonzero(copies_of_matrix.rows >= 0)


@every_variant
def test_workers_count_exactly_as_one_does(variant):
    sentences = churning_sentences(15_000)
    settings = CROWDED | {"half_life": 20_000} | variant | {"rebuild_every": 20_000}
    one, many = (trained(sentences, workers=workers, **settings) for workers in (1, 3))
    assert counts_of(many) == counts_of(one)
    assert (many.stats.admissions, many.stats.rebuilds) == (
        one.stats.admissions,
        one.stats.rebuilds,
    )
    assert np.isfinite(copy.deepcopy(many).wv.vectors).all()


@every_variant
def test_workers_learn(variant):
    assert topic_purity(trained(topic_sentences(20_000), workers=2, **variant).wv) >= 0.95


@every_variant
def test_copies_of_a_lone_thread_end_as_the_rows_would(variant):
    sentences = topic_sentences(3000)
    with_copies = trained(sentences, workers=2, **variant)
    without = copy.deepcopy(with_copies)
    workers = joined(with_copies, 1, 1), joined(without, 1, 1)
    for model in (with_copies, without):
        for matrix, used in model._trainer.state.matrices().values():
            # The same small, fixed step. Only an energy well above the floor earns a copy.
            matrix.accumulators[:used], matrix.inverse_scale = 1e4, 0.0
            matrix.floor = 1.0 if model is with_copies else 1e12
            matrix.rate = 1e-3 * matrix.floor**0.5
    before = without._trainer.state.matrices()["inputs"][0].rows(100, 16).copy()
    for model, worker in zip((with_copies, without), workers, strict=True):
        train_with(model, worker, sentences[:1000])
    assert held(workers[0].inputs) > 10
    assert held(workers[0].outputs) > 10
    assert bool(held(workers[0].ngrams)) == ("subwords" in variant)
    for worker in workers:
        sharing.settle(worker)
    assert not held(workers[0].inputs) + held(workers[0].outputs) + held(workers[0].ngrams)
    pairs = zip(
        *(m._trainer.state.matrices().values() for m in (with_copies, without)), strict=True
    )
    for (ours, used), (theirs, _) in pairs:
        np.testing.assert_allclose(ours.rows(used, 16), theirs.rows(used, 16), atol=1e-4)
        np.testing.assert_allclose(ours.bias[:used], theirs.bias[:used], atol=1e-4)
        np.testing.assert_allclose(ours.accumulators[:used], theirs.accumulators[:used], rtol=1e-3)
    assert (
        np.abs(without._trainer.state.matrices()["inputs"][0].rows(100, 16) - before).max() > 5e-3
    )


@pytest.mark.parametrize("threads", [2, 16])
@pytest.mark.parametrize("spent", [0.0, 20.0, 1e6])
@pytest.mark.parametrize("is_erased", [False, True])
def test_small_changes_add_up_and_large_ones_average(threads, spent, is_erased):
    model = trained(topic_sentences(50), workers=threads, half_life=None)
    matrix, rng = model._trainer.state.outputs, np.random.default_rng(0)
    values, row, energy = matrix.rows(len(matrix.accumulators), 16), 7, 1e4
    start, changes = values[row].copy(), rng.normal(size=(threads, 16))
    workers = [joined(model, number, threads) for number in range(threads)]
    for worker, change in zip(workers, changes, strict=True):
        worker.outputs.rows[row], mine = row, worker.outputs.first + row
        values[mine], values[mine + copies.SEATS] = start + change, start
        matrix.accumulators[mine], matrix.accumulators[mine + copies.SEATS] = energy + spent, energy
    matrix.accumulators[row] = 0 if is_erased else energy
    for worker in workers:
        sharing.settle(worker)
    way_gone = min(spent * matrix.rate / np.sqrt(matrix.floor + energy), 1)
    moved = changes.sum(axis=0) / (1 + (threads - 1) * way_gone)
    np.testing.assert_allclose(values[row], start if is_erased else start + moved, atol=1e-4)
    assert matrix.accumulators[row] == (0 if is_erased else energy + threads * spent)


def test_a_new_word_does_not_inherit_a_copy():
    model = trained(topic_sentences(3000), workers=2)
    worker, row = joined(model, 1, 2), model._trainer.find(["a0"])[0]
    train_with(model, worker, topic_sentences(5000))
    assert worker.inputs.rows[row] == worker.outputs.rows[row] == row
    model.forget("a0")
    sharing.join(worker, 2)
    assert worker.inputs.rows[row] == worker.outputs.rows[row] == -1
    assert held(worker.inputs)


def surprise_of_sixteen_over_one(sentences, held_out, **arguments):
    one = trained(sentences[:200], workers=16, **arguments)
    many = copy.deepcopy(one)
    train_with(one, one._trainer.job.worker, sentences)
    workers = [joined(many, number, 16) for number in range(16)]
    for worker, sentence in zip(itertools.cycle(workers), sentences):
        train_with(many, worker, [sentence])
    assert np.median([held(worker.outputs) for worker in workers]) > 0
    for worker in workers:
        sharing.settle(worker)
    return many.score_many(held_out).mean() / one.score_many(held_out).mean()


@pytest.mark.parametrize(("loss", "seeds"), [("ns", 12), ("hs", 1)])
def test_sixteen_threads_in_turns_learn_as_one_does(loss, seeds):
    """Under `ns`, the seed alone moves the ratio by 3%."""
    texts = topic_sentences(12_000), topic_sentences(500, seed=1)
    ratios = [surprise_of_sixteen_over_one(*texts, loss=loss, seed=1 + n) for n in range(seeds)]
    assert np.mean(ratios) < 1.02


def test_a_read_amid_training_misses_nothing(tmp_path):
    sentences = topic_sentences(20_000)
    model = trained(sentences[:2000], workers=2, half_life=None)
    model.freeze(["a0", "b1"])
    frozen, trainer = model.wv[["a0", "b1"]], model._trainer
    with trainer.feeding() as feed:
        for _, _, packed in trainer.tokenizer.batches(sentences):
            feed.feed(packed, False)
            model.publish(tmp_path)
            saved = state_of(model)
    assert state_of(model) == saved
    words = model.wv.index_to_key
    np.testing.assert_allclose(WordVectors.open(tmp_path)[words], model.wv[words], atol=1e-6)
    assert np.array_equal(model.wv[["a0", "b1"]], frozen)


def test_workers_can_be_added_while_the_vocabulary_grows():
    words = [[f"w{i}", f"w{i + 1}", "a0", "a1"] for i in range(0, 80_000, 2)]
    model = trained(topic_sentences(3000))
    for workers, sentences in ((2, words[:9000]), (5, words[9000:]), (2, topic_sentences(9000))):
        before = model.wv.vectors
        model.workers = workers
        assert np.array_equal(model.wv.vectors, before)
        model.learn_many(sentences)
    assert len(model.wv) == 80_100
    assert np.isfinite(model.wv.vectors).all()
    assert model.wv.similarity("c0", "c1") > model.wv.similarity("c0", "d1")


def test_several_callers_may_feed_one_model():
    sentences = topic_sentences(20_000)
    model = trained([], workers=2, half_life=None)

    def one_by_one(part):
        for sentence in part:
            model.learn_one(sentence)

    with ThreadPoolExecutor(3) as pool:
        for done in [pool.submit(f, sentences) for f in (model.learn_many,) * 2 + (one_by_one,)]:
            done.result()
    assert counts_of(model) == counts_of(trained(sentences * 3, half_life=None))
    assert topic_purity(model.wv) == 1


def lines_of(sentences):
    return "".join(" ".join(sentence) + "\n" for sentence in sentences)


@pytest.mark.parametrize("good_lines", [1000, 30_000])
def test_a_block_with_a_refused_token_changes_nothing(good_lines):
    sentences = churning_sentences(good_lines)
    model = trained(sentences, workers=2)
    before, text = state_of(model), lines_of([*sentences, ["x" * (MAX_TOKEN_BYTES + 1)]])
    with model._trainer.feeding() as feed, pytest.raises(SentenceError):
        feed.feed(model._trainer.tokenizer.pack_lines(text), True)
    assert state_of(model) == before


def test_nothing_after_a_refused_sentence_is_learned():
    sentences, model = topic_sentences(20_000), trained([], workers=2)
    with pytest.raises(SentenceError, match="sentence 20,?000"):
        model.learn_many([*sentences, ["a0", 1.5], *sentences])
    assert counts_of(model) == counts_of(trained(sentences))


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_all_that_was_read_before_an_error_is_learned(error):
    sentences, model = topic_sentences(20_000), trained([], workers=2)

    def failing():
        yield from sentences
        raise error

    with pytest.raises(error):
        model.learn_many(failing())
    assert model.stats.sentences == len(sentences)


@pytest.mark.parametrize("guess", [-1, 0, 7, 1 << 30])
def test_wrong_guesses_of_rows_change_no_count(guess):
    sentences = churning_sentences(2000)
    model = trained(sentences, **CROWDED)
    trainer, expected = model._trainer, copy.deepcopy(model)
    expected.learn_many(sentences)
    slots = np.full(1, guess + 1, np.int32)
    learn.split_apart(trainer.job.batch, trainer.tokenizer.pack_all(sentences), slots)
    trainer._see_through(trainer.job, learn.learn(trainer.job, b""))
    assert state_of(model) == state_of(expected)


def test_workers_keep_the_reservoir_to_the_counts():
    model = trained(topic_sentences(40_000), workers=3, half_life=None)
    state = model._trainer.state
    exact = state.vocab.counts[: state.vocab.extent] ** model.ns_exponent
    drawn = np.bincount(state.sampler.reservoir[: state.sampler.filled])
    np.testing.assert_allclose(drawn, exact, rtol=0.15)
