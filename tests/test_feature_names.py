import copy
import dataclasses

import pandas as pd
import polars as pl
import pytest
from helpers import state_of, topic_sentences, trained
from river import compose, feature_extraction, linear_model, preprocessing

from onlinew2v import Embedder, SettingsError, Word2Vec, WordVectors
from onlinew2v.settings import Settings

ROWS = [({"text": " ".join(words)}, words[0][0] in "ab") for words in topic_sentences(200, seed=3)]


def test_the_digest_of_the_first_releases_defaults_never_changes():
    assert Settings(vector_size=20, window=10, min_count=3, sample=1e-3).digest() == "0c5067"


def test_a_later_argument_renames_features_only_away_from_its_default():
    assert dataclasses.replace(Settings(), phrases=True).digest() != Settings().digest()


@pytest.mark.parametrize("prefix", [None, "mine"])
def test_a_classifier_scores_alike_behind_the_model_frozen_or_published(prefix, tmp_path):
    model = Word2Vec(on="text", vector_size=8, prefix=prefix)
    classifier = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    for x, y in ROWS:
        model.learn_one(x)
        classifier.learn_one(model.transform_one(x), y)
    model.publish(tmp_path)

    def chances(step):
        return [classifier.predict_proba_one(step.transform_one(x))[True] for x, _ in ROWS]

    assert max(chances(model)) > 0.6
    for step in (
        model.frozen(),
        Embedder(model, "text"),
        Embedder(WordVectors.open(tmp_path), "text"),
    ):
        assert chances(step) == pytest.approx(chances(model), abs=1e-4)


def test_another_field_is_named_as_the_model_would_name_it(topics, caplog):
    reading = topics.clone({"on": "body"}, include_attributes=True)
    assert Embedder(topics.wv, on="body").feature_prefix == reading.feature_prefix
    assert not caplog.text
    assert Embedder(reading.wv, on="title").feature_prefix != reading.feature_prefix
    assert f"prefix={reading.feature_prefix!r}" in caplog.text


def scaled(step):
    return step | preprocessing.StandardScaler()


@pytest.mark.parametrize(
    "unite",
    [
        lambda a, b: a + b,
        lambda a, b: compose.TransformerUnion(("one", a), ("other", b.frozen())),
        lambda a, b: a + feature_extraction.TFIDF() + b,
        lambda a, b: scaled(a) + scaled(Embedder(b.wv)),
    ],
)
def test_a_union_that_would_hide_features_is_refused(unite, topics):
    first, second = copy.deepcopy(topics), trained(topic_sentences(50, seed=1))
    with pytest.raises(SettingsError, match="prefix"):
        unite(first, second)
    second.prefix = "second"
    assert sum("_" in name for name in unite(first, second).transform_one("a1")) == 32


def test_a_union_may_rename_its_members_itself(topics):
    union = topics + (topics.frozen() | compose.Prefixer("old_"))
    assert len(union.transform_one("a1")) == 32


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"text": ["a b", float("nan"), "a"]}),
        pd.Series(["a b", pd.NA, "a"], dtype="string"),
        ["a b", float("nan"), "a"],
        pl.Series(["a b", None, "a"]),
        [{"text": "a b"}, {"text": None}, {"text": "a"}],
    ],
)
def test_a_missing_text_is_an_empty_one(data):
    model = trained(data, on="text")
    assert state_of(model) == state_of(trained(["a b", "", "a"], on="text"))
    assert len(model.transform_many(data)) == len(model.score_many(data)) == 3
