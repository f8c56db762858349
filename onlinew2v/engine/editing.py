"""Forget, freeze and add words by hand. Every function here expects the trainer's lock held."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.machine.arrays import U64
from onlinew2v.core.machine.signals import signals_deferred
from onlinew2v.core.machine.structs import whole_or_undone
from onlinew2v.core.parts.phrases import JOINER, MAX_BYTES
from onlinew2v.core.parts.vocab import gather_spellings
from onlinew2v.core.passes import edits, upkeep
from onlinew2v.engine.model_store import ModelStore
from onlinew2v.engine.trainer import Trainer
from onlinew2v.text.phrases import parts_of
from onlinew2v.vectors.store import NO_ROW, RowIds


def refill_reservoir(trainer: Trainer) -> None:
    edits.follow_counts(trainer.state)


def keys_of(trainer: Trainer, words: Sequence[str]) -> U64:
    with trainer.looked_up(trainer.tokenizer.pack(words)) as tokens:
        return trainer.job.batch.keys[:tokens].copy()


def forget(trainer: Trainer, words: Sequence[str], forever: bool = False) -> list[str]:
    """Returns the phrases that went with the words."""
    return forget_keys(trainer, keys_of(trainer, words), forever)


def forget_keys(trainer: Trainer, keys: U64, forever: bool) -> list[str]:
    state, keys = trainer.state, np.unique(keys)
    phrases = _phrases_with(trainer, keys) if trainer.settings.phrases else []
    all_keys = np.union1d(keys, keys_of(trainer, phrases))
    trainer.edits += 1
    with signals_deferred():
        if forever:
            whole_or_undone(lambda: state.bans.add(keys), state.bans)
        edits.forget_keys(state, all_keys)
    return phrases


def _phrases_with(trainer: Trainer, keys: U64) -> list[str]:
    """The phrases, faded ones too, whose spelling would give away one of these words."""
    vocab = trainer.state.vocab
    spellings, ends = gather_spellings(vocab, np.arange(vocab.extent))
    rows = np.unique(np.searchsorted(ends, np.flatnonzero(spellings == JOINER), side="right"))
    parts = [
        (phrase, part)
        for phrase in ModelStore(trainer).words(rows[vocab.lengths[rows] <= MAX_BYTES])
        for part in parts_of(phrase)
    ]
    is_named = np.isin(keys_of(trainer, [part for _, part in parts]), keys)
    return sorted({phrase for phrase, _ in itertools.compress(parts, is_named)})


def freeze(store: ModelStore, words: Sequence[str]) -> None:
    state, rows = store.trainer.state, store.find(words)
    if NO_ROW in rows:
        raise store.unknown(words[int(rows.argmin())])
    store.trainer.edits += 1
    # N-grams go on learning, so what they add to a word now becomes part of its own row.
    edits.freeze_rows(state, rows, store.vectors(rows, with_output=False).ravel())


def admit(trainer: Trainer, words: Sequence[str], counts: NDArray[np.float64]) -> RowIds:
    """Give rows to new words, which must fit under the cap. Counts are on the decay's scale."""
    with trainer.looked_up(trainer.tokenizer.pack(words)) as tokens:
        upkeep.make_room(trainer.state, tokens, trainer.job.batch.token_bytes)
        edits.admit_batch(trainer.job, np.ascontiguousarray(counts, np.float64))
        trainer.edits += 1
        return trainer.job.batch.rows[:tokens].astype(np.int64)
