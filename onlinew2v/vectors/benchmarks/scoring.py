"""Put rated pairs and analogies to words and vectors that are listed by frequency.

The pairs and questions must be spelled as `fold` spells the words.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
lazy from scipy import stats

from onlinew2v.errors import SettingsError
from onlinew2v.vectors.benchmarks.files import Pair, Question
from onlinew2v.vectors.search import exact
from onlinew2v.vectors.store import Segment, Vectors, inverse_lengths, normalized

Fold = Callable[[str], str]

_ANSWERS = 8  # Enough to get past a question's three words, in their several cases.


def _folded_index(words: Sequence[str], fold: Fold) -> dict[str, int]:
    """Where a word comes in several cases, the first, which is the most frequent, stands for it."""
    return {fold(word): index for index, word in reversed(list(enumerate(words)))}


def pair_cosines(
    pairs: Sequence[Pair], words: Sequence[str], vectors: Vectors, fold: Fold
) -> Vectors:
    """NaN for a pair that has an unknown word."""
    index = _folded_index(words, fold)
    places = np.array([(index.get(a, -1), index.get(b, -1)) for a, b, _ in pairs]).reshape(-1, 2)
    cosines, is_known = np.full(len(pairs), np.nan, np.float32), (places >= 0).all(axis=1)
    firsts, seconds = (normalized(vectors[side]) for side in places[is_known].T.astype(int))
    cosines[is_known] = (firsts * seconds).sum(axis=1)
    return cosines


def solved(
    questions: Sequence[Question], words: Sequence[str], vectors: Vectors, fold: Fold
) -> list[bool | None]:
    """Whether `b - a + c` gives each question's answer; `None` if it has an unknown word."""
    index = _folded_index(words, fold)
    is_known = [all(word in index for word in question) for question in questions]
    known = [[index[word] for word in q] for q in itertools.compress(questions, is_known)]
    a, b, c, _ = (normalized(vectors[i]) for i in np.array(known, int).reshape(-1, 4).T)
    stands_for = np.array([index[fold(word)] for word in words], np.int64)
    segment = Segment(vectors, inverse_lengths(vectors), stands_for)
    found = exact.nearest([segment], normalized(b - a + c), _ANSWERS)
    results = (
        next((row for row in rows.tolist() if row not in given), None) == answer
        for (rows, _), (*given, answer) in zip(found, known, strict=True)
    )
    return [next(results) if is_asked else None for is_asked in is_known]


def gensim_correlations(
    pairs: Sequence[Pair], cosines: Vectors, counts_unknown: bool
) -> tuple[Any, Any, float]:
    is_unknown = np.isnan(cosines)
    is_scored = ~is_unknown | counts_unknown
    if is_scored.sum() < 2:
        raise SettingsError(f"fewer than two of the {len(pairs):,} pairs are in the vocabulary")
    ratings = np.array([rating for _, _, rating in pairs])[is_scored]
    scores = np.nan_to_num(cosines)[is_scored].astype(float)
    unknown_percent = float(100 * is_unknown.mean())
    return stats.pearsonr(ratings, scores), stats.spearmanr(ratings, scores), unknown_percent


def gensim_sections(
    questions: Sequence[tuple[str, Question]], results: list[bool | None], counts_unknown: bool
) -> tuple[float, list[dict[str, Any]]]:
    def new_section(name: str) -> dict[str, Any]:
        return {"section": name, "correct": [], "incorrect": []}

    sections: list[dict[str, Any]] = []
    total = new_section("Total accuracy")
    for (name, question), result in zip(questions, results, strict=True):
        if not sections or sections[-1]["section"] != name:
            sections.append(new_section(name))
        if result is not None or counts_unknown:
            for section in (sections[-1], total):
                section["correct" if result else "incorrect"].append(question)
    asked = len(total["correct"]) + len(total["incorrect"])
    return len(total["correct"]) / max(asked, 1), [*sections, total]
