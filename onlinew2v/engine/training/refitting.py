"""Refit the vectors from the co-occurrence counts; docs/refit.md describes the method.

A refit is a truncated SVD of the words' positive pointwise mutual information (PMI). The model's
own vectors start the subspace iteration, so two products are enough, and each refit goes on
converging where the last one stopped.

The tall matrices, which have a row for each word, are never made orthonormal, since that would
take half as long as a product. Each comes with a small matrix, its *whitening*, that would do it.
"""

import functools
import threading

import numpy as np
from threadpoolctl import ThreadpoolController

from onlinew2v.core.machine.arrays import F64, I32, I64
from onlinew2v.core.parts.matrix import Matrix
from onlinew2v.core.passes.refit import ppmi
from onlinew2v.core.passes.refit.blend import Fit, blend
from onlinew2v.core.passes.refit.ppmi import Association
from onlinew2v.core.state import State
from onlinew2v.engine.training.tall import Blocks, Dense, Tall
from onlinew2v.vectors.store import normalized

CONTEXT_SMOOTHING = 0.75  # Without it, PMI overrates rare contexts.
_SHIFT = 0.4  # Taken off every PMI, since the weakest associations are mostly chance.
_MOST_FLOATS = 1 << 25  # In a tall matrix, which bounds a refit's memory and its pause.
_ANCHORS = 1000  # The most frequent words, which set the fit's centre and its rotation.
# The old direction weighs this much against the new, and 1 more for every so many occurrences:
# gradient steps have learned frequent words well, and moving those spoils the predictions.
_INERTIA, _OCCURRENCES_PER_INERTIA = 0.35, 2000.0
_START_POWER = 0.5  # A word's weight in the starting basis is its number of partners to this.
_SINGULAR_POWER = 0.6  # A little over the usual square root, which helps analogies.
_NOISE = 1e-5  # Smaller eigenvalues, relative to the largest, are lost in rounding to bytes.

# BLAS rounds differently on different numbers of threads, and that number is the whole process's.
# A fork never finds this held, because it first waits for every model.
_blas_lock = threading.RLock()
_thread_pools = functools.cache(ThreadpoolController)


def refit(state: State, threads: int) -> None:
    """Move the words that have pairs. The state changes only in the last step, all at once."""
    if not len(state.pairs.sorted()):
        state.pairs.refitted_at = state.tokens
        return
    fitting = _Fitting(state, threads)
    with _blas_lock, _thread_pools().limit(limits=1, user_api="blas"):
        inputs, outputs = fitting.fit()
    occurrences = state.vocab.counts[fitting.rows] / state.decay_scale
    inertia = _INERTIA + occurrences / _OCCURRENCES_PER_INERTIA
    blend(state, fitting.rows, inertia, inputs, outputs, np.empty(state.inputs.stride, np.float32))


def word_totals(state: State) -> tuple[I64, I64]:
    """By row, the sum of a word's counts and the number of its partners."""
    totals, partners = np.zeros((2, state.vocab.extent), np.int64)
    ppmi.sum_counts(state.pairs.sorted(), totals, partners)
    return totals, partners


def pmi_terms(totals: I64) -> tuple[F64, F64]:
    """What PMI takes off the logarithm of a count, for the word and for the context."""
    smoothed = totals**CONTEXT_SMOOTHING
    return np.log(totals.clip(1)), np.log(smoothed.clip(1) / smoothed.sum())


