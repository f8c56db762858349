"""How often each two words have occurred near each other, for as long as the model is young.

Learning only appends a sentence's rows to a log. From time to time the log is expanded into pairs,
which are sorted and merged into one sorted array. Counts are whole numbers, so the array is the
same whenever that happens. A save can therefore sort first, and never has to hold the log.

An entry is one int64: the higher row, then the lower row, then their count.
"""

import enum
from typing import Annotated

import numpy as np

from onlinew2v.core.machine import narrow
from onlinew2v.core.machine.arrays import I32, I64, U8, grown, power_of_two, zeros
from onlinew2v.core.machine.jit import entry, inline
from onlinew2v.core.machine.structs import SavedInt, whole_or_undone
from onlinew2v.core.parts.part import Arrays, ByRow, Part, Stored, require

ROW_BITS, COUNT_BITS = 20, 23
COUNTED_ROWS = 1 << ROW_BITS  # Words in later rows are learned by gradient steps alone.
MAX_COUNT = (1 << COUNT_BITS) - 1
SORTED_AT_ONCE = 1 << 20  # Items of the log.
# What an occurrence adds to a pair's count, by distance. This falls faster than
# 1 / distance, which suits analogies and item streams, and small numbers take one byte in a file.
NEARNESS = (32, 11, 5, 3, 2, 1, 1)
_BASKET_NEARNESS = (1,) * 16  # Where order means nothing. A longer reach would only cost time.
_END, _GAP = -1, -2  # In the log: a sentence's end, and a word that is not to be counted.
_MOST_PACKED_BYTES = 10  # Of one entry.
_SMALL, _LARGE = 1 << 18, 1 << 25  # Items. Large arrays are reserved at once, and used in part.


class Ending(enum.IntEnum):
    """Why a model has no counts."""

    NEVER_BEGUN = 0
    SPENT = 1
    GROWN_UP = 2
    FINAL_REFIT = 3
    MERGED = 4
    IMPORTED = 5


