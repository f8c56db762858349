import copy
import json
import shutil

import pytest
from helpers import ROOT, topic_sentences, trained

from onlinew2v import PublishError, Word2Vec, WordVectors, rollback
from onlinew2v.stream import FileSource, Session

TEXT = topic_sentences(600)
RELEASE = ROOT / "tests" / "fixtures" / "version_1"


def restored(model):
    return copy.deepcopy(model)


def published_elsewhere(folder):
    model = trained(TEXT[:300])
    model.publish(folder)
    return restored(model)


STRANGERS = {
    "empty": lambda _: trained([]),
    "an empty checkpoint": lambda _: restored(trained([])),
    "started anew on the same source": lambda _: trained(TEXT[:300]),
    "further on the same source": lambda _: trained(TEXT + TEXT),
    "other text": lambda _: restored(trained(topic_sentences(600, seed=1))),
    "other seed": lambda _: restored(trained(TEXT, seed=2)),
    "other window": lambda _: restored(trained(TEXT, window=2)),
    "other size": lambda _: trained(TEXT, vector_size=4),
    "with a folder of its own": published_elsewhere,
}


@pytest.mark.parametrize("make", STRANGERS.values(), ids=list(STRANGERS))
def test_another_model_is_refused(tmp_path, make):
    trained(TEXT).publish(tmp_path / "out")
    with pytest.raises(PublishError, match="another model"):
        make(tmp_path / "other").publish(tmp_path / "out")
    assert WordVectors.open(tmp_path / "out").versions == [1]


@pytest.mark.parametrize("saved_after", [5, 300, 600])
def test_a_checkpoint_from_before_the_first_publish_is_recognised(address, saved_after):
    model = trained(TEXT[:saved_after])
    early = restored(model)
    model.learn_many(TEXT[saved_after:]), model.publish(address)
    late = restored(model)
    early.learn_many(topic_sentences(2000, seed=3))
    assert early.publish(address) == 2
    assert restored(early).publish(address) == 3
    assert late.publish(address) == 4


def test_a_script_that_is_run_again_may_publish_the_same_vectors(tmp_path):
    assert [trained(TEXT).publish(tmp_path) for _ in range(2)] == [1, 2]


def test_a_model_that_starts_from_another_s_checkpoint_is_another(tmp_path):
    model = trained(TEXT)
    model.publish(tmp_path / "out"), model.save(tmp_path / "m")
    derived = Word2Vec(pretrained=tmp_path / "m")
    derived.learn_one("more")
    with pytest.raises(PublishError, match="another model"):
        derived.publish(tmp_path / "out")


def test_replacing_hands_the_folder_over_and_can_be_rolled_back(address):
    old, new = trained(["old"]), trained(["new"], vector_size=4)
    old.publish(address), rollback(address, 1)
    served = WordVectors.open(address)
    new.publish(address, replace=True, gates=[lambda *_: "not comparable"])
    served.refresh()
    assert list(served) == ["new"]
    with pytest.raises(PublishError):
        restored(old).publish(address)
    rollback(address), served.refresh()
    assert list(served) == ["old"]


def test_two_copies_cannot_take_turns(address):
    first = trained(TEXT)
    first.publish(address), restored(first).publish(address)
    with pytest.raises(PublishError, match="taken over"):
        first.publish(address)


def test_a_second_trainer_is_refused_unless_it_replaces_the_first(tmp_path, address):
    def intrude(_):
        twin = restored(session.model)
        with pytest.raises(PublishError, match="another trainer is publishing"):
            twin.publish(address)
        twin.publish(address, replace=True)

    (tmp_path / "in").write_text("a b\n")
    source = FileSource(tmp_path / "in", follow=True)
    with pytest.raises(PublishError, match="taken over"), Session(tmp_path / "m") as session:
        session.learn(source, publish=address, publish_every=1e-9, on_step=intrude)
    assert Word2Vec.load(tmp_path / "m").stats.tokens == session.model.stats.tokens


def test_a_mistyped_model_leaves_nothing_behind(tmp_path, learn):
    (tmp_path / "in").write_text("a b\n")
    learn(FileSource(tmp_path / "in"), publish=tmp_path / "out")
    with pytest.raises(PublishError), Session(tmp_path / "typo", min_count=1) as session:
        session.learn(FileSource(tmp_path / "in"), publish=tmp_path / "out")
    assert not (tmp_path / "typo").exists()
    assert len(WordVectors.open(tmp_path / "out")) == 2


def test_resuming_from_an_empty_checkpoint_serves_no_empty_version(tmp_path):
    model = trained([])
    model.publish(tmp_path)
    blank = restored(model)
    model.learn_one("a b"), model.publish(tmp_path), blank.publish(tmp_path)
    assert len(WordVectors.open(tmp_path)) == 2


def test_the_release_s_folder_goes_on_with_its_own_model_only(tmp_path):
    folder = shutil.copytree(RELEASE / "published", tmp_path / "out")
    served, expected = WordVectors.open(folder), json.loads((RELEASE / "expected.json").read_text())
    assert list(map(str, served.versions)) == list(expected["published"]["versions"])
    for stranger in (Word2Vec(vector_size=8), Word2Vec.load(RELEASE / "ns.checkpoint")):
        with pytest.raises(PublishError, match="another model"):
            stranger.publish(folder)
    for number in (4, 5):  # The second time, from the same old checkpoint.
        model = Word2Vec.load(RELEASE / "publisher.checkpoint")
        model.learn_many(["upgraded lantern"] * 3)
        assert model.publish(folder) == number
    served.refresh()
    assert "upgraded" in served
    assert served.versions == [1, 2, 3, 4, 5]
    assert rollback(folder, 2) == WordVectors.open(folder).version
