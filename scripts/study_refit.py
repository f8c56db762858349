#!/usr/bin/env python3
"""Measure what docs/refit.md states. Run each study in a process of its own, with --only."""

import json
import resource
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from measures import (
    FAST,
    Corpus,
    Table,
    parser,
    race,
    seconds,
    train_gensim,
    trained,
    warm_up,
    zipf_sentences,
)
from river import linear_model, preprocessing

from onlinew2v import Word2Vec


def speed(corpus: Corpus) -> None:
    table, lines = Table("One pass against gensim's five epochs"), corpus.lines
    systems = {"defaults": {}, "the faster setting": FAST, "max_pairs=0": {"max_pairs": 0}}
    times = race([lambda each=each: trained(lines, **each) for each in systems.values()])
    peer, theirs = train_gensim(corpus, epochs=5)
    for name, ours in zip(systems, times, strict=True):
        table.add(system=name, seconds=f"{ours:.1f}", speed=f"{theirs / ours:.1f}x")
    table.add(system=f"gensim {corpus.quality(peer.wv)}", seconds=f"{theirs:.1f}", speed="1x")


def threads(corpus: Corpus) -> None:
    table, lines = Table("A young model's threads"), corpus.lines
    one, two = race([lambda each=each: trained(lines, workers=each) for each in (1, 2)])
    table.add(one_worker=one, two_workers=two)


def _report_costs(title: str, lines: Iterable[str], **arguments: Any) -> Word2Vec:
    model, longest, started = Word2Vec(**arguments), 0.0, time.perf_counter()
    for line in lines:
        before = time.perf_counter()
        model.learn_one(line)
        longest = max(longest, time.perf_counter() - before)
    Table(title).add(
        seconds=time.perf_counter() - started,
        longest_learn_one=longest,
        peak=f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB",
        words=len(model.wv),
        pairs=model.stats.pairs,
        refits=model.stats.refits,
    )
    return model


def costs(corpus: Corpus) -> None:
    with corpus.path.open() as lines:
        model = _report_costs("The corpus through learn_one", lines)
    table = Table("Checkpoints")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        for name in ("with counts", "after a final refit"):
            saving, loading = race([lambda: model.save(path), lambda: Word2Vec.load(path)])
            size = f"{path.stat().st_size / 1e6:.0f} MB"
            table.add(model=name, size=size, save=saving, load=loading)
            if model.stats.pairs:
                model.refit(final=True)


def million(_: Corpus) -> None:
    _report_costs("A million words", zipf_sentences(1_000_000, 8_000_000), min_count=1)


def growth(corpus: Corpus) -> None:
    table, lines = Table("Ten times the stream"), corpus.lines
    tenth, once = race([lambda: trained(lines[: len(lines) // 10]), lambda: trained(lines)], 1)
    table.add(a_tenth=tenth, once=once, ten_times=seconds(lambda: trained(lines * 10)))


def freed(corpus: Corpus) -> None:
    table, lines = Table("Once the counts are freed"), corpus.lines
    models = {name: trained(lines, max_pairs=n) for name, n in (("freed", 2**21), ("off", 0))}
    part = lines[: len(lines) // 4]
    times = race([lambda model=model: model.learn_many(part) for model in models.values()], 15)
    for (name, model), elapsed in zip(models.items(), times, strict=True):
        table.add(counts=name, seconds=elapsed, memory_bytes=model.stats.memory_bytes)


def movement(corpus: Corpus) -> None:
    table, model, refits = Table("Cosine across one scheduled refit"), Word2Vec(), 0
    shown = 20_000
    for first in range(0, len(corpus.lines), 200):
        is_watched = model.stats.tokens > shown
        words = model.wv.index_to_key[:10_000] if is_watched else []
        before = model.wv[words] if is_watched else None
        model.learn_many(corpus.lines[first : first + 200])
        if before is not None and model.stats.refits > refits:
            after = model.wv[words]
            lengths = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
            cosines = (before * after).sum(axis=1) / lengths
            means = {f"top_{count}": cosines[:count].mean() for count in (100, 1000, 10_000)}
            table.add(tokens=model.stats.tokens, **means)
            shown = model.stats.tokens * 5.5
        refits = model.stats.refits


def pipeline(corpus: Corpus) -> None:
    table = Table("A cold pipeline on subjectivity.jsonl: test, then train")
    records = list(map(json.loads, (corpus.data / "subjectivity.jsonl").read_text().splitlines()))
    for max_pairs in (None, 0):
        steps = Word2Vec(on="text", max_pairs=max_pairs) | preprocessing.StandardScaler()
        steps, right = steps | linear_model.LogisticRegression(), 0
        for record in records:
            right += steps.predict_one({"text": record["text"]}) == record["label"]
            steps.learn_one({"text": record["text"]}, record["label"])
        table.add(max_pairs=max_pairs, accuracy=f"{right / len(records):.4f}")


STUDIES = {
    study.__name__: study
    for study in (costs, million, speed, threads, growth, freed, movement, pipeline)
}

if __name__ == "__main__":
    options = parser(__doc__, STUDIES).parse_args()
    warm_up()
    for name in options.only:
        STUDIES[name](Corpus(options.corpus, options.data))
