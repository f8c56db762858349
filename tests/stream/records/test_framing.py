import csv
import io
import json
import os
import random

import pytest
from file_readers import Trainer, append, once

from onlinew2v.stream import FileSource, PipeSource, RecordFormat, SourceError
from onlinew2v.stream.records.ending import Ending
from onlinew2v.stream.records.framing import Framer
from onlinew2v.stream.sources.files import cursor
from onlinew2v.stream.sources.files.identity.content import Content

TEXT = RecordFormat(field="text")


def framed(data, format, sizes):
    """The records of bytes that a writer gives in pieces of these sizes."""
    framer, records, file = Framer(format, "a"), [], io.BytesIO(data)
    while piece := file.read(next(sizes)):
        records += framer.take(piece, Ending.WRITING) or ()
    return [record for record in [*records, *(framer.take(b"", Ending.CLOSED) or ())] if record]


def sizes(seed):
    rng = random.Random(seed)
    return iter(lambda: rng.choice([1, 7, 300]), None)


@pytest.mark.parametrize("delimiter", ",\t;")
@pytest.mark.parametrize("seed", range(5))
def test_what_the_csv_module_writes_is_read_however_it_arrives(delimiter, seed):
    rng, file = random.Random(seed), io.StringIO()
    cells = ["x" + "".join(rng.choices('ab "\n,;', k=rng.randrange(9))) for _ in range(60)]
    csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *enumerate(cells)])
    assert framed(file.getvalue().encode(), RecordFormat("csv", "text"), sizes(seed)) == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["first", '"never closed', "third", "fourth"],
        ['"one', 'two"', "three"],
        ['"one', "two", '3"'],
        ['"quoted" word', "two"],
    ],
)
def test_stray_quotes_in_a_followed_tsv_are_text(cells, tmp_path):
    append(tmp_path / "a.tsv", "id\ttext\n" + "".join(f"1\t{cell}\n" for cell in cells))
    assert Trainer(tmp_path, format=TEXT).start().catch_up() == once(*cells)


