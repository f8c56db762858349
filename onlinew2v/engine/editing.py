"""Forget, freeze and add words by hand. Every function here expects the trainer's lock held."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.parts import sampler
from onlinew2v.core.parts.replay import PAGE
from onlinew2v.core.passes import edits, upkeep
from onlinew2v.engine.model_store import ModelStore
from onlinew2v.engine.trainer import Trainer
from onlinew2v.errors import UnknownWordError
from onlinew2v.vectors.store import NO_ROW, RowIds

_NO_WORD = 1  # A key that no word is likely ever to have.


def refill_reservoir(trainer: Trainer) -> None:
    state = trainer.state
    if trainer.settings.loss == "ns":
        sampler.refill(state.sampler, state.random, state.vocab.counts[: state.vocab.extent])


def forget(trainer: Trainer, words: Sequence[str]) -> None:
    state, size = trainer.state, trainer.state.vocab.size
    with trainer.looked_up(trainer.tokenizer.pack(words)) as tokens:
        edits.forget_batch(trainer.job, tokens)
        history = state.history.keys[: state.history.pages * PAGE]
        history[np.isin(history, trainer.job.batch.keys[:tokens])] = _NO_WORD
    if state.vocab.size != size:
        refill_reservoir(trainer)
        trainer.edits += 1


def freeze(store: ModelStore, words: Sequence[str]) -> None:
    state, rows = store.trainer.state, store.find(words)
    if NO_ROW in rows:
        raise UnknownWordError(words[int(rows.argmin())])
    # N-grams go on learning, so what they add to a word now becomes part of its own row.
    state.inputs.rows(state.vocab.extent, store.vector_size)[rows] = store.vectors(rows, False)
    state.vocab.frozen[rows] = 1
    upkeep.hold_frozen_rows(state)


def admit(trainer: Trainer, words: Sequence[str], counts: NDArray[np.float64]) -> RowIds:
    """Give rows to new words, which must fit under the cap. Counts are in the state's unit."""
    with trainer.looked_up(trainer.tokenizer.pack(words)) as tokens:
        upkeep.make_room(trainer.state, tokens, trainer.job.batch.token_bytes)
        edits.admit_batch(trainer.job, np.ascontiguousarray(counts, np.float64))
        trainer.edits += 1
        return trainer.job.batch.rows[:tokens].astype(np.int64)
