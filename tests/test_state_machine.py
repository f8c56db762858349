"""Any sequence of public calls keeps the six invariants of docs/models.md.

One model takes every call. Its twin takes only what changes a model, a sentence at a time, and is
never read, saved or loaded; the two must stay bit-identical.
"""

import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from helpers import VARIANTS, churning_sentences, state_of, trained
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from onlinew2v import SentenceError, Word2Vec

STREAM = churning_sentences(3000)
WORDS = st.integers(0, 60).map("w{}".format)
SENTENCES = st.lists(WORDS, max_size=12)
has_words = precondition(lambda self: len(self.model.wv))


class Calls(RuleBasedStateMachine):
    def __init__(self, variant):
        super().__init__()
        self.variant, self.folder = variant, tempfile.TemporaryDirectory()
        self.place, self.rows, self.admissions, self.frozen, self.banned = 0, {}, 0, {}, set()
        self.handed_out = []

    def teardown(self):
        self.folder.cleanup()

    @initialize(cap=st.sampled_from([30, 1, 3, 200]), half_life=st.sampled_from([300, 40, None]))
    def create(self, cap, half_life):
        arguments = {"max_vocab_size": cap, "half_life": half_life, "min_count": 2, "sample": 0.01}
        self.model, self.twin = (trained([], **arguments, **self.variant) for _ in range(2))
        self.cap = cap

    def both(self, call):
        call(self.model)
        call(self.twin)

    @rule(count=st.sampled_from([150, 1, 10]), as_text=st.booleans())
    def learn_many(self, count, as_text):
        sentences, self.place = STREAM[self.place : self.place + count], self.place + count
        self.model.learn_many(map(" ".join, sentences) if as_text else sentences)
        for sentence in sentences:
            self.twin.learn_one(sentence)

    @rule(sentence=SENTENCES)
    def learn_one_with_bounded_work(self, sentence):
        """Invariant 3: it moves its own words and a few others for each, not the vocabulary."""
        before, evictions = self.model.wv.snapshot(), self.model.stats.evictions
        refits = self.model.stats.refits
        self.both(lambda model: model.learn_one(sentence))
        if self.model.stats.refits != refits:
            return
        if self.model.loss != "softmax" and not (self.model.replay or self.model.subwords):
            moved = (
                len(list(self.model.wv.changes(before))) - self.model.stats.evictions + evictions
            )
            assert moved <= len(sentence) * (1 + self.model.negative)

    @rule(sentence=SENTENCES, bad=st.sampled_from([None, 1.5, b"x", ["x"], "x" * 70_000]))
    def offer_a_bad_sentence(self, sentence, bad):
        with pytest.raises(SentenceError):
            self.model.learn_one([*sentence, bad])

    @rule(is_pickled=st.booleans())
    def save_and_load(self, is_pickled):
        if is_pickled:
            self.model = pickle.loads(pickle.dumps(self.model))
        else:
            self.model.save(path := Path(self.folder.name, "model"))
            self.model = Word2Vec.load(path)

    @has_words
    @rule(sentence=SENTENCES, data=st.data())
    def read(self, sentence, data):
        model, word = self.model, data.draw(st.sampled_from(self.model.wv.index_to_key))
        assert np.isfinite(model.score_one(sentence))
        assert np.isfinite(list(model.transform_one(sentence).values())).all()
        assert len(model.wv.most_similar(word, topn=300)) == len(model.wv) - 1
        chances = dict(model.predict_context(word, None))
        assert set(chances) == set(model.wv)
        assert sum(chances.values()) == pytest.approx(1)
        self.handed_out += [(array, array.copy()) for array in (model.wv[word], model.wv.vectors)]

    @rule(words=st.lists(WORDS, max_size=3), forever=st.booleans())
    def forget(self, words, forever):
        self.both(lambda model: model.forget(words, forever=forever))
        self.banned.update(words if forever else ())
        self.frozen = {word: kept for word, kept in self.frozen.items() if word in self.model.wv}
        assert not set(words) & set(self.model.wv)

    @has_words
    @rule(data=st.data())
    def freeze(self, data):
        word = data.draw(st.sampled_from(self.model.wv.index_to_key))
        self.both(lambda model: model.freeze(word))
        self.frozen.setdefault(word, self.model.wv[word])

    @rule(sample=st.sampled_from([0, 0.01]), learning_rate=st.sampled_from([0.5, 10]))
    def mutate(self, **changes):
        self.both(lambda model: model.mutate(changes))

    @precondition(lambda self: self.model.loss == "hs")
    @rule()
    def rebuild_tree(self):
        self.both(Word2Vec.rebuild_tree)

    @precondition(lambda self: self.model.stats.pairs)
    @rule()
    def refit(self):
        self.both(Word2Vec.refit)

    @precondition(lambda self: self.variant.keys() <= {"architecture"})
    @rule(sentences=st.lists(SENTENCES, max_size=20))
    def merge(self, sentences):
        other = self.model.clone(include_attributes=True)
        other.learn_many(sentences)
        self.both(lambda model: model.merge([other]))

    @invariant()
    def the_twin_is_bit_identical(self):
        """Invariants 1 and 4: batching, saving, reads and rejected sentences change nothing."""
        assert state_of(self.model) == state_of(self.twin)
        assert all(np.array_equal(array, as_given) for array, as_given in self.handed_out)

    @invariant()
    def memory_follows_the_words(self):
        """Invariant 2."""
        vocab = self.model._trainer.state.vocab
        assert len(self.model.wv) <= vocab.extent <= len(vocab.keys) <= self.cap
        assert vocab.extent <= self.model.stats.admissions

    @invariant()
    def vectors_are_finite(self):
        """Invariant 5."""
        assert np.isfinite(self.model.wv.vectors).all()

    @invariant()
    def words_keep_their_rows(self):
        """Invariant 6. A word can have another row only if it has left and been admitted again."""
        words, state = self.model.wv.index_to_key, self.model._trainer.state
        rows = dict(zip(words, self.model._trainer.find(words), strict=True))
        changed = [word for word in words if self.rows.get(word) != rows[word]]
        assert len(changed) <= self.model.stats.admissions - self.admissions
        self.rows, self.admissions = rows, self.model.stats.admissions
        free = np.setdiff1d(np.arange(state.vocab.extent), list(rows.values()))
        assert not state.inputs.rows(state.vocab.extent, 16)[free].any()
        assert not state.inputs.accumulators[free].any()
        assert state.vocab.frozen.sum() == len(self.frozen)

    @invariant()
    def edits_last(self):
        assert not self.banned & set(self.model.wv)
        for word, vector in self.frozen.items():
            assert np.array_equal(self.model.wv[word], vector)


@pytest.mark.parametrize("variant", [*VARIANTS, {"phrases": True}], ids=str)
def test_invariants_hold_whatever_is_called(variant):
    quick = settings(
        max_examples=8,
        stateful_step_count=20,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Calls(variant), settings=quick)
