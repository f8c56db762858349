"""Vectors that no longer change: a base, plus the changes that have been laid over it."""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from onlinew2v.core.portable.ngrams import MAX_NGRAMS, hash_ngrams
from onlinew2v.core.portable.pooling import word_weight
from onlinew2v.text import Splitter, Tokenizer, decode, encode
from onlinew2v.vectors.naming import Naming
from onlinew2v.vectors.store import NO_ROW, RowIds, Segment, Vectors, VectorStore

Arrays = dict[str, NDArray[Any]]
_REMEMBERED_WORDS = 100_000
_HALF_LIFE_OF_VERSION_1 = 1e8  # Its default.


def unpack_words(spellings: NDArray[np.uint8], starts: Any, stops: Any) -> list[str]:
    data = spellings.data
    return [
        decode(data[start:stop])
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
    ]


def word_hashes(words: Iterable[bytes]) -> NDArray[np.uint64]:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, words), np.uint64)


def _decay_scale_of(meta: dict[str, Any]) -> float | None:
    """What one occurrence adds to a count, or `None` if the counts are not occurrences.

    Format version 1 does not record it. It follows from the total under that version's default
    half-life; a total that is too large for that comes from a warm start or a shorter half-life.
    """
    if "decay_scale" in meta:
        return meta["decay_scale"]
    lifetime = _HALF_LIFE_OF_VERSION_1 / math.log(2)
    age = meta["tokens"] / lifetime
    if not age or not meta["total"]:
        return None
    scale = meta["total"] / (lifetime * -math.expm1(-age))
    return scale if math.log(scale) <= age else None


