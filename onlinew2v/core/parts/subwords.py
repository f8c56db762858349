"""Vectors for character n-grams. A word's input vector is its own row plus their mean."""

import numpy as np

from onlinew2v.core.machine.arrays import I32, U8, power_of_two, zeros
from onlinew2v.core.machine.jit import adopt, inline
from onlinew2v.core.machine.structs import Struct
from onlinew2v.core.parts.matrix import Matrix, mark_changed
from onlinew2v.core.portable.ngrams import hash_ngrams

adopt(hash_ngrams)


class Subwords(Struct):
    shortest: int  # Zero when subwords are off.
    longest: int
    # Bucket to row. Rows are handed out as words are admitted, so that memory follows the
    # vocabulary; row 0 stays zero and stands for every n-gram not met yet.
    buckets: I32
    extent: int
    vectors: Matrix


def new_buckets(max_words: int) -> I32:
    return zeros(power_of_two(min(max(16 * max_words, 1 << 16), 1 << 20)), np.int32)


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
