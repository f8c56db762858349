import copy

import numpy as np
import pytest
from helpers import churning_sentences, counts_of, state_of, topic_purity, topic_sentences, trained

from onlinew2v import SettingsError


def copies_of(base, *streams):
    copies = [copy.deepcopy(base) for _ in streams]
    for model, stream in zip(copies, streams, strict=True):
        model.learn_many(stream)
    return copies


@pytest.mark.parametrize(
    "settings", [{}, {"architecture": "cbow", "subwords": (2, 3)}, {"loss": "softmax"}], ids=str
)
def test_rounds_of_merging_count_exactly_and_learn(settings):
    sentences, base = topic_sentences(3000), trained([], **settings)
    for first in range(0, 3000, 300):
        base.merge(copies_of(base, *(sentences[first + i : first + 300 : 3] for i in range(3))))
    whole = trained(sentences, **settings)
    assert counts_of(base) == counts_of(whole)
    assert topic_purity(base.wv) >= 0.95
    assert (base.stats.tokens, base.stats.sentences) == (whole.stats.tokens, whole.stats.sentences)


@pytest.mark.parametrize("rule", ["sum", "mean", "adasum"])
def test_rules_against_their_formulas(rule):
    base = trained(topic_sentences(100), vectors="input")
    copies = copies_of(base, [["a0", "a1", "new"]] * 3, [["b0", "new", "a0"]] * 2)
    start = dict(zip(base.wv, base.wv.vectors, strict=True)) | {"new": trained([["new"]]).wv["new"]}
    base.merge(copies, rule=rule)
    for word in ("a0", "new"):
        a, b = (model.wv[word] - start[word] for model in copies)
        adasum = (1 - a @ b / (2 * a @ a)) * a + (1 - a @ b / (2 * b @ b)) * b
        expected = {"sum": a + b, "mean": (a + b) / 2, "adasum": adasum}[rule]
        np.testing.assert_allclose(base.wv[word] - start[word], expected, atol=1e-5)
    np.testing.assert_allclose(base.wv["a1"], copies[0].wv["a1"], atol=1e-6)


def test_words_around_min_count():
    base = trained([["both", "spread", "one"]], min_count=4)
    base.merge(
        copies_of(
            base,
            [["both"] * 4 + ["spread"] * 2 + ["one"] * 3],
            [["both"] * 3 + ["spread"] * 2 + ["one"]],
        )
    )
    assert counts_of(base) == {"both": 8, "one": 5}
    assert base.frequency("spread") == 5
    base.learn_one(["spread"])  # The sketch holds no spellings, so it had to wait for this.
    assert counts_of(base)["spread"] == 6


@pytest.mark.parametrize("half_life", [None, 2000, 50])
def test_the_cap_frozen_words_and_decay(half_life):
    base = trained(churning_sentences(50), max_vocab_size=20, half_life=half_life)
    rarest = base.wv.index_to_key[-1]
    base.freeze(rarest)
    vector = base.wv[rarest]
    streams = ([[f"{side}{i}" for i in range(15)] + [f"{side}0", rarest]] * 100 for side in "xy")
    base.merge(copies_of(base, *streams))
    base = copy.deepcopy(base)  # Loading checks that the state is consistent.
    assert len(base.wv) == 20
    assert {"x0", "y0"} <= set(base.wv)
    assert np.array_equal(base.wv[rarest], vector)


@pytest.mark.parametrize(
    ("base", "other", "reason"),
    [
        ({}, {"window": 2}, "window=2"),
        ({"seed": None}, {"seed": None}, "seed"),
        ({}, {}, "other text"),
        ({"loss": "hs"}, {"loss": "hs"}, "tree"),
        ({"replay": 1}, {"replay": 1}, "replay"),
    ],
)
def test_what_cannot_be_merged_is_refused(base, other, reason):
    model = trained(topic_sentences(100), **base)
    before = state_of(model)
    with pytest.raises(SettingsError, match=reason):
        model.merge([trained(topic_sentences(500, seed=1), **other)])
    assert state_of(model) == before


@pytest.mark.parametrize("half_life", [20_000, 5000, 200])
def test_merged_counts_decay_as_one_stream_would(half_life):
    sentences = [["a", "b", "c", "a"]] * 4000
    base = trained(sentences[:1000], half_life=half_life)
    base.merge(copies_of(base, *[sentences[:1000]] * 3))
    assert counts_of(base) == pytest.approx(
        counts_of(trained(sentences, half_life=half_life)), rel=0.2
    )
