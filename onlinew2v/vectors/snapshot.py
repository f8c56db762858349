"""Vectors that no longer change: a base, plus the changes that have been laid over it."""

import bisect
import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from onlinew2v.text import Splitter, Tokenizer, decode, encode
from onlinew2v.text.phrases import PhraseTable
from onlinew2v.vectors.naming import Naming
from onlinew2v.vectors.parts.columns import Column, bounds_of_runs, run_at, take_runs
from onlinew2v.vectors.parts.ngrams import Ngrams
from onlinew2v.vectors.parts.pooling import Pooler
from onlinew2v.vectors.parts.spans import PADDING, KeyIndex, Spans, word_hashes
from onlinew2v.vectors.search import compact
from onlinew2v.vectors.shrinkage import DEFAULT_SHRINKAGE, decay_scale_of
from onlinew2v.vectors.store import NO_ROW, RowIds, Segment, Vectors, VectorStore, inverse_lengths

Arrays = dict[str, NDArray[Any]]

_PLAIN_COLUMNS = ("vectors", "inverse_lengths", "counts", "exempt", "is_phrase", "ngram_vectors")
# Columns that hold a run of values for each line, and the columns that say where the runs end.
_RUN_COLUMNS = {"spellings": "spelling_ends", "word_ngrams": "word_ngram_ends"}
_REMEMBERED_WORDS = 100_000
_WORDS_AT_A_TIME = 512
_MOST_COMPACT_QUERIES = 8  # For more, one matrix product over all vectors is as quick.
_NO_LOCK = contextlib.nullcontext()


def unpack_words(spellings: NDArray[np.uint8], starts: Any, stops: Any) -> list[str]:
    data = spellings.data
    return [
        decode(data[start:stop])
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
    ]


def hash_index(arrays: Arrays) -> Arrays:
    """The arrays by which a reader finds the words of a base."""
    data, bounds = arrays["spellings"].tobytes(), [0, *arrays["spelling_ends"].tolist()]
    hashes = word_hashes(data[start:stop] for start, stop in itertools.pairwise(bounds))
    order = np.argsort(hashes)
    return {"hashes": hashes[order], "hash_rows": arrays["rows"][order]}


def optional_arrays(lines: int) -> Arrays:
    """What stands in for the arrays that a version may lack."""
    return {
        "exempt": np.zeros(lines, np.uint8),
        "is_phrase": np.zeros(lines, np.uint8),
        "word_ngrams": np.zeros(0, np.int32),
        "word_ngram_ends": np.zeros(lines, np.int64),
    }


