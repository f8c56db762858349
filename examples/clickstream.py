"""From a topic of single clicks to recommendations. Needs the `kafka` extra.

It starts librdkafka's mock cluster on loopback; for your own brokers, change only the address.
The shoppers are made up: each keeps to one aisle, and all of them shop at once.
"""

import json
import random
import tempfile
from pathlib import Path

from confluent_kafka import Producer

from onlinew2v import WordVectors
from onlinew2v.stream import KafkaSource, RecordFormat, Session

AISLES = ["tea", "tent", "sock", "lamp", "book", "soap"]

producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
broker = next(iter(producer.list_topics().brokers.values()))
rng = random.Random(0)
for _ in range(60_000):
    user, kind = rng.randrange(3000), rng.choice(["view", "view", "buy", "ping"])
    event = {"type": kind, "user": user}
    if kind != "ping":
        event["sku"] = f"{AISLES[user % len(AISLES)].upper()}-{rng.randrange(40)}"
    producer.produce("clicks", json.dumps(event), key=str(user))
producer.flush()

# Each user's views and purchases become one sequence, which ends after half an hour of silence.
clicks = RecordFormat(field="sku", group_by="user", where={"type": ["view", "buy"]})
source = KafkaSource(f"{broker.host}:{broker.port}", "clicks", format=clicks)

with tempfile.TemporaryDirectory() as folder:
    with Session(Path(folder, "shop.w2v")) as session:
        # With follow=True the source never ends, and new versions are published as it learns.
        progress = session.learn(source, publish=Path(folder, "live"))
    print(f"learned {progress.new_tokens:,} events, passed over {progress.passed_over_records:,}")

    basket = ["TENT-3", "TENT-17"]
    recommended = WordVectors.open(Path(folder, "live")).recommend(basket, topn=5)
    print(f"for {basket}:", [item for item, _ in recommended])
