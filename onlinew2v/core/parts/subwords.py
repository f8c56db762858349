"""Vectors for character n-grams. A word's input vector is its own row plus their mean."""

import numpy as np

from onlinew2v.core.machine.arrays import I32, U8, power_of_two, zeros
from onlinew2v.core.machine.jit import adopt, inline
from onlinew2v.core.parts.matrix import Matrix, mark_changed
from onlinew2v.core.parts.part import Arrays, Part, Stored, require, within
from onlinew2v.core.portable.ngrams import hash_ngrams

adopt(hash_ngrams)


class Subwords(Part):
    shortest: int  # Zero when subwords are off.
    longest: int
    # Bucket to row. Rows are handed out as words are admitted, so that memory follows the
    # vocabulary; row 0 stays zero and stands for every n-gram not met yet.
    buckets: I32
    extent: int
    vectors: Matrix

    def memory_bytes(self, rows: int) -> int:
        return super().memory_bytes(rows) + self.vectors.memory_bytes(self.extent)

    def detach(self, rows: int) -> None:
        super().detach(rows)
        self.vectors.detach(self.extent)

    def export(self, rows: int, since: int | None) -> Arrays:
        used = np.flatnonzero(self.buckets).astype(np.int32)
        by_row = {"ngram_buckets": used[np.argsort(self.buckets[used])]}
        return super().export(rows, since) | by_row | self.vectors.export(self.extent, since)

    def restore(self, rows: int, stored: Stored) -> None:
        super().restore(rows, stored)
        if not self.shortest:
            return
        used = stored.read("ngram_buckets")
        require(within(used, 0, len(self.buckets) - 1), "the n-gram buckets")
        self.vectors.clear_rows(len(used) + 1, self.extent)
        self.buckets[:], self.extent = 0, len(used) + 1
        self.buckets[used] = np.arange(1, self.extent)
        require(np.count_nonzero(self.buckets) == len(used), "the n-gram buckets")
        self.vectors.restore(self.extent, stored)


def new_subwords(lengths: tuple[int, int] | None, max_words: int, size: int) -> Subwords:
    subwords = Subwords(vectors=Matrix("ngrams", size))
    if lengths:
        subwords.shortest, subwords.longest = lengths
        subwords.buckets = zeros(power_of_two(min(max(16 * max_words, 1 << 16), 1 << 20)), np.int32)
        subwords.vectors.grow(0, len(subwords.buckets) + 1)
        subwords.extent = 1
    return subwords


@inline
def claim_rows(subwords: Subwords, text: U8, start: int, stop: int, scratch: I32) -> None:
    for i in range(hash_ngrams(text, start, stop, subwords.shortest, subwords.longest, scratch)):
        bucket = scratch[i] & (len(subwords.buckets) - 1)
        if not subwords.buckets[bucket]:
            subwords.buckets[bucket] = subwords.extent
            mark_changed(subwords.vectors, subwords.extent)
            subwords.extent += 1


@inline
def find_rows(subwords: Subwords, text: U8, start: int, stop: int, out: I32) -> int:
    count = hash_ngrams(text, start, stop, subwords.shortest, subwords.longest, out)
    for i in range(count):
        out[i] = subwords.buckets[out[i] & (len(subwords.buckets) - 1)]
    return count
