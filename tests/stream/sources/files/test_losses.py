import gzip
import os
import random
import re
import zipfile

import pytest
from file_readers import Trainer, append, compress, lines, once
from helpers import counts_of

from onlinew2v.stream import FileSource, SourceError


@pytest.mark.parametrize("source", ["app.log", ""])
def test_an_unread_tail_that_is_gone_is_counted(source, tmp_path, caplog):
    (log := tmp_path / "app.log").write_text(text := lines("id", 100_000))
    trainer = Trainer(tmp_path / source).start()
    learned = len(trainer.step().data)
    trainer.save()
    log.unlink()
    for _ in range(2):
        trainer.run()
    assert (trainer.total("losses"), trainer.total("lost")) == (1, len(text) - learned)
    assert "app.log was deleted, replaced or moved away before it was read" in caplog.text


def test_a_file_that_goes_while_it_waits_its_turn_is_counted(tmp_path):
    append(tmp_path / "a", "first\n")
    append(tmp_path / "b", "second\n")
    trainer = Trainer(tmp_path).start()
    trainer.step()
    trainer.save()
    (tmp_path / "b").unlink()
    trainer.run()
    assert trainer.total("lost") == len("second\n")


@pytest.mark.parametrize("destroy", [os.unlink, lambda path: path.write_text("new\n")])
def test_a_log_that_leaves_no_trace_is_reported(destroy, tmp_path, caplog, impatient):
    append(log := tmp_path / "app.log", "seen\n")
    trainer = Trainer(log).start()
    trainer.catch_up()
    append(log, "unseen\n")
    destroy(log)
    trainer.catch_up()
    assert trainer.total("losses") == 1
    assert "anything written after line 1 is lost" in caplog.text


@pytest.mark.parametrize("source", ["app.log", ""])
def test_routine_deletions_are_no_loss(source, tmp_path, impatient):
    append(log := tmp_path / "app.log", "one\n")
    trainer = Trainer(tmp_path / source).start()
    for step in (
        lambda: append(tmp_path / "dropped.txt", "two\n"),
        lambda: (log.rename(tmp_path / "app.log.1"), log.touch()),
        lambda: compress(tmp_path / "app.log.1", tmp_path / "app.log.2.gz"),
        (tmp_path / "app.log.2.gz").unlink,
        (tmp_path / "dropped.txt").unlink,
    ):
        trainer.catch_up()
        step()
    trainer.catch_up()
    assert trainer.total("losses") == 0


def test_a_gzip_whose_writer_died_is_learned_and_reported_once(tmp_path, caplog, impatient):
    packed = gzip.compress(lines("id", 5000).encode())
    (tmp_path / "a.gz").write_bytes(packed[: len(packed) // 2])
    trainer = Trainer(tmp_path).start()
    for _ in range(2):
        assert 2000 < len(words := trainer.catch_up()) < 3000
    assert words == once(lines("id", len(words)))
    assert trainer.total("losses") == 1
    assert "a.gz cannot be read: its gzip data ends too early" in caplog.text


def test_anything_may_turn_up_in_a_followed_folder(tmp_path, caplog):
    append(tmp_path / "a.log", "before\n")
    trainer = Trainer(tmp_path).start()
    trainer.catch_up()
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("inside", "zipped\n")
    (tmp_path / "c.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\nword\n")
    (tmp_path / "d.bin").write_bytes(random.Random(0).randbytes(50_000))
    (tmp_path / "e.csv").write_text("id,text\n1,cell\n")
    (tmp_path / "f.txt").write_bytes("no mark\n".encode("utf-16-le"))
    (tmp_path / "g.txt").write_bytes(b"caf\xe9\n" * 30_000)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "circle").symlink_to(tmp_path)
    (tmp_path / "sub" / "folder").mkdir(parents=True)
    append(tmp_path / "sub" / "folder" / os.fsdecode(b"caf\xe9"), "below\n")
    append(tmp_path / "sub" / ".hidden", "hidden\n")
    for _ in range(2):
        assert trainer.catch_up() == once("before below")
        append(tmp_path / "d.bin", "more")
    trainer.save()
    assert trainer.total("passed_over_files") == 6
    assert re.search("f.txt is not text.*UTF-16", caplog.text)


def test_a_folder_with_nothing_to_learn_is_an_error(tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.7\n")
    with pytest.raises(SourceError, match="no file could be learned"):
        Trainer(tmp_path).run()


def test_a_named_file_that_is_not_text_fails_after_the_rest_is_learned(tmp_path):
    (tmp_path / "a").write_bytes(b"\x7fELF\0\0\n")
    append(tmp_path / "b", "text\n")
    trainer = Trainer(tmp_path / "a", tmp_path / "b")
    with pytest.raises(SourceError, match="a is not text"):
        trainer.run()
    assert trainer.words == once("text")


@pytest.mark.parametrize("published", ["live", ""])
def test_the_trainers_own_files_are_passed_by_in_silence(published, tmp_path, learn):
    append(tmp_path / "a.txt", "one two\n")
    for _ in range(2):
        model = learn(source := FileSource(tmp_path), publish=tmp_path / published)
    assert counts_of(model) == once("one two")
    assert source.health.passed_over_files == 0
