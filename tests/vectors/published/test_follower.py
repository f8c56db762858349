import copy
import pickle
import random
import shutil
import threading

import numpy as np
import pytest
from helpers import VARIANTS, churning_sentences, topic_sentences, trained

from onlinew2v import FormatError, WordVectors, rollback
from onlinew2v.vectors.published import removals


def contents(wv):
    words, vectors = wv.most_frequent()
    return {word: vector.tobytes() for word, vector in zip(words, vectors, strict=True)}


@pytest.fixture
def chain(tmp_path):
    """A model that has published a snapshot and, as versions 2 to 4, three deltas."""
    model = trained([range(2000)], vectors="input")
    model.publish(tmp_path)
    served = WordVectors.open(tmp_path)
    for word in "xyz":
        model.learn_one([word, 1])
        model.publish(tmp_path)
    assert len(list(tmp_path.glob("*.delta"))) == 3
    return model, served


@pytest.mark.parametrize(
    "variant", [*VARIANTS, {"vectors": "input", "pooling": "weighted"}], ids=str
)
@pytest.mark.parametrize("seed", range(2))
def test_replicas_equal_the_trainer_whatever_happens(variant, seed, tmp_path):
    rng, sentences = random.Random(seed), iter(churning_sentences(2000, seed))
    model = trained([range(400)], max_vocab_size=400, half_life=150, **variant)
    saved, truth = copy.deepcopy(model), {model.publish(tmp_path): contents(model.wv)}
    served, mirror, mirrored = WordVectors.open(tmp_path), {}, None
    forgotten = set()
    for _ in range(150):
        action = rng.choice(
            ["learn"] * 5
            + ["publish"] * 5
            + ["refresh"] * 3
            + ["forget", "save", "crash", "reopen"]
        )
        if action == "learn":
            model.learn_many(next(sentences) for _ in range(rng.randint(1, 5)))
        elif action == "forget":
            forgotten.update(words := rng.sample(model.wv.index_to_key, 2))
            model.forget(words)
        elif action == "save":
            saved = copy.deepcopy(model)
        elif action == "crash":
            model = copy.deepcopy(saved)
        elif action == "publish":
            version = model.publish(tmp_path)  # An older copy catches up on forgotten words.
            truth[version] = contents(model.wv)
            text = "w1 w2 w3 w77x 5"
            np.testing.assert_allclose(
                WordVectors.open(tmp_path).embed(text), model.wv.embed(text), atol=1e-5
            )
        elif action == "reopen":
            version = rng.choice(served.versions)
            reopened = contents(WordVectors.open(tmp_path, version))
            assert reopened.items() <= truth[version].items()
            assert truth[version].keys() - reopened.keys() <= forgotten
        else:
            served.refresh()
            assert served.version == max(truth)
            assert contents(served) == truth[served.version]
            assert {word for word, _ in served.most_similar(np.ones(16), topn=500)} == set(
                truth[served.version]
            )
            assert all((word in served) == (word in truth[served.version]) for word in mirror)
            for word, vector in served.changes(mirrored):
                assert mirror.pop(word, None) != (vector if vector is None else vector.tobytes())
                mirror |= {} if vector is None else {word: vector.tobytes()}
            mirrored = served.snapshot()
            assert mirror == truth[served.version]
    assert model.stats.evictions


def test_readers_never_see_a_mixed_version(tmp_path):
    model = trained([range(300)], vectors="input")
    truth, words = {}, [1, 2, 3]
    truth[model.publish(tmp_path)] = model.wv[words].tobytes()
    served, seen, errors, done = WordVectors.open(tmp_path), set(), [], threading.Event()

    def read():
        try:
            while not done.wait(0.001):
                served.refresh()
                seen.add(served[words].tobytes())
                assert len(served.most_similar(1)) == 10
        except Exception as error:
            errors.append(error)

    threads = [threading.Thread(target=read) for _ in range(3)]
    for thread in threads:
        thread.start()
    for round in range(300):
        model.learn_one([*words, f"new{round}"])
        truth[model.publish(tmp_path, keep_for=0)] = model.wv[words].tobytes()
    done.set()
    for thread in threads:
        thread.join()
    assert not errors
    assert len(seen) > 10
    assert seen <= set(truth.values())
    sizes = [path.stat().st_size for path in tmp_path.iterdir()]
    assert sum(sizes) < 4 * max(sizes)


def test_publishing_nothing_new_writes_nothing(chain, tmp_path):
    model, served = chain
    assert model.publish(tmp_path) == 4
    assert [served.refresh(), served.refresh()] == [True, False]


@pytest.mark.parametrize(
    ("harm", "cause"),
    [("gap", "missing"), ("flip", "checksum"), ("cut", "cut short"), ("foreign", "lineage")],
)
def test_a_reader_keeps_its_last_good_version(chain, tmp_path, tmp_path_factory, harm, cause):
    (model, served), path = chain, tmp_path / "000000000003.delta"
    data = path.read_bytes()
    path.unlink()
    if harm == "foreign":
        other, elsewhere = trained([range(2000)], vectors="input"), tmp_path_factory.mktemp("other")
        for _ in range(3):
            other.publish(elsewhere), other.learn_one("q r")
        shutil.copy(elsewhere / path.name, path)
    elif harm != "gap":
        path.write_bytes(data[:-40] + (b"\xff" + data[-39:] if harm == "flip" else b""))
    for _ in range(2):
        with pytest.raises(FormatError, match=cause):
            served.refresh()
    for wv in (served, WordVectors.open(tmp_path)):
        assert wv.version == 2
        assert "x" in wv
        assert "y" not in wv
    model.publish(tmp_path)  # The trainer sees the harm too, and starts a new chain.
    assert served.refresh()
    assert contents(served) == contents(model.wv)


