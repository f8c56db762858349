"""What only Apache Kafka itself can show. Run these under scripts/kafka_broker.py."""

import datetime
import signal
import subprocess
import sys
import time
import urllib.request

import pytest
from brokers import SCRIPT, Broker
from confluent_kafka import IsolationLevel, Producer, TopicPartition
from confluent_kafka import admin as api
from helpers import ROOT, counts_of, wait_until

from onlinew2v import Word2Vec
from onlinew2v.stream import KafkaSource, SourceError
from onlinew2v.stream.metrics import Metrics
from onlinew2v.stream.sources.kafka import clients
from onlinew2v.stream.sources.kafka.ledger import Mark

pytestmark = pytest.mark.usefixtures("node")


def words(prefix, count):
    return [f"{prefix}{i}" for i in range(count)]


def once(*groups):
    return {word: 1 for group in groups for word in group}


def finish(futures):
    return [future.result() for future in futures.values()]


def tls(node):
    return {"security.protocol": "SSL", "ssl.ca.location": str(node.certificate)}


def scram(node, password=SCRIPT["PASSWORD"]):
    login = {"sasl.username": SCRIPT["USER"], "sasl.password": password}
    return tls(node) | login | {"security.protocol": "SASL_SSL", "sasl.mechanism": "SCRAM-SHA-256"}


def allow(broker, kind, name, operation):
    rule = api.AclBinding(
        kind, name, "literal", f"User:{SCRIPT['USER']}", "*", operation, api.AclPermissionType.ALLOW
    )
    finish(broker.admin.create_acls([rule]))
    query = api.AclBindingFilter(kind, name, "literal", None, None, operation, "any")
    wait_until(lambda: broker.admin.describe_acls(query).result())


def transactional(broker, topic):
    producer = Producer({"bootstrap.servers": broker.address, "transactional.id": topic})
    producer.init_transactions(60)
    return producer


def transact(producer, topic, values, end):
    producer.begin_transaction()
    for value in values:
        producer.produce(topic, value, partition=0)
    producer.flush(60)
    if end:
        getattr(producer, f"{end}_transaction")(60)


def stable_offset(broker, topic):
    return broker_offset(broker, topic, api.OffsetSpec.latest())


def broker_offset(broker, topic, spec):
    asked = {TopicPartition(topic, 0): spec}
    return finish(broker.admin.list_offsets(asked, isolation_level=IsolationLevel.READ_COMMITTED))[
        0
    ].offset


def delete_before(broker, topic, offset):
    finish(broker.admin.delete_records([TopicPartition(topic, 0, offset)]))


def recreate(broker, topic, partitions=4):
    """Returns a broker whose producer knows nothing of the old topic."""
    finish(broker.admin.delete_topics([topic]))
    fresh = Broker(broker.address)
    fresh.new_topic(topic, partitions)
    return fresh


@pytest.fixture
def topic(broker):
    broker.send(name := broker.new_topic(), words("a", 8))
    return name


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(clients, "REQUEST_SECONDS", 2.0)


def test_tls(node, topic, learn):
    model = learn(KafkaSource(node.address("SSL"), topic, config=tls(node)))
    assert counts_of(model) == once(words("a", 8))


def test_scram_with_all_permissions(node, broker, topic, learn, caplog):
    allow(broker, "topic", topic, "read")
    allow(broker, "group", topic, "read")
    config = scram(node) | {"group.id": topic}
    model = learn(KafkaSource(node.address("SASL_SSL"), topic, config=config))
    assert counts_of(model) == once(words("a", 8))
    assert "authorization" not in caplog.text


@pytest.mark.parametrize(
    ("listener", "config", "follow", "cause"),
    [
        ("SASL_SSL", lambda node: scram(node, "wrong"), True, "invalid credentials"),
        ("SSL", lambda _: {"security.protocol": "SSL"}, True, "certificate verify failed"),
        ("PLAINTEXT", tls, False, "{address}: SSL handshake failed.*PLAINTEXT"),
        ("SSL", lambda _: {}, False, "{address}: Disconnected.*security.protocol=PLAINTEXT"),
        ("SASL_SSL", tls, False, "{address}: Disconnected.*security.protocol=SSL"),
        ("MISNAMED", lambda _: {}, False, "{nowhere}.*Connection refused"),
    ],
    ids=["password", "certificate", "tls-to-plain", "plain-to-tls", "no-login", "advertised"],
)
def test_a_connection_that_fails_gives_its_cause(
    node, topic, learn, impatient, listener, config, follow, cause
):
    address = node.address(listener)
    cause = cause.format(address=address, nowhere=node.address("NOWHERE"))
    with pytest.raises(SourceError, match=cause):
        learn(KafkaSource(address, topic, config=config(node), follow=follow, patience=0.5))


