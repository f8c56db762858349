"""Word-similarity and analogy benchmarks."""

import csv
import logging
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onlinew2v.errors import FormatError
from onlinew2v.storage.atomic import StrPath
from onlinew2v.vectors import WordVectors, neighbours
from onlinew2v.vectors.shrinkage import DEFAULT_SHRINKAGE
from onlinew2v.vectors.store import Vectors, normalized

logger = logging.getLogger("onlinew2v")

Pair = tuple[str, str, float]
Question = tuple[str, ...]
ANALOGY_VOCABULARY = 30_000
_RATING = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_TITLE_LINES = 5


@dataclass(frozen=True)
class Score:
    """`value` is a Spearman correlation or an accuracy, over the `covered` items of `total`."""

    value: float
    covered: int
    total: int


@dataclass(frozen=True)
class Benchmark:
    """A file's rated pairs, or else its analogy questions."""

    name: str
    pairs: list[Pair]
    questions: list[Question]

    def score(self, wv: WordVectors) -> Score:
        return similarity(wv, self.pairs) if self.pairs else analogy(wv, self.questions)


def _rows(path: StrPath) -> Iterator[tuple[int, list[str]]]:
    try:
        lines = Path(path).read_text("utf-8-sig").lower().split("\n")
    except UnicodeDecodeError as error:
        raise FormatError(f"{path} is not UTF-8 text: {error}") from None
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and line.lstrip('"')[:1] not in "#:":
            readings = (
                next(csv.reader([line], delimiter=d, skipinitialspace=True)) for d in "\t;|, "
            )
            cells = next((cells for cells in readings if len(cells) > 2), line.split())
            if cells := [cell.strip() for cell in cells if cell.strip()]:
                yield number, cells


def read_benchmark(path: StrPath) -> Benchmark:
    """Two words and a rating per line, or four words; case is ignored."""
    rows = list(_rows(path))
    ratings = [next(filter(_RATING.fullmatch, cells[2:]), None) for _, cells in rows]
    is_rated = 2 * sum(map(bool, ratings)) >= len(rows)
    fits = [
        bool(rating) if is_rated else len(cells) == 4
        for (_, cells), rating in zip(rows, ratings, strict=True)
    ]
    first = fits.index(True) if True in fits[: _TITLE_LINES + 1] else 0
    if not rows or not all(fits[first:]):
        place = f", line {rows[fits.index(False, first)][0]}" if rows else ""
        raise FormatError(
            f"{path}{place}: expected two words and a rating, or the four words of an analogy"
        )
    for number, cells in rows[:first]:
        logger.warning("%s, line %d is taken as a heading: %s", path, number, " ".join(cells)[:80])
    kept = [(cells, rating or "") for (_, cells), rating in zip(rows, ratings, strict=True)][first:]
    if is_rated:
        return Benchmark(
            Path(path).name, [(c[0], c[1], float(r.replace(",", "."))) for c, r in kept], []
        )
    return Benchmark(Path(path).name, [], [tuple(cells) for cells, _ in kept])


def _lower_index(words: Sequence[str]) -> dict[str, int]:
    """Where a word comes in several cases, the first, which is the most frequent, stands for it."""
    return {word.lower(): index for index, word in reversed(list(enumerate(words)))}


def rank_correlation(pairs: Sequence[Pair], words: Sequence[str], vectors: Vectors) -> Score:
    from scipy.stats import spearmanr  # Slow to import, and only needed here.

    index = _lower_index(words)
    known = [(index[a], index[b], rating) for a, b, rating in pairs if a in index and b in index]
    if len({rating for _, _, rating in known}) < 2:
        return Score(math.nan, len(known), len(pairs))
    firsts, seconds, ratings = map(list, zip(*known, strict=True))
    cosines = (normalized(vectors[firsts]) * normalized(vectors[seconds])).sum(axis=1)
    return Score(float(spearmanr(cosines, ratings).statistic), len(known), len(pairs))


def analogy_accuracy(
    questions: Sequence[Question], words: Sequence[str], vectors: Vectors
) -> Score:
    index, units = _lower_index(words), normalized(vectors)
    known = np.array(
        [[index[word] for word in q] for q in questions if all(word in index for word in q)]
    )
    if not len(known):
        return Score(math.nan, 0, len(questions))
    queries = normalized(units[known[:, 1]] - units[known[:, 0]] + units[known[:, 2]])
    stands_for = np.array([index[word.lower()] for word in words])
    found = neighbours.nearest([(units, None, stands_for)], queries, 8)
    right = sum(
        next((row for row in rows.tolist() if row not in given), None) == answer
        for (rows, _), (*given, answer) in zip(found, known.tolist(), strict=True)
    )
    return Score(right / len(known), len(known), len(questions))


def similarity(wv: WordVectors, pairs: Sequence[Pair]) -> Score:
    """Over the pairs whose words both have a vector; with subwords, that is nearly all."""
    wanted = {word for first, second, _ in pairs for word in (first, second)}
    words = [word for word in wv.index_to_key if word.lower() in wanted]
    words += sorted(wanted.difference(map(str.lower, words)))
    vectors = wv.embed_many([word] for word in words)
    has_vector = vectors.any(axis=1)
    return rank_correlation(
        pairs, np.array(words, object)[has_vector].tolist(), vectors[has_vector]
    )


def recall(
    wv: WordVectors, pairs: Sequence[Pair], topn: int = 10, *, shrinkage: float = DEFAULT_SHRINKAGE
) -> Score:
    """How often a word of the best-rated fifth of the pairs has the other among its neighbours."""
    spelled = {word.lower(): word for word in reversed(wv.index_to_key)}
    best = sorted(pairs, key=lambda pair: -pair[2])[: math.ceil(len(pairs) / 5)]
    known = [(a, b) for a, b, _ in best if a in spelled and b in spelled and a != b]
    if not known:
        return Score(math.nan, 0, len(best))
    both_ways = known + [(b, a) for a, b in known]
    found = wv.most_similar_many([spelled[a] for a, _ in both_ways], topn, shrinkage=shrinkage)
    hits = sum(
        any(word.lower() == other for word, _ in nearest)
        for (_, other), nearest in zip(both_ways, found, strict=True)
    )
    return Score(hits / len(both_ways), len(known), len(best))


def analogy(
    wv: WordVectors, questions: Sequence[Question], vocabulary: int = ANALOGY_VOCABULARY
) -> Score:
    """a is to b as c is to d, answered by b - a + c among the most frequent words."""
    return analogy_accuracy(questions, *wv.most_frequent(vocabulary))
