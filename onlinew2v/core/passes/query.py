"""Reads of the state. They use scratch space, but change nothing that is saved."""

import math

import numpy as np

from onlinew2v.core.machine.arrays import F32, F64, I32, I64, U8
from onlinew2v.core.machine.indirect import call_for_pair
from onlinew2v.core.machine.jit import adopt, entry, inline, kernel
from onlinew2v.core.parts import sketch, vocab, waitlist
from onlinew2v.core.parts.batch import split
from onlinew2v.core.parts.matrix import add_row, clear_row, prefetch_row
from onlinew2v.core.parts.subwords import find_rows
from onlinew2v.core.parts.tree import list_top_down
from onlinew2v.core.parts.vocab import NO_ROW
from onlinew2v.core.passes import losses, windows
from onlinew2v.core.portable import pooling
from onlinew2v.core.portable.pooling import word_weight
from onlinew2v.core.state import Job, State, Worker, piece_end
from onlinew2v.core.update import block as blocks

adopt(pooling.word_weight)

_TOKENS_PER_SUM = 4096  # Added to a much larger sum of float32, a vector loses its last digits.


@kernel
def _look_up(job: Job, packed: bytes, joins: int) -> int:
    batch, words = job.batch, job.state.vocab
    split(batch, packed)
    if joins and job.state.phrases.join_batch:
        call_for_pair(job.state.phrases.join_batch, (job.state, batch))
    tokens = int(batch.ends[batch.sentences])
    for token in range(tokens):
        batch.rows[token] = vocab.find(words, batch.keys[token])
    return tokens


@entry
def look_up(job: Job, packed: bytes, joins: int) -> int:
    """Leave the tokens' keys and rows in the batch, and return their number.

    With `joins`, the tokens are running text, in which phrases are to be joined.
    """
    return _look_up(job, packed, joins)


@inline
def _count(job: Job, token: int) -> float:
    state, row = job.state, job.batch.rows[token]
    if row == NO_ROW:
        key = job.batch.keys[token]
        return max(sketch.estimate(state.sketch, key), waitlist.count_of(state.waitlist, key))
    return float(state.vocab.counts[row])


@entry
def frequencies(job: Job, out: F64) -> None:
    for token in range(len(out)):
        out[token] = _count(job, token) / job.state.decay_scale


@kernel
def _add_ngrams(job: Job, text: U8, start: int, stop: int, weight: float) -> bool:
    """Add the mean of a spelling's n-grams to the worker's sum; false if none is known."""
    subwords, ngrams, known = job.state.subwords, job.worker.ngram_scratch, False
    count = find_rows(subwords, text, start, stop, ngrams)
    for i in range(count):
        known |= ngrams[i] != 0
        add_row(job.worker.total, 0, subwords.vectors, ngrams[i], weight / count)
    return known


@inline
def _add_word(job: Job, row: int, weight: float, with_output: bool) -> None:
    state, words = job.state, job.state.vocab
    add_row(job.worker.total, 0, state.inputs, row, weight)
    if state.subwords.shortest and not words.frozen[row]:
        _add_ngrams(
            job, words.arena, words.starts[row], words.starts[row] + words.lengths[row], weight
        )
    if with_output:
        add_row(job.worker.total, 0, state.outputs, row, weight)


@entry
def word_vectors(job: Job, rows: I64, with_output: int, out: F32) -> None:
    size, total = job.state.rules.size, job.worker.total
    for i in range(len(rows)):
        clear_row(total, 0)
        _add_word(job, rows[i], 1.0, with_output != 0)
        for column in range(size):
            out[i * size + column] = total.values[column]


