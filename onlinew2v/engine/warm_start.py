"""Start a model from vectors that were trained elsewhere."""

import os
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from onlinew2v.core.parts.pairs import Ending
from onlinew2v.engine import editing
from onlinew2v.engine.trainer import Trainer
from onlinew2v.engine.training.losses import loss_of
from onlinew2v.errors import FormatError, SettingsError
from onlinew2v.settings import DEFAULT_VOCAB_CAP, Settings
from onlinew2v.text import spelling
from onlinew2v.vectors.store import Vectors
from onlinew2v.vectors.word2vec_files import read_vectors

_RAREST_COUNT = 10.0
_LARGEST_VALUE = 1e4
# Both are divided by the vectors' mean squared length, and were set on gensim's vectors.
_ACCUMULATOR_PER_OCCURRENCE = 6000.0
_SELF_LOGIT = 4.0
# Times the square of that mean. An output's step changes a logit by the input's squared length, and
# a run of words takes it together. From zero, outputs overshoot long inputs and drag them along.
_GUESSED_OUTPUT_ACCUMULATOR = 8.0


@dataclass
class Imported:
    words: list[str]
    inputs: Vectors
    outputs: Vectors | None = None
    counts: NDArray[np.float64] | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    phrases: list[str] = field(default_factory=list)


def _gather(source: Any, limit: int | None) -> Imported:
    if isinstance(source, Imported):
        return source
    if isinstance(source, str | os.PathLike):
        return Imported(*read_vectors(source, limit))
    keyed = getattr(source, "wv", source)
    if not hasattr(keyed, "index_to_key"):
        raise SettingsError(
            f"expected a path, a gensim model or its vectors, not {type(source).__name__}"
        )
    words = [spelling(word) for word in keyed.index_to_key[:limit]]
    imported = Imported(words, np.asarray(keyed.vectors[: len(words)], np.float32))
    # gensim fills in a countdown when it loads a file that has no counts.
    counts = getattr(keyed, "expandos", {}).get("count")
    if counts is not None and (np.diff(counts) != -1).any():
        imported.counts = np.maximum(counts[: len(words)], 1).astype(np.float64)
    if getattr(source, "negative", 0) and len(getattr(source, "syn1neg", ())) >= len(words):
        imported.outputs = source.syn1neg[: len(words)]
        imported.settings = {
            "architecture": "skipgram" if source.sg else "cbow",
            "cbow_mean": bool(source.cbow_mean),
            "window": source.window,
            "negative": source.negative,
        }
    return imported


def warm_trainer(source: Any, limit: int | None, given: dict[str, Any]) -> Trainer:
    if limit is not None and limit < 1:
        raise SettingsError(f"limit must be at least 1, not {limit}")
    imported = _gather(source, limit)
    count, size = imported.inputs.shape
    if (
        not count
        or not -_LARGEST_VALUE <= imported.inputs.min() <= imported.inputs.max() <= _LARGEST_VALUE
    ):
        raise FormatError(f"there must be vectors, with values within ±{_LARGEST_VALUE:,.0f}")
    defaults: dict[str, Any] = {"vector_size": size, "vectors": "input"}
    if count > 0.8 * DEFAULT_VOCAB_CAP:
        defaults["max_vocab_size"] = count * 5 // 4
    settings = Settings(**defaults | imported.settings | given)
    if settings.vector_size != size:
        raise SettingsError(f"vector_size is {settings.vector_size}, but the vectors have {size}")
    if count > settings.vocab_cap:
        raise SettingsError(
            f"{count:,} words do not fit max_vocab_size={settings.vocab_cap:,}; raise it, or take"
            " only the first words with limit"
        )
    trainer = Trainer(settings)
    with trainer.paused:
        _install(trainer, imported)
        if settings.phrases:
            trainer.state.phrases.flag_rows(trainer.find(imported.phrases))
        _warn_of_unreachable_words(trainer, imported.words)
    return trainer


def _mean_square(vectors: Vectors) -> float:
    return max(float(np.einsum("ij,ij->i", vectors, vectors).mean()), 0.25)


def _install(trainer: Trainer, imported: Imported) -> None:
    state, settings, (count, size) = trainer.state, trainer.settings, imported.inputs.shape
    counts = imported.counts
    if counts is None:  # Files list words by frequency, and frequencies follow Zipf's law.
        counts = max(_RAREST_COUNT, 2.0 * settings.min_count) * count / np.arange(1, count + 1)
    state.total = float(counts.sum())
    rows, first = np.unique(editing.admit(trainer, imported.words, counts), return_index=True)
    chosen = first if len(rows) < count else slice(None)
    if len(rows) < count:
        warnings.warn(
            f"{count - len(rows):,} words were listed again; the first is kept", stacklevel=4
        )
    inputs, outputs = (matrix.rows(len(rows), size) for matrix in (state.inputs, state.outputs))
    np.add(imported.inputs[chosen], 0.0, out=inputs)  # A frozen -0.0 would not stay bit-identical.
    state.stream_hash = xxhash.xxh3_64_intdigest(inputs[:1000].tobytes()) >> 1
    state.milestones[0] = state.stream_hash
    # As if the rows had been trained here: their steps are small, but not zero.
    accumulator = _ACCUMULATOR_PER_OCCURRENCE * counts[chosen] / _mean_square(inputs)
    state.inputs.accumulators[rows] = accumulator
    state.pairs.imported[rows] = 1
    if settings.max_pairs is None:  # Gradient steps fit new words into a foreign space better.
        state.pairs.release(Ending.IMPORTED)
        trainer.schedule.plan()
    state.subwords.vectors.accumulators[: state.subwords.extent] = accumulator.mean()
    if state.rules.has_tree:
        trainer.schedule.rebuild_tree()
    elif imported.outputs is not None and loss_of(settings).takes_gensim_outputs:
        outputs[:], state.outputs.bias[rows] = imported.outputs[chosen], 0
        state.outputs.accumulators[rows] = accumulator
    elif settings.sums_vectors:  # Outputs must start at zero, or the served vectors would change.
        state.outputs.accumulators[rows] = accumulator
    else:
        # The best guess at a word's contexts is its own direction, less what all words share.
        np.subtract(inputs, inputs.mean(axis=0), out=outputs)
        outputs *= _SELF_LOGIT / _mean_square(outputs)
        state.outputs.accumulators[rows] = _GUESSED_OUTPUT_ACCUMULATOR * _mean_square(inputs) ** 2
    editing.refill_reservoir(trainer)


def _warn_of_unreachable_words(trainer: Trainer, words: list[str]) -> None:
    if not trainer.tokenizer.is_builtin:
        return
    rows, batch, lost = trainer.find(words), trainer.job.batch, []
    for first, count, packed in trainer.tokenizer.batches(words):
        with trainer.looked_up(packed):
            starts = batch.ends[: count + 1]
            is_itself = (np.diff(starts) == 1) & (
                batch.rows[starts[:-1]] == rows[first : first + count]
            )
            lost += [words[first + i] for i in np.flatnonzero(~is_itself)]
    if lost:
        warnings.warn(
            f"the {trainer.tokenizer.name!r} tokenizer never produces {len(lost):,} of the"
            f" {len(words):,} imported words, such as {', '.join(map(repr, lost[:3]))}, so text"
            " will not update them; tokenizer='whitespace' keeps case and punctuation",
            stacklevel=4,
        )
