"""The co-occurrence counts against a plain count, and their life in a checkpoint."""

import collections
import copy
import io

import numpy as np
import pytest
from helpers import churning_sentences, state_of, topic_sentences, trained

from onlinew2v import FormatError, Word2Vec
from onlinew2v.core.parts import pairs
from onlinew2v.engine import checkpoint, merging
from onlinew2v.engine.model_store import ModelStore
from onlinew2v.model import trainer_of
from onlinew2v.storage import container


def held_counts(model):
    trainer = trainer_of(model)
    both, counts = np.divmod(trainer.state.pairs.sorted(), 1 << pairs.COUNT_BITS)
    assert (np.diff(both) > 0).all()
    firsts, seconds = map(ModelStore(trainer).words, np.divmod(both, pairs.COUNTED_ROWS))
    return dict(zip(map(frozenset, zip(firsts, seconds, strict=True)), counts, strict=True))


def plain_counts(sentences, nearness=pairs.NEARNESS):
    counts = collections.Counter()
    for words in sentences:
        for distance, weight in enumerate(nearness, 1):
            for pair in map(frozenset, zip(words, words[distance:], strict=False)):
                if len(pair) == 2:
                    counts[pair] += weight
    return counts


@pytest.mark.parametrize(
    ("arguments", "nearness"),
    [
        ({}, pairs.NEARNESS),
        ({"window": 2}, pairs.NEARNESS[:2]),
        ({"window": None}, [1] * 16),
        ({"workers": 2, "sample": 1e-4, "replay": 1}, pairs.NEARNESS),
    ],
)
def test_counts_are_exact(arguments, nearness):
    sentences = churning_sentences(1500)
    model, expected = trained(sentences, **arguments), plain_counts(sentences, nearness)
    assert held_counts(model) == expected
    assert model.stats.pairs == len(expected)


def test_a_word_that_leaves_takes_its_pairs_whenever_the_log_is_sorted():
    model, expected = trained([], max_vocab_size=25), collections.Counter()
    for line, sentence in enumerate(churning_sentences(600)):
        for words in (sentence[:2], sentence[2:4]):  # Too short to lose a word and regain it.
            model.learn_one(words)
            expected += plain_counts([[word for word in words if word in model.wv]])
            if line % 50 == 7:
                model.forget(words[:1])
            held = set(model.wv)
            expected = collections.Counter({p: n for p, n in expected.items() if p <= held})
        if line % 97 == 0:
            assert held_counts(model) == expected
    assert model.stats.evictions > 20
    assert held_counts(model) == expected


@pytest.mark.parametrize("as_shares", [False, True])
def test_a_merge_adds_what_each_copy_has_counted(as_shares):
    sentences = churning_sentences(900)
    base = trained(sentences[:300])
    trainer, refits = trainer_of(base), base.stats.refits
    copies, sent = [copy.deepcopy(base) for _ in range(2)], merging.Update.of(trainer, 0)
    for model, text in zip(copies, (sentences[300::2], sentences[301::2]), strict=True):
        if as_shares:
            checkpoint.restore(trainer_of(model), sent.meta, checkpoint.InMemory(sent.arrays))
        model.learn_many(text)
        assert (model.stats.refits == refits) == as_shares
    base.merge(copies)
    assert held_counts(base) == plain_counts(sentences)
    assert base.stats.refits == refits + 1


def test_a_merge_frees_the_counts_when_a_copy_has_or_when_they_are_spent():
    for budget, final in ((None, True), (300, False)):
        base = trained([], max_pairs=budget)
        copies = [trained([[f"{side}{i}" for i in range(30)]], max_pairs=budget) for side in "ab"]
        if final:
            copies[0].refit(final=True)
        base.merge(copies)
        assert (base.stats.pairs, base.stats.refits) == (0, not final)


def test_a_count_stops_at_its_limit():
    model = trained([["a", "b"] * 500] * 250, vector_size=2, sample=1e-5)
    assert list(held_counts(model).values()) == [pairs.MAX_COUNT]


@pytest.mark.parametrize("budget", [1, 30, 2000])
def test_the_budget_is_kept_and_then_freed(budget):
    model, most = trained([], max_pairs=budget), 0
    for sentence in churning_sentences(600):
        model.learn_one(sentence)
        most = max(most, model.stats.pairs)
    assert 0.9 * budget - 100 <= most <= budget
    assert model.stats.pairs == 0
    without = trained(churning_sentences(600), max_pairs=0)
    assert model.stats.memory_bytes == pytest.approx(without.stats.memory_bytes, rel=1e-3)


def test_one_huge_sentence_is_counted_in_parts(monkeypatch):
    monkeypatch.setattr(pairs, "SORTED_AT_ONCE", 777)
    words = [word for sentence in churning_sentences(400) for word in sentence][:4000]
    pieces = [words[first : first + 1000] for first in range(0, 4000, 1000)]
    assert held_counts(trained([words])) == plain_counts(pieces)
    spent = trained([words], max_pairs=100)
    assert (spent.stats.pairs, spent.stats.refits) == (0, 1)


def test_a_checkpoint_holds_the_counts_in_three_bytes_each():
    sentences = topic_sentences(1000, words=200)
    model = trained(sentences)
    assert held_counts(copy.deepcopy(model)) == held_counts(model)
    extra = len(state_of(model)) - len(state_of(trained(sentences, max_pairs=0)))
    assert extra < 3 * model.stats.pairs


def test_a_checkpoint_holds_neither_the_order_of_sentences_nor_that_of_their_words():
    words, sentences = sorted({w for s in topic_sentences(200) for w in s}), topic_sentences(200)
    backwards = [sentence[::-1] for sentence in sentences[::-1]]
    first, second = (
        checkpoint.export(trainer_of(trained([words, *text])))[1] for text in (sentences, backwards)
    )
    assert np.array_equal(first["pairs"], second["pairs"])
    assert first.keys() - checkpoint.export(trainer_of(trained([], max_pairs=0)))[1].keys() == {
        "pairs"
    }


@pytest.mark.parametrize(
    "packed",
    [
        [1, 1],
        [0, 1],
        [128, 128, 64],
        [128, 128, 64, 0],
        [128, 128, 128, 64, 1],
        [255] * 20 + [1, 1],
    ],
    ids=["unordered rows", "no step", "cut short", "no count", "no such row", "endless number"],
)
def test_impossible_pairs_in_a_file_are_refused(packed, tmp_path):
    meta, arrays = checkpoint.export(trainer_of(trained([["a", "b"]])))
    file = io.BytesIO()
    container.write(file, checkpoint.KIND, meta, arrays | {"pairs": np.array(packed, np.uint8)})
    (tmp_path / "model").write_bytes(file.getvalue())
    with pytest.raises(FormatError, match="the pairs"):
        Word2Vec.load(tmp_path / "model")
