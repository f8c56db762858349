"""Surprise and probabilities. Every function here expects the trainer's lock held."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.passes import query
from onlinew2v.engine.model_store import ModelStore
from onlinew2v.engine.trainer import Trainer
from onlinew2v.errors import SentenceError
from onlinew2v.vectors.store import RowIds

Numbers = NDArray[np.float64]


def surprises(trainer: Trainer, sentences: Iterable[Any]) -> tuple[Numbers, RowIds]:
    """Every token's surprise, and where each sentence's tokens start, with one more for the end."""
    parts, bounds, batch = [np.zeros(0)], [np.zeros(1, np.int64)], trainer.job.batch
    for first, count, packed in trainer.tokenizer.batches(sentences):
        try:
            with trainer.looked_up(packed) as tokens:
                parts.append(np.empty(tokens))
                query.score(trainer.job, parts[-1])
                bounds.append(bounds[-1][-1] + batch.ends[1 : count + 1].astype(np.int64))
        except SentenceError as error:
            raise SentenceError(error.cause, first + (error.index or 0)) from None
    return np.concatenate(parts), np.concatenate(bounds)


def probabilities(store: ModelStore, context: RowIds) -> Numbers:
    """By row, the probability of each word given these context words; zero for a free row."""
    settings, hidden = store.trainer.settings, store.vectors(context, with_output=False)
    if settings.architecture == "cbow":
        return _distribution(store.trainer, hidden.mean(0) if settings.cbow_mean else hidden.sum(0))
    return sum(_distribution(store.trainer, row) for row in hidden) / len(hidden)  # type: ignore[return-value]


def _distribution(trainer: Trainer, hidden: NDArray[np.float32]) -> Numbers:
    state, settings, extent = trainer.state, trainer.settings, trainer.state.vocab.extent
    used = state.tree.nodes if settings.loss == "hs" else extent
    logits = (state.outputs.rows(used, len(hidden)) @ hidden).astype(float) + state.outputs.bias[
        :used
    ]
    if settings.loss == "hs":
        out = np.zeros(extent)
        query.tree_probabilities(state, logits, np.empty(used + 1, np.int32), np.empty(used), out)
        return out
    is_held = state.vocab.keys[:extent] != 0
    if settings.loss == "ns":  # Its logits are relative to the distribution of the negatives.
        logits[is_held] += settings.ns_exponent * np.log(state.vocab.counts[:extent][is_held])
    weights = np.exp(np.where(is_held, logits - logits[is_held].max(), -np.inf))
    return weights / weights.sum()