@dataclass(frozen=True, eq=False)
class Snapshot(VectorStore):
    """See docs/formats.md for `meta` and the arrays. A row's *line* is its place in the columns."""

    meta: dict[str, Any]
    splitter: Splitter | None
    columns: dict[str, Column]
    index: tuple[NDArray[np.uint64], NDArray[np.int32]]  # The base's sorted hashes, and their rows.
    line_of_row: NDArray[np.int32]
    line_of_bucket: NDArray[np.int32]
    # Every row that a word has been given since the base. Shared between versions, so a version
    # checks a row's spelling before believing it.
    later_rows: dict[str, list[int]] = field(default_factory=dict)
    # By shrinkage and segment. These too are shared.
    compact_indexes: dict[tuple[float, int], compact.CompactIndex] = field(default_factory=dict)

    @classmethod
    def of(cls, meta: dict[str, Any], arrays: Arrays, splitter: Splitter | None) -> Snapshot:
        arrays = optional_arrays(len(arrays["rows"])) | arrays
        names = (*_PLAIN_COLUMNS, *_RUN_COLUMNS, *_RUN_COLUMNS.values())
        columns = {name: Column(arrays[name]) for name in names}
        line_of_row = np.full(meta["extent"], NO_ROW, np.int32)
        line_of_row[arrays["rows"]] = np.arange(len(arrays["rows"]))
        line_of_bucket = np.full(meta["buckets"], NO_ROW, np.int32)
        line_of_bucket[arrays["ngram_buckets"]] = np.arange(len(arrays["ngram_buckets"]))
        index = arrays["hashes"], arrays["hash_rows"]
        return cls(meta, splitter, columns, index, line_of_row, line_of_bucket)

    @classmethod
    def of_words(cls, words: list[str], vectors: Vectors, tokenizer: str | Splitter) -> Snapshot:
        """Vectors that come without counts, and keep their order."""
        spellings = list(map(encode, words))
        arrays: Arrays = {
            "rows": np.arange(len(words), dtype=np.int32),
            "vectors": vectors,
            "inverse_lengths": inverse_lengths(vectors),
            "counts": np.ones(len(words)),
            "spellings": np.frombuffer(b"".join(spellings), np.uint8),
            "spelling_ends": np.cumsum(list(map(len, spellings)), dtype=np.int64),
            "ngram_buckets": np.zeros(0, np.int32),
            "ngram_vectors": vectors[:0],
        }
        meta = dict.fromkeys(("words", "extent", "total"), len(words)) | {
            "tokens": 0,
            "decay_scale": None,
            "tokenizer": Tokenizer(tokenizer).name,
            "pooling": "mean",
            "subwords": None,
            "buckets": 0,
        }
        splitter = tokenizer if callable(tokenizer) else None
        return cls.of(meta, arrays | hash_index(arrays), splitter)

    def updated(self, deltas: Iterable[tuple[dict[str, Any], Arrays]]) -> Snapshot:
        """The version that these deltas lead to. This one stays as it is."""
        meta, columns = self.meta, self.columns
        line_of_row, line_of_bucket = self.line_of_row.copy(), self.line_of_bucket.copy()
        for meta, arrays in deltas:
            if (new_rows := meta["extent"] - len(line_of_row)) > 0:
                line_of_row = np.pad(line_of_row, (0, new_rows), constant_values=NO_ROW)
            rows, buckets = arrays["rows"], arrays["ngram_buckets"]
            line_of_row[arrays["removed_rows"]] = NO_ROW
            line_of_row[rows] = len(columns["counts"]) + np.arange(len(rows))
            line_of_bucket[buckets] = len(columns["ngram_vectors"]) + np.arange(len(buckets))
            self._append(optional_arrays(len(rows)) | arrays)
        return replace(self, meta=meta, line_of_row=line_of_row, line_of_bucket=line_of_bucket)

    def _append(self, arrays: Arrays) -> None:
        for name in _PLAIN_COLUMNS:
            self.columns[name].append(arrays[name])
        for name, ends in _RUN_COLUMNS.items():
            self.columns[ends].append(arrays[ends] + len(self.columns[name]))
            self.columns[name].append(arrays[name])
        new, bounds = arrays["new_lines"], np.append(0, arrays["spelling_ends"])
        new_words = unpack_words(arrays["spellings"], bounds[new], bounds[new + 1])
        for word, row in zip(new_words, arrays["rows"][new].tolist(), strict=True):
            self.later_rows.setdefault(word, []).append(row)

    def without(self, rows: RowIds) -> Snapshot:
        """The same version, less the words in these rows."""
        line_of_row = self.line_of_row.copy()
        line_of_row[rows] = NO_ROW
        words = int(np.count_nonzero(line_of_row != NO_ROW))
        return replace(self, meta=self.meta | {"words": words}, line_of_row=line_of_row)

    @property
    def vector_size(self) -> int:  # type: ignore[override]
        return int(self.columns["vectors"].base.shape[1])

    @property
    def has_subwords(self) -> bool:  # type: ignore[override]
        return bool(self.meta["subwords"])

    @property
    def _adds_ngrams(self) -> bool:
        """Whether some lines hold only a word's own part of its vector."""
        return len(self.columns["word_ngrams"]) > 0

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:  # type: ignore[override]
        return Tokenizer(self.splitter or self.meta["tokenizer"])

    def __reduce__(self) -> tuple[Any, ...]:
        stored = (name for name in self.__dataclass_fields__ if name != "compact_indexes")
        return Snapshot, tuple(vars(self)[name] for name in stored)

    def shares_base_with(self, other: Snapshot) -> bool:
        return self.columns is other.columns or self.meta.get("base", 0) == other.meta.get("base")

    def rows_unlike(self, other: Snapshot) -> RowIds:
        """The rows in use whose word or vector may differ in a version with the same base."""
        if self._adds_ngrams and not np.array_equal(self.line_of_bucket, other.line_of_bucket):
            return self.rows()
        shared = min(len(self.line_of_row), len(other.line_of_row))
        differs = self.line_of_row != NO_ROW
        differs[:shared] &= self.line_of_row[:shared] != other.line_of_row[:shared]
        return np.flatnonzero(differs)

    def held(self) -> contextlib.AbstractContextManager[Any]:
        return _NO_LOCK

    def naming(self) -> Naming | None:
        return Naming(**self.meta["naming"]) if "naming" in self.meta else None

    def fixed(self) -> Snapshot:
        return self

    @functools.cached_property
    def _memo(self) -> dict[Any, Any]:
        return {}

    def memo(self) -> dict[Any, Any]:
        return self._memo

    def __len__(self) -> int:
        return int(self.meta["words"])

    def rows(self) -> RowIds:
        return np.flatnonzero(self.line_of_row != NO_ROW)

    @functools.cached_property
    def _found(self) -> dict[str, int]:
        return {}

    def find(self, words: Sequence[str]) -> RowIds:
        if len(words) >= _WORDS_AT_A_TIME:
            lines = self.key_index.find(Spans.of_tokens(list(words)).keys())
            return np.where(lines == NO_ROW, NO_ROW, self._row_of_line[lines])
        rows: list[Any] = list(map(self._found.get, words))
        if None in rows:
            rows = list(map(self.row_of, words))
            if len(self._found) < _REMEMBERED_WORDS:  # Not unknown ones, which anyone can make up.
                found = zip(words, rows, strict=True)
                self._found.update(pair for pair in found if pair[1] != NO_ROW)
        return np.array(rows, np.int64)

    def row_of(self, word: str) -> int:
        """One word's row, or NO_ROW."""
        hashes, hash_rows = self.index
        wanted = xxhash.xxh3_64_intdigest(spelled := encode(word))
        place = bisect.bisect_left(hashes.data, wanted)
        is_in_base = place < len(hashes) and hashes.item(place) == wanted
        claims = [hash_rows.item(place)] if is_in_base else []
        for row in (*claims, *self.later_rows.get(word, ())):
            line = self.line_of_row.item(row) if row < len(self.line_of_row) else NO_ROW
            # If some rows have changed hands since the base, only the spelling tells.
            if line != NO_ROW and not (self.later_rows and self._spelling(line) != spelled):
                return row
        return NO_ROW

    def _spelling(self, line: int) -> bytes:
        return run_at(self.columns["spellings"], self.columns["spelling_ends"], line).tobytes()

    def words(self, rows: RowIds) -> list[str]:
        spellings, lengths = self._runs("spellings", rows)
        stops = np.cumsum(lengths)
        if len(rows) < _WORDS_AT_A_TIME or not spellings.all():
            return unpack_words(spellings, stops - lengths, stops)
        return decode(np.insert(spellings, stops[:-1], 0)).split("\0")

    @functools.cached_property
    def key_index(self) -> KeyIndex:
        """Gives each word's line, by its key."""
        column, lines = self.columns["spellings"], self.line_of_row[self.rows()]
        parts: Any = column.base, column.extra[: column.used], PADDING
        spans = Spans(b"".join(parts), *bounds_of_runs(self.columns["spelling_ends"], lines))
        return KeyIndex(spans.keys(), lines)

    @functools.cached_property
    def _row_of_line(self) -> RowIds:
        """It covers the base, and this version's part of the appended lines."""
        lines = max(len(self.columns["counts"].base), int(self.line_of_row.max(initial=0)) + 1)
        rows, row_of_line = self.rows(), np.full(lines, NO_ROW)
        row_of_line[self.line_of_row[rows]] = rows
        return row_of_line

    def _runs(self, name: str, rows: RowIds) -> tuple[NDArray[Any], ...]:
        values, ends = self.columns[name], self.columns[_RUN_COLUMNS[name]]
        return take_runs(values, ends, self.line_of_row[rows])

    def counts(self, rows: RowIds) -> NDArray[np.float64]:
        return self.columns["counts"].take(self.line_of_row[rows])

    def occurrences(self, rows: RowIds) -> NDArray[np.float64]:
        if (scale := decay_scale_of(self.meta)) is None:
            return np.full(len(rows), np.inf)
        is_exempt = self.columns["exempt"].take(self.line_of_row[rows])
        return np.where(is_exempt, np.inf, self.counts(rows) / scale)

    def vectors(self, rows: RowIds) -> Vectors:
        vectors = self.columns["vectors"].take(self.line_of_row[rows])
        for first in range(0, len(rows), _WORDS_AT_A_TIME) if self._adds_ngrams else ():
            block = slice(first, first + _WORDS_AT_A_TIME)
            vectors[block] += self.ngrams.means(*self._runs("word_ngrams", rows[block]))[0]
        return vectors

    def vector(self, row: int) -> Vectors:
        """`vectors` for one row, in a fraction of its time and the same but for rounding."""
        line, columns = self.line_of_row.item(row), self.columns
        if not self._adds_ngrams:
            return columns["vectors"].at(line)
        buckets = run_at(columns["word_ngrams"], columns["word_ngram_ends"], line)
        return columns["vectors"].at(line) + self.ngrams.mean(buckets)[0]

    @functools.cached_property
    def ngrams(self) -> Ngrams:
        return Ngrams(self.columns["ngram_vectors"], self.line_of_bucket, self.meta["subwords"])

    @functools.cached_property
    def _segments(self) -> list[Segment]:
        if self._adds_ngrams:
            matrix = self.vectors(rows := self.rows())
            return [Segment(matrix, inverse_lengths(matrix), rows)]
        vectors, scales = self.columns["vectors"], self.columns["inverse_lengths"]
        base_rows, extra_rows = np.split(self._row_of_line, [len(vectors.base)])
        extra = Segment(vectors.extra, scales.extra, extra_rows).take(slice(len(extra_rows)))
        return [Segment(vectors.base, scales.base, base_rows), extra]

    def segments(self) -> list[Segment]:
        return self._segments if len(self) else []

    def nearest(
        self, queries: Vectors, count: int, shrinkage: float
    ) -> list[tuple[RowIds, Vectors]]:
        is_large = len(self) * self.vector_size >= compact.LEAST_NUMBERS
        # With n-grams nearly all vectors move in every version, so an index would not pay.
        is_worth_it = is_large and len(queries) <= _MOST_COMPACT_QUERIES and not self._adds_ngrams
        if not (is_worth_it and compact.load_faiss()):
            return super().nearest(queries, count, shrinkage)
        search = self._compact_search(shrinkage)
        return [search.nearest(query, count) for query in queries]

    def _compact_search(self, shrinkage: float) -> compact.CompactSearch:
        def build() -> compact.CompactSearch:
            # An index serves any shrinkage, but serves best the one that it was made for.
            made_for = DEFAULT_SHRINKAGE if shrinkage else 0.0
            search, scaled = compact.CompactSearch(), self.discounted_segments
            for i, plain in enumerate(self.segments()):
                index = self.compact_indexes.setdefault((made_for, i), compact.CompactIndex())
                indexed, searched = scaled(made_for)[i], scaled(shrinkage)[i]
                parts = index.parts_for(indexed, compact.ceilings_of(indexed, plain))
                search.add(searched, compact.ceilings_of(searched, plain), *parts)
            return search

        return self.memoized("compact search", shrinkage, build)

    @functools.cached_property
    def phrases(self) -> PhraseTable | None:
        if not self.meta.get("phrases"):
            return None
        rows = self.rows()
        is_phrase = self.columns["is_phrase"].take(self.line_of_row[rows]) != 0
        return PhraseTable(self.words(rows[is_phrase]))

    def tokenize(self, sentence: Any) -> list[str]:
        tokens = self.tokenizer.tokens(sentence)
        return self.phrases.join(tokens) if self.phrases else tokens

    @functools.cached_property
    def pooler(self) -> Pooler:
        return Pooler(self)

    def is_pooled(self) -> bool:
        """Whether any text has been embedded."""
        return "pooler" in vars(self) and self.pooler.is_used

    @functools.cached_property
    def embed_one(self) -> Callable[[Any], Vectors]:
        return self.pooler.embedder()

    def embed(self, sentences: Iterable[Any]) -> Vectors:
        return self.pooler.embed_many(sentences)
