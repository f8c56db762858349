"""What format version 1 stored, compared with what that release answered about it."""

import dataclasses
import io
import json
import pickle

import msgpack
import numpy as np
import pytest
from helpers import ROOT, state_of

from onlinew2v import Embedder, Word2Vec, WordVectors
from onlinew2v.engine import checkpoint
from onlinew2v.storage import container

FOLDER = ROOT / "tests" / "fixtures" / "version_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
PROBES = EXPECTED["probes"]
MODELS = EXPECTED["models"] | {"publisher": EXPECTED["published"]["publisher"]}
RENAMED = {"trail": "stream_hash", "rebuilt_at": "tree.rebuilt_at"}


def unpacked(data):
    file = msgpack.unpackb(data, strict_map_key=False)
    arrays = zip(file["arrays"].items(), file["data"], strict=True)
    return file["meta"], {name: (layout, b"".join(bins[1:])) for (name, layout), bins in arrays}


def assert_same_vectors(wv, expected):
    assert wv.index_to_key == expected["words"]
    np.testing.assert_allclose(wv.vectors, expected["vectors"], atol=1e-6)
    np.testing.assert_allclose(wv.embed_many(PROBES), expected["embedded"], atol=1e-6)


def assert_same_model(model, expected):
    assert_same_vectors(model.wv, expected)
    assert {word: model.frequency(word) for word in expected["frequencies"]} == expected[
        "frequencies"
    ]
    np.testing.assert_allclose(model.score_many(PROBES), expected["scores"], rtol=1e-4)
    assert list(model.transform_one("")) == expected["features"]
    stats = dataclasses.asdict(model.stats)
    for name in expected["stats"].keys() - {"memory_bytes"}:
        assert stats[name] == pytest.approx(expected["stats"][name]), name


@pytest.mark.parametrize("name", MODELS)
def test_a_checkpoint_answers_as_it_did(name):
    assert_same_model(Word2Vec.load(FOLDER / f"{name}.checkpoint"), MODELS[name])


@pytest.mark.parametrize("name", MODELS)
def test_saving_again_keeps_every_array_and_number(name):
    old_meta, old_arrays = unpacked((FOLDER / f"{name}.checkpoint").read_bytes())
    meta, arrays = unpacked(state_of(Word2Vec.load(FOLDER / f"{name}.checkpoint")))
    assert {name: arrays[name] for name in old_arrays} == old_arrays
    numbers = {name: meta["numbers"][RENAMED.get(name, name)] for name in old_meta["numbers"]}
    assert numbers == old_meta["numbers"]
    assert {name: meta["settings"][name] for name in old_meta["settings"]} == old_meta["settings"]
    assert (meta["positions"], meta["tag"]) == (old_meta["positions"], old_meta["tag"])


@pytest.mark.parametrize("name", MODELS)
def test_a_checkpoint_learns_on(name):
    model = Word2Vec.load(FOLDER / f"{name}.checkpoint")
    word = next(word for word in model.wv if word != "anchor")
    before = model.wv[word]
    model.learn_many([[word, "newcomer", "tide", "goat"]] * 500)
    model = pickle.loads(pickle.dumps(model))
    assert model.stats.tokens == MODELS[name]["stats"]["tokens"] + 2000
    assert "newcomer" in model.wv
    assert not np.array_equal(model.wv[word], before)


def test_a_frozen_word_stays_frozen():
    model = Word2Vec.load(FOLDER / "ns.checkpoint")
    before = model.wv["anchor"]
    model.learn_many(["anchor tide goat"] * 500)
    assert np.array_equal(model.wv["anchor"], before)


def test_a_pickled_model():
    assert_same_model(pickle.loads((FOLDER / "model.pickle").read_bytes()), MODELS["replay"])


@pytest.mark.parametrize("version", EXPECTED["published"]["versions"])
def test_each_published_version(version):
    wv = WordVectors.open(FOLDER / "published", int(version))
    assert_same_vectors(wv, EXPECTED["published"]["versions"][version])


def test_a_folder_without_feature_names_keeps_the_old_ones_and_says_so(caplog):
    features = Embedder(WordVectors.open(FOLDER / "published"), on="text").transform_one("tide")
    assert next(iter(features)) == "embedding_text_0"
    assert "without their model's feature names" in caplog.text


@pytest.mark.parametrize("name", EXPECTED["pipelines"])
def test_a_pickled_pipeline_predicts_as_it_did_and_learns_on(name):
    def chances():
        return [pipeline.predict_proba_one({"text": text})[True] for text in PROBES]

    pipeline = pickle.loads((FOLDER / f"pipeline_{name}.pickle").read_bytes())
    assert chances() == pytest.approx(EXPECTED["pipelines"][name], abs=1e-4)
    pipeline = pickle.loads(pickle.dumps(pipeline))
    assert chances() == pytest.approx(EXPECTED["pipelines"][name], abs=1e-4)
    for _ in range(20):
        pipeline.learn_one({"text": PROBES[0]}, False)
    assert chances()[0] < EXPECTED["pipelines"][name][0]


def test_a_number_or_array_that_a_file_lacks_starts_as_in_a_new_model(topics):
    meta, arrays = checkpoint.export(topics._trainer)
    del meta["numbers"]["evictions"], arrays["banned_keys"], arrays["is_phrase"]
    container.write(file := io.BytesIO(), "checkpoint", meta, arrays)
    assert state_of(Word2Vec._of(checkpoint.read(file, "file", {}))) == state_of(topics)
