"""Kafka topics. Partitions are assigned, not subscribed to; the checkpoint holds the offsets.

`clients` talks to librdkafka, `survey` asks the brokers what there is, `ledger` keeps the offsets
and judges them against a survey, and `partitions` assigns what can be read. `fetching` and `reader` take batches,
`committer` tells dashboards, `registry` and `schemas` decode, and `source` puts them together.
"""

from onlinew2v.stream.sources.kafka.clients import read_properties
from onlinew2v.stream.sources.kafka.source import KafkaSource

__all__ = ["KafkaSource", "read_properties"]
