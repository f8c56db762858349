import copy
import shutil

import pytest
from helpers import trained, wait_until

from onlinew2v import FormatError, Word2Vec, Word2VecError, WordVectors, folder_status, rollback
from onlinew2v.stream import FileSource, ModelInUseError, Session, forget


@pytest.fixture
def deployed(tmp_path):
    """A checkpoint, and its folder, in which the secret is in a snapshot and comes with a delta."""
    model = trained([range(500), ["xyzzy"]], vectors="input")
    for text in ("plain", "plugh", "more"):
        model.learn_one(text), model.publish(tmp_path / "out")
    model.save(tmp_path / "m")
    return model, tmp_path / "m", tmp_path / "out"


def versions_with(word, folder):
    numbers = WordVectors.open(folder).versions
    return [number for number in numbers if word in WordVectors.open(folder, number)]


@pytest.mark.parametrize("forever", [False, True])
def test_without_a_trainer_it_reaches_the_checkpoint_and_every_version(deployed, forever):
    _, path, folder = deployed
    readers = [WordVectors.open(folder), WordVectors.open(folder, 2)]
    sizes = [len(wv) for wv in readers]
    outcome = forget(path, ["XYZZY", "unheard", "plugh"], forever=forever)
    assert (outcome.removed, outcome.unknown, outcome.folders) == (2, [1], [str(folder)])
    assert "xyzzy" not in Word2Vec.load(path).wv
    assert versions_with("xyzzy", folder) == versions_with("plugh", folder) == []
    for wv, size in zip(readers, sizes, strict=True):
        assert wv.refresh()
        assert len(wv) == len(WordVectors.open(folder, wv.version).index_to_key) == size - 2
        assert not {"xyzzy", "plugh"} & dict(wv.most_similar("plain", topn=1000)).keys()
    assert folder_status(folder).live == 3  # No version went past the gates.


def test_for_ever_leaves_the_spelling_in_no_file(deployed, tmp_path):
    model, path, folder = deployed
    model.forget("xyzzy"), model.learn_one(range(500)), model.publish(folder), model.save(path)
    assert b"xyzzy" in (folder / "removals").read_bytes()
    forget(path, ["xyzzy", "plugh"], forever=True)
    model = Word2Vec.load(path)
    model.learn_many(["xyzzy plugh", range(500)]), model.publish(folder), model.save(path)
    for file in filter(lambda file: file.is_file(), tmp_path.rglob("*")):
        assert b"xyzzy" not in file.read_bytes()
        assert b"plugh" not in file.read_bytes()
    served = WordVectors.open(folder)
    with pytest.raises(FormatError, match="known"):
        list(served.changes(1))
    assert next(served.changes(1, known=["plain", "xyzzy"])) == ("xyzzy", None)


@pytest.mark.parametrize("forever", [False, True])
def test_an_older_checkpoint_does_not_bring_it_back(deployed, forever):
    stale, path, folder = deployed
    forget(path, "xyzzy", forever=forever)
    stale.publish(folder)
    assert versions_with("xyzzy", folder) == []
    stale.learn_one("xyzzy"), stale.publish(folder), copy.deepcopy(stale).publish(folder)
    assert versions_with("xyzzy", folder) == ([] if forever else [5, 6])


def test_forgetting_in_python_reaches_a_folder_that_is_rolled_back(deployed):
    model, _, folder = deployed
    rollback(folder)
    model.forget("xyzzy"), copy.deepcopy(model).publish(folder)
    assert versions_with("xyzzy", folder) == []


def test_a_running_trainer_does_it(tmp_path, address, following):
    (tmp_path / "in").write_text("xyzzy plain\n")
    source = FileSource(tmp_path / "in", follow=True)
    with following(source, publish=address, publish_every=0.02) as model:
        wait_until(lambda: "plain" in model.wv)
        served = WordVectors.open(address)
        wait_until(lambda: (served.refresh(), "xyzzy" in served)[1])
        assert forget(tmp_path / "m.w2v", "xyzzy", forever=True).removed == 1
        assert list(Word2Vec.load(tmp_path / "m.w2v").wv) == ["plain"]
        assert versions_with("xyzzy", address) == []
        with pytest.raises(Word2VecError, match="longer than the limit"):
            forget(tmp_path / "m.w2v", "x" * 100_000)


def test_a_request_outlives_a_trainer_that_does_not_answer(deployed):
    _, path, folder = deployed
    with Session(path), pytest.raises(ModelInUseError, match="has not answered"):
        forget(path, "xyzzy", timeout=0.01)
    Session(path).close()
    assert versions_with("xyzzy", folder) == []


def test_a_folder_that_the_checkpoint_predates_can_be_named(tmp_path):
    model = trained(["xyzzy plain"])
    model.save(tmp_path / "m"), model.publish(tmp_path / "out")
    with pytest.raises(Word2VecError, match="does not hold published vectors"):
        forget(tmp_path / "m", "xyzzy", publish=tmp_path / "typo")
    forget(tmp_path / "m", "xyzzy", publish=tmp_path / "out")
    assert list(WordVectors.open(tmp_path / "out")) == ["plain"]


def test_forgetting_in_a_copy_leaves_the_original_s_servers_alone(tmp_path, learn):
    (tmp_path / "in").write_text("xyzzy plain\n")
    learn(FileSource(tmp_path / "in"), publish=tmp_path / "out")
    outcome = forget(shutil.copy(tmp_path / "m.w2v", tmp_path / "copy"), "xyzzy")
    assert "is published from" in outcome.skipped[0]
    assert "xyzzy" in WordVectors.open(tmp_path / "out")


def test_phrases_go_with_their_words(tmp_path):
    model = trained(
        [[f"w{n % 997}", "xyzzy", "plugh", f"v{n % 991}"] for n in range(3000)], phrases=True
    )
    model.learn_many([range(2000)] * 50 + [["xyzzy", "plugh"]] * 200)
    assert "xyzzy_plugh" in model.wv
    model.publish(tmp_path / "out"), model.save(tmp_path / "m")
    forget(tmp_path / "m", "xyzzy")  # So the model no longer knows the phrase the second time.
    forget(tmp_path / "m", "xyzzy", forever=True)
    assert "forgotten" not in "".join(WordVectors.open(tmp_path / "out"))
    assert versions_with("xyzzy_plugh", tmp_path / "out") == []
    assert b"xyzzy" not in (tmp_path / "out" / "000000000001.snapshot").read_bytes()
