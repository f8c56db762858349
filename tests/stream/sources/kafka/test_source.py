import collections
import json
import logging
import shutil
import socket

import pytest
from brokers import Broker
from confluent_kafka import Consumer, TopicPartition
from helpers import ROOT, counts_of, run, wait_until

from onlinew2v import SettingsError, Word2Vec
from onlinew2v.stream import KafkaSource, RecordFormat, Session, SourceError
from onlinew2v.stream.sources import kafka
from onlinew2v.stream.sources.kafka import clients


def words(prefix, count):
    return [f"{prefix}{i}" for i in range(count)]


def committed(broker, group, topic):
    consumer = Consumer({"bootstrap.servers": broker.address, "group.id": group})
    found = consumer.committed([TopicPartition(topic, number) for number in range(4)], 30)
    consumer.close()
    return sum(max(each.offset, 0) for each in found)


def test_topics_are_learned_once(broker, learn):
    first, second = broker.new_topic(), broker.new_topic()
    broker.send(first, [*(f"{word} sent" for word in words("a", 3000)), None, ""])
    broker.send(second, [*words("b", 3), "two\nlines"])
    learn(KafkaSource(broker.address, first, second))
    broker.send(first, words("c", 6))
    once = [*words("a", 3000), *words("b", 3), *words("c", 6), "two", "lines"]
    for _ in range(2):
        model = learn(KafkaSource(broker.address, first, second))
        assert counts_of(model) == dict.fromkeys(once, 1) | {"sent": 3000}


def test_each_model_commits_to_a_lasting_group_of_its_own(broker, tmp_path):
    topic, groups = broker.new_topic(), []
    committed(broker, "warm-up", topic)  # A new broker makes its topic of offsets on first use.
    for name in ("one", "other", "one"):
        broker.send(topic, ["a b"] * 4)
        with Session(tmp_path / name) as session:
            session.learn(source := KafkaSource(broker.address, topic))
        groups.append(source.position()["group"])
    assert groups[0] == groups[2]
    assert [committed(broker, group, topic) for group in groups[:2]] == [12, 8]


def test_positions_of_format_version_1_resume_exactly(tmp_path):
    broker = Broker()
    for i in range(28):
        value = json.dumps({"text": f"message{i} was sent"})
        broker.send("fixture", [value], partition=i % 4, timestamp=1_700_000_000_000 + i)
    shutil.copy(ROOT / "tests/fixtures/version_1/kafka.checkpoint", tmp_path / "m")
    with Session(tmp_path / "m") as session:
        session.learn(KafkaSource(broker.address, "fixture"))
    expected = dict.fromkeys(words("message", 28), 1) | {"was": 28, "sent": 28}
    assert counts_of(session.model) == expected


def test_single_items_are_refused_and_then_grouped_by_key(broker, learn):
    topic = broker.new_topic()
    for user in range(300):
        broker.send(topic, [f"SKU-{user % 7}"] * 5, partition=user % 4, key=f"user{user}")
    with pytest.raises(SourceError, match="each one word or id.*`group_by`"):
        learn(KafkaSource(broker.address, topic))
    model = learn(KafkaSource(broker.address, topic, format=RecordFormat(group_by="@key")))
    assert counts_of(model) == collections.Counter(f"SKU-{user % 7}" for user in [*range(300)] * 5)
    assert model.stats.sentences == 300


def test_message_times_end_sequences_across_partitions(broker, learn):
    topic, minute = broker.new_topic(), 60_000
    for partition, minutes in enumerate([[0, 40, 200], [20, 60], [220]]):
        for at in minutes:
            event = json.dumps({"user": 1, "sku": at})
            broker.send(topic, [event], partition, timestamp=1_700_000_000_000 + at * minute)
    format = RecordFormat(field="sku", group_by="user")
    assert learn(KafkaSource(broker.address, topic, format=format)).stats.sentences == 2


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"\0\0\0\0\7\x14some words", "Avro or Protobuf.*`schema_registry`"),
        (b"\x02\x14some words", "binary, not text"),
        (b'{"text": "some words", "id": 1}', "fields 'text', 'id'.*`field`"),
    ],
)
def test_what_is_not_text_is_refused_by_name(broker, learn, value, cause):
    broker.send(topic := broker.new_topic(), [value] * 8)
    with pytest.raises(SourceError, match=cause):
        learn(KafkaSource(broker.address, topic), skip_bad=True)


