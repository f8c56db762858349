"""Learn from a Kafka topic in two runs. Needs the `kafka` extra.

It starts librdkafka's mock cluster on loopback; for your own brokers, change only the address.
"""

import json
import tempfile
from pathlib import Path

from confluent_kafka import Producer

from onlinew2v.datasets import standard_library_prose
from onlinew2v.stream import KafkaSource, RecordFormat, Session

producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
broker = next(iter(producer.list_topics().brokers.values()))
texts = list(standard_library_prose())

with tempfile.TemporaryDirectory() as folder:
    for half in (texts[::2], texts[1::2]):
        for number, text in enumerate(half):
            producer.produce("docs", json.dumps({"doc": {"text": text}}), partition=number % 4)
        producer.flush()

        source = KafkaSource(
            f"{broker.host}:{broker.port}", "docs", format=RecordFormat(field="doc.text")
        )
        with Session(Path(folder, "docs.w2v"), replay=2) as session:
            progress = session.learn(source)  # With follow=True, the source never ends.
        print(f"learned {progress.new_tokens:,} new tokens, {progress.stats.tokens:,} in all")

print("near 'thread':", [word for word, _ in session.model.wv.most_similar("thread", topn=5)])