@pytest.mark.parametrize("follow", [False, True])
@pytest.mark.parametrize("may_describe", [False, True])
def test_no_permission_to_read_the_topic(node, broker, topic, learn, follow, may_describe):
    if may_describe:
        allow(broker, "topic", topic, "describe")
    source = KafkaSource(
        node.address("SASL_SSL"), topic, config=scram(node), follow=follow, patience=1000
    )
    with pytest.raises(SourceError, match=f"{topic}.*authorization failed.*READ"):
        learn(source)


def test_no_permission_for_the_group_costs_one_warning(node, broker, topic, following, caplog):
    allow(broker, "topic", topic, "read")
    source = KafkaSource(node.address("SASL_SSL"), topic, config=scram(node), follow=True)
    with following(source, checkpoint_every=0.01) as model:
        for round in range(5):
            broker.send(topic, [f"b{round} c"])
            wait_until(lambda: f"b{round}" in model.wv, seconds=30)  # noqa: B023
    (warning,) = [line for line in caplog.messages if "uthoriz" in line]
    assert "cannot be committed" in warning
    assert source.health.is_up


def test_only_committed_messages_are_learned(broker, learn):
    producer = transactional(broker, topic := broker.new_topic())
    for values, end in ((["a", "b"], "commit"), (["no"], "abort"), (["late"], None)):
        transact(producer, topic, values, end)
    wait_until(lambda: stable_offset(broker, topic) == 5)
    assert counts_of(learn(KafkaSource(broker.address, topic))) == once("ab")
    producer.commit_transaction(60)
    wait_until(lambda: stable_offset(broker, topic) == 7)
    assert counts_of(learn(KafkaSource(broker.address, topic))) == once("ab", ["late"])


def test_retention_that_passes_only_markers_loses_nothing(broker, learn, following):
    producer = transactional(broker, topic := broker.new_topic())
    transact(producer, topic, ["a"], "commit")
    transact(producer, topic, ["no"], "abort")
    wait_until(lambda: stable_offset(broker, topic) == 4)
    learn(KafkaSource(broker.address, topic))
    delete_before(broker, topic, 4)
    transact(producer, topic, ["b"], "commit")
    wait_until(lambda: stable_offset(broker, topic) == 6)
    with following(source := KafkaSource(broker.address, topic, follow=True)) as model:
        wait_until(lambda: "b" in model.wv and source.lag() == 0)
    assert counts_of(model) == once("ab")


def test_retention_that_passes_messages(broker, topic, learn):
    learn(KafkaSource(broker.address, topic))
    broker.send(topic, words("b", 5), partition=0)
    delete_before(broker, topic, 5)
    with pytest.raises(SourceError, match=f"^3 messages of {topic}/0 were deleted"):
        learn(KafkaSource(broker.address, topic))
    source = KafkaSource(broker.address, topic, accept_gap=True)
    assert counts_of(learn(source)) == once(words("a", 8), ["b3", "b4"])
    assert source.health.lost == 3


def test_compaction_of_the_last_message_learned(broker, learn):
    topic = broker.new_topic(
        partitions=1, cleanup_policy="compact", segment_ms=100, min_cleanable_dirty_ratio=0
    )
    broker.send(topic, ["old"], 0, key="k")
    learn(KafkaSource(broker.address, topic))
    broker.send(topic, ["new"], 0, key="k")
    fillers = iter(words("filler", 10_000))

    def is_compacted():
        broker.send(topic, [word := next(fillers)], 0, key=word)
        time.sleep(0.2)
        return broker_offset(broker, topic, api.OffsetSpec.for_timestamp(1)) > 0

    wait_until(is_compacted)
    counts = counts_of(learn(KafkaSource(broker.address, topic)))
    assert counts == once(["old", "new"], words("filler", int(next(fillers)[6:])))


def test_a_partition_added_later_is_read_from_its_beginning(broker, topic, following):
    source = KafkaSource(broker.address, topic, follow=True, start="latest", refresh_every=1)
    with following(source) as model:
        wait_until(lambda: source.lag() == 0 and len(source.position()) == 5)
        finish(broker.admin.create_partitions([api.NewPartitions(topic, 5)]))
        wait_until(lambda: len(broker.producer.list_topics(topic).topics[topic].partitions) == 5)
        broker.send(topic, ["early"], partition=4, timestamp=1000)
        wait_until(lambda: "early" in model.wv)
    assert counts_of(model) == once(["early"])


