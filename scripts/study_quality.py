#!/usr/bin/env python3
"""Measure what docs/quality.md states. Run it on each corpus."""

import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse
from measures import FAST, Corpus, Table, parser, train_gensim, trained
from sklearn.utils.extmath import randomized_svd

from onlinew2v import Word2Vec, evaluate

CHANGES: list[dict[str, Any]] = [
    FAST,
    {"max_pairs": 0},
    {"window": 5},
    {"sample": 1e-4},
    {"min_count": 1},
    {"min_count": 5},
    {"vectors": "input"},
    {"replay": 2},
    {"workers": 2},
    {"architecture": "cbow"},
    {"architecture": "cbow", "max_pairs": 0},
    {"loss": "hs"},
    {"loss": "hs", "max_pairs": 0},
    {"subwords": (3, 6)},
]


def described(change: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in change.items()) or "defaults"


def defaults(corpus: Corpus) -> None:
    table, model = Table("One pass with the defaults"), trained(corpus.lines)
    for name in ("defaults", "after refit()"):
        recall, rare = corpus.recall(model.wv)
        plain, plain_rare = corpus.recall(model.wv, shrinkage=0)
        table.add(
            system=name,
            **corpus.quality(model.wv),
            recall=f"{recall:.3f} ({rare:.3f} of Rare Words)",
            without_shrinkage=f"{plain:.3f} ({plain_rare:.3f})",
        )
        model.refit()


def settings(corpus: Corpus) -> None:
    table = Table("One change at a time")
    for change in CHANGES:
        wv = trained(corpus.lines, **change).wv
        table.add(system=described(change), **corpus.quality(wv))
        if "subwords" in change:
            rare = evaluate.read_benchmark(corpus.data / "similarity/rare-words.tsv").score(wv)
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
    table.add(system="gensim, 5 epochs", **corpus.quality(train_gensim(corpus, epochs=5)[0].wv))
    table.add(system="PPMI and SVD", **corpus.quality(ppmi_svd(corpus)))


def parts(corpus: Corpus) -> None:
    table = Table("Stopped early")
    for share in (0.7, 0.85):
        with tempfile.TemporaryDirectory() as folder:
            part = Corpus(Path(folder, "part.txt"), corpus.data)
            part.path.write_text("\n".join(corpus.lines[: int(share * len(corpus.lines))]) + "\n")
            theirs = train_gensim(part, epochs=5)[0].wv
            for name, wv in (("defaults", trained(part.lines).wv), ("gensim, 5 epochs", theirs)):
                table.add(part=f"{share:.0%}", system=name, **part.quality(wv))


def lengths(corpus: Corpus) -> None:
    """Scores rise at a refit and sag until the next, so compare schedules by their mean."""
    table, model, learned, scores = Table("Ten lengths of the stream"), Word2Vec(), 0, []
    for share in np.geomspace(0.52, 1, 10):
        stop = round(share * len(corpus.lines))
        model.learn_many(corpus.lines[learned:stop])
        learned = stop
        scores.append((corpus.similarity(model.wv)[0], corpus.analogy(model.wv)))
        table.add(part=f"{share:.0%}", similarity=scores[-1][0], analogy=scores[-1][1])
    similarity, analogy = np.mean(scores, axis=0)
    table.add(part="mean", similarity=similarity, analogy=analogy)


def items(corpus: Corpus) -> None:
    table = Table("Hit@20 on purchases.txt")
    baskets = [line.split() for line in (corpus.data / "purchases.txt").read_text().splitlines()]
    changes: list[dict[str, Any]] = [{}, {"window": 3}, {"window": None}, {"max_pairs": 0}]
    for change in changes:
        wv = trained((basket[:-1] for basket in baskets), min_count=1, **change).wv
        found = wv.most_similar_many([basket[-2] for basket in baskets], 20)
        hits = [basket[-1] in dict(near) for basket, near in zip(baskets, found, strict=True)]
        table.add(system=described(change), hits=f"{np.mean(hits):.4f}")


STUDIES = {study.__name__: study for study in (defaults, settings, peers, parts, lengths, items)}

if __name__ == "__main__":
    options = parser(__doc__, STUDIES).parse_args()
    corpus = Corpus(options.corpus, options.data)
    for name in options.only:
        STUDIES[name](corpus)