@inline
def _sum_tokens(job: Job, first: int, last: int, tokens: int) -> float:
    """Leave the weighted sum of some of the batch's tokens in the worker's; return their weight."""
    state, batch, weights = job.state, job.batch, 0.0
    sums = state.rules.sums_vectors != 0
    clear_row(job.worker.total, 0)
    for token in range(first, last):
        row, ahead = batch.rows[token], batch.rows[min(token + 8, tokens - 1)]
        prefetch_row(state.inputs, ahead)
        if sums:
            prefetch_row(state.outputs, ahead)
        if row != NO_ROW:
            weight = word_weight(state.vocab.counts[row] / state.total, state.rules.weighted)
            _add_word(job, row, weight, sums)
            weights += weight
        elif state.subwords.shortest:
            start, stop = int(batch.edges[2 * token]), int(batch.edges[2 * token + 1])
            weights += _add_ngrams(job, batch.text, start, stop, 1.0)
    return weights


@entry
def embed(job: Job, packed: bytes, out: F32) -> int:
    """Pool each sentence's word vectors into a row of `out`; returns the batch's fault."""
    batch, total = job.batch, job.worker.total
    size, tokens = job.state.rules.size, _look_up(job, packed, 1)
    for sentence in range(batch.sentences):
        weights, stop, at = 0.0, int(batch.ends[sentence + 1]), sentence * size
        for column in range(size):
            out[at + column] = 0
        for first in range(batch.ends[sentence], stop, _TOKENS_PER_SUM):
            weights += _sum_tokens(job, first, min(first + _TOKENS_PER_SUM, stop), tokens)
            for column in range(size):
                out[at + column] += total.values[column]
        scale = np.float32(1 / weights if weights else 0)
        for column in range(size):
            out[at + column] *= scale
    return batch.fault


@entry
def mark_words_of_changed_ngrams(job: Job, since: int, changed: U8) -> None:
    words, subwords, ngrams = job.state.vocab, job.state.subwords, job.worker.ngram_scratch
    for row in range(words.extent):
        if not (changed[row] or words.frozen[row]) and words.keys[row]:
            start = words.starts[row]
            for i in range(
                find_rows(subwords, words.arena, start, start + words.lengths[row], ngrams)
            ):
                changed[row] |= subwords.vectors.stamps[2 * ngrams[i] + 1] >= since


@inline
def _surprise(state: State, worker: Worker, centre: int, count: int) -> float:
    """The mean of -log p(centre word | context) over the predictions that training would make."""
    reach = state.rules.window if state.rules.window else count
    blocks.clear(worker.block)
    losses.look_ahead(state, worker, centre, count)
    targets = losses.aim(state, worker, centre, 0)
    windows.add_window(state, worker, targets, centre, reach, count)
    blocks.compute_logits(worker.block, state.outputs)
    return losses.surprise(state, worker, worker.kept[centre])


@entry
def score(job: Job, out: F64) -> None:
    """The surprise of each token of a batch that has been looked up."""
    state, batch, worker = job.state, job.batch, job.worker
    for sentence in range(batch.sentences):
        start, end = int(batch.ends[sentence]), int(batch.ends[sentence + 1])
        while start < end:
            stop, count = piece_end(start, end), 0
            for token in range(start, stop):
                worker.kept[count] = batch.rows[token]
                count += batch.rows[token] != NO_ROW
            centre = entered = 0
            for token in range(start, stop):
                if batch.rows[token] == NO_ROW:
                    out[token] = math.log(2 * (state.total / state.decay_scale + 1))
                elif count == 1:
                    out[token] = max(math.log(state.total / _count(job, token)), 0.0)
                else:
                    reach = state.rules.window if state.rules.window else count
                    while entered < min(centre + reach + 1, count):
                        windows.enter(state, worker, entered)
                        entered += 1
                    out[token] = _surprise(state, worker, centre, count)
                    centre += 1
            start = stop


@entry
def tree_probabilities(state: State, logits: F64, order: I32, reaches: F64, out: F64) -> None:
    """Each word's probability, given every inner node's logit."""
    tree = state.tree
    list_top_down(tree, order)
    if tree.top < 0:
        out[~tree.top] = 1.0
    for i in range(tree.nodes):
        node = order[i]
        reach = reaches[node] if i else 1.0
        for side in range(2):
            child = tree.children[2 * node + side]
            chance = reach / (1 + math.exp((1 - 2 * side) * logits[node]))
            if child < 0:
                out[~child] = chance
            else:
                reaches[child] = chance
