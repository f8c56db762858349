"""A trainer's words and vectors, as they are now."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.machine.arrays import zeros
from onlinew2v.core.parts.vocab import gather_spellings
from onlinew2v.core.passes import query, upkeep
from onlinew2v.engine.trainer import Trainer
from onlinew2v.engine.training.build import BATCH_CAPACITY
from onlinew2v.engine.training.lookup import fault_of
from onlinew2v.errors import sentences_from
from onlinew2v.text import Tokenizer
from onlinew2v.vectors.naming import Naming
from onlinew2v.vectors.snapshot import Arrays, Snapshot, unpack_words, word_hashes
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
        self._memo: tuple[object, dict[Any, Any]] = None, {}

    @property
    def tokenizer(self) -> Tokenizer:  # type: ignore[override]
        return self.trainer.tokenizer

    def held(self) -> Any:
        return self.trainer.paused

    def __len__(self) -> int:
        return self._vocab.size

    def identity(self) -> object:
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

    def counts(self, rows: RowIds) -> NDArray[np.float64]:
        return self._vocab.counts[rows]

    def occurrences(self, rows: RowIds) -> NDArray[np.float64]:
        decayed = self.counts(rows) / self.trainer.state.decay_scale
        return np.where(self._exempt(rows), np.inf, decayed)

    def _exempt(self, rows: RowIds) -> NDArray[np.uint8]:
        """The count of a frozen or imported word says nothing about how good its vector is."""
        is_warm_start = self.trainer.state.milestones[0] != 0
        return (self._vocab.frozen[rows] | is_warm_start).astype(np.uint8)

    def vectors(self, rows: RowIds, with_output: bool | None = None) -> Vectors:
        out = np.empty((len(rows), self.vector_size), np.float32)
        sums = self.trainer.settings.sums_vectors if with_output is None else with_output
        query.word_vectors(
            self.trainer.job, np.ascontiguousarray(rows, np.int64), sums, out.ravel()
        )
        return out

    def changed_rows(self, since: int) -> RowIds:
        """Rows whose word, count or vector has changed since a revision of the state."""
        state, extent = self.trainer.state, self._vocab.extent
        changed = state.inputs.changed[:extent] >= since
        if self.trainer.settings.sums_vectors:
            changed |= state.outputs.changed[:extent] >= since
        if self.has_subwords:
            query.mark_words_of_changed_ngrams(self.trainer.job, since, changed.view(np.uint8))
        return np.flatnonzero(changed)

    def segments(self) -> list[Segment]:
        extent, reserved = self._vocab.extent, len(self._vocab.keys)
        if self._units_identity != self.identity():
            if len(self._units) < reserved:
                self._units = zeros(reserved * self.vector_size, np.float32).reshape(reserved, -1)
                self._unit_rows, self._units_since = zeros(reserved, np.int64), 0
            changed = self.changed_rows(self._units_since)
            for first in range(0, len(changed), _ROWS_AT_A_TIME):
                rows = changed[first : first + _ROWS_AT_A_TIME]
                self._units[rows] = normalized(self.vectors(rows))
            self._unit_rows[changed] = np.where(self._vocab.keys[changed], changed, NO_ROW)
            self._units_since = upkeep.next_revision(self.trainer.state)
            self._units_identity = self.identity()
        return [(self._units[:extent], None, self._unit_rows[:extent])]

    def embed_one(self, sentence: Any) -> Vectors:
        packed, job = self.tokenizer.pack(sentence), self.trainer.job
        if len(packed) > BATCH_CAPACITY:
            return super().embed_one(sentence)
        out = np.empty(self.vector_size, np.float32)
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
        arrays["vectors"] = self.vectors(arrays["rows"])
        arrays["inverse_lengths"] = inverse_lengths(arrays["vectors"])
        tokenizer = self.trainer.settings.tokenizer
        return Snapshot.of(meta, arrays, tokenizer if callable(tokenizer) else None)

    def export(self, since: int | None) -> tuple[dict[str, Any], Arrays]:
        """A snapshot, or a delta from a revision of the state, but for the words' vectors."""
        state, settings, subwords = (
            self.trainer.state,
            self.trainer.settings,
            self.trainer.state.subwords,
        )
        changed = self.rows() if since is None else self.changed_rows(since)
        is_held = self._vocab.keys[changed] != 0
        rows = changed[is_held]
        spellings, ends = gather_spellings(self._vocab, rows)
        buckets = np.flatnonzero(subwords.buckets)
        buckets = buckets[subwords.vectors.changed[subwords.buckets[buckets]] >= (since or 0)]
        ngram_vectors = subwords.vectors.rows(subwords.extent, self.vector_size)
        arrays: Arrays = {
            "rows": rows.astype(np.int32),
            "spellings": spellings,
            "spelling_ends": ends,
            "counts": self.counts(rows),
            "exempt": self._exempt(rows),
            "ngram_buckets": buckets.astype(np.int32),
            "ngram_vectors": ngram_vectors[subwords.buckets[buckets]],
        }
        if since is None:
            data = spellings.tobytes()
            hashes = word_hashes(data[a:b] for a, b in itertools.pairwise([0, *ends.tolist()]))
            order = np.argsort(hashes)
            arrays |= {"hashes": hashes[order], "hash_rows": arrays["rows"][order]}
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
            "naming": self.naming()._asdict(),
            "subwords": settings.subwords,
            "buckets": len(subwords.buckets),
        }
        return meta, arrays