def test_a_stray_quote_does_not_stall_a_csv_whose_writer_never_pauses(tmp_path, monkeypatch):
    monkeypatch.setattr(cursor, "PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(Content, "quiet_seconds", lambda *_, **__: 0.0)
    append(tmp_path / "a.csv", 'id,text\n1,"stray\n')
    trainer, rows = Trainer(tmp_path, format=TEXT).start(), 0
    while not trainer.words:
        append(tmp_path / "a.csv", "2,row\n")
        rows += 1
        trainer.step()
    assert trainer.words == {"BAD": 1, "row": rows}


@pytest.mark.parametrize(
    "table",
    [
        "Text,,\n,,\nid,author,text\n7,bob,one\n8,eve,two\n",
        '"id",Text\n1,one\n\ufeff"id",Text\n2,two\n',
    ],
)
def test_titles_and_repeated_headers_are_no_records(table, tmp_path):
    append(tmp_path / "a.csv", table)
    assert Trainer(tmp_path, format=TEXT).run() == once("one two")


def test_zeros_in_the_middle_of_a_log_never_become_words(tmp_path):
    wide = "wide line\n".encode("utf-16-le")
    (tmp_path / "a.log").write_bytes(b"one\ntwo" + bytes(4096) + b"three\n" + wide * 2 + b"four\n")
    assert Trainer(tmp_path).run() == once("one two three four") | {"BAD": 2}


@pytest.mark.parametrize(
    ("name", "start", "row"),
    [
        ("a.csv", "id,text,more\n1,one,x\n", "2,two three,x\n"),
        ("a.csv", "id,text\n1,one\n", '2,"two\nthree"\n'),
        ("a.csv", "id,text\n1,one\n", "2,two three\n"),
        ("a.jsonl", '{"text": "one"}\n', '{"text": "two thrée"}\n'),
    ],
)
def test_a_row_cut_anywhere_is_learned_whole_and_once(name, start, row, tmp_path):
    path, data = tmp_path / name, row.encode()
    path.write_text(start + row)
    expected = Trainer(path, format=TEXT).run()
    for cut in range(1, len(data)):
        path.write_text(start)
        (trainer := Trainer(path, format=TEXT)).run()
        for part in (data[:cut], data[cut:]):
            with path.open("ab") as file:
                file.write(part)
            trainer.run()
        assert trainer.words == expected, cut


@pytest.mark.parametrize(
    ("name", "start", "fragments"),
    [("a.txt", "one tw", "tw"), ("a.txt", "one two", ""), ("a.csv", "id,text\n1,one tw", "tw")],
)
def test_a_last_line_that_was_taken_for_whole_gives_only_its_rest(name, start, fragments, tmp_path):
    append(path := tmp_path / name, start)
    (trainer := Trainer(path, format=TEXT if name == "a.csv" else None)).run()
    append(path, "o" * bool(fragments) + " three\n" + "2," * (name == "a.csv") + "four\n")
    assert trainer.run() == once("one two three four", fragments)


def test_a_writer_may_pause_in_a_file_with_a_date_in_its_name(tmp_path):
    append(path := tmp_path / "events.jsonl.2027-01-04", '{"text":"one"}\n{"text":"tw')
    os.utime(path, (1e9, 1e9))
    trainer = Trainer(path).start()
    trainer.catch_up()
    append(path, 'o"}\n')
    assert trainer.catch_up() == once('{"text":"one"} {"text":"two"}')


def test_a_finished_file_in_a_followed_folder_needs_no_last_newline(tmp_path):
    append(tmp_path / "a.txt", "one\ntwo")
    os.utime(tmp_path / "a.txt", (1e9, 1e9))
    assert Trainer(tmp_path).start().catch_up() == once("one two")


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_names_the_encoding(codec, tmp_path):
    data = "\ufeff\ncafé one\r\ntwo\r\n".encode(codec)
    trainer = Trainer(tmp_path).start()
    for size in range(len(data) + 1):
        with open(tmp_path / "a.log", "ab") as file:
            file.write(data[max(size - 1, 0) : size])
        trainer.catch_up()
    assert trainer.words == once("café one two")


def test_a_pipe_is_decoded_like_a_file(tmp_path, learn):
    (tmp_path / "a").write_bytes("café one\n".encode("utf-16"))
    assert set(learn(PipeSource(str(tmp_path / "a"))).wv) == {"café", "one"}
    (tmp_path / "a").write_bytes("café one\n".encode("utf-16-le"))
    with pytest.raises(SourceError, match="UTF-16.*`encoding`"):
        learn(PipeSource(str(tmp_path / "a")))


def container_log(kind, parts):
    if kind == "cri":
        return "".join(f"2027-01-04T09:00:00Z {at} {tag} {text}\n" for at, tag, text in parts)
    entries = ({"log": text + "\n" * (tag == "F"), "stream": at} for at, tag, text in parts)
    return "".join(json.dumps(entry) + "\n" for entry in entries)


@pytest.mark.parametrize("kind", ["docker", "cri"])
def test_split_messages_are_joined_wherever_a_run_ends(kind, tmp_path):
    parts = [
        ("stdout", "F", "first"),
        ("stdout", "P", "sp"),
        ("stderr", "P", "warn"),
        ("stdout", "P", "l"),
        ("stderr", "F", "ing\rbar"),
        ("stdout", "F", "it message"),
        ("stdout", "F", ""),
    ]
    text = container_log(kind, parts)
    for cut in range(1, len(text), 5):
        (path := tmp_path / "0.log").write_text(text[:cut], newline="")
        (trainer := Trainer(path, format=RecordFormat(kind))).run()
        append(path, text[cut:])
        assert trainer.run() == once("first warning bar split message"), cut


@pytest.mark.parametrize("kind", ["docker", "cri"])
def test_a_field_is_taken_from_a_containers_message(kind, tmp_path, learn):
    parts = [("stdout", "P", '{"msg": "two wo'), ("stdout", "F", 'rds"}')]
    append(tmp_path / "0.log", container_log(kind, parts) + "something else\n")
    model = learn(FileSource(tmp_path / "0.log", format=RecordFormat(kind, "msg")), skip_bad=True)
    assert set(model.wv) == {"two", "words"}


def test_a_message_that_is_never_finished_holds_up_nothing():
    text = container_log("cri", [("stdout", "P", "cut"), *[("stderr", "F", "more")] * 1500])
    chunk = Framer(RecordFormat("cri"), "a").take(text.encode(), Ending.WRITING)
    assert sorted(chunk) == [b"cut", *[b"more"] * 1500]
