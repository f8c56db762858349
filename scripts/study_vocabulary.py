#!/usr/bin/env python3
"""Measure what docs/models.md states about a full vocabulary. Give it the prose corpus."""

import numpy as np
from measures import Corpus, Table, parser, trained

from onlinew2v import Word2Vec
from onlinew2v.settings import Settings

CAP = 10_000


def only_counting(**arguments: object) -> Word2Vec:
    """Admission does not depend on the vectors, so these long streams leave them untrained."""
    model = Word2Vec(vector_size=1, max_pairs=0, **arguments)
    model._trainer.job.trains = 0
    return model


def turnover(corpus: Corpus) -> None:
    table = Table("90M tokens of the corpus, and then the corpus with every word respelt")
    words, counts = zip(*corpus.counts.items(), strict=True)
    respelt = [" ".join(f"{word}x" for word in tokens) for tokens in corpus.sentences]
    model, per_pass = only_counting(max_vocab_size=CAP), np.array(counts, float)
    exact = np.zeros((2, len(words)))  # The decayed counts of the old and the new spellings.

    def learn(spelling: int, until: float) -> None:
        while model.stats.tokens < until:
            model.learn_many(respelt if spelling else corpus.lines)
            exact[spelling] += per_pass
            exact[:] *= 0.5 ** (corpus.tokens / Settings.half_life)

    learn(0, 90e6)
    switch = model.stats.tokens
    for later in (50e6, 180e6):
        learn(1, switch + later)
        top = np.argsort(-exact.ravel(), kind="stable")[:CAP] - len(words)
        held = np.array([f"{word}x" in model.wv for word in words])
        table.add(
            tokens_later=f"{(model.stats.tokens - switch) / 1e6:.0f}M",
            unknown=f"{per_pass[~held].sum() / corpus.tokens:.2%}",
            under_the_true_top=f"{1 - per_pass[top[top >= 0]].sum() / corpus.tokens:.2%}",
        )


def flood(corpus: Corpus) -> None:
    model = only_counting(max_vocab_size=CAP)
    for _ in range(3):
        model.learn_many(corpus.lines)
    before = model.stats
    for million in range(50):
        model.learn_many(np.arange(million * 10**6, (million + 1) * 10**6).reshape(-1, 1000))
    Table("Three passes, and then 50M one-off ids").add(
        admitted=model.stats.admissions - before.admissions,
        evicted=model.stats.evictions - before.evictions,
    )


def steady(corpus: Corpus) -> None:
    table, model = Table("The same corpus again and again"), trained([], max_vocab_size=CAP)
    for passes in range(1, 11):
        evictions = model.stats.evictions
        model.learn_many(corpus.lines)
        if passes in (1, 3, 10):
            evicted = model.stats.evictions - evictions
            table.add(passes=passes, evicted_in_the_last=evicted, **corpus.quality(model.wv))


STUDIES = {study.__name__: study for study in (turnover, flood, steady)}

if __name__ == "__main__":
    options = parser(__doc__, STUDIES).parse_args()
    for name in options.only:
        STUDIES[name](Corpus(options.corpus, options.data))
