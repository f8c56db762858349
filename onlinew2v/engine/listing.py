"""List a live model's words by frequency, from the listing before, which is nearly right."""

from collections.abc import Callable

import numpy as np

from onlinew2v.core.parts.vocab import Vocab
from onlinew2v.vectors.store import RowIds


class Listing:
    def __init__(self, vocab: Vocab) -> None:
        self._vocab = vocab
        self._order = np.zeros(0, np.int64)  # Of all rows, free or not.
        self._spelled = np.zeros(0, np.uint64), np.zeros(0, object)  # Each row's key and word.

    def sort_rows(self) -> RowIds:
        vocab, order = self._vocab, self._order
        order = np.append(order[order < vocab.extent], np.arange(len(order), vocab.extent))
        # Complex numbers sort by their real part and then by the other, and a stable sort takes
        # linear time on what is almost in order.
        ranks = np.empty(len(order), complex)
        ranks.real, ranks.imag = -vocab.counts[order], order
        self._order = order = order[np.argsort(ranks, kind="stable")]
        return order[vocab.keys[order] != 0]

    def words(self, rows: RowIds, spell: Callable[[RowIds], list[str]]) -> list[str]:
        """These rows' words. `spell` is asked only for those that are new since the last call."""
        keys, words = self._spelled
        if (missing := self._vocab.extent - len(keys)) > 0:
            keys, words = self._spelled = np.pad(keys, (0, missing)), np.pad(words, (0, missing))
        renamed = np.flatnonzero(
            keys[: self._vocab.extent] != self._vocab.keys[: self._vocab.extent]
        )
        words[renamed] = spell(renamed)
        keys[renamed] = self._vocab.keys[renamed]
        return words[rows].tolist()
