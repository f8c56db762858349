"""The events that wait in unfinished sequences, as flat arrays in the order in which they came."""

import collections
import itertools
from typing import Any

import msgpack
import numpy as np

Array = np.ndarray[Any, Any]

_TYPES = {"keys": "<u8", "times": "<f8", "codes": "<u4"}


class OpenEvents:
    """Each event is a key's hash, a time, and the code of a token, whose spelling is held once."""

    def __init__(self) -> None:
        self._columns = {name: bytearray() for name in _TYPES}
        self._use_spellings([])
        self.characters = 0

    def _use_spellings(self, spellings: list[str]) -> None:
        new_code = itertools.count(len(spellings)).__next__
        self._codes = collections.defaultdict(new_code, zip(spellings, itertools.count()))

    def __len__(self) -> int:
        return len(self._columns["keys"]) // 8

    def __getitem__(self, name: str) -> Array:
        """A view of "keys", "times" or "codes", which must be dropped before `append`."""
        return np.frombuffer(self._columns[name], _TYPES[name])

    def append(self, keys: Array, times: Array, tokens: list[str]) -> None:
        """Add events."""
        codes = np.fromiter(map(self._codes.__getitem__, tokens), np.uint32, len(tokens))
        for name, values in zip(_TYPES, (keys, times, codes), strict=True):
            self._columns[name] += values.astype(_TYPES[name], copy=False).tobytes()
        self.characters += sum(map(len, tokens))

    def tokens(self, events: Array) -> list[str]:
        """The tokens of the events at these places."""
        return np.array(list(self._codes), object)[self["codes"][events]].tolist()

    def sizes(self) -> Array:
        """The length of each event's token."""
        return np.fromiter(map(len, self._codes), np.int32, len(self._codes))[self["codes"]]

    def by_key_and_time(self) -> Array:
        """The places in that order, as `np.lexsort` gives them in three times as long."""
        by_time = np.argsort(self["times"], kind="stable")
        ranks = np.unique(self["keys"][by_time], return_inverse=True)[1]
        return by_time[np.sort(ranks << 32 | np.arange(len(ranks))) & 0xFFFFFFFF]

    def keep(self, is_kept: Array) -> None:
        """Drop the other events, and the spellings that only they used."""
        columns = {name: self[name][is_kept] for name in _TYPES}
        is_used = np.zeros(len(self._codes), bool)
        is_used[columns["codes"]] = True
        columns["codes"] = (is_used.cumsum() - 1).astype(_TYPES["codes"])[columns["codes"]]
        self._use_spellings(list(itertools.compress(self._codes, is_used.tolist())))
        self._columns = {name: bytearray(values.data) for name, values in columns.items()}
        self.characters = int(self.sizes().sum())

    def snapshot(self) -> dict[str, bytes]:
        """The state, for a checkpoint."""
        spellings = msgpack.packb(list(self._codes), unicode_errors="surrogatepass")
        return {name: bytes(data) for name, data in self._columns.items()} | {"tokens": spellings}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from a snapshot."""
        self._use_spellings(msgpack.unpackb(snapshot["tokens"], unicode_errors="surrogatepass"))
        self._columns = {name: bytearray(snapshot[name]) for name in _TYPES}
        self.characters = int(self.sizes().sum())
