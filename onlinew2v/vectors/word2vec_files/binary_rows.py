"""Parse entries that each hold a word, a space and raw floats."""

import re
from typing import BinaryIO

import numpy as np

from onlinew2v.vectors.store import Vectors

_LONGEST_WORD = 1 << 16
_BYTES_AT_A_TIME = 1 << 22
# A word and its space; then the text, if any, that runs on to a further space.
_ENTRY = re.compile(rb"\n*+([^ ]*+) (?=([^\x00-\x1f ]{0,200}+ )?)")
_TEXT = re.compile(rb"[^\x00-\x1f]{0,200}")
# Trained values lie between these, or are zero. Floats that are read out of step seldom do.
_SMALLEST, _LARGEST = 1e-12, 1e6


def read_rows(file: BinaryIO, count: int, size: int) -> tuple[list[bytes], Vectors, bytes]:
    """Up to `count` words and their vectors, and some of the bytes that follow them."""
    words: list[bytes] = []
    values, data, at, width = bytearray(), b"", 0, 4 * size
    has_ended = False
    while len(words) < count:
        if not has_ended and len(data) - at < 2 * _LONGEST_WORD + width:
            more = file.read(_BYTES_AT_A_TIME + width)
            data, at, has_ended = data[at:] + more, 0, not more
            continue
        entry = _ENTRY.match(data, at)
        if entry is None or entry.end() + width > len(data):
            break
        start = entry.end() if entry[2] is None else _vector_start(data, entry.end(), size)
        words.append(data[entry.start(1) : start - 1])
        at = start + width
        values += data[start:at]
    return words, np.frombuffer(values, "<f4").reshape(-1, size), data[at:]


def _vector_start(data: bytes, start: int, size: int) -> int:
    """Where a vector starts, if the space before `start` may be a part of its word.

    The format cannot say, but gensim writes such words. Only the values tell.
    """
    if _is_plausible(data, start, size):
        return start
    text = _TEXT.match(data, start)
    spaces = re.finditer(b" ", text[0] if text else b"")
    later = (start + space.end() for space in spaces)
    return next((place for place in later if _is_plausible(data, place, size)), start)


def _is_plausible(data: bytes, start: int, size: int) -> bool:
    if start + 4 * size > len(data):
        return False
    values = np.abs(np.frombuffer(data, "<f4", size, start))
    return bool(((values == 0) | ((values > _SMALLEST) & (values < _LARGEST))).all())
