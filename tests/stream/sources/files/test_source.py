import bz2
import collections
import gzip
import json
import lzma
import os
import random
import shutil

import pytest
from file_readers import append
from helpers import counts_of, wait_until

from onlinew2v import Word2Vec
from onlinew2v.stream import FileSource, RecordFormat, SourceError
from onlinew2v.stream.records import framing
from onlinew2v.stream.sources.files import cursor, troubles

EXPECTED = {"café": 1, "one": 2, "two": 1}


@pytest.mark.parametrize(
    ("name", "content", "format"),
    [
        ("a.txt", "café one\none two\n", {}),
        ("a.txt", "\ufeffCafé one\r\n\r\none\u2028two", {}),
        ("a.txt", "café one\rone two\r", {}),
        ("a.txt", "café one\none two\n", {"encoding": "latin-1"}),
        ("a.txt", "café one\r\none two\r\n", {"encoding": "utf-16"}),
        (
            "a.jsonl",
            '\ufeff{"m": {"t": "Café one"}}\r\n\n{"m": {"t": ["one", "two"]}}',
            {"field": "m.t"},
        ),
        ("a.log", '{"m.t": "café one"}\n{"m.t": "one two"}\n', {"field": "m.t"}),
        ("a.ndjson", '"caf\\u00e9 one"\n["one", "two"]\n', {}),
        ("a.csv", 'id,text\n1,"café,\n""one"""\n2,one two\n3,\n', {"field": "text"}),
        (
            "A.CSV",
            "\ufeffText\r\n\r\nId; Text ;x\r\n1;café, one;\r\n;;\r\n2;one two;no\r\n",
            {"field": "text"},
        ),
        ("a.tsv", 'id\ttext\n1\t"café one\n2\tone two\n', {"field": "text"}),
        ("a.tsv", "id\ttext\r\n1\tcafé one\r\n2\tone two", {"field": "text", "encoding": "utf-16"}),
        ("a.dat", "1|café one\n2|one two\n", {"kind": "csv", "field": "2"}),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_files_as_people_save_them(name, content, format, pack, tmp_path, learn):
    (tmp_path / name).write_bytes(pack(content.encode(format.get("encoding", "utf-8"))))
    for _ in range(2):
        model = learn(FileSource(tmp_path / name, format=RecordFormat(**format)))
        assert (counts_of(model), model.stats.sentences) == (EXPECTED, 2)


@pytest.mark.parametrize(
    ("name", "good", "bad", "message"),
    [
        ("a.txt", b"one\n", b"caf\xe9\n", "line 3: byte 0xe9 is not valid utf-8.*encoding"),
        ("a.txt", b"one\n", b"x " * 200_000 + b"\n", "line 3: it is longer than 100,000"),
        ("a.txt", b"one\n", b"x" * 70_000 + b"\n", "line 3: a token is longer"),
        ("a.jsonl", b'{"t": "one"}\n', b"{oops\n", "line 3: it is not JSON"),
        ("a.jsonl", b'{"t": "one"}\n', b"[" * 90_000 + b"\n", "line 3: it is not JSON"),
        ("a.jsonl", b'{"t": "one"}\n', b'{"t": 5}\n', "line 3: its field 't' is 5, not text"),
        ("a.jsonl", b'{"t": "one"}\n', b'{"t": ["x", null]}\n', "line 3: tokens must be"),
        ("a.csv", b"1,one\n", b"1,x,y\n", "line 4: it has 3 columns"),
        ("a.csv", b"1,one\n", b"1,\xff\n", "line 4: byte 0xff"),
        ("a.csv", b"1,one\n", b'1,"x\n', "line 4: its quotes"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_record_stops_a_file_until_skipped(name, good, bad, message, tmp_path, learn):
    (tmp_path / name).write_bytes(b"n,t\n" * name.endswith("csv") + good * 2 + bad + good)
    format = RecordFormat(field=None if name == "a.txt" else "t", max_bytes=100_000)
    for _ in range(2):
        with pytest.raises(SourceError, match=f"{name}, {message}.*skip_bad"):
            learn(FileSource(tmp_path / name, format=format))
        assert counts_of(Word2Vec.load(tmp_path / "m.w2v")) == {"one": 2}
    assert counts_of(learn(FileSource(tmp_path / name, format=format), skip_bad=True)) == {"one": 3}


@pytest.mark.parametrize("lines", [3, 100_000])
def test_a_wrong_field_fails_and_keeps_its_position(lines, tmp_path, learn):
    (tmp_path / "a.jsonl").write_text('{"text": "one more"}\n' * lines)
    with pytest.raises(SourceError, match="all .* records were passed over.*line 1.*'text'"):
        learn(
            FileSource(tmp_path / "a.jsonl", format=RecordFormat(field="body"), follow=lines > 3),
            skip_bad=True,
        )
    assert counts_of(
        learn(FileSource(tmp_path / "a.jsonl", format=RecordFormat(field="text")))
    ) == {"one": lines, "more": lines}
    append(tmp_path / "a.jsonl", '{"text": "two"}\n')
    assert "two" in learn(FileSource(tmp_path / "a.jsonl")).wv  # The field is remembered.


def test_unreadable_sources_are_named(tmp_path, learn):
    (tmp_path / "a.csv").write_text("id,body\n1,x\n")
    (tmp_path / "a.gz").write_bytes(gzip.compress(os.urandom(5000).hex(" ").encode())[:-50])
    for name, format, message in (
        ("*.txt", {}, "no file matches"),
        ("a.csv", {}, "`field`"),
        ("a.csv", {"field": "text"}, "no column 'text'.*id,body"),
        ("a.gz", {}, "a.gz cannot be read"),
    ):
        with pytest.raises(SourceError, match=message):
            learn(FileSource(tmp_path / name, format=RecordFormat(**format)))


@pytest.mark.parametrize("kind", ["txt", "csv"])
@pytest.mark.parametrize("seed", range(6))
def test_any_writes_rotations_and_restarts_teach_each_line_once(
    kind, seed, tmp_path, learn, monkeypatch
):
    rng, log, written = random.Random(seed), tmp_path / f"app.{kind}", 0
    monkeypatch.setattr(framing, "BATCH_BYTES", rng.choice([300, 5000]))
    head = "n,text\n" * (kind == "csv")
    log.write_text(head)
    (tmp_path / f"app.{kind}.1").write_text(f"{head}from,before\n")
    pattern, format = (
        rng.choice([log, tmp_path / f"*.{kind}"]),
        RecordFormat(field="text" if head else None),
    )
    learn(FileSource(pattern, format=format))
    for _ in range(60):
        action = rng.choice(["write", "write", "rename", "copy", "compress", "learn"])
        rotated = sorted(
            tmp_path.glob(f"app.{kind}.*"), key=lambda path: -int(path.name.split(".")[2])
        )
        if action == "write":
            count = rng.choice([1, 5, 300])
            append(log, "".join(f',"id{written + i}\n"\n' for i in range(count)))
            written += count
        elif action in ("rename", "copy"):
            for path in rotated:
                _, _, number, *rest = path.name.split(".")
                path.rename(tmp_path / ".".join(["app", kind, str(int(number) + 1), *rest]))
            (shutil.move if action == "rename" else shutil.copy)(log, f"{log}.1")
            log.write_text(head)
        elif action == "compress" and rotated[-1].suffix != ".gz":
            (tmp_path / f"{rotated[-1].name}.gz").write_bytes(
                gzip.compress(rotated[-1].read_bytes())
            )
            rotated[-1].unlink()
        elif action == "learn":
            learn(FileSource(pattern, format=format))
    assert counts_of(learn(FileSource(pattern, format=format))) == {
        f"id{i}": 1 for i in range(written)
    }


def test_following(tmp_path, following, monkeypatch):
    monkeypatch.setattr(cursor, "PAUSE_SECONDS", 0.5)
    monkeypatch.setattr(troubles, "PAUSE_SECONDS", 0.5)
    log = tmp_path / "a.log"
    log.write_text("first\nhal")
    with following(FileSource(tmp_path / "*.log", follow=True)) as model:
        wait_until(lambda: "first" in model.wv)
        with log.open("ab", buffering=0) as writer:
            log.rename(tmp_path / "a.log-20270102")
            writer.write(b"f\n\xff poison\nlate unfinished")
        (tmp_path / "b.log").write_text("new\n")
        wait_until(lambda: "unfinished" in model.wv and "new" in model.wv)
    assert counts_of(model) == dict.fromkeys(["first", "half", "late", "unfinished", "new"], 1)


def test_truncation_in_the_middle_of_a_read(tmp_path):
    log, seen = tmp_path / "a.log", []
    log.write_text("".join(f"old{i}\n" for i in range(50_000)))
    source = FileSource(log, follow=True)
    source.start(None)
    for turn in range(20):
        seen += (block := source.read())
        if block:
            source.advance(len(block))
        if turn == 0:
            shutil.copy(log, f"{log}.1")
            log.write_text("".join(f"newer{i}\n" for i in range(50_000)))
    assert len(seen) == len(set(seen)) == 100_000


def test_a_copy_that_lacks_lines_already_read_is_not_new(tmp_path, learn):
    log = tmp_path / "a.log"
    log.write_text("".join(f"id{i}\n" for i in range(500)))
    shutil.copy(log, tmp_path / "copy")
    append(log, "discarded by copytruncate\n")
    learn(FileSource(log))
    (tmp_path / "copy").rename(f"{log}.1")
    log.write_text("")
    assert set(counts_of(learn(FileSource(log))).values()) == {1}


def test_files_that_begin_alike_are_told_apart(tmp_path, learn):
    (tmp_path / "in").mkdir()
    for name, lines in (("a", 900), ("b", 3), ("c", 2000)):
        (tmp_path / "in" / name).write_text("a banner\n" * 500 + f"a {name}\n" * lines)
    for _ in range(2):
        assert counts_of(learn(FileSource(tmp_path / "in"))) == {
            "banner": 1500,
            "a": 1500 + 2903 + 900,
            "b": 3,
            "c": 2000,
        }


def test_positions_stay_small_through_endless_rotation(tmp_path, learn):
    source, log = FileSource(tmp_path / "*.log", follow=True), tmp_path / "a.log"
    source.start(None)
    sizes = collections.deque(maxlen=200)
    for day in range(400):
        log.unlink(missing_ok=True)
        (log := tmp_path / f"day{day}.log").write_text(f"day {day}\n")
        while block := source.read():
            source.advance(len(block))
        sizes.append(len(json.dumps(source.position())))
    assert sizes[-1] < 1.05 * sizes[0]