class Pairs(Part):
    is_counting: SavedInt
    ending: SavedInt
    # A share is a copy of a model on a cluster. It counts only its own text, so it cannot refit.
    is_share: SavedInt
    budget: int
    nearness: I32
    entries: I64
    size: int
    log: I32
    logged: int
    merged: int  # How much of the log the entries hold already.
    # For a row that has lost its word since the last sort, 1 + the log's length at that time.
    voided: I32
    has_voided: int
    # A census is a sort that the stream itself has made due. Only a census decides anything.
    census_size: SavedInt
    since_census: SavedInt  # Items logged,
    allowance: SavedInt  # and how many make the next census due.
    is_census_stale: SavedInt  # Whether words have been forgotten since.
    refits: SavedInt
    refitted_at: SavedInt  # In tokens.
    imported: Annotated[U8, ByRow("imported")]  # Rows that a refit leaves alone.
    # Kept between sorts and refits, because fresh pages can cost more than the work in them.
    workspace: I64
    row_bytes: int  # Of the workspace, in a refit.

    def in_use(self, rows: int) -> dict[str, int]:
        return super().in_use(rows) | {"entries": self.size, "log": self.logged, "workspace": 0}

    def memory_bytes(self, rows: int) -> int:
        """As of the last census, so that saving and loading do not change the answer."""
        has_refitted = self.is_counting and self.refits
        workspace = rows * self.row_bytes + 8 * self.census_size if has_refitted else 0
        return rows + 8 * self.census_size + 4 * self.since_census + workspace

    def export(self, rows: int, since: int | None) -> Arrays:
        arrays = super().export(rows, since)
        if since is None and self.is_counting and len(entries := self.sorted()):
            packed = np.empty(_MOST_PACKED_BYTES * len(entries), np.uint8)
            arrays["pairs"] = packed[: _pack(entries, packed)]
        return arrays

    def restore(self, rows: int, stored: Stored) -> None:
        super().restore(rows, stored)
        require(min(self.census_size, self.since_census, self.refitted_at) >= 0, "the pairs")
        require(0 <= self.allowance <= SORTED_AT_ONCE, "the pairs")
        if not self.is_counting:
            self.release(Ending(self.ending))
            return
        require(self.budget, "there are pairs, but `max_pairs` allows none")
        self.size = self.logged = self.merged = 0
        if len(packed := stored.read("pairs")):
            require(packed.dtype == np.uint8 and packed.ndim == 1 and packed[-1] < 128, "the pairs")
            self._reserve_entries(len(packed) // 2)
            self.size = _unpack(packed, min(rows, COUNTED_ROWS), self.entries)
            require(self.size >= 0, "the pairs")

    def sorted(self) -> I64:
        """The entries, with all that has been logged. They are valid until the next change."""
        if self.has_voided:
            _purge(self)
        while self.logged:
            # Only one huge sentence can get this far past the budget. Where it is cut off must
            # not depend on earlier sorts, so parts are measured from the census.
            done = self.since_census - self.logged + self.merged
            stop = min(self.merged + SORTED_AT_ONCE - done % SORTED_AT_ONCE, self.logged)
            new = self.reserve_workspace((stop - self.merged) * len(self.nearness) + 1)
            new = new[: _expand(self, stop, new)]
            self._take_in(new, stop)
        return self.entries[: self.size]

    def add(self, entries: I64) -> None:
        """Add another model's counts, which are overwritten, and make a census due."""
        if not self.is_spent():
            self._take_in(entries, 0)
        self.allowance = 0

    def _take_in(self, new: I64, stop: int) -> None:
        new.sort()
        self._reserve_entries(self.size + len(new))
        _merge(self, new, stop)

    def count(self) -> int:
        """The number of pairs: exact while that is quick, and then as of the last census."""
        is_exact = self.census_size < _SMALL or self.is_census_stale
        return len(self.sorted()) if is_exact else self.census_size

    def is_spent(self) -> bool:
        """Whether a census would find too little room to be worth another."""
        room = self.budget - len(self.sorted())
        return room < max(self.budget // 16, len(self.nearness))

    def take_census(self) -> None:
        """Allow as much more as cannot exceed the budget, even if every pair in it is new."""
        size = len(self.sorted())

        def note() -> None:
            self.census_size, self.since_census, self.is_census_stale = size, 0, 0
            self.allowance = min(max(self.budget - size, 0) // len(self.nearness), SORTED_AT_ONCE)

        whole_or_undone(note, self)

    def release(self, ending: Ending) -> None:
        """Stop counting for good, and free the memory."""

        def free() -> None:
            self.ending = ending
            self.is_counting = self.size = self.logged = self.merged = self.has_voided = 0
            self.census_size = self.since_census = self.allowance = self.is_census_stale = 0
            for name in ("entries", "log", "voided", "workspace"):
                setattr(self, name, self.empty_arrays[name])

        whole_or_undone(free, self)

    def reserve_workspace(self, items: int) -> I64:
        if items > len(self.workspace):
            larger = zeros(_capacity(items), np.int64)
            whole_or_undone(lambda: setattr(self, "workspace", larger), self)
        return self.workspace[:items]

    def _reserve_entries(self, items: int) -> None:
        if items > len(self.entries):
            larger = grown(self.entries, _capacity(items), self.size)
            whole_or_undone(lambda: setattr(self, "entries", larger), self)


def _capacity(items: int) -> int:
    return max(power_of_two(items), _LARGE if items > _SMALL else 0)


def new_pairs(budget: int, window: int | None, most_tokens: int, cap: int, stride: int) -> Pairs:
    nearness = NEARNESS[:window] if window else _BASKET_NEARNESS
    pairs = Pairs(budget=budget, nearness=np.array(nearness, np.int32))
    pairs.row_bytes = 2 * narrow.row_bytes(stride)
    if budget:
        pairs.is_counting = 1
        # One sentence may be all of the model's youth. Each of its pieces takes one more item.
        pairs.log = zeros(most_tokens + most_tokens // 256 + 2 * SORTED_AT_ONCE, np.int32)
        pairs.voided = zeros(min(cap, COUNTED_ROWS), np.int32)
        pairs.take_census()
    return pairs


def renumbered(entries: I64, rows: I64) -> I64:
    """Entries in which row r has become `rows[r]`, but for those of a word that has no row."""
    firsts, seconds = (rows[old] for old in np.divmod(entries >> COUNT_BITS, COUNTED_ROWS))
    high, low = np.maximum(firsts, seconds), np.minimum(firsts, seconds)
    renamed: I64 = (high << ROW_BITS | low) << COUNT_BITS | entries & MAX_COUNT
    return renamed[(low >= 0) & (high < COUNTED_ROWS)]


def beyond(entries: I64, earlier: I64) -> I64:
    """What entries have gained since they were `earlier`, which is sorted."""
    if not len(earlier):
        return entries
    before = earlier[np.searchsorted(earlier, entries & ~MAX_COUNT).clip(max=len(earlier) - 1)]
    counted = np.where((before ^ entries) >> COUNT_BITS, 0, before & MAX_COUNT)
    return (entries - counted)[entries & MAX_COUNT > counted]


@inline
def rows_of(item: int) -> tuple[int, int]:
    """An entry's higher and lower row."""
    return item >> (ROW_BITS + COUNT_BITS), (item >> COUNT_BITS) & (COUNTED_ROWS - 1)


@inline
def record(pairs: Pairs, rows: I32, start: int, stop: int) -> None:
    """Log a sentence's known words, if there are two or more."""
    log, at = pairs.log, pairs.logged
    if at + stop - start >= len(log):
        return
    for token in range(start, stop):
        log[at] = rows[token] if rows[token] < COUNTED_ROWS else _GAP
        at += rows[token] >= 0
    if at - pairs.logged > 1:
        log[at] = _END
        pairs.since_census += at + 1 - pairs.logged
        pairs.logged = at + 1


@inline
def reset_row(pairs: Pairs, row: int) -> None:
    """The word's pairs go at the next sort, which comes before any use of them."""
    pairs.imported[row] = 0
    if row < len(pairs.voided):
        pairs.voided[row], pairs.has_voided = pairs.logged + 1, 1


@entry
def _purge(pairs: Pairs) -> None:
    entries, log, voided, kept = pairs.entries, pairs.log, pairs.voided, 0
    for i in range(pairs.size):
        high, low = rows_of(entries[i])
        entries[kept] = entries[i]
        kept += (voided[high] | voided[low]) == 0
    for at in range(pairs.logged):
        if log[at] >= 0 and at + 1 < voided[log[at]]:
            log[at] = _GAP
    for row in range(len(voided)):
        if voided[row]:  # Pages that were never written stay unused.
            voided[row] = 0
    pairs.size, pairs.has_voided = kept, 0


@entry
def _expand(pairs: Pairs, stop: int, out: I64) -> int:
    """An entry for each logged word with each different word shortly before it."""
    log, nearness, count = pairs.log, pairs.nearness, 0
    first = pairs.merged
    while first and log[first - 1] != _END:
        first -= 1
    for at in range(pairs.merged, stop):
        word = np.int64(log[at])
        if word == _END:
            first = at + 1
        for back in range(min(at - first, len(nearness))):
            other = np.int64(log[at - 1 - back])
            high, low = max(word, other), min(word, other)
            out[count] = (high << ROW_BITS | low) << COUNT_BITS | nearness[back]
            count += (low >= 0) & (low != high)
    return count


@inline
def _append(out: I64, count: int, last: int, item: int) -> tuple[int, int]:
    """Put an entry after `last`, or add it to `last` if it is of the same pair, with no branch."""
    is_same = (item ^ last) >> COUNT_BITS == 0
    total = min((item & MAX_COUNT) + (last & MAX_COUNT) * is_same, MAX_COUNT)
    last, count = item & ~MAX_COUNT | total, count + 1 - is_same
    out[count - 1] = last
    return count, last


@entry
def _merge(pairs: Pairs, new: I64, stop: int) -> None:
    """Take in the sorted entries of the log up to `stop`."""
    entries, distinct, last = pairs.entries, 0, -1
    for i in range(len(new)):
        distinct, last = _append(new, distinct, last, new[i])
    # From the back, so that no entry is overwritten before it is read. A pair that is in both
    # leaves a hole at the front of what was written, which is closed afterwards.
    old, end = pairs.size, pairs.size + distinct
    at = end
    for i in range(distinct - 1, -1, -1):
        item = new[i]
        while old and entries[old - 1] > item | MAX_COUNT:
            old, at = old - 1, at - 1
            entries[at] = entries[old]
        ours = entries[old - 1] if old else -1
        is_same = (ours ^ item) >> COUNT_BITS == 0
        total = min((item & MAX_COUNT) + (ours & MAX_COUNT) * is_same, MAX_COUNT)
        old, at = old - is_same, at - 1
        entries[at] = item & ~MAX_COUNT | total
    for i in range(end - at):
        entries[old + i] = entries[at + i]
    pairs.size, pairs.merged = old + end - at, stop
    if stop == pairs.logged or pairs.size > pairs.budget:
        pairs.merged = pairs.logged = 0


@inline
def _write_varint(out: U8, at: int, number: int) -> int:
    while number >= 128:
        out[at] = number & 127 | 128
        number >>= 7
        at += 1
    out[at] = number
    return at + 1


@inline
def _read_varint(packed: U8, at: int) -> tuple[int, int]:
    """The number, and the place after it. It is zero if there is none, or it is too long."""
    number = shift = 0
    while at < len(packed) and shift <= 2 * ROW_BITS:
        number |= int(packed[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if packed[at - 1] < 128:
            return number, at
    return 0, at


@entry
def _pack(entries: I64, out: U8) -> int:
    """Two varints for each entry: how far its rows are past the last entry's, and its count."""
    at = last = 0
    for i in range(len(entries)):
        at = _write_varint(out, at, (entries[i] >> COUNT_BITS) - last)
        at = _write_varint(out, at, entries[i] & MAX_COUNT)
        last = entries[i] >> COUNT_BITS
    return at


@entry
def _unpack(packed: U8, rows: int, out: I64) -> int:
    """Returns the number of entries, or -1 if they are not in order and in range."""
    at = both = size = 0
    while at < len(packed):
        step, at = _read_varint(packed, at)
        count, at = _read_varint(packed, at)
        both += step
        if not (step and 0 < count <= MAX_COUNT and both % COUNTED_ROWS < both >> ROW_BITS < rows):
            return -1
        out[size] = both << COUNT_BITS | count
        size += 1
    return size
