import logging
import signal
import subprocess
import sys

import pytest
from brokers import Broker
from confluent_kafka import Consumer, TopicPartition
from helpers import ROOT, counts_of, run, wait_until

from onlinew2v import SettingsError, Word2Vec
from onlinew2v.stream import KafkaSource, RecordFormat, SourceError
from onlinew2v.stream.sources import kafka


def words(prefix, count):
    return [f"{prefix}{i}" for i in range(count)]


def test_topics_are_learned_once_and_offsets_committed(broker, learn):
    first, second = broker.new_topic(), broker.new_topic()
    broker.send(first, [*words("a", 3000), None, ""])
    broker.send(second, words("b", 3))
    learn(KafkaSource(broker.address, first, second))
    broker.send(first, words("c", 6))
    for _ in range(2):
        model = learn(KafkaSource(broker.address, first, second))
        assert counts_of(model) == dict.fromkeys(
            words("a", 3000) + words("b", 3) + words("c", 6), 1
        )
    consumer = Consumer({"bootstrap.servers": broker.address, "group.id": "onlinew2v"})
    assert (
        sum(p.offset for p in consumer.committed([TopicPartition(first, i) for i in range(4)], 10))
        == 3008
    )
    consumer.close()


def test_latest_is_only_the_first_position(broker, learn):
    topic = broker.new_topic()
    for batch in ("old", "new"):
        broker.send(topic, words(batch, 8))
        model = learn(KafkaSource(broker.address, topic, start="latest"))
    assert set(model.wv) == set(words("new", 8))
    with pytest.raises(SettingsError, match="ISO time"):
        KafkaSource(broker.address, topic, start="yesterday")


def test_a_partition_added_later_is_read_from_its_beginning(broker, following, monkeypatch):
    topic, all_keys = broker.new_topic(), KafkaSource._keys_of
    broker.send(topic, ["early"], partition=3)
    # The mock cluster cannot add partitions, so one is hidden at first.
    monkeypatch.setattr(KafkaSource, "_keys_of", lambda *arguments: all_keys(*arguments)[:3])
    source = KafkaSource(broker.address, topic, follow=True, start="latest", refresh_every=0.1)
    with following(source) as model:
        wait_until(lambda: getattr(source, "_has_connected", False))
        monkeypatch.undo()
        wait_until(lambda: "early" in model.wv)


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
    assert counts_of(model) == {"a": 1, "b": 1} and caplog.text.count("skipped topic") == 3


def test_a_wrong_field_fails_quickly_and_keeps_its_position(broker, learn):
    topic = broker.new_topic()
    broker.send(topic, ['{"t": "a"}'] * 20)
    with pytest.raises(SourceError, match="20 bad records in a row"):
        learn(KafkaSource(broker.address, topic, format=RecordFormat(field="u"), follow=True))
    assert counts_of(learn(KafkaSource(broker.address, topic, format=RecordFormat(field="t")))) == {
        "a": 20
    }


def test_messages_lost_to_retention(learn):
    broker = Broker()  # The mock keeps 5 MiB of a partition.
    topic = broker.new_topic()
    learn(KafkaSource(broker.address, topic))
    broker.send(topic, ["a" + " " * 500_000] * 30, partition=0)
    with pytest.raises(
        SourceError, match=r"^(\d+) messages of .*/0 were deleted.*--accept-gap"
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
    with pytest.raises(SourceError, match="recreated.*8 offsets.*--accept-gap"):
        learn(KafkaSource(new.address, "events"))
    model = learn(KafkaSource(new.address, "events", accept_gap=True))
    assert counts_of(model) == dict.fromkeys(words("old", 8) + words("new", refilled), 1)


def test_an_outage_is_reported_and_ridden_out(following, caplog, monkeypatch, tmp_path):
    monkeypatch.setattr(kafka, "_REQUEST_SECONDS", 0.5)
    code = (
        "from brokers import Broker; broker = Broker(); print(broker.address, flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code],
        cwd=ROOT / "tests",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as cluster:
        try:
            broker = Broker(cluster.stdout.readline().strip())
            broker.send("events", words("a", 8))
            with following(
                KafkaSource(broker.address, "events", follow=True, refresh_every=0.2),
                checkpoint_every=0.1,
            ) as model:
                wait_until(lambda: len(model.wv) == 8)
                cluster.send_signal(signal.SIGSTOP)
                wait_until(lambda: "unreachable" in caplog.text)
                assert len(Word2Vec.load(tmp_path / "m.w2v").wv) == 8
                cluster.send_signal(signal.SIGCONT)
                broker.send("events", words("b", 8))
                wait_until(lambda: len(model.wv) == 16 and "is back" in caplog.text)
        finally:
            cluster.kill()
    assert set(counts_of(model).values()) == {1}


def test_secrets_reach_neither_checkpoint_nor_log(broker, tmp_path, learn, caplog):
    topic, properties = broker.new_topic(), tmp_path / "client.properties"
    broker.send(topic, ["a"])
    properties.write_text("\ufeff# note\r\n\r\nsasl.password = hunter2=\r\ndebug=conf\r\n")
    with caplog.at_level(logging.DEBUG, "onlinew2v"):
        learn(KafkaSource(broker.address, topic, config=kafka.read_properties(properties)))
    assert "sasl.password" in caplog.text and "hunter2" not in caplog.text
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
        assert "error:" in result.stderr and "hunter2" not in result.stderr
