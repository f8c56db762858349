#!/usr/bin/env python3
"""Time every interface against a yardstick from the same run, on varied input.

Models are mature, with `max_pairs=0`, unless a case says that they are young.
"""

import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import measures
import numpy as np
from benchmark import drain
from measures import (
    Corpus,
    Table,
    parser,
    race,
    seconds,
    warm_up,
    zipf_sentences,
)

from onlinew2v import Word2Vec
from onlinew2v.stream import FileSource, KafkaSource, RecordFormat

CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстувжьыз")
MatureModel = functools.partial(Word2Vec, max_pairs=0)
trained = functools.partial(measures.trained, max_pairs=0)


def compare(
    title: str,
    actions: dict[str, Callable[[], Any]],
    items: int,
    unit: str = "tokens",
    rounds: int = 3,
) -> None:
    """The first action is the yardstick."""
    table, times = Table(title), race(list(actions.values()), rounds)
    for name, elapsed in zip(actions, times, strict=True):
        table.add(
            **{
                "case": name,
                f"{unit}_per_s": f"{float(f'{items / elapsed:.3g}'):,.10g}",
                "ratio": f"{times[0] / elapsed:.2f}x",
            }
        )


def read(path: Any, format: RecordFormat | None = None, **arguments: Any) -> None:
    drain(FileSource(path, format=format or RecordFormat()), MatureModel(**arguments))


def each(call: Callable[[Any], Any], items: Any) -> None:
    for item in items:
        call(item)


