"""Give words the lines that a `word_table.Weigher` gives: a weighted vector, then its weight."""

from typing import TYPE_CHECKING

import numpy as np

from onlinew2v.core.portable.pooling import word_weight
from onlinew2v.vectors.store import NO_ROW, RowIds, Vectors

if TYPE_CHECKING:
    from onlinew2v.vectors.snapshot import Snapshot

WORDS_AT_A_TIME = 1024  # Their vectors stay in the CPU's cache.


class Weights:
    """Holds in `of_line` the weight in a text of the word on each line of a snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, meta, counts = snapshot, snapshot.meta, snapshot.columns["counts"]
        self.are_equal = meta["pooling"] != "weighted"
        shares = np.append(counts.base, counts.extra[: counts.used]) / (meta["total"] or 1)
        self.of_line = word_weight(shares, not self.are_equal).astype(np.float32)

    def weigh_rows(self, rows: RowIds) -> Vectors:
        """The lines of words that are held."""
        weighted = np.empty((len(rows), self._snapshot.vector_size + 1), np.float32)
        weighted[:, -1] = weights = self.of_line[self._snapshot.line_of_row[rows]]
        for first in range(0, len(rows), WORDS_AT_A_TIME):
            some = slice(first, first + WORDS_AT_A_TIME)
            weighted[some, :-1] = self._snapshot.vectors(rows[some]) * weights[some, None]
        return weighted

    def weigh(self, words: list[str]) -> Vectors:
        """For subwords. An unknown word weighs 1 if any of its n-grams is trained, and else 0."""
        snapshot = self._snapshot
        weighted = np.zeros((len(words), snapshot.vector_size + 1), np.float32)
        if len(words) == 1:
            self._weigh_one(words[0], weighted[0])
            return weighted
        rows = snapshot.find(words)
        weighted[rows != NO_ROW] = self.weigh_rows(rows[rows != NO_ROW])
        unknown = np.flatnonzero(rows == NO_ROW)
        for first in range(0, len(unknown), WORDS_AT_A_TIME):
            some = unknown[first : first + WORDS_AT_A_TIME]
            buckets = snapshot.ngrams.buckets_of([words[i] for i in some])
            weighted[some, :-1], weighted[some, -1] = snapshot.ngrams.means(*buckets)
        return weighted

    def _weigh_one(self, word: str, out: Vectors) -> None:
        snapshot = self._snapshot
        if (row := snapshot.row_of(word)) != NO_ROW:
            out[-1] = weight = self.of_line.item(snapshot.line_of_row.item(row))
            out[:-1] = snapshot.vector(row) * weight
        else:
            out[:-1], out[-1] = snapshot.ngrams.mean(snapshot.ngrams.buckets_of_word(word))
