import shutil

import pytest
from file_readers import Trainer, append, compress, once
from helpers import ROOT

from onlinew2v import Word2Vec
from onlinew2v.model import trainer_of

FIXTURE = ROOT / "tests" / "fixtures" / "version_1"


@pytest.fixture
def upgraded(tmp_path):
    """Makes a trainer with the released position, as if its logs had always been in `tmp_path`."""

    def moved(value):
        if isinstance(value, dict):
            return {moved(key): moved(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(moved, value))
        return value.replace("/srv/fixture/logs", str(tmp_path)) if type(value) is str else value

    shutil.copytree(FIXTURE / "logs", tmp_path, dirs_exist_ok=True)
    stored = trainer_of(Word2Vec.load(FIXTURE / "files.checkpoint")).positions.stored
    return lambda name: Trainer(tmp_path / name, position=moved(stored["files"]["position"]))


@pytest.mark.parametrize("name", ["app.log", "*.log"])
def test_only_what_is_new_is_learned(name, upgraded, tmp_path):
    trainer = upgraded(name)
    assert trainer.run() == {}
    append(tmp_path / "app.log", "new\n")
    assert trainer.run() == once("new")
    assert trainer.total("losses") == 0


@pytest.mark.parametrize("name", ["app.log.1", "app-2027-01-04-1.log.gz", "anything.zst"])
def test_rotation_before_the_first_run(name, upgraded, tmp_path):
    append(log := tmp_path / "app.log", "tail\n")
    (tmp_path / "app.log.2.gz").rename(tmp_path / "app.log.3.gz")
    compress(tmp_path / "app.log.1", tmp_path / "app.log.2.gz")
    compress(log, tmp_path / name)
    append(log, "new\n")
    assert (trainer := upgraded("app.log")).run() == once("tail new")
    assert trainer.total("losses") == 0


def test_bookmarks_wait_for_files_that_are_away(upgraded, tmp_path):
    (away := tmp_path / ".away").mkdir()
    for path in list(tmp_path.glob("app*")):
        path.rename(away / path.name)
    (trainer := upgraded("app.log")).run()
    shutil.copytree(away, tmp_path, dirs_exist_ok=True)
    append(tmp_path / "app.log", "new\n")
    assert trainer.run() == once("new")