def test_framed_json_needs_no_registry(broker, learn):
    broker.send(topic := broker.new_topic(), [b'\0\0\0\0\7{"text": "framed words"}'])
    model = learn(KafkaSource(broker.address, topic, format=RecordFormat(field="text")))
    assert counts_of(model) == {"framed": 1, "words": 1}


def test_latest_is_only_the_first_position(broker, learn):
    topic = broker.new_topic()
    for batch in ("old", "new"):
        broker.send(topic, words(batch, 8))
        model = learn(KafkaSource(broker.address, topic, start="latest"))
    assert set(model.wv) == set(words("new", 8))
    with pytest.raises(SettingsError, match="ISO time"):
        KafkaSource(broker.address, topic, start="yesterday")


def test_poison_is_skipped_when_following_and_stops_a_finite_run(broker, learn, following, caplog):
    topic, format = broker.new_topic(), RecordFormat(field="t", max_bytes=100)
    broker.send(
        topic,
        ['{"t": "a"}', b"\xff", None, "{", f'{{"t": "{"x " * 100}"}}', '{"t": "b"}'],
        partition=1,
    )
    with pytest.raises(SourceError, match="partition 1, offset 1: byte 0xff"):
        learn(KafkaSource(broker.address, topic, format=format))
    with following(KafkaSource(broker.address, topic, format=format, follow=True)) as model:
        wait_until(lambda: "b" in model.wv)
    assert counts_of(model) == {"a": 1, "b": 1}
    assert caplog.text.count("skipped topic") == 3


def test_a_wrong_field_is_reported_and_keeps_its_position(broker, learn, following, caplog):
    topic, wrong = broker.new_topic(), RecordFormat(field="u")
    broker.send(topic, ['{"t": "a"}'] * 20)
    with pytest.raises(SourceError, match="all 20 records were passed over.*only 't'"):
        learn(KafkaSource(broker.address, topic, format=wrong))
    with following(KafkaSource(broker.address, topic, format=wrong, follow=True)):
        wait_until(lambda: "so far nothing is learned" in caplog.text)
    assert counts_of(learn(KafkaSource(broker.address, topic, format=RecordFormat(field="t")))) == {
        "a": 20
    }


def test_messages_lost_to_retention(learn):
    broker = Broker()  # The mock keeps 5 MiB of a partition.
    topic = broker.new_topic()
    learn(KafkaSource(broker.address, topic))
    broker.send(topic, ["a" + " " * 500_000] * 30, partition=0)
    with pytest.raises(
        SourceError, match=r"^(\d+) messages of .*/0 were deleted.*`accept_gap"
    ) as error:
        learn(KafkaSource(broker.address, topic))
    lost = int(str(error.value).split()[0])
    assert counts_of(learn(KafkaSource(broker.address, topic, accept_gap=True))) == {"a": 30 - lost}


@pytest.mark.parametrize("refilled", [4, 8, 40])
def test_a_recreated_topic(learn, refilled):
    old, new = Broker(), Broker()
    old.send("events", words("old", 8))
    new.send("events", words("new", refilled))
    learn(KafkaSource(old.address, "events"))
    with pytest.raises(SourceError, match="recreated.*8 offsets.*`accept_gap"):
        learn(KafkaSource(new.address, "events"))
    model = learn(KafkaSource(new.address, "events", accept_gap=True))
    assert counts_of(model) == dict.fromkeys(words("old", 8) + words("new", refilled), 1)


def test_one_truncated_partition_leaves_the_others_alone(learn):
    old, new = Broker(), Broker()
    for broker, count in ((old, 3), (new, 1)):
        for partition in range(4):
            sent = words(f"p{partition}m", count if partition == 0 else 3)
            broker.send("events", sent, partition, timestamp=1000)
    learn(KafkaSource(old.address, "events"))
    source = KafkaSource(new.address, "events", accept_gap=True)
    counts = counts_of(learn(source))
    assert {count for word, count in counts.items() if not word.startswith("p0")} == {1}
    assert source.health.losses == 1


