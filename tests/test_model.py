"""`Word2Vec` as a class: its help, `pretrained`, and what it tells a user of gensim."""

import inspect
import os
import pickle
import pydoc

import numpy as np
import pytest
from helpers import state_of, topic_sentences, trained
from river import ensemble, linear_model, multiclass, utils

import onlinew2v
from onlinew2v import SettingsError, Word2Vec
from onlinew2v.cli.docstrings import descriptions
from onlinew2v.core.machine.arrays import zeros
from onlinew2v.settings import MUTABLE, NAMES


def test_help_lists_the_model():
    assert "class Word2Vec(" in pydoc.render_doc(onlinew2v, renderer=pydoc.plaintext)


def test_the_signature_the_settings_and_the_docstring_agree():
    assert list(inspect.signature(Word2Vec).parameters) == [*NAMES, "pretrained"]
    assert list(descriptions("model.py", "Word2Vec")) == [*NAMES, "pretrained"]
    changeable = Word2Vec.__doc__.partition("in `load`")[2].partition("Parameters")[0]
    assert changeable.split("`")[1::2] == list(MUTABLE)


@pytest.fixture(params=["checkpoint", "vectors", "published"])
def stored(request, topics, tmp_path):
    model, path = topics.clone(include_attributes=True), tmp_path / "stored"
    {
        "checkpoint": model.save,
        "vectors": model.wv.save_word2vec_format,
        "published": model.publish,
    }[request.param](path)
    return path


def test_pretrained_survives_cloning_and_pickling(stored, topics):
    model = Word2Vec(pretrained=stored, on="text")
    start = state_of(model)
    model.learn_one({"text": "a1 b2"})
    clone = pickle.loads(pickle.dumps(model)).clone(include_attributes=True).clone()
    assert state_of(clone) == start
    np.testing.assert_allclose(clone.wv["a1"], topics.wv["a1"], atol=1e-6)


def test_a_published_folder_brings_its_features(tmp_path):
    sentences = [[*words, "hong", "kong"] for words in topic_sentences(300)]
    source = trained(sentences, phrases=True, pooling="weighted", on="text", half_life=2000)
    source.publish(tmp_path)
    row = {"text": "A1 Hong Kong b20"}
    features = Word2Vec(pretrained=tmp_path).transform_one(row)
    assert features == pytest.approx(source.transform_one(row), abs=0.01)


def test_forgetting_another_spelling_says_that_the_word_remains():
    model = trained(["Pedro"])
    with pytest.warns(UserWarning, match="'pedro' .* still held"):
        model.forget("Pedro")


def test_running_out_of_memory_is_a_memory_error():
    with pytest.raises(MemoryError):
        zeros(1 << 60, np.uint8)


def test_a_clone_can_start_from_other_vectors(stored, topics):
    clone = Word2Vec(on="text").clone({"pretrained": stored})
    assert (len(clone.wv), clone.on) == (len(topics.wv), "text")


def test_pretrained_refuses_an_argument_that_contradicts_it(stored):
    with pytest.raises(SettingsError, match="vector_size"):
        Word2Vec(pretrained=stored, vector_size=100)


def test_ensembles_and_grids_keep_pretrained_vectors(topics, tmp_path):
    topics.save(tmp_path / "m")
    pipeline = Word2Vec(pretrained=tmp_path / "m", on="text") | linear_model.LogisticRegression()
    one_vs_rest = multiclass.OneVsRestClassifier(pipeline)
    for words in topic_sentences(10):
        one_vs_rest.learn_one({"text": words}, words[0][0])
    grid = utils.expand_param_grid(pipeline, {"Word2Vec": {"pooling": ["mean", "weighted"]}})
    members = [*one_vs_rest.classifiers.values(), *ensemble.BaggingClassifier(pipeline, 2), *grid]
    assert {len(member["Word2Vec"].wv) for member in members} == {len(topics.wv)}


def test_a_clone_of_a_loaded_model_says_that_it_is_empty(topics, tmp_path):
    topics.save(tmp_path / "m")
    with pytest.warns(UserWarning, match="pretrained"):
        assert len(Word2Vec.load(tmp_path / "m").clone().wv) == 0


@pytest.mark.parametrize(
    ("argument", "ours"),
    [
        ("sentences", "learn_many"),
        ("sg", "architecture"),
        ("hs", "loss="),
        ("epochs", "replay"),
        ("alpha", "learning_rate"),
    ],
)
def test_gensims_arguments_name_ours(argument, ours):
    with pytest.raises(TypeError, match=ours):
        Word2Vec(**{argument: 1})


def test_gensims_calls_name_ours():
    with pytest.raises(SettingsError, match="learn_many"):
        Word2Vec([["a", "b"]])
    with pytest.raises(SettingsError, match="learning_rate"):
        Word2Vec().alpha = 0.01
    for call in ("build_vocab", "train"):
        with pytest.raises(AttributeError, match="learn_many"):
            getattr(Word2Vec(), call)


def test_a_ported_alpha_is_refused_only_in_a_new_model(topics, tmp_path):
    with pytest.raises(SettingsError, match="alpha"):
        Word2Vec(learning_rate=0.025)
    topics.save(tmp_path / "m")
    assert Word2Vec(pretrained=tmp_path / "m", learning_rate=0.025).clone().learning_rate == 0.025
    assert topics.clone({"learning_rate": 0.025}, True).clone().learning_rate == 0.025


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Windows has no such pipes")
def test_pretrained_cannot_be_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(SettingsError, match="cannot be a pipe"):
        Word2Vec(pretrained=tmp_path / "pipe")
