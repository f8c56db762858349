"""The n-gram vectors of one version, from which words get all or part of their vectors."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.portable.ngrams import MAX_NGRAMS, hash_ngrams
from onlinew2v.text import encode
from onlinew2v.vectors.parts.columns import Column
from onlinew2v.vectors.store import NO_ROW, Vectors


class Ngrams(NamedTuple):
    vectors: Column
    line_of_bucket: NDArray[np.int32]
    lengths: tuple[int, int]

    def means(self, buckets: NDArray[Any], counts: NDArray[Any]) -> tuple[Vectors, NDArray[Any]]:
        """The mean of each run of `counts` buckets, and whether any of them has been trained.

        They are added in order, as the trainer adds them, which gives the very same bits.
        """
        from scipy.sparse import csr_array  # Slow to import, and only needed here.

        lines = self.line_of_bucket[buckets]
        is_known = lines != NO_ROW
        vectors = self.vectors.take(lines[is_known])
        bounds = np.append(0, np.cumsum(is_known))[np.append(0, np.cumsum(counts))]
        members = np.ones(len(vectors), np.float32), np.arange(len(vectors)), bounds
        sums = csr_array(members, (len(counts), len(vectors))) @ vectors
        return sums / np.maximum(counts, 1).astype(np.float32)[:, None], np.diff(bounds) > 0

    def buckets_of(self, words: list[str]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The words' buckets end to end, and how many each has."""
        hashes, counts, scratch = [], [], [0] * MAX_NGRAMS
        for spelled in map(encode, words):
            counts.append(hash_ngrams(spelled, 0, len(spelled), *self.lengths, scratch))
            hashes += scratch[: counts[-1]]
        return np.array(hashes, np.int64) & (len(self.line_of_bucket) - 1), np.array(counts)
