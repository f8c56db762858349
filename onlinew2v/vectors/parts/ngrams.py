"""The n-gram vectors of one version, from which words get all or part of their vectors."""

import collections
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.portable.ngrams import MAX_NGRAMS, hash_ngrams
from onlinew2v.text import encode
from onlinew2v.vectors.parts.columns import Column, weighted_sums
from onlinew2v.vectors.store import NO_ROW, Vectors

# Keeps of each byte only whether it continues a character.
_LAYOUT = bytes(0x80 * (byte & 0xC0 == 0x80) for byte in range(256))
_LEAST_ALIKE = 12  # Fewer words of one layout are hashed sooner one by one.
_SHARES = [np.ones(count, np.float32) / count for count in range(MAX_NGRAMS + 1)]


class Ngrams(NamedTuple):
    vectors: Column
    line_of_bucket: NDArray[np.int32]
    lengths: tuple[int, int]

    def means(self, buckets: NDArray[Any], counts: NDArray[Any]) -> tuple[Vectors, NDArray[Any]]:
        """The mean of each run of `counts` buckets, and whether any of them has been trained.

        They are added in order, as the trainer adds them, which gives the very same bits.
        """
        lines: NDArray[Any] = self.line_of_bucket.take(buckets)
        known = np.flatnonzero(lines != NO_ROW)
        matrix, lines = self.vectors.base, lines.take(known)
        if self.vectors.used:
            matrix, lines = self.vectors.take(lines), np.arange(len(lines))
        bounds = known.searchsorted(np.append(0, np.cumsum(counts)))
        sums = weighted_sums(matrix, lines, np.ones(len(lines), np.float32), bounds)
        return sums / np.maximum(counts, 1).astype(np.float32)[:, None], np.diff(bounds) > 0

    def mean(self, buckets: NDArray[Any]) -> tuple[Vectors, bool]:
        """`means` for one word, in a fraction of its time and the same but for rounding."""
        lines = self.line_of_bucket.take(buckets)
        vectors = self.vectors.take(lines[lines != NO_ROW])
        return _SHARES[len(buckets)][: len(vectors)].dot(vectors), len(vectors) > 0

    def buckets_of_word(self, word: str) -> NDArray[Any]:
        """The buckets of one word's n-grams."""
        spelled, hashes = encode(word), [0] * MAX_NGRAMS
        count = hash_ngrams(spelled, 0, len(spelled), *self.lengths, hashes)
        return self._buckets(hashes[:count])

    def buckets_of(self, words: list[str]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The words' buckets end to end, and how many each has."""
        spelled = list(map(encode, words))
        by_layout = collections.defaultdict(list)
        for index, word in enumerate(spelled):
            by_layout[word.translate(_LAYOUT)].append(index)
        hashes = np.zeros((len(words), MAX_NGRAMS), np.uint32)
        counts = np.zeros(len(words), np.intp)
        for layout, alike in by_layout.items():
            if len(alike) < _LEAST_ALIKE:
                texts = [(index, spelled[index]) for index in alike]
            else:  # Each "byte" of the text is then an array, with that byte of all the words.
                joined = np.frombuffer(b"".join(spelled[index] for index in alike), np.uint8)
                texts = [(alike, joined.reshape(len(alike), -1).T.astype(np.uint32))]  # type: ignore[list-item]
            for which, text in texts:
                found = [0] * MAX_NGRAMS
                counts[which] = count = hash_ngrams(
                    text, 0, len(layout), *self.lengths, found, layout
                )
                hashes[which, :count] = np.transpose(found[:count])
        return self._buckets(hashes[np.arange(MAX_NGRAMS) < counts[:, None]]), counts

    def _buckets(self, hashes: Any) -> NDArray[Any]:
        return np.array(hashes, np.intp) & (len(self.line_of_bucket) - 1)
