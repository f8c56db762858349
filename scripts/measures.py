"""What the benchmark scripts share: corpora, scores, timing and tables."""

import argparse
import collections
import csv
import functools
import json
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gensim_peer import gensim

from onlinew2v import Word2Vec, WordVectors, evaluate
from onlinew2v.evaluate.benchmarks import (
    ANALOGY_VOCABULARY,
    analogy_accuracy,
    rank_correlation,
    read_benchmark,
)

REFERENCE = {"vector_size": 100, "window": 5, "negative": 5, "sample": 1e-3, "min_count": 5}


FAST: dict[str, Any] = {"architecture": "cbow", "max_pairs": 2_000_000}


def parser(description: str | None, studies: Iterable[str] = ()) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("corpus", type=Path, help="lower-case text, one sentence per line")
    arguments.add_argument("data", type=Path, help="the folder that docs/quality.md describes")
    if names := list(studies):
        arguments.add_argument("--only", nargs="+", choices=names, default=names)
    return arguments


class Corpus:
    def __init__(self, path: Path, data: Path) -> None:
        self.path, self.data = path, data

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.path.read_text().splitlines()

    @functools.cached_property
    def sentences(self) -> list[list[str]]:
        return [line.split() for line in self.lines]

    @functools.cached_property
    def counts(self) -> collections.Counter[str]:
        return collections.Counter(word for line in self.lines for word in line.split())

    @property
    def tokens(self) -> int:
        return self.counts.total()

    def as_records(self, folder: Path) -> tuple[Path, Path]:
        """Write it as JSON Lines and as CSV, with the fields `id` and `text`."""
        records, table = folder / "a.jsonl", folder / "a.csv"
        rows = [{"id": i, "text": line} for i, line in enumerate(self.lines)]
        records.write_text("".join(json.dumps(row) + "\n" for row in rows))
        with table.open("w", newline="") as file:
            writer = csv.DictWriter(file, ("id", "text"), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)
        return records, table

    def _common(self, wv: Any, most: int | None = None) -> tuple[list[str], Any]:
        """Every system is scored on the words that occur five times or more."""
        held = wv.key_to_index
        words = [
            word for word, count in self.counts.most_common(most) if count >= 5 and word in held
        ]
        return words, wv.vectors[[held[word] for word in words]]

    @functools.cached_property
    def rated_pairs(self) -> dict[str, list[Any]]:
        """By similarity file, the pairs whose words both occur five times or more."""
        files = sorted(self.data.glob("similarity/*.tsv"))
        return {
            path.stem: [
                (a, b, rating)
                for a, b, rating in read_benchmark(path).pairs
                if min(self.counts[a], self.counts[b]) >= 5
            ]
            for path in files
        }

    def similarity(self, wv: Any) -> tuple[float, float]:
        """The mean Spearman correlation, and the share of the eligible pairs that it covers."""
        words, vectors = self._common(wv)
        scores = [rank_correlation(pairs, words, vectors) for pairs in self.rated_pairs.values()]
        covered = sum(score.covered for score in scores) / sum(score.total for score in scores)
        return statistics.mean(score.value for score in scores), covered

    def recall(self, wv: WordVectors, **arguments: Any) -> tuple[float, float]:
        """Recall@10 over the pairs of all the files, and over those of Rare Words."""
        scores = {
            name: evaluate.recall(wv, pairs, **arguments)
            for name, pairs in self.rated_pairs.items()
        }
        found = sum(score.value * score.covered for score in scores.values())
        return found / sum(score.total for score in scores.values()), scores["rare-words"].value

    def analogy(self, wv: Any) -> float:
        questions = read_benchmark(self.data / "analogies.txt").questions
        return analogy_accuracy(questions, *self._common(wv, ANALOGY_VOCABULARY)).value

    def quality(self, wv: Any) -> dict[str, str]:
        similarity, coverage = self.similarity(wv)
        return {
            "similarity": f"{similarity:.3f}",
            "coverage": f"{coverage:.1%}",
            "analogy": f"{self.analogy(wv):.3f}",
        }


def trained(sentences: Iterable[Any], **arguments: Any) -> Word2Vec:
    model = Word2Vec(**arguments)
    model.learn_many(sentences)
    return model


def warm_up() -> None:
    """Load the compiled code, so that no timing includes that."""
    for loss in ("hs", "ns"):
        model = trained([[f"w{i * j % 97}" for j in range(20)] for i in range(500)], loss=loss)
        model.score_one("w1 w2"), model.transform_one("w1"), model.wv.most_similar("w1")
        model.clone(include_attributes=True)


def train_gensim(corpus: Corpus, kind: str = "Word2Vec", **arguments: Any) -> tuple[Any, float]:
    """The model and its training time, which leaves out gensim's pass to count the words."""
    model = getattr(gensim.models, kind)(
        **{"sg": 1, "workers": 1, "epochs": 1} | REFERENCE | arguments
    )
    model.build_vocab(corpus_file=str(corpus.path))
    total = {"total_words": model.corpus_total_words, "epochs": model.epochs}
    return model, seconds(lambda: model.train(corpus_file=str(corpus.path), **total))


def seconds(action: Callable[[], Any]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def race(actions: Sequence[Callable[[], Any]], rounds: int = 3) -> list[float]:
    """Each action's median time, taking them in turns so that a noisy spell hits them all."""
    return np.median(
        [[seconds(action) for action in actions] for _ in range(rounds)], axis=0
    ).tolist()


def zipf_sentences(words: int, tokens: int, length: int = 20) -> list[str]:
    """Text in which each of `words` words occurs at least once, and the rest follows Zipf's law."""
    random = np.random.default_rng(0)
    ranks = np.exp(random.random(tokens - words) * np.log(words + 1)).astype(int) - 1
    ranks = random.permutation(np.append(ranks, np.arange(words)))[: tokens // length * length]
    names = np.array([f"w{rank:x}" for rank in random.permutation(words)], object)
    return [" ".join(row) for row in names[ranks].reshape(-1, length)]


class Table:
    """Prints Markdown, a row at a time."""

    def __init__(self, title: str) -> None:
        print(f"\n### {title}\n")
        self._has_header = False

    def add(self, **cells: Any) -> None:
        if not self._has_header:
            print("| " + " | ".join(name.replace("_", " ") for name in cells) + " |")
            print("| --- " * len(cells) + "|")
            self._has_header = True
        print(
            "| "
            + " | ".join(
                f"{c:.3f}" if isinstance(c, float | np.floating) else str(c) for c in cells.values()
            )
            + " |",
            flush=True,
        )
