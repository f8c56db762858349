"""Kafka brokers for the tests."""

import os
import uuid

import pytest


class Broker:
    """librdkafka's mock cluster on loopback, or the broker that ONLINEW2V_TEST_KAFKA names."""

    def __init__(self, address=None):
        from confluent_kafka import Producer

        self.is_mock = address is None
        where = {"test.mock.num.brokers": 1} if self.is_mock else {"bootstrap.servers": address}
        self.producer = Producer(where | {"log_level": 0, "linger.ms": 1})
        broker = next(iter(self.producer.list_topics(timeout=10).brokers.values()))
        self.address = address or f"{broker.host}:{broker.port}"

    def new_topic(self):
        """With four partitions, which the mock makes on first mention."""
        from confluent_kafka.admin import AdminClient, NewTopic

        name = f"onlinew2v-test-{uuid.uuid4().hex}"
        if not self.is_mock:
            admin = AdminClient({"bootstrap.servers": self.address})
            admin.create_topics([NewTopic(name, 4)])[name].result()
        self.producer.list_topics(name, timeout=10)
        return name

    def send(self, topic, values, partition=None):
        for index, value in enumerate(values):
            self.producer.produce(
                topic, value, partition=index % 4 if partition is None else partition
            )
        assert self.producer.flush(30) == 0


@pytest.fixture
def broker():
    return Broker(os.environ.get("ONLINEW2V_TEST_KAFKA"))
