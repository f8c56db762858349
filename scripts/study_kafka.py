#!/usr/bin/env python3
"""Measure what docs/kafka.md and docs/events.md state. Run it under kafka_broker.py."""

import json
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import psutil
from confluent_kafka import Producer
from crash_test_kafka import new_topic
from killing import command, kill_repeatedly
from measures import Corpus, Table, parser, race, trained, warm_up

from onlinew2v import Word2Vec
from onlinew2v.stream import FileSource, KafkaSource, RecordFormat, Session, Source

Message = tuple[str | None, str]  # A key and a value.
CLICKS = RecordFormat(field="item", group_by="user")


def filled_topic(messages: Iterable[Message]) -> tuple[str, str]:
    address, topic = new_topic()
    send(address, topic, messages)
    return address, topic


def send(address: str, topic: str, messages: Iterable[Message]) -> None:
    producer = Producer({"bootstrap.servers": address, "enable.idempotence": True})
    for number, (key, value) in enumerate(messages, 1):
        producer.produce(topic, value, key)
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()


def learn(source: Source, **arguments: Any) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Session(Path(folder, "m"), **arguments) as session,
    ):
        session.learn(source)


def shoppers_in(data: Path) -> list[list[str]]:
    return [line.split() for line in (data / "purchases.txt").read_text().splitlines()]


def interleaved(shoppers: list[list[str]], first_user: int = 0) -> list[Message]:
    """Everyone shops at once, each in their own order."""
    turns = [user for user, items in enumerate(shoppers) for _ in items]
    random.Random(0).shuffle(turns)
    left = list(map(iter, shoppers))
    events = ({"type": "buy", "user": f"u{first_user + u}", "item": next(left[u])} for u in turns)
    return [(event["user"], json.dumps(event)) for event in events]


def text(options: Any) -> None:
    lines = Corpus(options.corpus, options.data).lines * 2
    address, topic = filled_topic((None, line) for line in lines)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "text.txt").write_text("\n".join(lines) + "\n")
        # Without refits the model learns at its full rate, beside which reading shows most.
        file, kafka = race(
            [
                lambda: learn(FileSource(folder), max_pairs=0),
                lambda: learn(KafkaSource(address, topic), max_pairs=0),
            ],
            rounds=5,
        )
    Table("Text, one line a message").add(
        messages=f"{len(lines):,}",
        from_a_file=f"{file:.2f} s",
        from_kafka=f"{kafka:.2f} s",
        share_of_the_rate=f"{file / kafka:.0%}",
    )


def events(options: Any) -> None:
    shoppers = shoppers_in(options.data)
    messages = [m for copy in range(15) for m in interleaved(shoppers, copy * len(shoppers))]
    address, topic = filled_topic(messages)
    values = [value.encode() for _, value in messages]
    del messages
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "events.jsonl").write_bytes(b"\n".join(values) + b"\n")
        cases = {
            "json.loads alone": lambda: all(map(json.loads, values)),
            "from Kafka": lambda: learn(KafkaSource(address, topic, format=CLICKS)),
            "from a file": lambda: learn(FileSource(folder, format=CLICKS)),
        }
        times = race(list(cases.values()))
    table = Table(f"{len(values):,} JSON events, grouped and learned")
    for name, seconds in zip(cases, times, strict=True):
        table.add(case=name, events_a_second=f"{len(values) / seconds:,.0f}")


def hit_at_20(model: Word2Vec, shoppers: list[list[str]]) -> float:
    found = model.wv.most_similar_many([items[-2] for items in shoppers], 20)
    hits = (items[-1] in dict(near) for items, near in zip(shoppers, found, strict=True))
    return statistics.fmean(hits)


def purchases(options: Any) -> None:
    shoppers = shoppers_in(options.data)
    known, kills = [items[:-1] for items in shoppers], 10
    address, topic = new_topic()
    messages, table = interleaved(known), Table("The purchases")
    table.add(given="whole", hit_at_20=f"{hit_at_20(trained(known, min_count=1), shoppers):.4f}")
    with tempfile.TemporaryDirectory() as folder:
        model, flags = Path(folder, "m"), ["--field", "item", "--group-by", "@key"]
        train = command(f"kafka://{address}/{topic}", model, *flags, "--min-count", "1")
        for part in range(kills):
            size = len(messages) // kills + 1
            send(address, topic, messages[part * size : (part + 1) * size])
            kill_repeatedly([*train, "--follow", "--checkpoint-every", "0.05"], model, 1, 0.5)
        subprocess.run(train, check=True, capture_output=True)
        learned = Word2Vec.load(model)
    assert (learned.stats.tokens, learned.stats.sentences) == (len(messages), len(known))
    score = f"{hit_at_20(learned, shoppers):.4f}"
    table.add(given=f"as single events, through {kills} kills", hit_at_20=score)


def peak_megabytes(arguments: list[str]) -> float:
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        watched, peak = psutil.Process(process.pid), 0
        while process.poll() is None:
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.01)
    assert process.returncode == 0
    return peak / 1e6


def keys(_: Any) -> None:
    table = Table("Memory of the whole process, with one event for each key")
    for count in (1000, 2_000_000, 10_000_000):
        address, topic = filled_topic((f"user{i}", f"SKU-{i % 10_000}") for i in range(count))
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--group-by", "@key", "--checkpoint-every", "5"]
            train = command(f"kafka://{address}/{topic}", Path(folder, "m"), *flags)
            table.add(keys=f"{count:,}", peak=f"{peak_megabytes(train):.0f} MB")


STUDIES = {study.__name__: study for study in (text, events, purchases, keys)}

if __name__ == "__main__":
    arguments = parser(__doc__, STUDIES).parse_args()
    warm_up()
    for name in arguments.only:
        STUDIES[name](arguments)
