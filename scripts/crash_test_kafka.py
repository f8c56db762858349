#!/usr/bin/env python3
"""Kill `onlinew2v train` with SIGKILL at random moments while it reads Apache Kafka.

    kafka_broker.py scripts/crash_test_kafka.py transactions

Every record holds an id of its own. Each committed id must be counted once, and no other.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic
from kafka_broker import VARIABLE, Node
from killing import FLAGS, command, while_writing

from onlinew2v import Word2Vec


def new_topic() -> tuple[str, str]:
    """The address of the running node, and a topic of four partitions on it."""
    if VARIABLE not in os.environ:
        sys.exit("run this under scripts/kafka_broker.py")
    address, topic = Node(os.environ[VARIABLE]).address(), f"crash-{uuid.uuid4().hex[:12]}"
    admin = AdminClient({"bootstrap.servers": address})
    admin.create_topics([NewTopic(topic, 4)])[topic].result()
    return address, topic


class Transactions:
    """Sends records in transactions of random length, and aborts a third of them."""

    def __init__(self, address: str, topic: str) -> None:
        settings = {"bootstrap.servers": address, "transactional.id": topic, "linger.ms": 1}
        self._producer, self._topic = Producer(settings), topic
        self._producer.init_transactions(60)
        self._open: list[str] = []
        self.committed: list[str] = []
        self.aborted: list[str] = []

    def send(self, id: str, value: str, key: str | None = None) -> None:
        if not self._open:
            self._producer.begin_transaction()
        self._producer.produce(self._topic, value, key)
        self._open.append(id)
        if random.random() < 0.05:
            self.end()

    def end(self) -> None:
        if not self._open:
            return
        self._producer.flush(60)  # Aborted records must reach the log too.
        if random.random() < 1 / 3:
            self._producer.abort_transaction(60)
            self.aborted += self._open
        else:
            self._producer.commit_transaction(60)
            self.committed += self._open
        self._open = []

    def finish(self) -> None:
        """The broker writes a transaction's markers after it has answered, but before the next."""
        self.end()
        self._producer.begin_transaction()
        self._producer.produce(self._topic, None)
        self._producer.commit_transaction(60)


def crash(model: Path, kills: int, as_events: bool) -> None:
    address, topic = new_topic()
    source, producer = f"kafka://{address}/{topic}", Transactions(address, topic)

    def write(number: int) -> None:
        id, user = f"id{number}", random.randrange(300)
        value = json.dumps({"user": user, "item": id}) if as_events else f"record {id} of many"
        producer.send(id, value, str(user))

    if as_events:  # The model remembers these. They let sequences end in all three ways.
        grouping = ["--field", "item", "--group-by", "user", "--max-gap", "2", "--max-length", "4"]
        while not producer.committed:
            producer.send(id := f"id{uuid.uuid4().hex}", json.dumps({"user": 0, "item": id}))
        producer.finish()
        first = command(source, model, *FLAGS, *grouping, "--max-open-events", "500")
        subprocess.run(first, check=True, capture_output=True)
    while_writing(write, source, model, kills, producer.finish)
    learned = Word2Vec.load(model)
    counts = {word: learned.frequency(word) for word in learned.wv if word.startswith("id")}
    lost, extra = set(producer.committed) - set(counts), set(counts) - set(producer.committed)
    twice = sum(count != 1 for count in counts.values())
    print(
        f"{len(producer.committed):,} records committed and {len(producer.aborted):,} aborted;"
        f" {len(lost)} lost, {twice} learned twice, {len(extra)} aborted ones learned"
    )
    if lost or twice or extra or not (producer.committed and producer.aborted):
        sys.exit(1)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("scenario", choices=["transactions", "events"])
    arguments.add_argument("--kills", type=int, default=50)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        crash(Path(temporary, "model"), options.kills, as_events=options.scenario == "events")