def test_opening_falls_back_from_a_damaged_snapshot(chain, tmp_path):
    copy.deepcopy(chain[0]).publish(tmp_path)
    (tmp_path / "000000000005.snapshot").write_bytes(b"")
    assert WordVectors.open(tmp_path).version == 4


def test_pinning_and_changes(chain, tmp_path):
    _, served = chain
    served.refresh()
    assert served.pin(2)
    assert not served.refresh()
    assert "y" not in served
    with pytest.raises(FormatError, match="version 9"):
        served.pin(9)
    assert served.pin(None)
    assert served.versions == [1, 2, 3, 4]
    assert {change.word for change in served.changes(since=2)} == {"y", "z", "1"}
    assert contents(pickle.loads(pickle.dumps(served))) == contents(served)


def test_a_folder_that_starts_anew_is_followed_but_one_that_lost_files_is_not(chain, tmp_path):
    _, served = chain
    served.refresh()
    (tmp_path / "manifest.json").unlink()
    unlisted = WordVectors.open(tmp_path)
    (tmp_path / "000000000004.delta").unlink()
    for reader in (served, unlisted):
        with pytest.raises(FormatError, match="gone"):
            reader.refresh()
    shutil.rmtree(tmp_path)
    trained(topic_sentences(2000) + [["anew"]]).publish(tmp_path)
    assert served.refresh()
    assert "anew" in served


def test_a_file_that_the_manifest_does_not_list_is_ignored_and_swept(chain, tmp_path):
    model, served = chain
    (tmp_path / "000000000005.delta").write_bytes(b"left by a killed publisher")
    served.refresh()
    assert served.version == 4
    assert copy.deepcopy(model).publish(tmp_path) == 5
    assert not (tmp_path / "000000000005.delta").exists()


def test_a_damaged_manifest_stops_no_reader_and_can_be_rebuilt(chain, tmp_path):
    model, served = chain
    (tmp_path / "manifest.json").write_text('{"format"')
    with pytest.raises(FormatError, match="manifest.json is damaged"):
        served.refresh()
    assert served.version == 1
    (tmp_path / "manifest.json").unlink()
    model.learn_one("later")
    assert model.publish(tmp_path) == 5
    served.refresh()
    assert contents(served) == contents(model.wv)


def test_a_snapshot_that_is_truncated_in_place_is_still_served(chain, tmp_path):
    _, served = chain
    before = contents(served)
    (tmp_path / "000000000001.snapshot").write_bytes(b"")
    assert contents(served) == before


def test_a_change_of_the_served_vectors_reaches_every_word(chain, tmp_path):
    model, served = chain
    model.vectors = "sum"
    model.publish(tmp_path), served.refresh()
    assert contents(served) == contents(model.wv)


@pytest.mark.parametrize("seed", range(3))
def test_a_copy_catches_up_from_any_version_expired_or_not(tmp_path, seed):
    rng, sentences = random.Random(seed), iter(churning_sentences(3000, seed))
    model, truth = trained([range(400)], max_vocab_size=400, half_life=150, vectors="input"), {}
    for _ in range(30):
        model.learn_many(next(sentences) for _ in range(rng.choice([1, 2, 100])))
        model.forget(rng.choice(model.wv.index_to_key))
        model = copy.deepcopy(model) if rng.random() < 0.2 else model
        truth[model.publish(tmp_path, keep=3, keep_for=0)] = contents(model.wv)
    rollback(tmp_path)
    served = WordVectors.open(tmp_path)
    assert served.versions[0] > 10
    for version, mirror in truth.items():
        for word, vector in served.changes(version):
            mirror.pop(word, None)
            mirror |= {} if vector is None else {word: vector.tobytes()}
        assert mirror == contents(served)


def test_a_copy_that_is_older_than_the_log_must_say_what_it_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(removals, "MAX_REMOVALS", 2)
    model = trained(["a b c d e f"])
    for word in "abcd":
        model.publish(tmp_path, keep=1, keep_for=0)
        model.forget(word)
    model.publish(tmp_path, keep=1, keep_for=0)
    served = WordVectors.open(tmp_path)
    assert {word for word, vector in served.changes(3) if vector is None} == {"c", "d"}
    with pytest.raises(FormatError, match="known"):
        served.changes(2)
    changes = served.changes(2, known=list("bcdef"))
    assert [word for word, vector in changes if vector is None] == ["b", "c", "d"]


def test_a_pinned_reader_outlives_its_folder(chain, tmp_path):
    pinned = WordVectors.open(tmp_path, 2)
    shutil.rmtree(tmp_path)
    assert not pinned.refresh()
    assert "x" in pinned


def test_a_bookmark_is_not_taken_for_a_version_of_a_later_folder(chain, tmp_path):
    _, served = chain
    bookmark = served.bookmark
    served.refresh()
    assert {change.word for change in served.changes(bookmark)} == {"x", "y", "z", "1"}
    shutil.rmtree(tmp_path)
    trained(["anew"]).publish(tmp_path), served.refresh()
    with pytest.raises(FormatError, match="known"):
        served.changes(bookmark)
    assert [change.word for change in served.changes(bookmark, known=["x"])] == ["x", "anew"]
