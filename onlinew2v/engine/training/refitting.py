"""Refit the vectors from the co-occurrence counts; docs/refit.md describes the method.

A refit is a truncated SVD of the words' positive pointwise mutual information (PMI). The model's
own vectors start the subspace iteration, so three products are enough, and each refit goes on
converging where the last one stopped.
"""

import functools
import threading

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from onlinew2v.core.machine.arrays import F32, F64, I64
from onlinew2v.core.machine.simd import GROUP
from onlinew2v.core.parts.matrix import Matrix
from onlinew2v.core.passes import refit as kernels
from onlinew2v.core.passes.refit import Association, Fit
from onlinew2v.core.state import State
from onlinew2v.vectors.store import normalized

Dense = NDArray[np.float32]

CONTEXT_SMOOTHING = 0.75  # Without it, PMI overrates rare contexts.
_SHIFT = 0.15  # Taken off every PMI, since the weakest associations are mostly chance.
# Floats in each of the two dense matrices, which bounds a refit's memory and its pause.
_MOST_FLOATS = 1 << 25
_ANCHORS = 10_000  # The most frequent words, which set the fit's centre and its rotation.
# The old direction weighs this much against the new, and 1 more for every so many occurrences:
# gradient steps have learned frequent words well, and moving those spoils the predictions.
_INERTIA, _OCCURRENCES_PER_INERTIA = 0.5, 2000.0
_START_POWER = 0.5  # A word's weight in the starting basis is its number of partners to this.
_SINGULAR_POWER = 0.6  # A little over the usual square root, which helps analogies.
_NOISE = 1e-6  # Smaller eigenvalues, relative to the largest, are float32's rounding.
_ROWS_AT_A_TIME = 1024
_LOGARITHMS = np.log(np.arange(4096).clip(1)).astype(np.float32)

# BLAS rounds differently on different numbers of threads, and that number is the whole process's.
# A fork never finds this held, because it first waits for every model.
_blas_lock = threading.RLock()
_thread_pools = functools.cache(ThreadpoolController)


def refit(state: State) -> None:
    """Move the words that have pairs. The state changes only in the last step, all at once."""
    entries = state.pairs.sorted()
    if not len(entries):
        state.pairs.refitted_at = state.tokens
        return
    totals, partners = word_totals(state)
    by_frequency = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    rows = np.sort(by_frequency[: _MOST_FLOATS // state.inputs.stride])
    anchors = np.searchsorted(rows, by_frequency[: min(_ANCHORS, len(rows))])
    association = _association(entries, totals, rows, state.inputs.stride)
    with _blas_lock, _thread_pools().limit(limits=1, user_api="blas"):
        inputs, outputs = _fit(state, association, rows, partners[rows], anchors)
    occurrences = state.vocab.counts[rows] / state.decay_scale
    kernels.blend(state, rows, _INERTIA + occurrences / _OCCURRENCES_PER_INERTIA, inputs, outputs)


def word_totals(state: State) -> tuple[F64, F64]:
    """By row, the sum of a word's counts and the number of its partners."""
    totals, partners = np.zeros((2, state.vocab.extent))
    kernels.sum_counts(state.pairs.sorted(), totals, partners)
    return totals, partners


def pmi_terms(totals: F64) -> tuple[F64, F64]:
    """What PMI takes off the logarithm of a count, for the word and for the context."""
    smoothed = totals**CONTEXT_SMOOTHING
    return np.log(totals.clip(1)), np.log(smoothed.clip(1) / smoothed.sum())


def _association(entries: I64, totals: F64, rows: I64, stride: int) -> Association:
    places = np.zeros(len(totals), np.int32)
    places[rows] = np.arange(len(rows))
    as_word, as_context = np.full((2, len(totals)), np.inf, np.float32)
    as_word[rows], as_context[rows] = (terms[rows] for terms in pmi_terms(totals))
    as_word += _SHIFT
    longest = len(rows) + 2 * GROUP
    return Association(
        entries=entries,
        logarithms=_LOGARITHMS,
        stride=stride,
        places=places,
        as_word=as_word,
        as_context=as_context,
        partners=np.zeros(longest, np.int32),
        cells=np.zeros(longest, np.float32),
        mirrored=np.zeros(longest, np.float32),
    )


def _fit(
    state: State, association: Association, rows: I64, partners: F64, anchors: I64
) -> tuple[Fit, Fit]:
    size, stride = state.rules.size, state.inputs.stride
    workspace = state.pairs.reserve_workspace(len(rows) * stride).view(np.float32)
    left, right = workspace.reshape(2, len(rows), stride)
    # A tree's outputs belong to its nodes, so there the inputs give the start, and only they move.
    start = state.inputs if state.rules.has_tree else state.outputs
    np.take(start.values.reshape(-1, stride), rows, axis=0, out=right, mode="clip")
    lengths = np.sqrt(np.einsum("ij,ij->i", right, right))
    right *= (partners**_START_POWER / lengths.clip(1e-10)).astype(np.float32)[:, None]

    for source, target in ((right, left), (left, right), (right, left)):
        source_gram = _gram(source[:, :size])
        _transform(source[:, :size], _power(source_gram, -1 / 2))
        target.fill(0)
        kernels.multiply(association, source.ravel(), target.ravel())
        association.as_word, association.as_context = association.as_context, association.as_word

    # A Gram matrix has the squares of the singular values. `left` holds those values, and `right`
    # has just been rid of them.
    scaling = _power(_gram(left[:, :size]), (_SINGULAR_POWER - 1) / 2)
    inputs = _aligned(left, scaling, state.inputs, rows, anchors)
    if state.rules.has_tree:
        return inputs, Fit(matrix=state.outputs)
    scaling = _power(source_gram, _SINGULAR_POWER / 2)
    return inputs, _aligned(right, scaling, state.outputs, rows, anchors)


def _gram(vectors: Dense) -> Dense:
    return vectors.T @ vectors


def _power(gram: Dense, exponent: float) -> Dense:
    """A power of a symmetric matrix, within the directions that it really has."""
    values, vectors = np.linalg.eigh(gram.astype(np.float64))
    is_real = values > max(values[-1] * _NOISE, 1e-30)
    values, vectors = values[is_real], vectors[:, is_real]
    return np.asarray((vectors * values**exponent) @ vectors.T, np.float32)


def _transform(vectors: Dense, by: Dense) -> None:
    for first in range(0, len(vectors), _ROWS_AT_A_TIME):
        part = vectors[first : first + _ROWS_AT_A_TIME]
        part[:] = part @ by


def _aligned(fitted: Dense, scaling: Dense, matrix: Matrix, rows: I64, anchors: I64) -> Fit:
    """Scale the fit, and rotate it onto the present vectors (Procrustes) so the space stays put."""
    size = matrix.size
    new = normalized(fitted[anchors, :size] @ scaling)
    old = normalized(matrix.values.reshape(-1, matrix.stride)[rows[anchors], :size])
    mean = new.mean(axis=0)
    left, _, right = np.linalg.svd((normalized(new - mean).T @ old).astype(np.float64))
    rotation = (left @ right).astype(np.float32)
    _transform(fitted[:, :size], scaling @ rotation)
    centre: F32 = np.zeros(matrix.stride, np.float32)
    centre[:size] = mean @ rotation
    return Fit(matrix=matrix, values=fitted.ravel(), centre=centre)
