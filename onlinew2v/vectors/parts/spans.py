"""Look many tokens up with array operations, as spans of one run of bytes.

To make, hash and free a string for each token takes longer than all of a live model's embedding.
"""

import functools
import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinew2v.text import Tokenizer, decode, encode

# Under these, each ASCII character is part of a token or a gap, whatever stands around it.
SIMPLE_TOKENIZERS = ("words", "whitespace")

_SPACE = ord(" ")
_LONGEST_KEYED = 16  # A key is made of a token's first eight bytes and its last eight.
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MULTIPLIERS = [np.uint64(secrets.randbits(64) | 1) for _ in range(3)]  # Nobody can aim at them.
_PLACE_BITS, _LINE_BITS = 19, 20  # No table of `pooling` has a million lines.


@functools.cache
def _translation(tokenizer: str) -> bytes:
    """Folds case as the tokenizer does, and turns its gaps into spaces."""
    tokens = Tokenizer(tokenizer).tokens_many(map(chr, range(128)))
    return "".join(found[0] if found else " " for found in tokens).encode().ljust(256)


class Spans(NamedTuple):
    """Where some tokens are in `data`, which goes on for eight bytes after the last."""

    data: bytes
    starts: NDArray[np.intp]
    stops: NDArray[np.intp]

    @classmethod
    def of_ascii(cls, texts: list[str], tokenizer: str) -> tuple["Spans", NDArray[np.intp]]:
        """The texts' tokens, and the bounds between which each text's lie."""
        data = " ".join(["", *texts, " " * 8]).encode().translate(_translation(tokenizer))
        is_gap = np.frombuffer(data, np.uint8) == _SPACE
        edges = np.flatnonzero(is_gap[1:] != is_gap[:-1]) + 1
        sizes = np.fromiter(map(len, texts), np.int64, len(texts)) + 1
        spans = cls(data, edges[0::2], edges[1::2])
        return spans, spans.starts.searchsorted(np.append(0, np.cumsum(sizes)))

    @classmethod
    def of_tokens(cls, tokens: list[str]) -> "Spans":
        data = b"\0%b\0        " % encode("\0".join(tokens))
        gaps = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
        if len(gaps) != len(tokens) + 1:  # Some token holds the separator.
            gaps = np.cumsum([0, *(len(encode(token)) + 1 for token in tokens)])
        return cls(data, gaps[:-1] + 1, gaps[1:])

    def keys(self) -> tuple[NDArray[np.uint64], NDArray[np.bool_]]:
        """A hash of each token, and whether the token is too long for that to cover it."""
        eights = np.ndarray(len(self.data) - 7, "<u8", self.data, strides=1)
        lengths = self.stops - self.starts
        masks = _FIRST_BYTES.take(lengths, mode="clip")
        keys = (lengths + 1).astype(np.uint64) * _MULTIPLIERS[0]
        places = self.starts, np.maximum(self.starts, self.stops - 8)
        for place, multiplier in zip(places, _MULTIPLIERS[1:], strict=True):
            keys ^= eights[place] & masks
            keys *= multiplier
            keys ^= keys >> 32
        return keys, lengths > _LONGEST_KEYED

    def words(self, tokens: NDArray[Any]) -> list[str]:
        spans = map(slice, self.starts[tokens].tolist(), self.stops[tokens].tolist())
        return list(map(decode, map(self.data.__getitem__, spans)))


class LineCache:
    """Remembers a line for each token. A key's low bits give its place, where the latest wins.

    An entry is one number, of the key's high bits and the line, so that threads see it whole.
    """

    def __init__(self) -> None:
        self._entries = np.zeros(1 << _PLACE_BITS, np.uint64)

    def lines(self, tokens: Spans, look_up: Callable[[list[str]], Any]) -> NDArray[np.int32]:
        """Each token's line. `look_up` is asked for those that are not remembered."""
        keys, is_long = tokens.keys()
        places = (keys & (1 << _PLACE_BITS) - 1).astype(np.intp)
        tags = keys >> _LINE_BITS << _LINE_BITS
        lines = self._entries.take(places) ^ tags
        missed = np.flatnonzero((lines >> _LINE_BITS != 0) & ~is_long)
        long = np.flatnonzero(is_long)
        _, first, repeats = np.unique(keys[missed], return_index=True, return_inverse=True)
        found = look_up(tokens.words(np.append(missed[first], long)))
        lines[missed], lines[long] = found[repeats], found[len(first) :]
        self._entries[places[missed]] = tags[missed] | lines[missed]
        return lines.astype(np.int32)
