"""What a user can do with the co-occurrence counts: refit from them, and read them."""

import numpy as np

from onlinew2v.core.parts.pairs import Ending
from onlinew2v.core.passes.refit.ppmi import list_partners
from onlinew2v.engine.model_store import ModelStore
from onlinew2v.engine.trainer import Trainer
from onlinew2v.engine.training import refitting
from onlinew2v.errors import NoCountsError
from onlinew2v.settings import MOST_COUNTED_TOKENS
from onlinew2v.vectors.searching import checked_topn
from onlinew2v.vectors.store import NO_ROW

# PMI alone would put chance meetings with rare words first. A pair that has been side by side this
# many times gets half of its PMI.
_HALF_EVIDENCE = 5
_CAUSES = {
    Ending.NEVER_BEGUN: "it comes from a checkpoint of format version 1, which has none",
    Ending.SPENT: "they were freed when they had filled `max_pairs`",
    Ending.GROWN_UP: f"they were freed after {MOST_COUNTED_TOKENS:,} tokens or one `half_life`",
    Ending.FINAL_REFIT: "they were freed by a final refit",
    Ending.MERGED: "they were freed in a merge with a copy that had freed its own",
    Ending.IMPORTED: "a model from imported vectors keeps them only if it is given `max_pairs`",
}


def _require_counts(trainer: Trainer) -> None:
    pairs = trainer.state.pairs
    if not pairs.is_counting:
        cause = _CAUSES[Ending(pairs.ending)] if pairs.budget else "it keeps none; see `max_pairs`"
        raise NoCountsError(f"this model has no co-occurrence counts: {cause}")


def refit(trainer: Trainer, final: bool) -> None:
    with trainer.paused:
        _require_counts(trainer)
        trainer.edits += 1
        trainer.schedule.refit(final)


def cooccurring(store: ModelStore, word: str, topn: int | None) -> list[tuple[str, float]]:
    with store.trainer.paused:
        _require_counts(store.trainer)
        most = None if topn is None else checked_topn(topn, store)
        state, (row,) = store.trainer.state, store.find([word])
        if row == NO_ROW:
            raise store.unknown(word)
        others, counts = np.zeros((2, state.vocab.extent), np.int64)
        found = list_partners(state.pairs.sorted(), int(row), others, counts)
        if not found:
            return []
        others, counts = others[:found], counts[:found]
        as_word, as_context = refitting.pmi_terms(refitting.word_totals(state)[0])
        pmi = np.log(counts) - as_word[row] - as_context[others]
        scores = pmi * counts / (counts + _HALF_EVIDENCE * state.pairs.nearness[0])
        best = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]
        best = best[:most]
        return list(zip(store.words(others[best]), scores[best].tolist(), strict=True))
