"""What must hold for every setting: see docs/models.md."""

import threading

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

from onlinew2v import SentenceError, Word2Vec


@every_variant
@pytest.mark.parametrize(
    "bad",
    [
        ["new", None],
        ["new", 1.5],
        ["new", ["x"]],
        ["new", b"x"],
        ["new", True],
        ["new", "x" * 70_000],
        "new " + "x" * 70_000,
        None,
        7,
        b"x",
        {"a"},
        {"text": "x"},
    ],
    ids=lambda bad: repr(bad)[:16],
)
def test_a_rejected_sentence_changes_nothing(variant, bad):
    model = trained(topic_sentences(20), **variant)
    before = state_of(model)
    with pytest.raises(SentenceError):
        model.learn_one(bad)
    assert state_of(model) == before


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("bad", [[None], [object()], None])
def test_learn_many_keeps_what_precedes_a_bad_sentence(workers, bad):
    model = Word2Vec(vector_size=8, workers=workers)
    with pytest.raises(SentenceError, match="sentence 40000"):
        model.learn_many([["a", "b"]] * 40_000 + [bad, ["c"]])
    assert model.stats.tokens == 80_000


def test_learn_many_keeps_what_a_failing_iterable_gave():
    def sentences():
        reused = ["a"]
        yield reused
        reused[0] = "b"
        yield reused
        raise ConnectionError

    model = trained([])
    with pytest.raises(ConnectionError):
        model.learn_many(sentences())
    assert counts_of(model) == {"a": 1, "b": 1}


@every_variant
def test_wv_is_live_and_its_arrays_are_not(variant):
    model = trained(topic_sentences(50), **variant)
    wv = model.wv
    kept, matrix = wv["a0"], wv.vectors
    copies = kept.copy(), matrix.copy()
    assert "fresh" not in dict(wv.most_similar("a0", topn=1000))
    model.learn_many([["a0", "fresh"]] * 5)
    assert dict(wv.most_similar("a0", topn=1000, shrinkage=0))["fresh"] == pytest.approx(
        wv.similarity("a0", "fresh"), abs=1e-5
    )
    assert np.array_equal(kept, copies[0])
    assert np.array_equal(matrix, copies[1])
    assert not np.array_equal(wv["a0"], kept)


@every_variant
def test_memory_stops_growing_at_the_cap(variant):
    def reserved(state):
        return [len(array) for array in (state.vocab.keys, state.vocab.slots, state.inputs.values)]

    model = trained(churning_sentences(500), **CROWDED, **variant)
    before = reserved(model._trainer.state)
    for era in range(40):
        model.learn_many([[f"{era}-{i}" * 200] * 4 for i in range(100)])
    assert len(model.wv) == 30
    assert model.stats.evictions > 1500
    assert reserved(model._trainer.state) == before
    assert len(model._trainer.state.vocab.arena) < 1 << 20


def test_work_per_sentence_does_not_grow_with_the_vocabulary():
    """Decay included, a sentence touches its own rows and its negatives, and no others."""
    model = trained([[f"w{i}" for i in range(50_000)]], half_life=64 * 1000)
    before, decay_scale = model.wv.snapshot(), model._trainer.state.decay_scale
    counts = model._trainer.state.vocab.counts[:50_000].copy()
    model.learn_many([["w1", "w2"]] * 1000)
    assert model._trainer.state.decay_scale > decay_scale
    assert np.count_nonzero(model._trainer.state.vocab.counts[:50_000] != counts) == 2
    assert len(list(model.wv.changes(before))) <= 2 + 2000 * 5


@every_variant
def test_a_word_keeps_its_row_and_inherits_nothing(variant):
    model = trained(topic_sentences(200), **variant)
    rows = dict(zip(model.wv, model._trainer.find(model.wv.index_to_key), strict=True))
    model.freeze("a0")
    model.forget("a0")
    model.learn_one(["heir"])
    fresh = trained([["heir"]], **variant)
    assert list(model._trainer.find([*rows, "heir"])) == [
        -1 if w == "a0" else r for w, r in rows.items()
    ] + [rows["a0"]]
    for name in ["inputs"] + ["outputs"] * (model.loss != "hs"):
        (ours, used), (theirs, _) = (
            model._trainer.state.matrices()[name],
            fresh._trainer.state.matrices()[name],
        )
        assert np.array_equal(ours.rows(used, 16)[rows["a0"]], theirs.rows(1, 16)[0])
        assert ours.accumulators[rows["a0"]] == 0
    assert model.frequency("heir") == 1
    assert not model._trainer.state.vocab.frozen.any()


@every_variant
def test_every_variant_learns_topics(variant):
    assert topic_purity(trained(topic_sentences(2000), **variant).wv) >= 0.95


@pytest.mark.parametrize("workers", [1, 2])
def test_reading_and_saving_while_another_thread_learns(workers, tmp_path):
    sentences = topic_sentences(30_000)
    model = trained(sentences[:50], workers=workers)

    def learn():
        for sentence in sentences[50:5000]:
            model.learn_one(sentence)
        model.learn_many(sentences[5000:])

    thread, saved = threading.Thread(target=learn), []
    thread.start()
    while thread.is_alive() or not saved:
        assert len(model.wv.most_similar("a0")) == 10
        model.save(tmp_path / "m")
        saved.append(Word2Vec.load(tmp_path / "m"))
    thread.join()
    for loaded in saved[:: len(saved) // 3 + 1]:
        replayed = trained(sentences[: loaded.stats.sentences])
        assert counts_of(loaded) == counts_of(replayed)
        assert workers > 1 or state_of(loaded) == state_of(replayed)
