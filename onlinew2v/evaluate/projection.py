"""Two-dimensional maps of word vectors, and their export to TensorBoard's projector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onlinew2v.errors import SettingsError
from onlinew2v.extras import require
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.store import Vectors, normalized

METHODS = ("tsne", "pca")
MAX_WORDS = 20_000


@dataclass(frozen=True)
class WordMap:
    """Words in order of importance, which decides who gets a label where there is little room."""

    words: list[str]
    points: Vectors
    clusters: list[int]
    neighbours: list[list[str]]


def visible(word: str) -> str:
    """The word as typed, but with escapes for what cannot be seen, such as a newline."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in word)
    return shown if shown.strip() else repr(word)


def project(wv: WordVectors, words: Sequence[str] | int = 300, method: str = "tsne") -> WordMap:
    """Map the given words, or that many of the most frequent."""
    if method not in METHODS:
        raise SettingsError(f"method must be one of {METHODS}, not {method!r}")
    chosen = wv.index_to_key[:words] if isinstance(words, int) else list(dict.fromkeys(words))
    if not 3 <= len(chosen) <= MAX_WORDS:
        raise SettingsError(f"a map needs from 3 to {MAX_WORDS:,} words, not {len(chosen):,}")
    vectors = normalized(wv[chosen])
    vectors = np.pad(vectors, ((0, 0), (0, int(wv.vector_size < 2))))
    if method == "pca":
        reducer = require("sklearn.decomposition", "plot").PCA(2, random_state=0)
    else:
        perplexity = min(30, max((len(chosen) - 1) / 6, 1))
        reducer = require("sklearn.manifold", "plot").TSNE(2, perplexity=perplexity, random_state=0)
    points = reducer.fit_transform(vectors)
    clustering = require("sklearn.cluster", "plot").KMeans(min(8, len(chosen) // 3), random_state=0)
    nearest = [[word for word, _ in found] for found in wv.most_similar_many(chosen, 5)]
    return WordMap(chosen, points, clustering.fit_predict(points).tolist(), nearest)