@pytest.fixture
def two_brokers(mock_cluster, monkeypatch):
    """Partitions 0 to 2 of "events" are on the first broker, and partition 3 on the second."""
    monkeypatch.setattr(clients, "REQUEST_SECONDS", 1.0)
    mock_cluster.call("topic_create", "events", 4, 1)
    for partition in range(4):
        mock_cluster.call("partition_set_leader", "events", partition, 1 + partition // 3)
    Broker(mock_cluster.address, is_mock=True).send("events", words("a", 8))
    return mock_cluster


@pytest.mark.parametrize(
    ("sickness", "cause"),
    [
        (("partition_set_leader", "events", 3, -1), "it has no leader"),
        (("broker_set_host_port", 2, "127.0.0.1", None), "its leader is advertised at 127.0.0.1"),
    ],
)
def test_a_sick_partition_is_named_and_the_rest_is_read(
    two_brokers, learn, sickness, cause, tmp_path
):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        two_brokers.call(*(unused.getsockname()[1] if each is None else each for each in sickness))
        with pytest.raises(SourceError, match=f"^Kafka partition events/3 cannot be read: {cause}"):
            learn(KafkaSource(two_brokers.address, "events", patience=2))
    assert set(Word2Vec.load(tmp_path / "m.w2v").wv) == set(words("a", 8)) - {"a3", "a7"}


def test_a_busy_partition_does_not_keep_a_finite_run_waiting(two_brokers, learn):
    broker = Broker(two_brokers.address, is_mock=True)
    two_brokers.call("partition_set_leader", "events", 3, -1)
    with pytest.raises(SourceError, match="events/3"):
        learn(
            KafkaSource(two_brokers.address, "events", patience=0.5),
            on_step=lambda _: broker.send("events", ["still more"], partition=0),
        )


def test_a_partition_that_is_sick_at_first_still_starts_at_latest(two_brokers, following):
    two_brokers.call("partition_set_leader", "events", 3, -1)
    source = KafkaSource(two_brokers.address, "events", follow=True, start="latest")
    with following(source) as model:
        wait_until(lambda: not source.health.is_up)
        two_brokers.call("partition_set_leader", "events", 3, 1)
        wait_until(lambda: source.health.is_up)
        Broker(two_brokers.address, is_mock=True).send("events", ["new one"], partition=3)
        wait_until(lambda: "new" in model.wv)
    assert set(model.wv) == {"new", "one"}


def test_an_unknown_topic_is_named_and_the_other_is_read(broker, learn, tmp_path):
    broker.send(topic := broker.new_topic(), words("a", 8))
    with pytest.raises(SourceError, match="^Kafka topic 'absent' cannot be read: .*Unknown topic"):
        learn(KafkaSource(broker.address, "absent", topic))
    assert len(Word2Vec.load(tmp_path / "m.w2v").wv) == 8
    with pytest.raises(SourceError, match="'absent'"):
        learn(KafkaSource(broker.address, "absent", follow=True))


def test_an_outage_is_reported_and_ridden_out(two_brokers, following, caplog, tmp_path):
    source = KafkaSource(two_brokers.address, "events", follow=True, refresh_every=0.2)
    with following(source, checkpoint_every=0.1) as model:
        wait_until(lambda: len(model.wv) == 8)
        two_brokers.call("broker_set_down", -1)
        wait_until(lambda: "unreachable" in caplog.text)
        wait_until(lambda: len(Word2Vec.load(tmp_path / "m.w2v").wv) == 8)
        two_brokers.call("broker_set_up", -1)
        Broker(two_brokers.address, is_mock=True).send("events", words("b", 8))
        wait_until(lambda: len(model.wv) == 16 and source.health.is_up)
    assert "is back" in caplog.text
    assert set(counts_of(model).values()) == {1}


def test_secrets_reach_neither_checkpoint_nor_log(broker, tmp_path, learn, caplog):
    topic, properties = broker.new_topic(), tmp_path / "client.properties"
    broker.send(topic, ["a"])
    properties.write_text("\ufeff# note\r\n\r\nsasl.password = hunter2=\r\ndebug=conf\r\n")
    with caplog.at_level(logging.DEBUG, "onlinew2v"):
        learn(KafkaSource(broker.address, topic, config=kafka.read_properties(properties)))
    assert "sasl.password" in caplog.text
    assert "hunter2" not in caplog.text
    assert b"hunter2" not in (tmp_path / "m.w2v").read_bytes()
    for content in ("sasl.password hunter2", "sasl.password=hunter2\nsecurity.protocol=hunter2"):
        properties.write_text(content)
        result = run(
            "train",
            f"kafka://{broker.address}/{topic}",
            "--model",
            tmp_path / "m.w2v",
            "--kafka-config",
            properties,
            status=1,
        )
        assert "error:" in result.stderr
        assert "hunter2" not in result.stderr
