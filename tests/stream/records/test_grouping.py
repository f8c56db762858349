import collections
import dataclasses
import datetime
import itertools
import json
import random
import time

import msgpack
import numpy as np
import pytest
from helpers import counts_of, invoke, wait_until

from onlinew2v import SentenceError, SettingsError, Word2Vec
from onlinew2v.stream import FileSource, RecordFormat, group_events
from onlinew2v.stream.records.decoding import decode
from onlinew2v.stream.records.grouping import Grouper

FIELDS = {"field": "sku", "group_by": "user"}


def clicks(count, seed, users=12):
    rng, now = random.Random(seed), 0
    return [
        {"user": rng.randrange(users), "sku": f"S-{i}", "at": (now := now + rng.randrange(4))}
        for i in range(count)
    ]


def plainly_grouped(events, max_gap, max_length):
    sequences, last = [], {}
    for event in sorted(events, key=lambda event: event["at"]):
        sequence, at = last.get(event["user"], (None, 0))
        if sequence is None or event["at"] - at > max_gap or len(sequence) == max_length:
            sequences.append(sequence := [])
        sequence.append(event["sku"])
        last[event["user"]] = sequence, event["at"]
    return sorted(sequences)


def write(path, events):
    with path.open("a") as file:
        file.writelines(json.dumps(event) + "\n" for event in events)
    return path


@pytest.mark.parametrize("seed", range(10))
def test_sequences_are_those_of_a_plain_loop(seed):
    events, limits = clicks(600, seed), {"max_gap": 10 + 5 * seed, "max_length": 2 + seed}
    if seed % 2:  # As from partitions that are read one after another.
        events.sort(key=lambda event: event["at"] % 3)
    room = 10_000 if seed % 2 else 400
    found = group_events(events, **FIELDS, time_field="at", max_open_events=room, **limits)
    assert sorted(found) == plainly_grouped(events, **limits)


@pytest.mark.parametrize("seed", range(5))
def test_chunks_and_restarts_change_nothing(seed):
    rng, events = random.Random(seed), clicks(1000, seed, users=80)
    options = FIELDS | {"time_field": "at", "max_gap": 200, "max_length": 5, "max_open_events": 60}
    format, found, start = RecordFormat(**options), [], 0
    grouper = Grouper(format)
    while start < len(events):
        found += grouper.add(decode(events[start : (start := start + rng.randint(1, 90))], format))
        assert len(grouper) < 60
        saved = msgpack.unpackb(msgpack.packb(grouper.snapshot()))
        found += (grouper := Grouper(format)).restore(saved)
    found += grouper.flush()
    assert found == list(group_events(events, **options))
    assert sorted(itertools.chain(*found)) == sorted(event["sku"] for event in events)


def test_long_tokens_use_up_the_room_and_cuts_are_counted(caplog):
    grouper = Grouper(format := RecordFormat(**FIELDS, max_open_events=100))
    for user in range(50):
        grouper.add(decode([{"user": user, "sku": "x" * 1000}], format))
        assert len(grouper) <= 6
    assert grouper.cut_sequences == 50 - len(grouper)
    assert caplog.text.count("`max_open_events`") == 1


def test_a_wrong_clock_ends_no_other_sequence():
    grouper, now = Grouper(format := RecordFormat(**FIELDS, time_field="at")), time.time()
    times = [now - 5000, now - 60, now + 1e8]
    grouper.add(decode([{"user": i, "sku": i, "at": at} for i, at in enumerate(times)], format))
    assert grouper.expire(1) == [["0"]]


@pytest.mark.parametrize(
    "spell",
    [
        lambda at: at,
        lambda at: at * 1000,
        lambda at: at * 10**9,
        lambda at: str(at * 1000),
        lambda at: int(time.strftime("%Y%m%d%H%M%S", time.gmtime(at))),
        lambda at: time.strftime("%Y%m%d%H%M", time.gmtime(at)),
        lambda at: time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(at)),
        lambda at: time.strftime("%Y-%m-%dT%H:%M:%S+01:00[Europe/Paris]", time.gmtime(at)),
        lambda at: np.datetime64(at, "s"),
        lambda at: datetime.datetime.fromtimestamp(at, datetime.UTC),
        lambda at: time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(at)),
        lambda at: time.strftime("%Y-%m-%dT%H:%M:%S.123456789Z", time.gmtime(at)),
    ],
)
def test_ways_to_write_a_time(spell):
    events = [{"user": 1, "sku": at, "at": spell(1_700_000_000 + at)} for at in (0, 1700, 3600)]
    assert list(group_events(events, **FIELDS, time_field="at")) == [["0", "1700"], ["3600"]]


