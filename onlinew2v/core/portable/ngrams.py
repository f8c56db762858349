"""Hash a word's character n-grams. Plain Python, which the trainer runs compiled."""

from typing import Any

MAX_NGRAMS = 128  # Of a longer word, those that start first.
_OPEN, _CLOSE = 0x100, 0x101  # Word boundaries, which no byte of a word can imitate.


def hash_ngrams(
    text: Any, start: int, stop: int, shortest: int, longest: int, out: Any, alike: Any = None
) -> int:
    """Write a 31-bit FNV-1a hash of each n-gram of the UTF-8 word, and return their number.

    To hash many words at once, give a column of `text` to each. Their characters must all start
    where those of the word `alike` do.
    """
    layout, count = text if alike is None else alike, 0
    for first in range(start - 1, stop):
        if first >= start and layout[first] & 0xC0 == 0x80:
            continue
        code, length = 0x811C9DC5, 0
        for at in range(first, stop + 1):
            byte = _OPEN if at < start else _CLOSE if at == stop else text[at]
            code = (code ^ byte) * 0x01000193 & 0xFFFFFFFF
            if at + 1 < stop and layout[at + 1] & 0xC0 == 0x80:
                continue
            length += 1
            if length >= shortest and at >= start:
                out[count] = (code ^ code >> 15) & 0x7FFFFFFF
                count += 1
                if count == MAX_NGRAMS:
                    return count
            if length == longest:
                break
    return count