@pytest.mark.parametrize(("partitions", "refilled"), [(4, 4), (4, 40), (1, 3)])
def test_a_topic_recreated_between_runs(broker, topic, learn, partitions, refilled):
    learn(KafkaSource(broker.address, topic, start="latest" if refilled == 40 else "earliest"))
    known = [] if refilled == 40 else words("a", 8)
    recreate(broker, topic, partitions).send(
        topic, words("b", refilled), None if partitions > 1 else 0
    )
    with pytest.raises(SourceError, match="recreated.*`accept_gap"):
        learn(KafkaSource(broker.address, topic))
    model = learn(KafkaSource(broker.address, topic, accept_gap=True))
    assert counts_of(model) == once(known, words("b", refilled))


def test_a_topic_recreated_under_a_follower(broker, topic, following):
    source = KafkaSource(broker.address, topic, follow=True, accept_gap=True)
    with following(source) as model:
        wait_until(lambda: len(model.wv) == 8)
        recreate(broker, topic).send(topic, words("b", 40))
        wait_until(lambda: len(model.wv) == 48)
    assert counts_of(model) == once(words("a", 8), words("b", 40))
    assert source.health.losses > 0


def test_a_truncated_partition_goes_on_after_the_last_time_learned(broker):
    """One node cannot lose the end of its log, so the position is moved past the end instead."""
    topic = broker.new_topic(partitions=1)
    for word, at in (("old", 1000), ("older", 1001), ("new", 5000)):
        broker.send(topic, [word], 0, timestamp=1_700_000_000_000 + at)
    source = KafkaSource(broker.address, topic, accept_gap=True)
    source.start(None)
    position = source.position()
    source.close()
    mark = Mark(*position[f"{topic}/0"])._replace(offset=9, digest=1, time=1_700_000_002_000)
    source.start(position | {f"{topic}/0": list(mark)})
    assert wait_until(source.read) == [b"new"]
    source.close()


def test_start_with_a_time(broker, learn):
    topic, now = broker.new_topic(), time.time()
    for prefix, age in (("old", 7200), ("new", 60)):
        broker.send(topic, words(prefix, 6 if age > 60 else 3), timestamp=int((now - age) * 1000))
    start = datetime.datetime.fromtimestamp(now - 3600, datetime.UTC).isoformat()
    assert counts_of(learn(KafkaSource(broker.address, topic, start=start))) == once(
        words("new", 3)
    )


def test_a_message_of_five_megabytes(broker, topic, learn):
    broker.send(topic, ["word " * 1_000_000, "after"], partition=0)
    counts = counts_of(learn(KafkaSource(broker.address, topic)))
    assert counts == once(words("a", 8), ["after"]) | {"word": 1_000_000}


def test_a_frozen_broker_shows_in_the_metrics(node, broker, topic, following, impatient):
    metrics = Metrics(0)

    def shows(line):
        with urllib.request.urlopen(f"http://127.0.0.1:{metrics.port}/metrics") as answer:
            return line in answer.read().decode()

    source = KafkaSource(broker.address, topic, follow=True, refresh_every=0.5)
    with following(source, on_progress=metrics):
        wait_until(lambda: shows("onlinew2v_tokens_total 8.0"))
        node.process().suspend()
        try:
            wait_until(lambda: shows('onlinew2v_source_up{source="kafka"} 0.0'))
        finally:
            node.process().resume()
        wait_until(lambda: shows('onlinew2v_source_up{source="kafka"} 1.0'))
    metrics.close()


def test_a_broker_restart(node, broker, topic, following, tmp_path):
    source = KafkaSource(broker.address, topic, follow=True, refresh_every=1)
    with following(source) as model:
        wait_until(lambda: len(model.wv) == 8)
        node.stop(signal.SIGTERM)
        node.start()
        broker.send(topic, words("b", 8))
        wait_until(lambda: len(model.wv) == 16 and source.health.is_up)
    assert counts_of(Word2Vec.load(tmp_path / "m.w2v")) == once(words("a", 8), words("b", 8))


@pytest.mark.parametrize("scenario", ["transactions", "events"])
def test_kills(scenario):
    command = [sys.executable, ROOT / "scripts/crash_test_kafka.py", scenario, "--kills", "4"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