class Column:
    """A base array followed by appended lines.

    Appending never changes a line, so versions share one column and each reads only its own part.
    """

    def __init__(self, base: NDArray[Any]) -> None:
        self.base, self.extra, self.used = base, np.empty_like(base[:0]), 0

    def __len__(self) -> int:
        return len(self.base) + self.used

    def append(self, lines: NDArray[Any]) -> None:
        needed = self.used + len(lines)
        if needed > len(self.extra):
            larger = np.zeros(
                (max(2 * needed, len(self.base) // 2), *self.base.shape[1:]), self.base.dtype
            )
            larger[: self.used] = self.extra[: self.used]
            self.extra = larger
        self.extra[self.used : needed] = lines
        self.used = needed

    def take(self, lines: NDArray[Any]) -> NDArray[Any]:
        is_extra = lines >= len(self.base)
        if not is_extra.any():
            return self.base[lines]
        taken = np.empty((len(lines), *self.base.shape[1:]), self.base.dtype)
        taken[~is_extra] = self.base[lines[~is_extra]]
        taken[is_extra] = self.extra[lines[is_extra] - len(self.base)]
        return taken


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

    @classmethod
    def of(cls, meta: dict[str, Any], arrays: Arrays, splitter: Splitter | None) -> "Snapshot":
        ends = arrays["spelling_ends"]
        kept = ("vectors", "inverse_lengths", "counts", "spellings", "ngram_vectors")
        columns = {name: Column(arrays[name]) for name in kept}
        columns |= {"starts": Column(np.append(0, ends)[:-1]), "stops": Column(ends)}
        columns["exempt"] = Column(arrays.get("exempt", np.zeros(len(ends), np.uint8)))
        line_of_row = np.full(meta["extent"], NO_ROW, np.int32)
        line_of_row[arrays["rows"]] = np.arange(len(ends))
        line_of_bucket = np.full(meta["buckets"], NO_ROW, np.int32)
        line_of_bucket[arrays["ngram_buckets"]] = np.arange(len(arrays["ngram_buckets"]))
        index = arrays["hashes"], arrays["hash_rows"]
        return cls(meta, splitter, columns, index, line_of_row, line_of_bucket)

    def updated(self, deltas: Iterable[tuple[dict[str, Any], Arrays]]) -> "Snapshot":
        """The version that these deltas lead to. This one stays as it is."""
        meta, columns = self.meta, self.columns
        line_of_row, line_of_bucket = self.line_of_row.copy(), self.line_of_bucket.copy()
        for meta, arrays in deltas:
            if (new_rows := meta["extent"] - len(line_of_row)) > 0:
                line_of_row = np.pad(line_of_row, (0, new_rows), constant_values=NO_ROW)
            rows, stops = arrays["rows"], arrays["spelling_ends"]
            starts, buckets = np.append(0, stops)[:-1], arrays["ngram_buckets"]
            line_of_row[arrays["removed_rows"]] = NO_ROW
            line_of_row[rows] = len(columns["counts"]) + np.arange(len(rows))
            line_of_bucket[buckets] = len(columns["ngram_vectors"]) + np.arange(len(buckets))
            columns["starts"].append(starts + len(columns["spellings"]))
            columns["stops"].append(stops + len(columns["spellings"]))
            for name in ("vectors", "inverse_lengths", "counts", "spellings", "ngram_vectors"):
                columns[name].append(arrays[name])
            columns["exempt"].append(arrays.get("exempt", np.zeros(len(rows), np.uint8)))
            new = arrays["new_lines"]
            new_words = unpack_words(arrays["spellings"], starts[new], stops[new])
            for word, row in zip(new_words, rows[new].tolist(), strict=True):
                self.later_rows.setdefault(word, []).append(row)
        return replace(self, meta=meta, line_of_row=line_of_row, line_of_bucket=line_of_bucket)

    @property
    def vector_size(self) -> int:  # type: ignore[override]
        return int(self.columns["vectors"].base.shape[1])

    @property
    def has_subwords(self) -> bool:  # type: ignore[override]
        return bool(self.meta["subwords"])

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:  # type: ignore[override]
        return Tokenizer(self.splitter or self.meta["tokenizer"])

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, tuple(vars(self)[name] for name in self.__dataclass_fields__)

    def shares_base_with(self, other: "Snapshot") -> bool:
        return self.columns is other.columns or self.meta.get("base", 0) == other.meta.get("base")

    def rows_unlike(self, other: "Snapshot") -> RowIds:
        """The rows in use that a version with the same base has on another line, or lacks."""
        shared = min(len(self.line_of_row), len(other.line_of_row))
        differs = self.line_of_row != NO_ROW
        differs[:shared] &= self.line_of_row[:shared] != other.line_of_row[:shared]
        return np.flatnonzero(differs)

    def held(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def naming(self) -> Naming | None:
        return Naming(**self.meta["naming"]) if "naming" in self.meta else None

    def fixed(self) -> "Snapshot":
        return self

    def identity(self) -> object:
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
        rows = [self._found.get(word) for word in words]
        if None not in rows:
            return np.array(rows, np.int64)
        new = [word for word, row in zip(words, rows, strict=True) if row is None]
        found = dict(zip(new, self._search(new).tolist(), strict=True))
        if len(self._found) < _REMEMBERED_WORDS:  # Not unknown ones, which anyone can make up.
            self._found.update((word, row) for word, row in found.items() if row != NO_ROW)
        return np.array([found.get(word, row) for word, row in zip(words, rows, strict=True)])

    def _search(self, words: Sequence[str]) -> RowIds:
        hashes, hash_rows = self.index
        found = np.full(len(words), NO_ROW, np.int64)
        if len(hashes):
            places = np.searchsorted(hashes, word_hashes(map(encode, words)))
            found[:] = hash_rows[np.minimum(places, len(hashes) - 1)]
        for i, (word, row) in enumerate(zip(words, found.tolist(), strict=True)):
            rows = itertools.chain(reversed(self.later_rows.get(word, ())), [row])
            found[i] = next((row for row in rows if self._word(row) == word), NO_ROW)
        return found

    def _word(self, row: int) -> str | None:
        if not 0 <= row < len(self.line_of_row) or (line := int(self.line_of_row[row])) == NO_ROW:
            return None
        spellings, starts, stops = (self.columns[name] for name in ("spellings", "starts", "stops"))
        if line < len(stops.base):
            return decode(spellings.base[starts.base[line] : stops.base[line]])
        line, offset = line - len(stops.base), len(spellings.base)
        return decode(spellings.extra[starts.extra[line] - offset : stops.extra[line] - offset])

    def words(self, rows: RowIds) -> list[str]:
        lines, spellings = self.line_of_row[rows], self.columns["spellings"]
        starts, stops = self.columns["starts"].take(lines), self.columns["stops"].take(lines)
        is_extra, offset = lines >= len(self.columns["stops"].base), len(spellings.base)
        words = np.empty(len(lines), object)
        words[~is_extra] = unpack_words(spellings.base, starts[~is_extra], stops[~is_extra])
        words[is_extra] = unpack_words(
            spellings.extra, starts[is_extra] - offset, stops[is_extra] - offset
        )
        return words.tolist()

    def counts(self, rows: RowIds) -> NDArray[np.float64]:
        return self.columns["counts"].take(self.line_of_row[rows])

    def occurrences(self, rows: RowIds) -> NDArray[np.float64]:
        if (scale := _decay_scale_of(self.meta)) is None:
            return np.full(len(rows), np.inf)
        is_exempt = self.columns["exempt"].take(self.line_of_row[rows])
        return np.where(is_exempt, np.inf, self.counts(rows) / scale)

    def vectors(self, rows: RowIds) -> Vectors:
        return self.columns["vectors"].take(self.line_of_row[rows])

    @functools.cached_property
    def _row_of_line(self) -> RowIds:
        rows = self.rows()
        lines = max(len(self.columns["counts"].base), int(self.line_of_row.max(initial=0)) + 1)
        row_of_line = np.full(lines, NO_ROW)
        row_of_line[self.line_of_row[rows]] = rows
        return row_of_line

    def segments(self) -> list[Segment]:
        vectors, scales = self.columns["vectors"], self.columns["inverse_lengths"]
        base_rows, extra_rows = np.split(self._row_of_line, [len(vectors.base)])
        extra = vectors.extra[: len(extra_rows)], scales.extra[: len(extra_rows)], extra_rows
        return [(vectors.base, scales.base, base_rows), extra]

    def embed(self, sentences: Iterable[Any]) -> Vectors:
        pooled = [self._pool(self.tokenizer.tokens(sentence)) for sentence in sentences]
        return np.array(pooled, np.float32).reshape(-1, self.vector_size)

    def _pool(self, tokens: list[str]) -> Vectors:
        rows = self.find(tokens)
        known = rows[rows != NO_ROW]
        shares = self.counts(known) / (self.meta["total"] or 1)
        weights = word_weight(shares, self.meta["pooling"] == "weighted")
        total, weight = weights @ self.vectors(known), weights.sum()
        for token in itertools.compress(tokens, rows == NO_ROW) if self.has_subwords else ():
            spelled, hashes = encode(token), [0] * MAX_NGRAMS
            shortest, longest = self.meta["subwords"]
            count = hash_ngrams(spelled, 0, len(spelled), shortest, longest, hashes)
            lines = self.line_of_bucket[np.array(hashes[:count], int) & (self.meta["buckets"] - 1)]
            if len(lines := lines[lines != NO_ROW]):
                total += self.columns["ngram_vectors"].take(lines).sum(axis=0) / count
                weight += 1
        return total / (weight or 1)