class _Fitting:
    """One refit. A word's *place* is its index in `rows`, and its row in the tall matrices."""

    def __init__(self, state: State, threads: int) -> None:
        self._state, pairs = state, state.pairs
        totals, partners = word_totals(state)
        self.rows = rows = _most_frequent(totals, _MOST_FLOATS // state.inputs.stride)
        self._anchors = _most_frequent(totals[rows], max(_ANCHORS, 4 * state.inputs.size))
        self._partners = partners[rows]
        entries, tall_items = pairs.sorted(), len(rows) * pairs.row_bytes // 8
        workspace = pairs.reserve_workspace(tall_items + len(entries))
        blocks = Blocks(self._partners, state.inputs.stride, threads)
        self._words, self._contexts = (
            Tall(memory, state.inputs.size, blocks)
            for memory in workspace[:tall_items].view(np.int8).reshape(2, -1)
        )
        items = workspace[tall_items:].view(np.int32)
        self._association = _association(entries, totals, partners, rows, items)

    def fit(self) -> tuple[Fit, Fit]:
        """New directions for the input and the output vectors."""
        state, words, contexts = self._state, self._words, self._contexts
        values, basis = _eigen(words.fill(self._starting_rows))
        whitening = basis / np.sqrt(values)
        # A tree's outputs belong to its nodes, so there the contexts only serve the next product.
        old_contexts = state.inputs if state.rules.has_tree else state.outputs
        _transpose(self._association)
        outputs, whitening = self._step(words, whitening, contexts, old_contexts)
        _transpose(self._association)
        inputs, _ = self._step(contexts, whitening, words, state.inputs)
        return inputs, Fit(matrix=state.outputs) if state.rules.has_tree else outputs

    def _starting_rows(self, block: slice, rows: Dense) -> None:
        inputs = self._state.inputs
        inputs.values.reshape(-1, inputs.stride).take(self.rows[block], 0, rows, mode="clip")
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1e-10)
        rows *= (self._partners[block] ** _START_POWER / lengths).astype(np.float32)[:, None]

    def _step(self, source: Tall, whitening: F64, target: Tall, old: Matrix) -> tuple[Fit, F64]:
        """Fit `target` from a product with `source`. Returns the fit and the target's whitening."""

        def product(block: slice, rows: Dense) -> None:
            rows.fill(0)
            room = self._partners[block].max() + ppmi.SPARE_PARTNERS
            scratch = np.empty(room, np.int32), np.empty(room, np.float32)
            ppmi.multiply(self._association, block.start, source.narrow, rows.ravel(), *scratch)

        squares, basis = _eigen(whitening.T @ target.fill(product) @ whitening)
        singular_values = np.sqrt(squares)
        scaling = whitening @ basis * singular_values ** (_SINGULAR_POWER - 1)
        anchors = target.directions(self._anchors) @ scaling.astype(np.float32)
        old_anchors = old.values.reshape(-1, old.stride)[self.rows[self._anchors], : old.size]
        rotation, mean = _procrustes(normalized(anchors), normalized(old_anchors))
        target.transform(scaling @ rotation)
        centre = np.zeros(old.stride, np.float32)
        centre[: old.size] = mean @ rotation
        fit = Fit(matrix=old, directions=target.narrow, centre=centre)
        return fit, rotation.T / singular_values**_SINGULAR_POWER


def _most_frequent(totals: I64, most: int) -> I64:
    """In order, the indices of the largest totals that are above zero."""
    most = min(most, int(np.count_nonzero(totals)))
    return np.sort(np.argpartition(-totals, most - 1)[:most])


def _association(entries: I64, totals: I64, partners: I64, rows: I64, items: I32) -> Association:
    places = np.full(len(totals), len(rows), np.int32)
    places[rows] = np.arange(len(rows))
    as_word, as_context = (np.append(terms[rows], np.inf) for terms in pmi_terms(totals))
    cursors = np.cumsum(partners) - partners
    starts = cursors[rows]
    ppmi.fill_lists(entries, places, ppmi.SMALL_LOGARITHMS, cursors, items)
    return Association(
        items=items,
        starts=starts,
        stops=cursors[rows],
        as_word=(as_word + _SHIFT).astype(np.float32),
        as_context=as_context.astype(np.float32),
    )


def _transpose(matrix: Association) -> None:
    matrix.as_word, matrix.as_context = matrix.as_context, matrix.as_word


def _eigen(gram: F64, noise: float = _NOISE) -> tuple[F64, F64]:
    """The eigenvalues and eigenvectors of a Gram matrix, for the directions that it really has."""
    values, vectors = np.linalg.eigh(gram)
    is_real = values > values.max(initial=1e-24) * noise
    return values[is_real], vectors[:, is_real]


def _procrustes(new: Dense, old: Dense) -> tuple[F64, Dense]:
    """The rotation that brings the new unit rows, centred, nearest to the old; and their mean."""
    mean = new.mean(axis=0)
    agreement = (normalized(new - mean).T @ old).astype(np.float64)
    # The same as the product of its singular vectors, in half the time of an SVD.
    squares, left = _eigen(agreement @ agreement.T, _NOISE**2)
    return left / np.sqrt(squares) @ (left.T @ agreement), mean
