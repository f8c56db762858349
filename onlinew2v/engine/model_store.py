"""A trainer's words and vectors, as they are now."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.machine.arrays import zeros
from onlinew2v.core.parts.vocab import gather_spellings
from onlinew2v.core.passes import query, spelling, upkeep
from onlinew2v.core.portable.ngrams import MAX_NGRAMS
from onlinew2v.engine.listing import Listing
from onlinew2v.engine.trainer import Trainer
from onlinew2v.engine.training.build import BATCH_CAPACITY
from onlinew2v.engine.training.lookup import fault_of
from onlinew2v.errors import sentences_from
from onlinew2v.text import Tokenizer
from onlinew2v.text.phrases import PhraseTable, spans_of
from onlinew2v.vectors.naming import Naming
from onlinew2v.vectors.snapshot import Arrays, Snapshot, hash_index, unpack_words
from onlinew2v.vectors.store import (
    NO_ROW,
    RowIds,
    Segment,
    Vectors,
    VectorStore,
    inverse_lengths,
    normalized,
)

_ROWS_AT_A_TIME = 4096


class ModelStore(VectorStore):
    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self._vocab = trainer, trainer.state.vocab
        self.vector_size = trainer.settings.vector_size
        self.has_subwords = trainer.settings.subwords is not None
        # Unit vectors for searches, made on the first one and then mended where rows have changed.
        self._units = np.zeros((0, self.vector_size), np.float32)
        self._unit_rows = np.zeros(0, np.int64)
        self._units_since, self._units_identity = 0, object()
        self._listing = Listing(self._vocab)
        self._memo: tuple[object, dict[Any, Any]] = None, {}

    @property
    def tokenizer(self) -> Tokenizer:  # type: ignore[override]
        return self.trainer.tokenizer

    def held(self) -> Any:
        return self.trainer.paused

    def __len__(self) -> int:
        return self._vocab.size

    def identity(self) -> object:
        """Differs whenever the contents might."""
        return self.trainer.state.tokens, self.trainer.edits

    def naming(self) -> Naming:
        return Naming(self.trainer.tag, self.trainer.settings.prefix, self.trainer.settings.on)

    def memo(self) -> dict[Any, Any]:
        if self._memo[0] != self.identity():
            self._memo = self.identity(), {}
        return self._memo[1]

    def find(self, words: Sequence[str]) -> RowIds:
        return self.trainer.find(words)

    def rows(self) -> RowIds:
        return np.flatnonzero(self._vocab.keys[: self._vocab.extent])

    def words(self, rows: RowIds) -> list[str]:
        starts = self._vocab.starts[rows]
        return unpack_words(self._vocab.arena, starts, starts + self._vocab.lengths[rows])

    def sort_rows(self) -> RowIds:
        return self._listing.sort_rows()

    def words_by_frequency(self) -> list[str]:
        rows = self.rows_by_frequency()
        return self.memoized("words", None, lambda: self._listing.words(rows, self.words))

    def counts(self, rows: RowIds) -> NDArray[np.float64]:
        return self._vocab.counts[rows]

    def occurrences(self, rows: RowIds) -> NDArray[np.float64]:
        decayed = self.counts(rows) / self.trainer.state.decay_scale
        return np.where(self._exempt(rows), np.inf, decayed)

    def _exempt(self, rows: RowIds) -> NDArray[np.uint8]:
        """The count of a frozen or imported word says nothing about how good its vector is."""
        state = self.trainer.state
        is_imported = state.pairs.imported[: self._vocab.extent]
        if state.milestones[0] and not is_imported.any():  # Format version 1 did not mark them.
            return np.ones(len(rows), np.uint8)
        return self._vocab.frozen[rows] | is_imported[rows]

    def vectors(self, rows: RowIds, with_output: bool | None = None) -> Vectors:
        state, rows = self.trainer.state, np.ascontiguousarray(rows, np.int64)
        out = np.empty((len(rows), self.vector_size), np.float32)
        sums = self.trainer.settings.sums_vectors if with_output is None else with_output
        if not self.has_subwords:
            query.word_vectors(self.trainer.job, rows, sums, out.ravel())
            return out
        counts = np.empty(len(rows), np.int64)
        spelling.sum_ngrams(self.trainer.job, rows, out.ravel(), counts)
        out /= np.maximum(counts, 1).astype(np.float32)[:, None]
        for matrix in (state.inputs, state.outputs) if sums else (state.inputs,):
            out += matrix.rows(self._vocab.extent, self.vector_size)[rows]
        return out

    @property
    def _readers_add_ngrams(self) -> bool:
        """One changed n-gram moves many words, so a delta is small only if it leaves them out."""
        return self.has_subwords and not self.trainer.settings.sums_vectors

    def exported_vectors(self, rows: RowIds) -> Vectors:
        """What a published version holds for these rows."""
        if self._readers_add_ngrams:
            return self.trainer.state.inputs.rows(self._vocab.extent, self.vector_size)[rows]
        return self.vectors(rows)

    def _changed_rows(self, since: int, through_ngrams: bool) -> RowIds:
        """Rows whose word, count or vector has changed since a revision of the state."""
        state, extent = self.trainer.state, self._vocab.extent
        changed = state.inputs.changed[:extent] >= since
        if self.trainer.settings.sums_vectors:
            changed |= state.outputs.changed[:extent] >= since
        if self.has_subwords and through_ngrams:
            query.mark_words_of_changed_ngrams(self.trainer.job, since, changed.view(np.uint8))
        return np.flatnonzero(changed)

    def segments(self) -> list[Segment]:
        extent, reserved = self._vocab.extent, len(self._vocab.keys)
        if self._units_identity != self.identity():
            if len(self._units) < reserved:
                self._units = zeros(reserved * self.vector_size, np.float32).reshape(reserved, -1)
                self._unit_rows, self._units_since = zeros(reserved, np.int64), 0
            changed = self._changed_rows(self._units_since, through_ngrams=True)
            for first in range(0, len(changed), _ROWS_AT_A_TIME):
                rows = changed[first : first + _ROWS_AT_A_TIME]
                self._units[rows] = normalized(self.vectors(rows))
            self._unit_rows[changed] = np.where(self._vocab.keys[changed], changed, NO_ROW)
            self._units_since = upkeep.next_revision(self.trainer.state)
            self._units_identity = self.identity()
        return [
            Segment(self._units[:extent], np.ones(extent, np.float32), self._unit_rows[:extent])
        ]

    def tokenize(self, sentence: Any) -> list[str]:
        tokens = self.tokenizer.tokens(sentence)
        if not self.trainer.settings.phrases:
            return tokens
        rows = self.find(spans_of(tokens))
        rows = rows[rows != NO_ROW]
        return PhraseTable(self.words(rows[self._is_phrase(rows) != 0])).join(tokens)

    def _is_phrase(self, rows: RowIds) -> NDArray[np.uint8]:
        return self.trainer.state.phrases.is_phrase[rows]

    def embed_one(self, sentence: Any) -> Vectors:
        packed, out = self.tokenizer.pack(sentence), np.empty(self.vector_size, np.float32)
        with self.trainer.paused:
            job = self.trainer.job
            if len(packed) > BATCH_CAPACITY:
                return self.embed([sentence])[0]
            if query.embed.compiled(job, packed, out):
                raise fault_of(job.batch)
        return out

    def embed(self, sentences: Iterable[Any]) -> Vectors:
        job, parts = self.trainer.job, []
        for first, count, packed in self.tokenizer.batches(sentences):
            parts.append(np.empty((count, self.vector_size), np.float32))
            with sentences_from(first), self.trainer.fitted(job.batch, packed):
                if query.embed(job, packed, parts[-1].ravel()):
                    raise fault_of(job.batch)
        return np.concatenate(parts or [np.empty((0, self.vector_size), np.float32)])

    def fixed(self) -> Snapshot:
        meta, arrays = self.export(None)
        arrays["vectors"] = self.exported_vectors(arrays["rows"])
        arrays["inverse_lengths"] = inverse_lengths(arrays["vectors"])
        tokenizer = self.trainer.settings.tokenizer
        return Snapshot.of(meta, arrays, tokenizer if callable(tokenizer) else None)

    def export(self, since: int | None) -> tuple[dict[str, Any], Arrays]:
        """A snapshot, or a delta from a revision of the state, but for the words' vectors."""
        state, settings, changed = self.trainer.state, self.trainer.settings, self.rows()
        if since is not None:
            changed = self._changed_rows(since, through_ngrams=not self._readers_add_ngrams)
        is_held = self._vocab.keys[changed] != 0
        rows = changed[is_held]
        spellings, ends = gather_spellings(self._vocab, rows)
        arrays: Arrays = {
            "rows": rows.astype(np.int32),
            "spellings": spellings,
            "spelling_ends": ends,
            "counts": self.counts(rows),
            "exempt": self._exempt(rows),
        } | self._export_ngrams(since)
        if settings.phrases:
            arrays["is_phrase"] = self._is_phrase(rows)
        if self._readers_add_ngrams:
            arrays |= self._export_word_ngrams(rows)
        if since is None:
            arrays |= hash_index(arrays)
        else:
            arrays["removed_rows"] = changed[~is_held].astype(np.int32)
            arrays["new_lines"] = np.flatnonzero(self._vocab.named[rows] >= since).astype(np.int32)
        meta = {
            "words": len(self),
            "extent": self._vocab.extent,
            "tokens": state.tokens,
            "total": state.total,
            "decay_scale": state.decay_scale,
            "tokenizer": self.tokenizer.name,
            "pooling": settings.pooling,
            "phrases": settings.phrases,
            "naming": self.naming()._asdict(),
            "subwords": settings.subwords,
            "buckets": len(state.subwords.buckets),
        }
        return meta, arrays

    def _export_ngrams(self, since: int | None) -> Arrays:
        subwords = self.trainer.state.subwords
        buckets = np.flatnonzero(subwords.buckets)
        buckets = buckets[subwords.vectors.changed[subwords.buckets[buckets]] >= (since or 0)]
        vectors = subwords.vectors.rows(subwords.extent, self.vector_size)
        return {
            "ngram_buckets": buckets.astype(np.int32),
            "ngram_vectors": vectors[subwords.buckets[buckets]],
        }

    def _export_word_ngrams(self, rows: RowIds) -> Arrays:
        buckets, ends = zeros(len(rows) * MAX_NGRAMS, np.int32), np.empty(len(rows), np.int64)
        spelling.list_buckets(self.trainer.job, np.ascontiguousarray(rows, np.int64), buckets, ends)
        return {"word_ngrams": buckets[: ends.max(initial=0)], "word_ngram_ends": ends}
