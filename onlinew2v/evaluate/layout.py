"""Where the words of a map go, and which of them share a colour."""

import math

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import linear_sum_assignment
lazy from scipy.spatial.distance import cdist

from onlinew2v.extras import require
from onlinew2v.vectors.store import Vectors

Points = NDArray[np.float64]

ASPECT = 1.5  # A map's width over its height.
_LABEL_ASPECT = 3.0
_MOST_TO_SPREAD = 1500  # Spreading takes cubic time, and so many points fill a map anyway.
# How far points move to fill the page. The rest of t-SNE's layout leaves gaps between groups.
# A few words fall into tight clumps, and many into loose ones that more spreading would blur.
_SPREAD_BY_WORDS = ((100, 250), (0.72, 0.52))
_CLUSTERS = 12


def placed(vectors: Vectors, method: str) -> Points:
    """A point in the unit square for each unit vector."""
    if np.ptp(vectors, axis=0).max() < 1e-6:  # Neither method can place equal vectors.
        return _cells(len(vectors))[: len(vectors)]
    vectors = np.pad(vectors, ((0, 0), (0, int(vectors.shape[1] < 2))))
    pca = require("sklearn.decomposition", "plot").PCA(2, random_state=0)
    if method == "pca":
        return _stretched(pca.fit_transform(vectors))
    perplexity = min(30, max((len(vectors) - 1) / 6, 1))
    tsne = require("sklearn.manifold", "plot").TSNE(2, perplexity=perplexity, random_state=0)
    points = _stretched(pca.fit_transform(tsne.fit_transform(vectors)))  # Its long way across.
    return _spread(points) if len(points) <= _MOST_TO_SPREAD else points


def clusters_of(points: Points) -> list[int]:
    """Groups of words that lie together."""
    count = min(_CLUSTERS, math.isqrt(len(points)), len(np.unique(points, axis=0)))
    clustering = require("sklearn.cluster", "plot").KMeans(count, n_init=3, random_state=0)
    return clustering.fit_predict(points).tolist()


def _stretched(points: Points) -> Points:
    points = points.astype(np.float64) - points.min(axis=0)
    extent = points.max(axis=0)
    return np.divide(points, extent, out=np.full_like(points, 0.5), where=extent > 0)


def _spread(points: Points) -> Points:
    """Move each point towards a cell of its own, by the least total squared distance.

    t-SNE leaves tight clumps on an empty page, and the distances between them mean nothing.
    """
    cells = _cells(len(points))
    _, chosen = linear_sum_assignment(cdist(points, cells, "sqeuclidean"))
    share = np.interp(len(points), *_SPREAD_BY_WORDS)
    return _stretched(points + share * (cells[chosen] - points))


def _cells(count: int) -> Points:
    """The centres of at least `count` cells shaped like labels, laid like bricks."""
    columns = max(round(math.sqrt(count * ASPECT / _LABEL_ASPECT)), 2)
    row, column = np.divmod(np.arange(columns * math.ceil(count / columns)), columns)
    return _stretched(np.column_stack([column + row % 2 / 2, row]))
