import json
import random
import subprocess
import sys

import pytest
from helpers import counts_of, wait_until

from onlinew2v import Word2Vec
from onlinew2v.stream import FileSource, RecordFormat, Session, SourceError
from onlinew2v.stream.records import parsing
from onlinew2v.stream.records.decoding import decode


def lines(path, records):
    with path.open("a") as file:
        file.writelines((r if type(r) is str else json.dumps(r)) + "\n" for r in records)
    return path


def test_every_record_is_accounted_for():
    chunk = [
        b'{"type": "post", "doc": {"text": "a b"}}',
        b'{"type": "like"}',
        b'{"type": "post", "doc": {"text": null}}',
        b"{",
        b" ",
        None,
        b'{"type": "post", "doc.text": ["c"], "score": NaN}',
        b'{"type": "post", "doc": {"text": 5}}',
        b"7",
    ]
    decoded = decode(chunk, RecordFormat(field="doc.text", where={"type": "post"}))
    assert dict(zip(decoded.indices, decoded.values, strict=True)) == {0: "a b", 6: ["c"]}
    assert decoded.filtered == [1]
    assert decoded.missing == [2]
    assert [index for index, _ in decoded.bad] == [3, 7, 8]


@pytest.mark.parametrize(
    ("wanted", "passing"),
    [("7", [0, 1, 2]), (7, [0, 1, 2]), ("true", [3]), (None, [4]), (["1", "0.5"], [5, 6])],
)
def test_where_compares_values_as_they_are_typed(wanted, passing):
    chunk = [json.dumps({"t": "a", "v": v}).encode() for v in (7, "7", 7.0, True, None, 1, 0.5)]
    assert list(decode(chunk, RecordFormat(field="t", where={"v": wanted})).indices) == passing


def test_long_runs_without_text_are_passed_over(tmp_path, caplog):
    quiet = [{"type": "ping"}] * 30_000
    path = lines(tmp_path / "a.jsonl", [{"text": None}, *quiet, {"text": "good film"}, *quiet])
    for passed_over in (60_001, 0):
        with Session(tmp_path / "m") as session:
            progress = session.learn(FileSource(path, format=RecordFormat(field="text")))
        assert progress.sources["files"].missing_records == passed_over
        assert (progress.bad_records, progress.stats.tokens) == (0, 2)
    assert caplog.text.count("a.jsonl, line 1: its field 'text' is null") == 1


def test_a_filter_that_nothing_passes_loses_nothing(tmp_path, learn):
    path = lines(tmp_path / "a.jsonl", [{"t": "a b", "type": "post"}])
    with pytest.raises(SourceError, match="`where` leaves it out, as its field 'type' is 'post'"):
        learn(FileSource(path, format=RecordFormat(field="t", where={"type": "Post"})))
    assert len(learn(FileSource(path, format=RecordFormat(field="t"))).wv) == 2


def test_a_filter_is_remembered_until_it_is_cleared(tmp_path, learn):
    for run, format in enumerate(
        [RecordFormat(field="t", where={"k": 1}), None, RecordFormat(where={})]
    ):
        path = lines(tmp_path / "a.jsonl", [{"t": f"k{k}run{run}", "k": k} for k in (1, 2)])
        model = learn(FileSource(path, format=format))
    assert set(model.wv) == {"k1run0", "k1run1", "k1run2", "k2run2"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.log", '{"level": "info", "msg": "a b"}', "fields 'level', 'msg'.*`field`"),
        ("a-json.log", '{"log": "a b", "stream": "stdout", "time": "0"}', "docker"),
        ("a.json", '[{"text": "good film"}]', r"array of objects.*jq -c '\.\[\]'"),
        ("a.json", '[\n  {"text": "good film"}\n]', "spans several lines"),
    ],
)
def test_json_of_the_wrong_shape_is_named(tmp_path, learn, name, content, cause):
    path = lines(tmp_path / name, [content])
    with pytest.raises(SourceError, match=f"{name}, line 1: .*{cause}"):
        learn(FileSource(path))
    assert learn(FileSource(path, format=RecordFormat("lines"))).stats.tokens


