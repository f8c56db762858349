import copy
import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import state_of, topic_sentences, trained
from river import checks, evaluate, feature_extraction, linear_model, metrics, preprocessing
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from onlinew2v import Embedder, SentenceError, Word2Vec

TEXTS = [" ".join(sentence) for sentence in topic_sentences(300, seed=3)]
DATASET = [({"text": text}, text[0] in "ab") for text in TEXTS]
DATASET_CHECKS = [
    check
    for name, check in inspect.getmembers(checks.common, inspect.isfunction)
    if name.startswith("check_")
    and "dataset" in inspect.signature(check).parameters
    # These take away the only feature, or are for methods that a transformer lacks.
    and name
    not in (
        "check_emerging_features",
        "check_disappearing_features",
        "check_debug_one",
        "check_regressor_predicts_float_before_learning",
    )
]


def test_check_estimator():
    checks.check_estimator(Word2Vec())


@pytest.mark.parametrize("check", DATASET_CHECKS, ids=lambda check: check.__name__)
def test_dataset_checks_with_text(check):
    check(Word2Vec(on="text", vector_size=8), DATASET)


def test_other_fields_may_come_and_go():
    """River's two checks of this drop fields at random, and so would drop the text."""
    plain, crowded = (Word2Vec(on="text", vector_size=8) for _ in range(2))
    for i, (x, _) in enumerate(DATASET):
        with_others = {f"field{j}": "a1 b2" for j in range(i % 4)} | x
        assert crowded.transform_one(with_others) == plain.transform_one(x)
        plain.learn_one(x)
        crowded.learn_one(with_others)
    assert state_of(crowded) == state_of(plain)
    with pytest.raises(SentenceError, match="no field 'text'"):
        crowded.learn_one({"field0": "a1 b2"})


@pytest.mark.parametrize("pooling", ["mean", "weighted"])
def test_every_kind_of_batch_equals_row_by_row(pooling):
    model = trained(TEXTS, on="text", pooling=pooling)
    texts = [*TEXTS[:20], "", "unheard"]
    rows = [model.transform_one({"text": text}) for text in texts]
    frame = pd.DataFrame({"text": texts, "other": 1}, index=range(100, 78, -1))
    for data in (frame, frame["text"], frame.assign(text=frame["text"].str.split())):
        result = model.transform_many(data)
        assert result.to_dict("records") == rows
        assert list(result.index) == list(frame.index)
    for data in (
        pl.DataFrame({"text": texts}),
        pl.Series(texts),
        pl.Series([text.split() for text in texts]),
    ):
        assert model.transform_many(data).to_dicts() == rows
    for data in (texts, ({"text": text} for text in texts), np.array(texts)):
        assert model.transform_many(data).tolist() == [list(row.values()) for row in rows]
    assert not any(rows[-1].values())
    assert model.transform_many(frame[:0]).shape == (0, 16)
    for data in (frame, pl.DataFrame({"text": texts}), frame["text"]):
        assert state_of(trained(data, on="text")) == state_of(trained(texts, on="text"))


def test_pooling():
    model = trained([["common"] * 999 + ["rare"]], pooling="mean")
    common, rare = model.wv["common", "rare"]
    np.testing.assert_allclose(
        model.wv.embed("common rare rare unheard"), (common + 2 * rare) / 3, atol=1e-6
    )
    model.mutate({"pooling": "weighted"})
    np.testing.assert_allclose(
        model.wv.embed("common rare"), (0.001 * common + 0.5 * rare) / 0.501, atol=1e-6
    )


def test_missing_text_is_explained():
    with pytest.raises(SentenceError, match="on="):
        Word2Vec().learn_many(pd.DataFrame({"text": ["a"]}))
    with pytest.raises(SentenceError, match="no field 'text'"):
        Word2Vec(on="text").transform_one({"body": "a"})
    with pytest.raises(SentenceError, match="sentence 1"):
        Word2Vec().transform_many(pd.Series(["a", 1.5]))


def test_names_are_fixed_and_do_not_collide():
    model = Word2Vec(on="text", vector_size=4)
    names = list(model.transform_one({"text": ""}))
    model.learn_many(TEXTS)
    model.mutate({"sample": 0.1, "workers": 2})
    assert list(copy.deepcopy(model).transform_one({"text": "a1"})) == names
    union = (
        model + Word2Vec(on="text", vector_size=4, window=2) + Word2Vec(on="title", vector_size=4)
    )
    assert len(union.transform_one({"text": "a", "title": "b"})) == 12


@pytest.mark.parametrize("kind", ["new", "loaded", "frozen", "union"])
def test_pipelines_learn_to_classify(kind, topics, tmp_path):
    topics.save(tmp_path / "m")
    model = (
        Word2Vec(on="text", vector_size=16)
        if kind == "new"
        else Word2Vec.load(tmp_path / "m", on="text")
    )
    tokens = model.stats.tokens
    step = (
        model.frozen()
        if kind == "frozen"
        else model + feature_extraction.TFIDF(on="text")
        if kind == "union"
        else model
    )
    pipeline = step | preprocessing.StandardScaler() | linear_model.LogisticRegression()
    assert evaluate.progressive_val_score(DATASET, pipeline, metrics.Accuracy()).get() > 0.8
    model = step["Word2Vec"] if kind == "union" else model  # A union holds copies of its members.
    assert model.stats.tokens == tokens + (kind != "frozen") * sum(
        len(text.split()) for text in TEXTS
    )
    assert pickle.loads(pickle.dumps(pipeline)).predict_proba_one(
        {"text": "a1"}
    ) == pipeline.predict_proba_one({"text": "a1"})
    assert "StandardScaler" in repr(pipeline.clone())


def test_vectors_serve_in_scikit_learn(topics):
    pipeline = make_pipeline(FunctionTransformer(topics.wv.embed_many), RidgeClassifier())
    labels = [y for _, y in DATASET]
    assert cross_val_score(pipeline, pd.Series(TEXTS), labels, cv=2).min() > 0.95


def test_a_pipeline_takes_mini_batches():
    pipeline = (
        Word2Vec(on="text", vector_size=8)
        | preprocessing.StandardScaler()
        | linear_model.LogisticRegression()
    )
    frame, labels = pd.DataFrame({"text": TEXTS}), pd.Series([y for _, y in DATASET])
    pipeline.learn_many(frame, labels)
    assert list(pipeline.predict_many(frame)) == [pipeline.predict_one(x) for x, _ in DATASET]


def test_clone_mutate_and_repr(topics):
    clone = topics.clone({"window": 3})
    assert len(clone.wv) == 0
    assert "window=3" in repr(clone)
    assert state_of(topics.clone(include_attributes=True)) == state_of(topics)
    frozen = topics.frozen().clone()
    assert frozen.transform_one("a1 b2") == pytest.approx(topics.transform_one("a1 b2"), abs=1e-6)
    assert list(Embedder(topics.wv, prefix="e").transform_one("a1"))[:2] == ["e_0", "e_1"]
    with pytest.raises(ValueError, match="not a mutable"):
        topics.mutate({"window": 3})
    with pytest.raises(AttributeError, match="fixed"):
        topics.window = 3
