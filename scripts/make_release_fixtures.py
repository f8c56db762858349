#!/usr/bin/env python3
"""Store one of everything that a release can store, with what that release answers about it.

Run it with the release itself installed, once, when the format version is about to rise:

    make_release_fixtures.py tests/fixtures/version_N

It uses only the public interface. The logs are learned under /srv/fixture, which it needs to be
able to write, so that the stored positions name no one's home folder.
"""

import dataclasses
import gzip
import json
import pickle
import random
import shutil
import sys
from pathlib import Path
from typing import Any

from confluent_kafka import Producer
from river import feature_extraction, linear_model, preprocessing

from onlinew2v import Embedder, Word2Vec, WordVectors
from onlinew2v.stream import FileSource, KafkaSource, RecordFormat, Session

TOPICS = {
    "sea": "tide harbour sail anchor gull wave mast reef keel café",
    "farm": "barn plough wheat goat hay fence orchard seed mill ходить",
}
SMALL: dict[str, Any] = {"vector_size": 8, "min_count": 2, "half_life": 3000, "max_vocab_size": 40}
MODELS: dict[str, dict[str, Any]] = {
    "ns": {},
    "hs": {"loss": "hs", "rebuild_every": 500},
    "softmax": {"loss": "softmax", "architecture": "cbow", "window": None},
    "subwords": {"subwords": (3, 4), "pooling": "weighted"},
    "replay": {"replay": 2, "prefix": "mine", "seed": None},
}
PROBES = ["tide sail harbour", "goat barn hay unheard", "sailing mill", ""]
ROOT = Path("/srv/fixture")
FIRST_TIMESTAMP = 1_700_000_000_000


def sentences(count: int, seed: int) -> list[tuple[str, bool]]:
    """Text on one of two topics, with rare words that keep a small vocabulary evicting."""
    rng, made = random.Random(seed), []
    for line in range(count):
        topic = rng.choice(sorted(TOPICS))
        words = rng.choices(TOPICS[topic].split(), k=6) + [f"rare{line // 4}"] * (1 + line // 100)
        made.append((" ".join(words), topic == "sea"))
    return made


def texts(count: int, seed: int) -> list[str]:
    return [text for text, _ in sentences(count, seed)]


def describe_vectors(wv: WordVectors) -> dict[str, Any]:
    return {
        "words": wv.index_to_key,
        "vectors": wv.vectors.tolist(),
        "embedded": wv.embed_many(PROBES).tolist(),
    }


def describe(model: Word2Vec) -> dict[str, Any]:
    return describe_vectors(model.wv) | {
        "frequencies": {word: model.frequency(word) for word in [*model.wv, "rare1", "unheard"]},
        "stats": dataclasses.asdict(model.stats),
        "scores": model.score_many(PROBES).tolist(),
        "features": list(model.transform_one("")),
    }


def store_models(out: Path) -> dict[str, Any]:
    expected = {}
    for name, arguments in MODELS.items():
        model = Word2Vec(**SMALL | arguments)
        model.learn_many(texts(300, 0))
        model.freeze("anchor")
        model.forget("reef")
        model.save(out / f"{name}.checkpoint")
        expected[name] = describe(model)
    (out / "model.pickle").write_bytes(pickle.dumps(model))
    return expected


def store_files(out: Path) -> dict[str, Any]:
    """One rotation is older than the model, one is learned, and the live log is half learned."""
    shutil.rmtree(ROOT, ignore_errors=True)
    (logs := ROOT / "logs").mkdir(parents=True)

    def lines(prefix: str, count: int) -> bytes:
        return "".join(f"{prefix}{i} was logged\n" for i in range(count)).encode()

    def learn() -> Word2Vec:
        with Session(ROOT / "files", vector_size=4, min_count=1, half_life=None) as session:
            session.learn(FileSource(logs / "app.log"))
        return session.model

    (logs / "app.log.2.gz").write_bytes(gzip.compress(lines("before", 20), mtime=0))
    (logs / "app.log").write_bytes(lines("first", 60))
    learn()
    (logs / "app.log").rename(logs / "app.log.1")
    (logs / "app.log").write_bytes(lines("second", 40))
    model = learn()
    shutil.copy(ROOT / "files", out / "files.checkpoint")
    shutil.copytree(logs, out / "logs")
    shutil.rmtree(ROOT)
    return describe(model)


def store_kafka(out: Path) -> dict[str, Any]:
    """Message i is {"text": "message<i> was sent"} in partition i % 4, at FIRST_TIMESTAMP + i."""
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    broker = next(iter(producer.list_topics(timeout=10).brokers.values()))
    for i in range(20):
        value = json.dumps({"text": f"message{i} was sent"})
        producer.produce("fixture", value, partition=i % 4, timestamp=FIRST_TIMESTAMP + i)
    producer.flush(30)
    source = KafkaSource(
        f"{broker.host}:{broker.port}", "fixture", format=RecordFormat(field="text")
    )
    with Session(out / "kafka.checkpoint", vector_size=4, min_count=1, half_life=None) as session:
        session.learn(source)
    return describe(session.model)


def store_folder(out: Path) -> dict[str, Any]:
    model = Word2Vec(**SMALL | {"max_vocab_size": 300, "vectors": "input"})
    model.learn_many([*texts(200, 1), *([[f"filler{i}" for i in range(200)]] * 2)])
    expected = {}
    for text in ("", "lantern tide lantern", "goat saddle saddle"):
        model.learn_one(text)
        if "saddle" in text:
            model.forget("reef")
        expected[model.publish(out / "published")] = describe_vectors(model.wv)
    model.save(out / "publisher.checkpoint")
    return {"versions": expected, "publisher": describe(model)}


def store_pipelines(out: Path) -> dict[str, Any]:
    steps = {
        "learning": Word2Vec(on="text", **SMALL),
        "frozen": Word2Vec.load(out / "ns.checkpoint", on="text").frozen(),
        "embedder": Embedder(WordVectors.open(out / "published"), on="text"),
        "embedder_of_model": Embedder(Word2Vec.load(out / "subwords.checkpoint"), on="text"),
        "union": Word2Vec(on="text", **SMALL) + feature_extraction.BagOfWords(on="text"),
    }
    expected = {}
    for name, step in steps.items():
        pipeline = step | preprocessing.StandardScaler() | linear_model.LogisticRegression()
        for text, label in sentences(100, 2):
            pipeline.learn_one({"text": text}, label)
        (out / f"pipeline_{name}.pickle").write_bytes(pickle.dumps(pipeline))
        expected[name] = [pipeline.predict_proba_one({"text": text})[True] for text in PROBES]
    return expected


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    answers = {
        "probes": PROBES,
        "models": store_models(folder)
        | {"files": store_files(folder), "kafka": store_kafka(folder)},
        "published": store_folder(folder),
        "pipelines": store_pipelines(folder),
    }
    for lock in folder.rglob("*.lock"):
        lock.unlink()
    (folder / "expected.json").write_text(json.dumps(answers) + "\n")