def test_values_are_tokens_as_they_are():
    items = ["SKU-637", "Red Shoes", 0, 2**70, 7.0, np.int64(8), ["a", 9], "\ud800", None, ""]
    users = itertools.cycle([5, "5", 5.0])
    (found,) = group_events([{"user": next(users), "sku": item} for item in items], **FIELDS)
    assert found == ["SKU-637", "Red Shoes", "0", str(2**70), "7", "8", "a", "9", "\ud800"]


def test_events_of_any_shape():
    named = collections.namedtuple("named", "user sku")
    slotted = dataclasses.make_dataclass("slotted", ["user", "sku"], slots=True)
    events = [named(1, "a"), slotted(1, "b"), b'{"user": 1, "sku": "c"}']
    assert list(group_events(events, **FIELDS)) == [["a", "b", "c"]]
    assert list(group_events([(1, "a"), [1, "b"]], field="1", group_by="0")) == [["a", "b"]]


@pytest.mark.parametrize("item", [1.5, True, {"id": 1}, "x" * 70_000], ids=lambda x: type(x))
def test_what_came_before_a_bad_event_is_learned(item):
    model, events = Word2Vec(min_count=1), [{"user": 1, "sku": sku} for sku in ("a", "b", item)]
    with pytest.raises(SentenceError, match="event 2: its field 'sku' is no token"):
        model.learn_many(group_events(events, **FIELDS))
    assert counts_of(model) == {"a": 1, "b": 1}


def test_a_mistyped_field_is_an_error():
    with pytest.raises(SentenceError, match="no field 'usr', only 'user', 'sku'"):
        list(group_events(clicks(5, 0), field="sku", group_by="usr"))


def test_a_live_iterable_gives_sequences_before_its_end():
    events = ({"user": at, "sku": at, "at": at * 5000} for at in itertools.count())
    assert next(group_events(events, **FIELDS, time_field="at", follow=True)) == ["0"]


def test_open_sequences_outlive_a_run(tmp_path, following, learn):
    path, reports = write(tmp_path / "a.jsonl", [{"user": "lovelace", "sku": "A"}]), []
    source = FileSource(path, follow=True, format=RecordFormat(**FIELDS))
    with following(source, on_progress=reports.append) as model:
        wait_until(lambda: reports and reports[-1].sources["files"].open_events)
    assert model.stats.tokens == 0
    assert b"lovelace" not in (tmp_path / "m.w2v").read_bytes()
    model = learn(FileSource(write(path, [{"user": "lovelace", "sku": "B"}])))
    assert counts_of(model) == {"A": 1, "B": 1}
    assert model.stats.sentences == 1


def test_a_quiet_key_is_learned_while_following(tmp_path, following):
    path = write(tmp_path / "a.jsonl", [{"user": 1, "sku": "A"}, {"user": 1, "sku": "B"}])
    format = RecordFormat(**FIELDS, max_gap=0.2)
    with following(FileSource(path, follow=True, format=format)) as model:
        wait_until(lambda: len(model.wv) == 2)


def test_the_flags_on_a_table(tmp_path):
    rows = [
        "Kind;User;SKU;At",
        "buy;1;A-1;0",
        "view;1;B;1",
        "cart;2;C;2",
        "buy;1;D;3",
        "buy;1;E;99",
    ]
    (tmp_path / "a.csv").write_text("\r\n".join(rows) + "\r\n", "utf-8-sig")
    flags = "--field sku --group-by user --time-field at --max-gap 9 --min-count 1"
    flags += " --where kind=buy --where kind=cart"
    invoke("train", str(tmp_path / "a.csv"), "-m", str(tmp_path / "m"), *flags.split())
    model = Word2Vec.load(tmp_path / "m")
    assert set(model.wv) == {"A-1", "C", "D", "E"}
    assert model.stats.sentences == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"group_by": "@key"}, "only Kafka"),
        ({"group_by": "user"}, "`field`"),
        ({"field": "sku", "max_gap": 5}, "without `group_by`"),
        ({**FIELDS, "kind": "lines"}, "no fields"),
        ({"field": "sku", "group_by": "sku"}, "must differ"),
        ({**FIELDS, "max_length": 1}, "`max_length`"),
    ],
)
def test_options_that_cannot_work(learn, options, cause):
    with pytest.raises(SettingsError, match=cause):
        learn(FileSource(__file__, format=RecordFormat(**options)))


def test_an_unlikely_time_is_reported(caplog):
    list(group_events([{"user": 1, "sku": 1, "at": 46085.4}], **FIELDS, time_field="at"))
    assert "read as about 1970-01-01T12:48" in caplog.text


def test_a_row_is_not_taken_for_one_item():
    decoded = decode([b"17,SKU-2,view", b"Shoes, red"], RecordFormat(group_by="@key"), [b"1", b"1"])
    assert decoded.values == ["Shoes, red"]
    assert "table's row" in decoded.bad[0][1]
