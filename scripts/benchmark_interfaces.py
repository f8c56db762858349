#!/usr/bin/env python3
"""Time every interface against a yardstick from the same run, on varied input."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from core_distance import nanoseconds_apart
from measures import (
    REFERENCE,
    Corpus,
    Table,
    parser,
    race,
    seconds,
    trained,
    warm_up,
    zipf_sentences,
)
from river import feature_extraction, linear_model, preprocessing
from study_deployment import serving

from onlinew2v import Word2Vec
from onlinew2v.stream import FileSource, KafkaSource, RecordFormat, Source
from onlinew2v.stream.feeder import DEFAULT_MAX_BAD, Feeder

CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстувжьыз")
THREADED = {
    "defaults": {},
    "window 5": REFERENCE,
    "window 5, CBOW": REFERENCE | {"architecture": "cbow"},
    "window 5, hs": REFERENCE | {"loss": "hs"},
}
FAR_APART = 120  # Nanoseconds; cores that share a cache are much closer.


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


def drain(source: Source, **arguments: Any) -> None:
    with Feeder(Word2Vec(**arguments)._trainer, [source], False, DEFAULT_MAX_BAD) as feeder:
        while feeder.step():
            pass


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
        records, table = Path(folder, "a.jsonl"), Path(folder, "a.csv")
        records.write_text(
            "".join(json.dumps({"id": i, "text": line}) + "\n" for i, line in enumerate(lines))
        )
        table.write_text("id,text\n" + "".join(f"{i},{line}\n" for i, line in enumerate(lines)))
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
            ]
            subprocess.run(arguments, check=True, capture_output=True)

        actions = {
            "learn_many, token lists": lambda: trained(sentences),
            "learn_many, text": lambda: trained(lines),
            "learn_many, Cyrillic text": lambda: trained(cyrillic),
            "learn_many, workers=2": lambda: trained(sentences, workers=2),
            "learn_one, token lists": lambda: each(Word2Vec().learn_one, sentences),
            "learn_one, text": lambda: each(Word2Vec().learn_one, lines),
            "plain file": lambda: drain(FileSource(corpus.path)),
            "plain file, workers=2": lambda: drain(FileSource(corpus.path), workers=2),
            "plain file, log tokenizer": lambda: drain(FileSource(corpus.path), tokenizer="log"),
            "JSON Lines file": lambda: drain(FileSource(records, format=field)),
            "CSV file": lambda: drain(FileSource(table, format=field)),
            "Kafka, mock cluster": lambda: drain(
                KafkaSource(f"{broker.host}:{broker.port}", *topics)
            ),
            "the train command, with start-up and save": command,
            "score_many": lambda: model.score_many(sentences),
            "transform_many": lambda: model.transform_many(lines),
        }
        compare("Interfaces, at the defaults", actions, corpus.tokens)


def pipeline(corpus: Corpus) -> None:
    rows = [{"text": line} for line in corpus.lines[:50_000]]

    def classify(first_step: Any) -> None:
        steps = first_step | preprocessing.StandardScaler() | linear_model.LogisticRegression()
        for i, row in enumerate(rows):
            steps.learn_one(row, i % 2 == 0)

    def alone() -> None:
        model = Word2Vec(on="text")
        for row in rows:
            model.learn_one(row)
            model.transform_one(row)

    actions = {
        "pipeline with river's TFIDF": lambda: classify(feature_extraction.TFIDF(on="text")),
        "pipeline with Word2Vec": lambda: classify(Word2Vec(on="text")),
        "its Word2Vec step alone": alone,
    }
    compare("A river pipeline", actions, len(rows), "rows")


def logs(corpus: Corpus) -> None:
    lines = [
        line for path in corpus.data.glob("logs/*.log") for line in path.read_text().splitlines()
    ]
    tokens = list(map(Word2Vec(tokenizer="log").wv.tokenize, lines)) * 50
    with tempfile.NamedTemporaryFile("w") as file:
        print("\n".join(lines * 50), file=file, flush=True)
        actions = {
            "learn_many, token lists": lambda: trained(tokens),
            "plain file, log tokenizer": lambda: drain(FileSource(file.name), tokenizer="log"),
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


def two_against_one(sentences: list[list[str]], arguments: dict[str, Any]) -> dict[str, Any]:
    def timed(workers: int) -> float:
        return seconds(lambda: trained(sentences, workers=workers, **arguments))

    counting = Word2Vec(**arguments)
    counting._trainer.job.trains = 0
    one, before, two, after = timed(1), nanoseconds_apart(), timed(2), nanoseconds_apart()
    with ThreadPoolExecutor(2) as pool:
        unshared = seconds(lambda: list(pool.map(timed, (1, 1))))
    return {
        "speed": one / two,
        "distances": (before, after),
        "unshared": 2 * one / unshared,
        "serial": seconds(lambda: counting.learn_many(sentences)) / one,
    }


def threads(corpus: Corpus) -> None:
    """Two separate models, trained at once, show what the machine allows."""

    def median(rounds: list[dict[str, Any]], name: str = "speed") -> str:
        return f"{np.median([r[name] for r in rounds]):.2f}x" if rounds else "-"

    table, sentences = Table("Two workers against one"), corpus.sentences
    for name, arguments in THREADED.items():
        rounds = [two_against_one(sentences, arguments) for _ in range(11)]
        near = [r for r in rounds if max(r["distances"]) < FAR_APART]
        far = [r for r in rounds if min(r["distances"]) >= FAR_APART]
        one, two = (trained(sentences, workers=n, **arguments).wv for n in (1, 2))
        table.add(
            settings=name,
            speed=median(rounds),
            cores_near=f"{median(near)} ({len(near)})",
            cores_far=f"{median(far)} ({len(far)})",
            two_models=median(rounds, "unshared"),
            serial_share=f"{np.median([r['serial'] for r in rounds]):.0%}",
            similarity_one=corpus.similarity(one)[0],
            two=corpus.similarity(two)[0],
        )


def latency(corpus: Corpus) -> None:
    model = Word2Vec()
    times = [seconds(lambda s=sentence: model.learn_one(s)) * 1e6 for sentence in corpus.sentences]
    median, tail, longest = np.percentile(times, [50, 99.9, 100])
    Table("One learn_one").add(
        median=f"{median:.1f} µs", **{"99.9%": f"{tail:.0f} µs"}, longest=f"{longest / 1000:.0f} ms"
    )


def reading(corpus: Corpus) -> None:
    import gensim

    model = trained(corpus.lines)
    theirs, words = gensim.models.KeyedVectors(100), model.wv.index_to_key[:50_000:100]
    theirs.add_vectors(model.wv.index_to_key, model.wv.vectors)
    with tempfile.TemporaryDirectory() as folder:
        model.publish(folder)
        served = model.wv.open(folder)
        with serving(folder) as get:
            actions = {
                "gensim's most_similar": lambda: each(theirs.most_similar, words),
                "most_similar": lambda: each(model.wv.most_similar, words),
                "most_similar, published": lambda: each(served.most_similar, words),
                "most_similar_many": lambda: model.wv.most_similar_many(words),
                "HTTP /neighbours": lambda: each(
                    get, (f"/neighbours?word={word}" for word in words)
                ),
                "HTTP /vector": lambda: each(get, (f"/vector?word={word}" for word in words)),
                "wv[word]": lambda: each(model.wv.__getitem__, words),
                "score_one": lambda: each(model.score_one, corpus.lines[: len(words)]),
            }
            compare("Queries", actions, len(words), "calls")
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


STUDIES = {
    study.__name__: study
    for study in (learning, pipeline, logs, shapes, scaling, threads, latency, reading)
}

if __name__ == "__main__":
    options = parser(__doc__, STUDIES).parse_args()
    warm_up()
    trained(["w1 w2"] * 5000, workers=2)
    for name in options.only:
        STUDIES[name](Corpus(options.corpus, options.data))
