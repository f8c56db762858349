#!/usr/bin/env python3
"""Measure what docs/river.md states."""

import csv
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measures import Corpus, Table, parser, race, seconds, trained, warm_up
from river import feature_extraction, optim, preprocessing
from river.linear_model import LogisticRegression

from onlinew2v import Embedder, Word2Vec, WordVectors

Dataset = list[tuple[dict[str, str], bool]]


def read_jsonl(path: Path) -> Dataset:
    records = map(json.loads, path.read_text().splitlines())
    return [({"text": record["text"]}, record["label"]) for record in records]


def read_alerts(path: Path) -> Dataset:
    with path.open(newline="") as file:
        return [({"text": row["Content"]}, row["Label"] != "-") for row in csv.DictReader(file)]


def pipelines(pretrained: Path) -> dict[str, Callable[[], Any]]:
    def vectors() -> Word2Vec:
        return Word2Vec(on="text", pretrained=pretrained)

    def tfidf() -> Any:
        return feature_extraction.TFIDF(on="text")

    def classifier() -> Any:
        return LogisticRegression(optim.SGD(0.2))

    def recipe() -> Any:
        both = (vectors() | preprocessing.Normalizer()) + tfidf()
        return both | LogisticRegression(optim.AdaGrad(1))

    return {
        "TF-IDF, `SGD(2)`": lambda: tfidf() | LogisticRegression(optim.SGD(2)),
        "TF-IDF, `AdaGrad(1)`": lambda: tfidf() | LogisticRegression(optim.AdaGrad(1)),
        "Vectors with TF-IDF": recipe,
        "Pretrained": lambda: vectors() | classifier(),
        "Pretrained, frozen": lambda: vectors().frozen() | classifier(),
        "Pretrained, scaled": lambda: (
            vectors() | preprocessing.StandardScaler() | LogisticRegression()
        ),
        "From nothing": lambda: Word2Vec(on="text") | classifier(),
    }


def test_then_train(pipeline: Any, dataset: Dataset) -> list[bool]:
    right = []
    for x, y in dataset:
        right.append(pipeline.predict_one(x) == y)
        pipeline.learn_one(x, y)
    return right


def accuracy(pretrained: Path, datasets: dict[str, Dataset]) -> None:
    table = Table("Accuracy on the first 500 rows / on all")
    for name, build in pipelines(pretrained).items():
        results = {key: test_then_train(build(), dataset) for key, dataset in datasets.items()}
        cells = {key: f"{np.mean(r[:500]):.3f} / {np.mean(r):.4f}" for key, r in results.items()}
        table.add(pipeline=name, **cells)


def speed(pretrained: Path, datasets: dict[str, Dataset]) -> None:
    dataset, builders = datasets["subjectivity"], pipelines(pretrained)

    def time_of(pipeline: Any) -> float:
        return seconds(lambda: test_then_train(pipeline, dataset))

    rounds = [[time_of(build()) for build in builders.values()] for _ in range(3)]
    report("A pipeline's predict_one and learn_one", list(builders), np.median(rounds, 0), dataset)

    rows, tfidf = [x for x, _ in dataset], feature_extraction.TFIDF(on="text")
    for x in rows:
        tfidf.learn_one(x)

    def each(step: Any) -> None:
        for x in rows:
            step.transform_one(x)

    model, frame = Word2Vec(on="text", pretrained=pretrained), pd.DataFrame(rows)
    model.publish(pretrained.with_name("published"))
    served = Embedder(WordVectors.open(pretrained.with_name("published")), on="text")
    actions = {
        "TFIDF.transform_one": lambda: each(tfidf),
        "transform_one": lambda: each(model),
        "transform_one, published": lambda: each(served),
        "transform_many, pandas": lambda: model.transform_many(frame),
    }
    report("The step alone", list(actions), race(list(actions.values()), 7), dataset)


def report(title: str, names: list[str], times: Any, dataset: Dataset) -> None:
    table = Table(title)
    for name, elapsed in zip(names, times, strict=True):
        per_row = f"{elapsed / len(dataset) * 1e6:.1f} µs"
        table.add(call=name, per_row=per_row, rate=f"{times[0] / elapsed:.2f}x")


STUDIES = {"accuracy": accuracy, "speed": speed}

if __name__ == "__main__":
    arguments = parser(__doc__, STUDIES)
    arguments.add_argument("--also", type=Path, help="more data: JSON lines of text and label")
    options = arguments.parse_args()
    labelled = {
        "subjectivity": read_jsonl(options.data / "subjectivity.jsonl"),
        "BGL": read_alerts(options.data / "logs/BGL_2k.csv"),
    } | ({options.also.stem: read_jsonl(options.also)} if options.also else {})
    warm_up()
    with tempfile.TemporaryDirectory() as folder:
        trained(Corpus(options.corpus, options.data).lines).save(path := Path(folder, "m.w2v"))
        for study in options.only:
            STUDIES[study](path, labelled)
