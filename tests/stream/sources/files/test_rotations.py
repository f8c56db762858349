import gzip
import os
import shutil

import pytest
from file_readers import Trainer, append, compress, lines, once

BANNER = "banner\n" * 300
STAMPED = [
    "app.log.{}",
    "app.log.{}.zst",
    "app.log.2027-01-04.{}.gz",
    "app-2027-01-04-{}.log.gz",
    "app.{}.log",
    "app-2027-01-04T09-00-0{}.000.log.xz",
    "app.log-2027010{}.bz2",
]


@pytest.fixture
def log(tmp_path):
    (tmp_path / "app.log").write_text(lines("first", 50))
    return tmp_path / "app.log"


def rotate(log, name, text=""):
    (target := log.parent / name).parent.mkdir(exist_ok=True)
    compress(moved := log.rename(log.with_name(".moving")), target)
    assert not moved.exists()
    log.write_text(text)


@pytest.mark.parametrize("name", [*STAMPED, "yesterday", "x.zst", ".hidden", "2027-01/old.gz"])
@pytest.mark.parametrize("source", ["app.log", "*pp.log", "link"])
def test_a_tail_is_found_under_any_name(name, source, log, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "pod.log").symlink_to(log)
    trainer = Trainer(tmp_path / ("links" if source == "link" else source))
    trainer.run()
    append(log, "tail\n")
    rotate(log, name.format(1), "new\n")
    assert trainer.run() == once(lines("first", 50), "tail new")
    assert trainer.total("losses") == 0


@pytest.mark.parametrize("name", [*STAMPED, "2027-01/app-{}.log.gz"])
def test_rotations_that_were_never_seen_are_learned_and_older_ones_are_not(name, log):
    rotate(log, name.format(0), "seen\n")
    os.utime(log.parent / name.format(0), (1e9, 1e9))
    (trainer := Trainer(log)).run()
    for number in (1, 2, 3):
        rotate(log, name.format(number), f"unseen{number}\n")
    assert trainer.run() == once("seen unseen1 unseen2 unseen3")


@pytest.mark.parametrize("name", STAMPED)
def test_a_log_that_was_empty_at_the_last_look(name, log):
    log.write_text("")
    (trainer := Trainer(log)).run()
    append(log, "one\n")
    rotate(log, name.format(1), "two\n")
    assert trainer.run() == once("one two")
    assert trainer.total("losses") == 0


def test_an_old_rotation_stays_unlearned_as_it_moves_on(log, tmp_path):
    (tmp_path / "app.log.1").write_text("older\n")
    (trainer := Trainer(log)).run()
    compress(tmp_path / "app.log.1", tmp_path / "app.log.2.gz")
    rotate(log, "app.log.1")
    assert trainer.run() == once(lines("first", 50))
    assert "older" in Trainer(tmp_path / "app.log*", position=trainer.position).run()


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize("own_lines", ["", "ours\n"])
def test_unrelated_siblings_are_never_learned(is_late, own_lines, log, tmp_path):
    def write_siblings():
        for name in ("app-2.log", "app2.log", "app-audit.log", "app.log.4242", "db.log.1"):
            append(tmp_path / name, BANNER * (not (tmp_path / name).exists()) + "theirs\n")

    log.write_text(BANNER + own_lines)
    if not is_late:
        write_siblings()
    (trainer := Trainer(log)).run()
    for number in (1, 2):
        append(log, f"ours{number}\n")
        write_siblings()
        rotate(log, f"app-2027-01-04-{number}.log.gz", BANNER)
        assert "theirs" not in trainer.run()
    assert trainer.words["ours1"] == trainer.words["ours2"] == 1


def test_a_doubtful_sibling_is_reported_once(log, tmp_path, caplog):
    (trainer := Trainer(log)).run()
    for _ in range(2):
        append(tmp_path / "app-7.log", "theirs\n")
        assert "theirs" not in trainer.run()
    assert trainer.total("passed_over_files") == 1
    assert "app-7.log is named like a rotation" in caplog.text


@pytest.mark.parametrize(("name", "beats"), [("app.log.1", 3 + 5), ("app.log~", 5)])
def test_a_log_may_repeat_its_predecessor_but_not_its_backup(name, beats, log):
    log.write_text("beat\n" * 3)
    (trainer := Trainer(log)).run()
    log.rename(log.with_name(name))
    log.write_text("beat\n" * 5)
    assert trainer.run() == {"beat": beats}


def test_a_link_that_moves_on(tmp_path):
    def point_to(day):
        (tmp_path / "current").unlink(missing_ok=True)
        (tmp_path / "current").symlink_to(f"day-{day}.txt")
        append(tmp_path / "current", f"day{day}\n")

    append(tmp_path / "day-1.txt", "before\n")
    point_to(2)
    (trainer := Trainer(tmp_path / "current")).run()
    append(tmp_path / "current", "tail\n")
    point_to(3)
    point_to(4)
    assert trainer.run() == once("day2 tail day3 day4")


def test_a_log_that_a_glob_gains_may_be_rotated_already(log, tmp_path):
    os.utime(log, (1e9, 1e9))
    (trainer := Trainer(tmp_path / "*.log")).run()
    append(tmp_path / "db.log.1", "rotated\n")
    append(tmp_path / "db.log", "live\n")
    assert trainer.run() == once(lines("first", 50), "rotated live")


@pytest.mark.parametrize("extra", [1, 100])
@pytest.mark.parametrize("name", ["app.log.1", "copy.gz"])
def test_copytruncate_after_lines_that_the_copy_lacks(extra, name, log, tmp_path):
    copy = log.read_bytes()
    append(log, lines("discarded", extra))
    (trainer := Trainer(log)).run()
    (tmp_path / name).write_bytes(gzip.compress(copy) if name.endswith("gz") else copy)
    log.write_text("new\n")
    assert trainer.run() == once(lines("first", 50), lines("discarded", extra), "new")


def test_copytruncate_under_a_writer_that_does_not_append(log, tmp_path):
    (trainer := Trainer(log)).run()
    with log.open("r+b", buffering=0) as writer:
        writer.seek(0, os.SEEK_END)
        shutil.copy(log, tmp_path / "app.log.1")
        os.truncate(log, 0)
        writer.write(b"after the hole\n")
    assert trainer.run() == once(lines("first", 50), "after the hole")


def test_an_archive_that_is_being_written(log, tmp_path):
    trainer = Trainer(log).start()
    trainer.catch_up()
    append(log, text := lines("tail", 3000))
    packed = gzip.compress(log.read_bytes())
    log.write_text("")
    for size in (0, 5, 200, len(packed) // 2, len(packed)):
        (tmp_path / "old.gz").write_bytes(packed[:size])
        trainer.catch_up()
    assert trainer.words == once(lines("first", 50), text)
