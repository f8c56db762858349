"""Word-similarity and analogy benchmarks. Case is ignored throughout."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
lazy from scipy.stats import spearmanr

from onlinew2v.storage.atomic import StrPath
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.benchmarks import scoring
from onlinew2v.vectors.benchmarks.files import BenchmarkFile, Pair, Question
from onlinew2v.vectors.shrinkage import DEFAULT_SHRINKAGE
from onlinew2v.vectors.store import Vectors

ANALOGY_VOCABULARY = 30_000
_PAIRS_PER_RELATED_PAIR = 5


@dataclass(frozen=True)
class Score:
    """The result of a benchmark. Compare two only beside their coverage: hard words lower a score.

    Parameters
    ----------
    value
        A Spearman correlation, a recall or an accuracy; NaN if too little was covered.
    covered
        The number of pairs or questions whose words were all known.
    total
        The number of pairs or questions.

    Examples
    --------
    >>> from onlinew2v.evaluate import analogy, toy_vectors
    >>> wv = toy_vectors()
    >>> score = analogy(wv, [("man", "woman", "king", "queen"), ("a", "b", "c", "d")])
    >>> score.value, score.covered / score.total
    (1.0, 0.5)
    """

    value: float
    covered: int
    total: int


@dataclass(frozen=True)
class Benchmark:
    """A file's rated pairs, or else its analogy questions; `read_benchmark` makes one."""

    name: str
    pairs: list[Pair]
    questions: list[Question]

    def score(self, wv: WordVectors) -> Score:
        """`similarity` for pairs, or `analogy` for questions."""
        return similarity(wv, self.pairs) if self.pairs else analogy(wv, self.questions)


def read_benchmark(path: StrPath) -> Benchmark:
    """Read rated pairs into `pairs`, or analogies into `questions`, in lower case.

    Parameters
    ----------
    path
        A UTF-8 file with two words and a rating on each line, or four words. Tabs, commas,
        semicolons, bars or spaces separate them. Lines that start with `#` or `:` are skipped.

    Examples
    --------
    >>> from onlinew2v.evaluate import read_benchmark, toy_vectors
    >>> wv = toy_vectors()
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "pairs.csv")
    ...     _ = path.write_text("King,queen,9\\nking,pear,1")
    ...     benchmark = read_benchmark(path)
    >>> benchmark.pairs
    [('king', 'queen', 9.0), ('king', 'pear', 1.0)]
    >>> round(benchmark.score(wv).value, 2)
    1.0
    """
    file, name = BenchmarkFile(path), Path(path).name
    if file.has_ratings():
        return Benchmark(name, _lowered(file.pairs()), [])
    return Benchmark(name, [], [tuple(map(str.lower, words)) for _, words in file.questions()])


def _lowered(pairs: Sequence[Pair]) -> list[Pair]:
    return [(first.lower(), second.lower(), rating) for first, second, rating in pairs]


def rank_correlation(pairs: Sequence[Pair], words: Sequence[str], vectors: Vectors) -> Score:
    cosines = scoring.pair_cosines(_lowered(pairs), words, vectors, str.lower)
    is_known = ~np.isnan(cosines)
    ratings = np.array([rating for _, _, rating in pairs])[is_known]
    if len(set(ratings)) < 2:
        return Score(math.nan, len(ratings), len(pairs))
    return Score(float(spearmanr(cosines[is_known], ratings).statistic), len(ratings), len(pairs))


def analogy_accuracy(
    questions: Sequence[Question], words: Sequence[str], vectors: Vectors
) -> Score:
    lowered = [tuple(map(str.lower, question)) for question in questions]
    results = [r for r in scoring.solved(lowered, words, vectors, str.lower) if r is not None]
    return Score(sum(results) / len(results) if results else math.nan, len(results), len(questions))


def similarity(wv: WordVectors, pairs: Sequence[Pair]) -> Score:
    """Spearman's correlation between people's ratings of pairs of words and their cosines.

    It covers the pairs whose words both have a vector; with subwords, that is nearly all.

    Parameters
    ----------
    wv
        The vectors.
    pairs
        Two words and a rating each.

    Examples
    --------
    >>> from onlinew2v.evaluate import similarity, toy_vectors
    >>> wv = toy_vectors()
    >>> similarity(wv, [("king", "queen", 9), ("king", "man", 6), ("king", "pear", 1)])
    Score(value=1.0, covered=3, total=3)
    """
    wanted = {word for first, second, _ in _lowered(pairs) for word in (first, second)}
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
    """How often a word of the best-rated fifth of the pairs has the other among its neighbours.

    Each pair is tried both ways round. Unlike `similarity`, this judges the lists that users see.
    It favours common words.

    Parameters
    ----------
    wv, pairs
        As in `similarity`.
    topn, shrinkage
        As in `WordVectors.most_similar`.

    Examples
    --------
    >>> from onlinew2v.evaluate import recall, toy_vectors
    >>> wv = toy_vectors()
    >>> recall(wv, [("king", "queen", 9), ("king", "man", 6), ("king", "pear", 1)], topn=1)
    Score(value=1.0, covered=1, total=1)
    """
    spelled = {word.lower(): word for word in reversed(wv.index_to_key)}
    by_rating = sorted(_lowered(pairs), key=lambda pair: -pair[2])
    best = by_rating[: math.ceil(len(pairs) / _PAIRS_PER_RELATED_PAIR)]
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
    """How often `b - a + c` is nearest to `d` by plain cosine, where a is to b as c is to d.

    Parameters
    ----------
    wv
        The vectors.
    questions
        Four words each.
    vocabulary
        Only this many of the most frequent words count as known, and can be answers.

    Examples
    --------
    >>> from onlinew2v.evaluate import analogy, toy_vectors
    >>> wv = toy_vectors()
    >>> analogy(wv, [("man", "woman", "king", "queen")])
    Score(value=1.0, covered=1, total=1)
    """
    return analogy_accuracy(questions, *wv.most_frequent(vocabulary))
