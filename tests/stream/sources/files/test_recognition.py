import os
import random
import shutil

import msgpack
import pytest
from file_readers import Trainer, append, lines, once

from onlinew2v.stream import RecordFormat
from onlinew2v.stream.sources.files.identity.content import Content
from onlinew2v.stream.sources.files.identity.prefix import BLOCK_BYTES, Hasher, Prefix, steps_from


@pytest.mark.parametrize("seed", range(5))
def test_a_prefix_does_not_depend_on_how_its_bytes_came(seed, tmp_path):
    rng = random.Random(seed)
    size = rng.choice([1, 700, BLOCK_BYTES, 3 * BLOCK_BYTES + rng.randrange(BLOCK_BYTES)])
    data = b"x" + rng.randbytes(size)[1:]
    cuts = sorted([0, size, *(rng.randrange(size) for _ in range(9))])
    pieces = [data[start:stop] for start, stop in zip(cuts, cuts[1:], strict=False) if stop > start]
    whole = Prefix().extended(Hasher(), data)
    assert Prefix().extended_by(Hasher(), pieces) == whole
    (tmp_path / "a").write_bytes(data)
    with Content(str(tmp_path / "a"), RecordFormat()) as content:
        assert whole.hasher_in(content).digest == whole.digest
        route = whole.route()
        for (stop, _), (following, digest) in zip(route, route[1:], strict=False):
            assert following - stop in steps_from(stop)
            assert Hasher().read_to(following, content) == digest


@pytest.mark.parametrize("footer", ["", "footer\n" * 900])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_files_with_one_banner_are_all_learned(footer, is_deleted, tmp_path):
    trainer, expected = Trainer(tmp_path), {"banner": 30 * 2000}
    for number in range(30):
        body = lines(f"file{number:02}x", 1 if footer else 30 - number)
        (path := tmp_path / f"{number}.txt").write_text("banner\n" * 2000 + body + footer)
        expected |= once(body)
        trainer.run()
        if is_deleted:
            path.unlink()
    assert trainer.words == expected | ({"footer": 30 * 900} if footer else {})


def test_a_large_file_that_is_rewritten_in_its_middle_is_new(tmp_path):
    trainer = Trainer(path := tmp_path / "a.txt")
    for middle in ("one", "two"):
        path.write_text("b " * 200_000 + f"\n{middle}\n" + "f " * 400_000 + "\n")
        trainer.run()
    assert (trainer.words["one"], trainer.words["two"]) == (1, 1)


@pytest.mark.parametrize("gained", [1, 500])
@pytest.mark.parametrize("is_seen_early", [False, True])
def test_an_older_copy_is_not_learned_again(gained, is_seen_early, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    append(folder / "a.log", lines("id", 500))
    copy = shutil.copy(folder / "a.log", (folder if is_seen_early else tmp_path) / "copy")
    (trainer := Trainer(folder)).run()
    append(folder / "a.log", lines("id", gained, 500))
    trainer.run()
    os.rename(copy, folder / "copy")
    for _ in range(2):
        (folder / "copy").touch()
        assert trainer.run() == once(lines("id", 500 + gained))


@pytest.mark.parametrize("pages", [(1, 10), (10, 1)])
def test_documents_without_a_last_newline_are_told_apart(pages, tmp_path):
    for name, page in zip("ab", pages, strict=True):
        append(tmp_path / name, f"banner\npage{page}")
    assert Trainer(tmp_path).run() == {"banner": 2, "page1": 1, "page10": 1}


def test_hard_links_are_one_file(tmp_path):
    append(tmp_path / "a", "one\n")
    os.link(tmp_path / "a", tmp_path / "b")
    (trainer := Trainer(tmp_path)).run()
    append(tmp_path / "a", "two\n")
    assert trainer.run() == once("one two")


def test_a_folder_that_is_away_is_not_learned_again(tmp_path, impatient):
    for folder in ("logs", "other"):
        (tmp_path / folder).mkdir()
    for number in range(150):
        append(tmp_path / "logs" / str(number), f"id{number}\n")
    trainer = Trainer(tmp_path / "logs", tmp_path / "other").start()
    trainer.catch_up()
    (tmp_path / "logs").rename(tmp_path / "away")
    trainer.catch_up()
    for number in range(300):
        append(tmp_path / "other" / str(number), f"other{number}\n")
    trainer.catch_up()
    assert not trainer.source.health.is_up
    (tmp_path / "away").rename(tmp_path / "logs")
    assert trainer.catch_up() == once(lines("id", 150), lines("other", 300))
    assert trainer.source.health.is_up


def test_a_subfolder_that_is_away_is_not_learned_again(tmp_path):
    (subfolder := tmp_path / "logs" / "mounted").mkdir(parents=True)
    append(subfolder / "a", "one\n")
    (trainer := Trainer(tmp_path / "logs")).run()
    subfolder.rename(tmp_path / "away")
    trainer.run()
    for number in range(150):
        append(tmp_path / "logs" / str(number), f"id{number}\n")
    trainer.run()
    (tmp_path / "away").rename(subfolder)
    assert trainer.run() == once("one", lines("id", 150))


def test_files_that_are_each_named_once_and_deleted_are_forgotten(tmp_path):
    position, sizes = None, []
    for day in range(240):
        append(path := tmp_path / f"day{day:03}.log", f"day {day}\n")
        (trainer := Trainer(path, position=position)).run()
        sizes.append(len(msgpack.packb(position := trainer.position)))
        path.unlink()
    assert sizes[-1] < 1.05 * sizes[120]