def test_a_log_may_hold_an_object_here_and_there(tmp_path, learn):
    path = lines(tmp_path / "a.log", [{"body": "sent"}, "one line", "another line"])
    assert "body" in learn(FileSource(path)).wv


def test_a_stray_file_of_objects_does_not_end_a_follower(tmp_path, following, caplog):
    (folder := tmp_path / "logs").mkdir()
    lines(folder / "a.log", ["one line"])
    with following(FileSource(folder, follow=True)) as model:
        wait_until(lambda: "one" in model.wv)
        lines(folder / "b.log", [{"key": "value"}] * 3)
        wait_until(lambda: "skipped" in caplog.text)
    assert set(model.wv) == {"one", "line"}


@pytest.mark.parametrize("item", ["word", "SKU-637", "/shop/item/5", "東"])
def test_a_run_of_single_items_names_grouping_and_learns_none(tmp_path, learn, item):
    path = lines(tmp_path / "a.jsonl", [{"user": i % 9, "sku": item} for i in range(1500)])
    with pytest.raises(SourceError, match="`group_by`"):
        learn(FileSource(path, format=RecordFormat(field="sku")))
    assert Word2Vec.load(tmp_path / "m.w2v").stats.tokens == 0
    model = learn(FileSource(path, format=RecordFormat(field="sku", group_by="user")))
    assert counts_of(model) == {item: 1500}


def test_a_seasoned_log_may_repeat_one_word(tmp_path, learn):
    learn(FileSource(lines(tmp_path / "a.log", ["a line"] * 3000)))
    assert learn(FileSource(lines(tmp_path / "a.log", ["ping"] * 2000))).frequency("ping") == 2000


def test_the_options_can_be_imported_without_numba():
    code = "import sys, onlinew2v.cli.sources; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("event", "field", "meant"),
    [({"doc": {"text": "a b"}}, "body", "doc.text"), ({"Text": "a", "n": 1}, "txt", "Text")],
)
def test_a_follower_stops_at_a_mistyped_field(tmp_path, learn, event, field, meant):
    path = lines(tmp_path / "a.jsonl", [event] * 20)
    with pytest.raises(SourceError, match=f"is '{meant}' meant"):
        learn(FileSource(path, follow=True, format=RecordFormat(field=field)))
    assert learn(FileSource(path, format=RecordFormat(field=meant))).stats.sentences == 20


def test_a_follower_waits_for_its_first_text(tmp_path, following, caplog):
    path = lines(tmp_path / "a.jsonl", [{"type": "ping", "at": "2027-01-04 09:00"}] * 200)
    with following(FileSource(path, follow=True, format=RecordFormat(field="text"))) as model:
        wait_until(lambda: "so far nothing is learned" in caplog.text)
        lines(path, [{"text": "at last"}])
        wait_until(lambda: "last" in model.wv)


def test_plain_lines_ignore_a_remembered_field():
    assert decode([b'{"t": "a b"}'], RecordFormat("lines", "t")).values == ['{"t": "a b"}']


@pytest.mark.parametrize("field", ["text", "doc.text", "0", 'a"b', "doc..text"])
@pytest.mark.parametrize("seed", range(4))
def test_a_chunk_of_plain_texts_is_read_as_any_other_is(field, seed):
    """A blank record sends a chunk the general way, and is no record itself."""
    rng, format = random.Random(seed), RecordFormat(field=field)
    texts = ["a b", "é\n\ud83d\ude00", " ", "\ud800", "", None, 5, ["a"], {"text": "a"}]
    others = [b"1", b"1e999", b"NaN", b'"\xff"', b'"\\x"', b"[[{}]]", b"01", b'"\\udc00"', b'"\t"']
    quick = 0
    for _ in range(300):
        event = rng.choice(texts[:3] * 3 + texts)
        for key in reversed(field.split(".") if rng.random() < 0.8 else [field]):
            event = {key: event}
        other = b', "other": ' + rng.choice(others[:1] * 5 + others) + b"}"
        record = json.dumps(event).encode()[:-1] + other + rng.choice([b"", b"\r\n", b"\n", b" x"])
        assert decode([record], format).values == decode([record, b""], format).values, record
        quick += parsing.texts_in([record], field, format.for_name("")) is not None
    assert (quick > 20) == (field != 'a"b')