def learning(corpus: Corpus) -> None:
    from confluent_kafka import Producer

    lines, sentences = corpus.lines, corpus.sentences
    producer = Producer(
        {"test.mock.num.brokers": 1, "log_level": 0, "queue.buffering.max.messages": 10**6}
    )
    topics = [f"t{i}" for i in range(4)]  # The mock keeps only 5 MiB of a partition.
    for i, line in enumerate(lines):
        producer.produce(topics[i // 4 % 4], line, partition=i % 4)
    producer.flush()
    broker = next(iter(producer.list_topics().brokers.values()))
    cyrillic, model = [line.translate(CYRILLIC) for line in lines], trained(sentences)
    with tempfile.TemporaryDirectory() as folder:
        records, table = corpus.as_records(Path(folder))
        field = RecordFormat(field="text")

        def command() -> None:
            arguments = [
                sys.executable,
                "-m",
                "onlinew2v",
                "train",
                corpus.path,
                "-m",
                f"{folder}/{time.time()}",
                "--max-pairs=0",
            ]
            subprocess.run(arguments, check=True, capture_output=True)

        actions = {
            "learn_many, token lists": lambda: trained(sentences),
            "the same, young": lambda: measures.trained(sentences),
            "the same, phrases=True": lambda: trained(sentences, phrases=True),
            "the same, workers=2": lambda: trained(sentences, workers=2),
            "learn_many, text": lambda: trained(lines),
            "learn_many, Cyrillic text": lambda: trained(cyrillic),
            "learn_one, token lists": lambda: each(MatureModel().learn_one, sentences),
            "learn_one, text": lambda: each(MatureModel().learn_one, lines),
            "plain file": lambda: read(corpus.path),
            "plain file, workers=2": lambda: read(corpus.path, workers=2),
            "plain file, log tokenizer": lambda: read(corpus.path, tokenizer="log"),
            "plain file, social tokenizer": lambda: read(corpus.path, tokenizer="social"),
            "JSON Lines file": lambda: read(records, field),
            "JSON Lines file, workers=2": lambda: read(records, field, workers=2),
            "CSV file": lambda: read(table, field),
            "Kafka, mock cluster": lambda: drain(
                KafkaSource(f"{broker.host}:{broker.port}", *topics), MatureModel()
            ),
            "the train command, with start-up and save": command,
            "score_many": lambda: model.score_many(sentences),
            "transform_many": lambda: model.transform_many(lines),
        }
        compare("Interfaces", actions, corpus.tokens)


def logs(corpus: Corpus) -> None:
    lines = [
        line for path in corpus.data.glob("logs/*.log") for line in path.read_text().splitlines()
    ]
    tokens = list(map(Word2Vec(tokenizer="log").wv.tokenize, lines)) * 50
    with tempfile.NamedTemporaryFile("w") as file:
        print("\n".join(lines * 50), file=file, flush=True)
        actions = {
            "learn_many, token lists": lambda: trained(tokens),
            "plain file, log tokenizer": lambda: read(file.name, tokenizer="log"),
        }
        compare("Real logs", actions, sum(map(len, tokens)))


def shapes(corpus: Corpus) -> None:
    words = [word for sentence in corpus.sentences for word in sentence][: 2 * 10**6]

    def cut(length: int) -> list[list[str]]:
        return [words[i : i + length] for i in range(0, len(words), length)]

    usual, short, long = cut(20), cut(3), cut(1000)
    storm = [[f"{i}-{j % 4}" for j in range(20)] for i in range(len(usual))]
    cases: dict[str, tuple[Any, dict[str, Any]]] = {
        "20-token sentences": (usual, {}),
        "3-token sentences": (short, {}),
        "1,000-token sentences": (long, {}),
        "50 dimensions": (usual, {"vector_size": 50}),
        "300 dimensions": (usual, {"vector_size": 300}),
        "CBOW": (usual, {"architecture": "cbow"}),
        "hs": (usual, {"loss": "hs"}),
        "CBOW, hs": (usual, {"loss": "hs", "architecture": "cbow"}),
        "softmax, 200 words": (usual, {"loss": "softmax", "max_vocab_size": 200}),
        "CBOW, softmax, 200 words": (
            usual,
            {"loss": "softmax", "max_vocab_size": 200, "architecture": "cbow"},
        ),
        "subwords": (usual, {"subwords": (3, 6)}),
        "an eviction every 5 tokens": (storm, {"max_vocab_size": 1000, "half_life": 2000}),
    }
    actions = {name: lambda case=case: trained(case[0], **case[1]) for name, case in cases.items()}
    compare("Shapes of input and model, through learn_many", actions, len(words))


def scaling(corpus: Corpus) -> None:
    streams = {words: zipf_sentences(words, 10**7) for words in (10**5, 10**3, 10**6)}
    models = {words: trained(lines, min_count=1) for words, lines in streams.items()}
    actions = {
        f"{words:,} words": lambda words=words: models[words].learn_many(streams[words])
        for words in streams
    }
    compare("Vocabulary size, once all words are admitted", actions, 10**7)
    once, tenfold = (seconds(lambda n=n: trained(corpus.lines * n)) for n in (1, 10))
    once = (once + seconds(lambda: trained(corpus.lines))) / 2
    Table("Ten times the stream").add(time=f"{tenfold / once:.1f}x")


def latency(corpus: Corpus) -> None:
    table = Table("One learn_one")
    for age, model in (("mature", MatureModel()), ("young", Word2Vec())):
        times = [seconds(functools.partial(model.learn_one, each)) for each in corpus.sentences]
        median, tail, longest = np.percentile(times, [50, 99.9, 100]) * 1e6
        cells = {"median": f"{median:.1f} µs", "99.9%": f"{tail:.0f} µs"}
        table.add(model=age, **cells, longest=f"{longest / 1000:.0f} ms")


def reading(corpus: Corpus) -> None:
    model, lines = trained(corpus.lines), corpus.lines[:5000]
    words = model.wv.index_to_key[: len(lines)]
    actions = {
        "wv[word]": lambda: each(model.wv.__getitem__, words),
        "transform_one": lambda: each(model.transform_one, lines),
        "score_one": lambda: each(model.score_one, lines),
        "learn_one, then transform_one": lambda: each(
            lambda line: (model.learn_one(line), model.transform_one(line)), lines
        ),
    }
    compare("Small calls", actions, len(lines), "calls")
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "m"))
        data = path.read_bytes()

        def write_plainly() -> None:
            with Path(folder, "plain").open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())

        actions = {
            "plain write and fsync": write_plainly,
            "save": lambda: model.save(path),
            "load": lambda: Word2Vec.load(path),
            "publish a snapshot": lambda: model.publish(tempfile.mkdtemp(dir=folder)),
        }
        compare(f"A checkpoint of {len(data) // 10**6} MB", actions, 1, "calls", rounds=15)


STUDIES = {study.__name__: study for study in (learning, logs, shapes, scaling, latency, reading)}

if __name__ == "__main__":
    options = parser(__doc__, STUDIES).parse_args()
    warm_up()
    for arguments in ({"phrases": True}, {"tokenizer": "log"}, {"tokenizer": "social"}):
        trained(["w1 w2"] * 5000, workers=2, **arguments)
    for name in options.only:
        STUDIES[name](Corpus(options.corpus, options.data))
