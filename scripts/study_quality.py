#!/usr/bin/env python3
"""Measure what docs/quality.md states. Run it on each corpus."""

import random
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse
from measures import Corpus, Table, parser, seconds, train_gensim, trained, warm_up
from sklearn.utils.extmath import randomized_svd

from onlinew2v import Word2Vec, evaluate
from onlinew2v.settings import Settings

REPLAY = {"architecture": "cbow", "replay": 7, "window": 15, "sample": 3e-4, "min_count": 2}
REPLAY |= {"learning_rate": 0.7, "half_life": 3e6}
CHANGES: list[dict[str, Any]] = [
    {},
    {"window": 5},
    {"window": 15},
    {"sample": 1e-4},
    {"min_count": 1},
    {"min_count": 5},
    {"learning_rate": 0.5},
    {"learning_rate": 2},
    {"vectors": "input"},
    {"architecture": "cbow"},
    {"architecture": "cbow", "cbow_mean": False},
    {"loss": "hs"},
    {"loss": "hs", "architecture": "cbow"},
    {"replay": 1},
    {"replay": 4},
    REPLAY,
    {"subwords": (3, 6)},
]


def report(table: Table, corpus: Corpus, system: str, wv: Any, elapsed: float) -> None:
    table.add(system=system, **corpus.quality(wv), seconds=f"{elapsed:.1f}")


def settings(corpus: Corpus) -> None:
    table, lines = Table("One pass: the defaults, and one change at a time"), corpus.lines
    for change in CHANGES:
        model = Word2Vec(**change)
        elapsed = seconds(lambda model=model: model.learn_many(lines))
        report(
            table,
            corpus,
            ", ".join(f"{k}={v!r}" for k, v in change.items()) or "defaults",
            model.wv,
            elapsed,
        )
        if not change:
            vectors = model.wv.vectors
            centred = SimpleNamespace(
                key_to_index=model.wv.key_to_index, vectors=vectors - vectors.mean(0)
            )
            report(table, corpus, "centred afterwards", centred, elapsed)
            shuffled, model = random.Random(0).sample(lines, len(lines)), Word2Vec()
            elapsed = seconds(lambda model=model, lines=shuffled: model.learn_many(lines))
            report(table, corpus, "shuffled", model.wv, elapsed)
        if "subwords" in change:
            rare = evaluate.read_benchmark(corpus.data / "similarity/rare-words.tsv").score(
                model.wv
            )
            print(f"\nRare Words with subwords: {rare.value:.3f} on {rare.covered} of {rare.total}")


def ppmi_svd(corpus: Corpus, window: int = 5) -> Any:
    """With smoothed context counts, and the roots of the singular values."""
    index = {word: i for i, (word, n) in enumerate(corpus.counts.most_common()) if n >= 5}
    gap = [-1] * window
    ids = np.array(
        [i for words in corpus.sentences for i in [index[w] for w in words if w in index] + gap]
    )
    pairs = scipy.sparse.csr_matrix((len(index), len(index)), dtype=np.float32)
    for distance in range(1, window + 1):
        both = (ids[:-distance] >= 0) & (ids[distance:] >= 0)
        weights = np.full(both.sum(), 1 - (distance - 1) / window, np.float32)
        pairs += scipy.sparse.csr_matrix(
            (weights, (ids[:-distance][both], ids[distance:][both])), pairs.shape
        )
    pairs = (pairs + pairs.T).tocoo()
    totals = np.asarray(pairs.sum(1)).ravel()
    contexts = totals**0.75 / (totals**0.75).sum()
    pairs.data = np.maximum(np.log(pairs.data / totals[pairs.row] / contexts[pairs.col]), 0)
    left, values, _ = randomized_svd(pairs.tocsr(), 100, random_state=0)
    return SimpleNamespace(key_to_index=index, vectors=(left * values**0.5).astype(np.float32))


def peers(corpus: Corpus) -> None:
    table = Table("Batch trainers")
    ours = {"window": Settings.window, "sample": Settings.sample}
    for name, arguments in (
        ("gensim skip-gram, 5 epochs", {"epochs": 5}),
        ("gensim skip-gram, 1 epoch at our window and subsampling", ours),
    ):
        model, elapsed = train_gensim(corpus, **arguments)
        report(table, corpus, name, model.wv, elapsed)
    found = []
    elapsed = seconds(lambda: found.append(ppmi_svd(corpus)))
    report(table, corpus, "PPMI and SVD", found[0], elapsed)


def items(corpus: Corpus) -> None:
    table = Table("Hit@20 on purchases.txt")
    baskets = [line.split() for line in (corpus.data / "purchases.txt").read_text().splitlines()]
    for window, replay in ((3, 0), (3, 10), (10, 10), (None, 10)):
        wv = trained(
            (basket[:-1] for basket in baskets),
            min_count=1,
            window=window,
            replay=replay,
            ns_exponent=1,
        ).wv
        found = wv.most_similar_many([basket[-2] for basket in baskets], 20)
        table.add(
            window=window,
            replay=replay,
            hits=np.mean(
                [basket[-1] in dict(near) for basket, near in zip(baskets, found, strict=True)]
            ),
        )


STUDIES = {study.__name__: study for study in (settings, peers, items)}

if __name__ == "__main__":
    options = parser(__doc__, STUDIES).parse_args()
    warm_up()
    for name in options.only:
        STUDIES[name](Corpus(options.corpus, options.data))
