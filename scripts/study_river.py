#!/usr/bin/env python3
"""Measure what docs/river.md states."""

import copy
import json
from typing import Any

import numpy as np
import pandas as pd
from measures import Corpus, Table, parser, race, trained, warm_up
from river import feature_extraction, linear_model, optim, preprocessing

from onlinew2v import Word2Vec

Dataset = list[tuple[dict[str, str], bool]]


def accuracy(pipeline: Any, dataset: Dataset) -> dict[str, float]:
    right = []
    for x, y in dataset:
        right.append(pipeline.predict_one(x) == y)
        pipeline.learn_one(x, y)
    return {"first_500": np.mean(right[:500]), "all": np.mean(right)}


def shrink(x: dict[str, float]) -> dict[str, float]:
    """A hundred standardized features would drown a TF-IDF vector, whose length is one."""
    return {name: 0.04 * value for name, value in x.items()}


def classify(pretrained: Word2Vec, dataset: Dataset) -> None:
    table = Table("Test, then train, on subjectivity.jsonl")
    tfidf = feature_extraction.TFIDF(on="text")
    table.add(
        features="TF-IDF",
        **accuracy(tfidf.clone() | linear_model.LogisticRegression(optim.SGD(2)), dataset),
    )
    untrained = trained(([word] for word in pretrained.wv), on="text", min_count=1)
    steps = {
        "pretrained, learning": copy.deepcopy(pretrained),
        "pretrained, frozen": pretrained.frozen(),
        **{
            f"pretrained, pooling={p!r}": pretrained.clone({"pooling": p}, True)
            for p in ("mean", "weighted")
            if p != pretrained.pooling
        },
        "cold start": Word2Vec(on="text"),
        "random vectors": untrained.frozen(),
    }
    for name, step in steps.items():
        table.add(
            features=name,
            **accuracy(
                step | preprocessing.StandardScaler() | linear_model.LogisticRegression(), dataset
            ),
        )
    union = (pretrained | preprocessing.StandardScaler() | shrink) + tfidf.clone()
    table.add(
        features="pretrained + TF-IDF",
        **accuracy(union | linear_model.LogisticRegression(optim.SGD(2)), dataset),
    )


def speed(model: Word2Vec, dataset: Dataset) -> None:
    rows, tfidf = [x for x, _ in dataset], feature_extraction.TFIDF(on="text")
    frame = pd.DataFrame(rows)
    for x in rows:
        tfidf.learn_one(x)

    def each(step: Any) -> None:
        for x in rows:
            step.transform_one(x)

    frozen = model.frozen()
    actions = {
        "TFIDF.transform_one": lambda: each(tfidf),
        "transform_one": lambda: each(model),
        "transform_one, frozen": lambda: each(frozen),
        "transform_many, pandas": lambda: model.transform_many(frame),
    }
    table, times = Table("Speed"), race(list(actions.values()), 7)
    for name, elapsed in zip(actions, times, strict=True):
        table.add(
            call=name,
            per_row=f"{elapsed / len(rows) * 1e6:.1f} µs",
            ratio=f"{times[0] / elapsed:.1f}x",
        )


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    records = map(json.loads, (options.data / "subjectivity.jsonl").read_text().splitlines())
    dataset = [({"text": record["text"]}, record["label"]) for record in records]
    warm_up()
    pretrained = trained(Corpus(options.corpus, options.data).lines, on="text")
    speed(pretrained, dataset)
    classify(pretrained, dataset)
