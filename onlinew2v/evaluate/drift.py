"""How far the words of one set of vectors have moved in another."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from onlinew2v.errors import SettingsError
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.search.exact import Segment, nearest
from onlinew2v.vectors.store import NO_ROW, RowIds, Vectors, VectorStore, normalized
from onlinew2v.vectors.word_vectors import store_of

DEFAULT_WORDS = 10_000
# A word seen this often weighs a half. Below it, ordinary text moves words as far as spam does.
_HALF_KNOWN = 100
_NEIGHBOURS = 5


@dataclass(frozen=True)
class Move:
    """One word's movement.

    Attributes
    ----------
    word
        The word.
    cosine
        Between its old and new vectors, allowing for a rotation of the whole space.
    before, after
        Its five nearest words in the old vectors and in the new.
    drift
        How much nearer its five new neighbours have come, in cosine; or half of one minus
        `cosine`, if that is more. The word and each neighbour count by their weights.
    """

    word: str
    cosine: float
    before: list[str]
    after: list[str]
    drift: float


@dataclass(frozen=True)
class Drift:
    """What `drift` has found. A word seen `n` times weighs `n / (n + 100)`.

    Attributes
    ----------
    stability
        The weighted mean cosine between old and new vectors; a lost word counts 0.
    aligned_stability
        The same after the rotation that fits best, which neighbours do not feel.
    compared
        The number of words compared.
    moved
        The words with the largest drift.
    gained, lost
        The words that only the new vectors have, and only the old.
    worst_drift
        The largest drift of any compared word, where a lost one has its whole weight. A flood of
        spam changes few words, and shows here and not in the mean.
    """

    stability: float
    aligned_stability: float
    compared: int
    moved: list[Move]
    gained: list[str]
    lost: list[str]
    worst_drift: float


def _weights(store: VectorStore, rows: RowIds) -> NDArray[np.float64]:
    return 1 - _HALF_KNOWN / (store.occurrences(rows) + _HALF_KNOWN)


def _rotation(old: Vectors, new: Vectors, weights: NDArray[np.float64]) -> Vectors:
    """The solution of the orthogonal Procrustes problem."""
    left, _, right = np.linalg.svd(new.T @ (old * weights[:, None].astype(np.float32)))
    return left @ right


def _most_frequent(store: VectorStore, count: int) -> RowIds:
    rows = store.rows()
    return rows[np.argsort(-store.counts(rows), kind="stable")[:count]]


def _approach(old: VectorStore, new: VectorStore, rows: RowIds, words: int) -> NDArray[np.float64]:
    """For these rows of `new`, how much nearer their neighbours are than they were in `old`.

    Spam may leave a settled word where it is, and gather its own words around it.
    """
    candidates = np.union1d(rows, _most_frequent(new, words))
    count = min(_NEIGHBOURS, len(candidates) - 1)
    if count < 1 or not len(rows):
        return np.zeros(len(rows))
    new_units = normalized(new.vectors(candidates))
    old_rows, old_units = old.find(new.words(candidates)), np.zeros_like(new_units)
    old_units[old_rows != NO_ROW] = normalized(old.vectors(old_rows[old_rows != NO_ROW]))

    own = np.searchsorted(candidates, rows)
    segment = Segment(new_units, np.ones(len(candidates), np.float32), np.arange(len(candidates)))
    found = np.array([places for places, _ in nearest([segment], new_units[own], count + 1)])
    # The word itself is among those found, and adds nothing: its cosine was 1, and still is.
    now, before = (np.einsum("ij,ikj->ik", u[own], u[found]) for u in (new_units, old_units))
    return ((now - before) * _weights(new, candidates)[found]).sum(axis=1) / count


class Movement:
    """The figures of a `Drift`, without the lists that take a walk through all words."""

    def __init__(self, old: WordVectors, new: WordVectors, words: int = DEFAULT_WORDS) -> None:
        if old.vector_size != new.vector_size:
            raise SettingsError(
                f"vectors of {old.vector_size} and {new.vector_size} dimensions cannot be compared"
            )
        before, after = store_of(old.snapshot()), store_of(new.snapshot())
        rows = _most_frequent(before, words)
        self.words = before.words(rows)
        new_rows = after.find(self.words)
        self.is_kept = kept = new_rows != NO_ROW
        weights = _weights(before, rows)

        old_units = normalized(before.vectors(rows[kept]))
        new_units = normalized(after.vectors(new_rows[kept]))
        cosines = np.zeros(len(rows))
        cosines[kept] = (old_units * new_units).sum(axis=1)
        self.aligned = cosines.copy()
        if kept.sum() >= 4 * old.vector_size:  # With fewer, some rotation would fit anything.
            rotated = new_units @ _rotation(old_units, new_units, weights[kept])
            self.aligned[kept] = (old_units * rotated).sum(axis=1)
        total = weights.sum() or 1
        self.stability = float(weights @ cosines / total)
        self.aligned_stability = float(weights @ self.aligned / total)

        # A vector that is poorly known on either side differs by chance.
        weights[kept] = np.minimum(weights[kept], _weights(after, new_rows[kept]))
        # Ordinary text turns the short vectors of the commonest words far, so turning counts half.
        turn, changes = np.maximum(1 - self.aligned[kept], 0) / 2, np.ones(len(rows))
        changes[kept] = np.maximum(turn, _approach(before, after, new_rows[kept], words))
        self.drifts = weights * changes
        self.worst_drift = float(self.drifts.max(initial=0))


def drift(
    old: WordVectors, new: WordVectors, *, words: int = DEFAULT_WORDS, top: int = 20
) -> Drift:
    """Compare two sets of vectors, weighing each word by how well it is known.

    Parameters
    ----------
    old, new
        Two versions of one model, or the vectors of two models.
    words
        Compare this many of the old vectors' most frequent words.
    top
        How many moved words to list.

    Examples
    --------
    >>> from onlinew2v import Word2Vec
    >>> from onlinew2v.evaluate import drift
    >>> model = Word2Vec(min_count=1)
    >>> model.learn_many(["old words"] * 10)
    >>> earlier = model.wv.snapshot()
    >>> model.learn_one("new text")
    >>> sorted(drift(earlier, model.wv).gained)
    ['new', 'text']
    """
    old, new = old.snapshot(), new.snapshot()
    movement, in_old, in_new = Movement(old, new, words), old.key_to_index, new.key_to_index
    order = np.argsort(-movement.drifts, kind="stable")
    order = order[movement.is_kept[order]][:top]
    moved = [movement.words[place] for place in order]
    before, after = (
        [[word for word, _ in found] for found in wv.most_similar_many(moved, _NEIGHBOURS)]
        for wv in (old, new)
    )
    cosines, drifts = movement.aligned[order].tolist(), movement.drifts[order].tolist()
    return Drift(
        stability=movement.stability,
        aligned_stability=movement.aligned_stability,
        compared=len(movement.words),
        moved=list(map(Move, moved, cosines, before, after, drifts, strict=False)),
        gained=[word for word in in_new if word not in in_old],
        lost=[word for word in in_old if word not in in_new],
        worst_drift=movement.worst_drift,
    )
