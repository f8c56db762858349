"""How far the words of one set of vectors have moved in another."""

from dataclasses import dataclass

import numpy as np

from onlinew2v.errors import SettingsError
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.store import Vectors, normalized


@dataclass(frozen=True)
class Move:
    word: str
    cosine: float
    before: list[str]
    after: list[str]


@dataclass(frozen=True)
class Drift:
    stability: float
    """The mean cosine between old and new vectors of the compared words; a lost word counts 0."""
    aligned_stability: float
    """The same after the rotation that fits best, which neighbours do not feel."""
    compared: int
    moved: list[Move]
    gained: list[str]
    lost: list[str]


def _rotation(old: Vectors, new: Vectors) -> Vectors:
    left, _, right = np.linalg.svd(new.T @ old)
    return left @ right


def drift(old: WordVectors, new: WordVectors, *, words: int = 10_000, top: int = 20) -> Drift:
    """Compare the `words` most frequent words of `old`; rarer ones move by chance alone."""
    old, new = old.snapshot(), new.snapshot()
    if old.vector_size != new.vector_size:
        raise SettingsError(
            f"vectors of {old.vector_size} and {new.vector_size} dimensions cannot be compared"
        )
    frequent, in_old, in_new = old.index_to_key[:words], old.key_to_index, new.key_to_index
    shared = [word for word in frequent if word in in_new]
    before, after = normalized(old[shared]), normalized(new[shared])
    cosines = aligned = (before * after).sum(axis=1)
    if len(shared) >= 4 * old.vector_size:  # With fewer, some rotation would fit anything.
        aligned = (before * (after @ _rotation(before, after))).sum(axis=1)
    order = np.argsort(aligned, kind="stable")[:top]
    moved = [shared[i] for i in order]
    nearest = (
        [[word for word, _ in found] for found in wv.most_similar_many(moved, 5)]
        for wv in (old, new)
    )
    return Drift(
        stability=float(cosines.sum() / max(len(frequent), 1)),
        aligned_stability=float(aligned.sum() / max(len(frequent), 1)),
        compared=len(frequent),
        moved=list(map(Move, moved, aligned[order].tolist(), *nearest)),
        gained=[word for word in in_new if word not in in_old],
        lost=[word for word in in_old if word not in in_new],
    )
