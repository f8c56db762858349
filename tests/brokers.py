"""Kafka brokers for the tests: the node that scripts/kafka_broker.py runs, or librdkafka's mock."""

import ctypes
import os
import runpy
import uuid
from pathlib import Path

import confluent_kafka
import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic
from peers import go_without

SCRIPT = runpy.run_path(str(Path(__file__).parent.parent / "scripts" / "kafka_broker.py"))
NODE_FOLDER = os.environ.get(SCRIPT["VARIABLE"])


class Broker:
    """The broker at an address, or else a new mock cluster on loopback."""

    def __init__(self, address=None, is_mock=False):
        self.is_mock = is_mock or address is None
        where = {"bootstrap.servers": address} if address else {"test.mock.num.brokers": 1}
        self.producer = Producer(
            where | {"log_level": 0, "linger.ms": 1, "message.max.bytes": 10_000_000}
        )
        broker = next(iter(self.producer.list_topics(timeout=30).brokers.values()))
        self.address = address or f"{broker.host}:{broker.port}"
        self.admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})

    def new_topic(self, name=None, partitions=4, **config):
        """The mock makes a topic on first mention, always with four partitions."""
        from helpers import wait_until

        name = name or f"test-{uuid.uuid4().hex[:12]}"
        if not self.is_mock:
            config = {key.replace("_", "."): value for key, value in config.items()}
            self.admin.create_topics([NewTopic(name, partitions, config=config)])[name].result()
        wait_until(lambda: self.producer.list_topics(name, timeout=30).topics[name].partitions)
        return name

    def send(self, topic, values, partition=None, **options):
        for index, value in enumerate(values):
            place = index % 4 if partition is None else partition
            self.producer.produce(topic, value, partition=place, **options)
        assert self.producer.flush(60) == 0


class MockCluster:
    """A mock cluster of several brokers that can be made sick, through librdkafka's C interface."""

    def __init__(self, brokers):
        found = list(Path(confluent_kafka.__file__).parents[1].glob("confluent*libs/librdkafka*"))
        if not found:
            pytest.skip("librdkafka is not in a Linux wheel")
        self._library = library = ctypes.CDLL(str(found[0]))
        library.rd_kafka_new.restype = library.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        self._client = ctypes.c_void_p(library.rd_kafka_new(0, None, None, 0))
        self._cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(self._client, brokers))
        self.address = self.call("cluster_bootstraps").decode()

    def call(self, name, *arguments):
        """Call rd_kafka_mock_<name>."""
        arguments = [each.encode() if isinstance(each, str) else each for each in arguments]
        return getattr(self._library, f"rd_kafka_mock_{name}")(self._cluster, *arguments)

    def close(self):
        self.call("cluster_destroy")
        self._library.rd_kafka_destroy(self._client)


@pytest.fixture
def mock_cluster():
    cluster = MockCluster(2)
    yield cluster
    cluster.close()


@pytest.fixture
def node():
    """Apache Kafka itself."""
    if NODE_FOLDER is None:
        go_without("this needs Apache Kafka: scripts/kafka_broker.py pytest -m kafka")
    return SCRIPT["Node"](NODE_FOLDER)


@pytest.fixture
def broker():
    """Apache Kafka if it is running, and otherwise the mock."""
    return Broker(NODE_FOLDER and SCRIPT["Node"](NODE_FOLDER).address())
