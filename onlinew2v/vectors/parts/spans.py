"""Look many tokens up with array operations, as spans of one run of bytes.

To make, hash and free a string for each token takes longer than all of a live model's embedding.
"""

import functools
import itertools
import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from onlinew2v.text import Tokenizer, encode
from onlinew2v.vectors.store import NO_ROW

# Under these, each ASCII character is part of a token or a gap, whatever stands around it.
SIMPLE_TOKENIZERS = ("words", "whitespace")
PADDING = b" " * 8

_SPACE = ord(" ")
_LONGEST_MIXED = 16  # The key of so short a token is made of its first eight bytes and its last.
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MULTIPLIERS = [np.uint64(secrets.randbits(64) | 1) for _ in range(3)]  # Nobody can aim at them.
_PLACES_PER_KEY = 4  # At least. Fewer leave more keys to the binary search.


def word_hashes(words: Iterable[bytes]) -> NDArray[np.uint64]:
    """The hash by which files name each word."""
    return np.fromiter(map(xxhash.xxh3_64_intdigest, words), np.uint64)


@functools.cache
def translation(tokenizer: str) -> bytes:
    """Folds case as the tokenizer does, and turns its gaps into spaces."""
    tokens = Tokenizer(tokenizer).tokens_many(map(chr, range(128)))
    return "".join(found[0] if found else " " for found in tokens).encode().ljust(256)


class Spans(NamedTuple):
    """Where some tokens are in `data`, which ends in `PADDING`."""

    data: bytes
    starts: NDArray[np.intp]
    stops: NDArray[np.intp]

    @classmethod
    def of_ascii(cls, texts: list[str], tokenizer: str) -> Spans:
        """The tokens of these texts, which are laid end to end with a space before each."""
        data = " ".join(["", *texts]).encode().translate(translation(tokenizer)) + PADDING
        is_gap = np.frombuffer(data, np.uint8) == _SPACE
        edges = np.flatnonzero(is_gap[1:] != is_gap[:-1]) + 1
        return cls(data, edges[0::2], edges[1::2])

    @classmethod
    def of_tokens(cls, tokens: list[str]) -> Spans:
        """Tokens that are strings already."""
        data = b"\0%b\0%b" % (encode("\0".join(tokens)), PADDING)
        gaps = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
        if len(gaps) != len(tokens) + 1:  # Some token holds the separator, or there is none.
            gaps = np.cumsum([0, *(len(encode(token)) + 1 for token in tokens)])
        return cls(data, gaps[:-1] + 1, gaps[1:])

    def keys(self) -> NDArray[np.uint64]:
        """A hash of each token, which holds for this process only."""
        eights = np.ndarray(len(self.data) - 7, "<u8", self.data, strides=1)
        lengths = self.stops - self.starts
        masks = _FIRST_BYTES.take(lengths, mode="clip")
        keys = (lengths + 1).astype(np.uint64) * _MULTIPLIERS[0]
        places = self.starts, np.maximum(self.starts, self.stops - 8)
        for place, multiplier in zip(places, _MULTIPLIERS[1:], strict=True):
            keys ^= eights[place] & masks
            keys *= multiplier
            keys ^= keys >> 32
        long = np.flatnonzero(lengths > _LONGEST_MIXED)
        slices = map(slice, self.starts[long].tolist(), self.stops[long].tolist(), strict=True)
        keys[long] = word_hashes(map(self.data.__getitem__, slices))
        return keys


def chained(keys: NDArray[np.uint64], length: int) -> NDArray[np.uint64]:
    """A key for each run of `length` tokens."""
    runs = keys
    for following in range(1, length):
        runs = runs[:-1] * _MULTIPLIERS[0] + keys[following:]
    return runs


def bounds_of(runs: list[Any]) -> NDArray[np.intp]:
    """Where each of these would start if they were laid end to end, and where the last stops."""
    ends = itertools.accumulate(map(len, runs), initial=0)
    return np.fromiter(ends, np.intp, len(runs) + 1)


class KeyIndex:
    """A value for each of some keys.

    A key's low bits give its place in a table. The few that find it taken go to a sorted list.
    """

    def __init__(self, keys: NDArray[np.uint64], values: NDArray[Any]) -> None:
        # An extra key with no value stands in all empty places, and at the end of the list.
        keys, values = np.append(keys, ~np.uint64(0)), np.append(values, NO_ROW)
        self._mask = (1 << (_PLACES_PER_KEY * len(keys)).bit_length()) - 1
        self._entry_at = np.full(self._mask + 1, len(keys) - 1, np.int32)
        self._keys, self._values = keys, values.astype(np.int32)
        entries, places = np.arange(len(keys)), self._places(keys)
        self._entry_at[places[::-1]] = entries[::-1]  # Frequent words tend to come first.
        listed = np.append(np.flatnonzero(self._entry_at.take(places) != entries), entries[-1])
        self._listed = listed[keys[listed].argsort()]
        self._listed_keys = keys[self._listed]

    def _places(self, keys: NDArray[np.uint64]) -> NDArray[np.int64]:
        return keys.view(np.int64) & self._mask

    def find(self, keys: NDArray[np.uint64]) -> NDArray[np.int32]:
        """Each key's value, or NO_ROW."""
        entries = self._entry_at.take(self._places(keys)).astype(np.intp)
        values = self._values.take(entries)
        doubtful = np.flatnonzero((self._keys.take(entries) != keys) & (values != NO_ROW))
        entries = self._listed.take(self._listed_keys.searchsorted(keys := keys[doubtful]))
        values[doubtful] = np.where(self._keys[entries] == keys, self._values[entries], NO_ROW)
        return values
