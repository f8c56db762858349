#!/usr/bin/env python3
"""Measure what docs/models.md states: tree rebuilds, memory, the cap, forgetting and log scores."""

import copy
import csv
import math
import time
from pathlib import Path

import numpy as np
import psutil
from measures import Corpus, Table, parser, trained, warm_up, zipf_sentences
from sklearn.metrics import roc_auc_score

from onlinew2v import Word2Vec


def from_scratch(model: Word2Vec) -> Word2Vec:
    """The control: a tree as short, whose nodes know the counts and nothing else."""
    control = copy.deepcopy(model)
    control.rebuild_tree()
    outputs, used = control._trainer.state.matrices()["outputs"]
    outputs.rows(used, model.vector_size)[:] = 0
    return control


def rebuilds(corpus: Corpus, prose: Corpus) -> None:
    table = Table("One scheduled rebuild: held-out surprise before and after, and code length")
    streams = {
        "dictionaries": corpus.sentences[:200_000],
        "topic change": prose.sentences[:100_000] + corpus.sentences[:100_000],
    }
    for name, stream in streams.items():
        for architecture in ("skipgram", "cbow"):
            model, rows = Word2Vec(loss="hs", architecture=architecture), []
            for index, sentence in enumerate(stream[:-3000]):
                due = model._trainer.schedule.rebuild_due() - model._trainer.state.tokens
                if len(sentence) >= due and model._trainer.state.tokens > 500_000:
                    held_out = stream[index : index + 3000]
                    before, control = model.score_many(held_out).mean(), from_scratch(model)
                    model.rebuild_tree()
                    stats = model.stats
                    after, scratch = (each.score_many(held_out).mean() for each in (model, control))
                    rows.append(
                        (
                            after / before,
                            scratch / before,
                            stats.mean_code_length / stats.optimal_code_length,
                        )
                    )
                model.learn_one(sentence)
            (worst, _, length), (mean, scratch, _) = (
                np.max(rows, axis=0) - 1,
                np.mean(rows, axis=0) - 1,
            )
            table.add(
                stream=name,
                model=architecture,
                rebuilds=len(rows),
                mean_change=f"{mean:+.1%}",
                worst=f"{worst:+.1%}",
                from_scratch=f"{scratch:+.1%}",
                code_over_Huffman=f"{length:+.1%}",
            )


def pauses(*_: Corpus) -> None:
    table, lines = (
        Table("The longest learn_one on the way to a million words"),
        zipf_sentences(10**6, 10**7),
    )
    for loss in ("ns", "hs"):
        model, longest = Word2Vec(loss=loss, min_count=1), 0.0
        for line in lines:
            started = time.perf_counter()
            model.learn_one(line)
            longest = max(longest, time.perf_counter() - started)
        table.add(
            loss=loss,
            words=f"{len(model.wv):,}",
            rebuilds=model.stats.rebuilds,
            longest=f"{longest * 1000:.0f} ms",
        )


def memory(corpus: Corpus, _: Corpus) -> None:
    table = Table("Half the tokens are one-off ids; max_vocab_size=30_000")
    model, lines, next_id, goal = Word2Vec(max_vocab_size=30_000), corpus.lines, 0, 10**7
    while goal <= 10**8:
        for first in range(0, len(lines), 1000):
            batch = []
            for words in map(str.split, lines[first : first + 1000]):
                batch.append([token for pair in enumerate(words, next_id) for token in pair])
                next_id += len(words)
            model.learn_many(batch)
            if goal <= 2 * next_id and goal <= 10**8:
                resident, ids = psutil.Process().memory_info().rss, sum(map(str.isdigit, model.wv))
                table.add(
                    tokens=f"{model.stats.tokens:,}",
                    resident=f"{resident / 1e6:.0f} MB",
                    words=len(model.wv),
                    ids_held=ids,
                )
                goal *= 10


def cap(corpus: Corpus, _: Corpus) -> None:
    wv = trained(corpus.lines, max_vocab_size=30_000).wv
    held = np.mean([word in wv for word, _ in corpus.counts.most_common(20_000)])
    Table("max_vocab_size=30_000").add(top_20000_held=f"{held:.2%}")


def forgetting(corpus: Corpus, prose: Corpus) -> None:
    table = Table("Similarity after dictionaries, then after as many tokens of prose")
    first = corpus.lines[: round(len(corpus.lines) * prose.tokens / corpus.tokens)]
    for replay in (0, 2):
        model = trained(first, replay=replay)
        before = model.wv.snapshot()
        held_out = [
            [word for word in words if word in before.key_to_index]
            for words in corpus.sentences[-5000:]
        ]
        surprise = model.score_many(held_out).mean()
        model.learn_many(prose.lines)
        words, _ = before.most_frequent()
        pairs = [corpus.similarity(Subset(words, wv[words]))[0] for wv in (before, model.wv)]
        table.add(
            replay=replay,
            similarity_before=pairs[0],
            after=pairs[1],
            surprise_before=surprise,
            surprise_after=model.score_many(held_out).mean(),
        )


class Subset:
    def __init__(self, words: list[str], vectors: np.ndarray) -> None:
        self.key_to_index, self.vectors = {word: i for i, word in enumerate(words)}, vectors


def alerts(corpus: Corpus, _: Corpus) -> None:
    table = Table("Score, then learn, each line of BGL_2k.csv: ROC-AUC for alerts")
    with (corpus.data / "logs/BGL_2k.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    labels = [row["Label"] != "-" for row in rows]
    for loss in ("ns", "hs", "softmax"):
        model, ours, baseline = Word2Vec(loss=loss, tokenizer="log"), [], []
        for row in rows:
            ours.append(model.score_one(row["Content"]))
            shares = [
                (model.frequency(word) + 0.5) / (model.stats.tokens + 1)
                for word in model.wv.tokenize(row["Content"])
            ]
            baseline.append(-np.mean([*map(math.log, shares)] or [0]))
            model.learn_one(row["Content"])
        table.add(
            loss=loss,
            score_one=roc_auc_score(labels, ours),
            word_frequency=roc_auc_score(labels, baseline),
        )


STUDIES = {study.__name__: study for study in (memory, rebuilds, pauses, cap, forgetting, alerts)}

if __name__ == "__main__":
    command = parser(__doc__, STUDIES)
    command.add_argument("--prose", required=True, type=Path)
    options = command.parse_args()
    warm_up()
    for name in options.only:
        STUDIES[name](Corpus(options.corpus, options.data), Corpus(options.prose, options.data))
