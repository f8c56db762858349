"""What a user can do with the co-occurrence counts: refit from them, and read them."""

import numpy as np

from onlinew2v.core.passes.refit import list_partners
from onlinew2v.engine.model_store import ModelStore
from onlinew2v.engine.trainer import Trainer
from onlinew2v.engine.training import refitting
from onlinew2v.errors import NoCountsError, UnknownWordError
from onlinew2v.vectors.store import NO_ROW

# PMI alone would put chance meetings with rare words first. A pair that has been side by side this
# many times gets half of its PMI.
_HALF_EVIDENCE = 5


def _require_counts(trainer: Trainer) -> None:
    if trainer.state.pairs.is_counting:
        return
    if not trainer.settings.pair_budget:
        raise NoCountsError("this model keeps no co-occurrence counts; see `max_pairs`")
    raise NoCountsError(
        "this model's co-occurrence counts have been freed, and it learns by gradient steps alone."
        f" They last until `max_pairs` is spent, {trainer.settings.counted_tokens:,} tokens are"
        " learned or a refit is final. A model from a checkpoint of format version 1 starts"
        " without them, and so does one from imported vectors unless it is given `max_pairs`"
    )


def refit(trainer: Trainer, final: bool) -> None:
    with trainer.paused:
        _require_counts(trainer)
        trainer.edits += 1
        trainer.schedule.refit(final)


def cooccurring(store: ModelStore, word: str, topn: int | None) -> list[tuple[str, float]]:
    with store.trainer.paused:
        _require_counts(store.trainer)
        state, (row,) = store.trainer.state, store.find([word])
        if row == NO_ROW:
            raise UnknownWordError(word)
        others, counts = np.zeros((2, state.vocab.extent), np.int64)
        found = list_partners(state.pairs.sorted(), int(row), others, counts)
        if not found:
            return []
        others, counts = others[:found], counts[:found]
        as_word, as_context = refitting.pmi_terms(refitting.word_totals(state)[0])
        pmi = np.log(counts) - as_word[row] - as_context[others]
        scores = pmi * counts / (counts + _HALF_EVIDENCE * state.pairs.nearness[0])
        best = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]
        best = best[: None if topn is None else max(topn, 0)]
        return list(zip(store.words(others[best]), scores[best].tolist(), strict=True))
