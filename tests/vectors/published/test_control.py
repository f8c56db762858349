import shutil
import time

import pytest
from helpers import ROOT, trained

from onlinew2v import FormatError, WordVectors, folder_status, promote, rollback


def publish(model, address, *words, **options):
    for word in words:
        model.learn_one(word), model.publish(address, **options)


def test_a_rollback_holds_until_a_promotion(address):
    model = trained([])
    publish(model, address, "a", "b", "c")
    served = WordVectors.open(address)
    assert rollback(address) == 2
    publish(model, address, "d", "e", "f", keep=1, keep_for=0)
    served.refresh()
    assert (served.version, served.versions[-1]) == (2, 6)
    assert promote(address) == 6
    publish(model, address, "g")
    served.refresh()
    assert served.version == 7


def test_a_rollback_passes_over_what_was_held_or_rolled_back(tmp_path):
    model = trained([])
    publish(model, tmp_path, "a", "b", "bad")
    rollback(tmp_path)
    publish(model, tmp_path, "unseen", "mended")
    promote(tmp_path)
    assert [rollback(tmp_path), rollback(tmp_path)] == [2, 1]
    with pytest.raises(FormatError, match="no version that was live before"):
        rollback(tmp_path)


def test_going_back_by_time(tmp_path, monkeypatch):
    model, start = trained([]), time.time()
    for minute in range(4):
        monkeypatch.setattr(time, "time", lambda minute=minute: start + 60 * minute)
        publish(model, tmp_path, "a")
    assert rollback(tmp_path, ago=90) == 2
    with pytest.raises(FormatError, match="3,600 s ago"):
        rollback(tmp_path, ago=3600)


def test_readers_are_not_sent_to_a_missing_damaged_or_empty_version(tmp_path):
    model = trained([])
    publish(model, tmp_path, "", "a")
    with pytest.raises(FormatError, match="has no words"):
        rollback(tmp_path)
    with pytest.raises(FormatError, match="has no words"):
        promote(tmp_path, 1)
    (tmp_path / "000000000001.snapshot").write_bytes(b"junk")
    for version, cause in ((1, "not an onlinew2v file"), (9, "does not hold version 9")):
        with pytest.raises(FormatError, match=cause):
            rollback(tmp_path, version)
    with pytest.raises(FormatError, match="does not hold published vectors"):
        promote(tmp_path / "nowhere")
    assert folder_status(tmp_path).live == 2


def test_the_release_s_folder_can_be_rolled_back(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/version_1/published", tmp_path / "out")
    served = WordVectors.open(folder)
    for step, version in ((rollback, 2), (promote, 3)):
        step(folder), served.refresh()
        assert served.version == version
