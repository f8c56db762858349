"""What n-grams add to the vectors of words. A frozen word has none: they are in its own row."""

from onlinew2v.core.machine.arrays import F32, I32, I64
from onlinew2v.core.machine.jit import entry, inline
from onlinew2v.core.parts.matrix import add_row, clear_row
from onlinew2v.core.portable.ngrams import hash_ngrams
from onlinew2v.core.state import Job


@inline
def _find_buckets(job: Job, row: int) -> int:
    """Leave a word's buckets in the worker's scratch space, and return their number."""
    words, subwords, buckets = job.state.vocab, job.state.subwords, job.worker.ngram_scratch
    if words.frozen[row]:
        return 0
    start, stop = words.starts[row], words.starts[row] + words.lengths[row]
    count = hash_ngrams(words.arena, start, stop, subwords.shortest, subwords.longest, buckets)
    for i in range(count):
        buckets[i] &= len(subwords.buckets) - 1
    return count


@entry
def sum_ngrams(job: Job, rows: I64, sums: F32, counts: I64) -> None:
    """Only additions, in order, so that a reader without Numba gets the very same bits."""
    subwords, size, total = job.state.subwords, job.state.rules.size, job.worker.total
    for i in range(len(rows)):
        clear_row(total, 0)
        counts[i] = _find_buckets(job, rows[i])
        for ngram in range(counts[i]):
            bucket = job.worker.ngram_scratch[ngram]
            add_row(total, 0, subwords.vectors, subwords.buckets[bucket], 1.0)
        for column in range(size):
            sums[i * size + column] = total.values[column]


@entry
def list_buckets(job: Job, rows: I64, buckets: I32, ends: I64) -> None:
    """Write the words' buckets end to end, and where each word's buckets end."""
    used = 0
    for i in range(len(rows)):
        for ngram in range(_find_buckets(job, rows[i])):
            buckets[used] = job.worker.ngram_scratch[ngram]
            used += 1
        ends[i] = used
