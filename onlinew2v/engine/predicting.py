"""Surprise and probabilities. Every function here expects the trainer's lock held."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.passes import query
from onlinew2v.engine.model_store import ModelStore
from onlinew2v.engine.trainer import Trainer
from onlinew2v.engine.training.losses import Numbers, loss_of
from onlinew2v.errors import sentences_from
from onlinew2v.vectors.store import RowIds


def surprises(trainer: Trainer, sentences: Iterable[Any]) -> tuple[Numbers, RowIds]:
    """Every token's surprise, and where each sentence's tokens start, with one more for the end."""
    parts, bounds, batch = [np.zeros(0)], [np.zeros(1, np.int64)], trainer.job.batch
    for first, count, packed in trainer.tokenizer.batches(sentences):
        with sentences_from(first), trainer.looked_up(packed, joins=True) as tokens:
            parts.append(np.empty(tokens))
            query.score(trainer.job, parts[-1])
            bounds.append(bounds[-1][-1] + batch.ends[1 : count + 1].astype(np.int64))
    return np.concatenate(parts), np.concatenate(bounds)


def probabilities(store: ModelStore, context: RowIds) -> Numbers:
    """By row, the probability of each word given these context words; zero for a free row."""
    settings, hidden = store.trainer.settings, store.vectors(context, with_output=False)
    if settings.architecture == "cbow":
        return _distribution(store.trainer, hidden.mean(0) if settings.cbow_mean else hidden.sum(0))
    return sum(_distribution(store.trainer, row) for row in hidden) / len(hidden)  # type: ignore[return-value]


def _distribution(trainer: Trainer, hidden: NDArray[np.float32]) -> Numbers:
    outputs, used = trainer.state.matrices()["outputs"]
    logits = (outputs.rows(used, len(hidden)) @ hidden).astype(float) + outputs.bias[:used]
    return loss_of(trainer.settings).probabilities(trainer.state, logits)
