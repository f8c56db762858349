"""Kafka topics. Partitions are assigned, not subscribed to; the checkpoint holds the offsets.

- `clients` talks to librdkafka, and `survey` asks the brokers what there is.
- `ledger` keeps the offsets and judges them against a survey; `partitions` assigns what is well.
- `fetching` and `reader` take batches of messages, which `registry` and `schemas` may decode.
- `committer` tells dashboards how far the model has got.
- `source` puts these together.
"""

from onlinew2v.stream.sources.kafka.clients import read_properties
from onlinew2v.stream.sources.kafka.source import KafkaSource

__all__ = ["KafkaSource", "read_properties"]
