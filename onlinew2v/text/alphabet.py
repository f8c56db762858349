"""What each character is to a built-in tokenizer."""

import functools
import unicodedata

import numpy as np

from onlinew2v.core.portable import scan

HAN = ((0x3005, 0x3007), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF))
# Thai and Lao, Myanmar, Khmer, Hiragana: like Han, they are written without spaces.
_UNSPACED = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x309F))
_EMOJI = (
    *((0x2194, 0x2199), (0x21A9, 0x21AA), (0x2934, 0x2935), (0x2B05, 0x2B07)),  # Arrows.
    *((0x231A, 0x231B), (0x2328, 0x2328), (0x23E9, 0x23FA)),  # Clocks and buttons.
    *((0x25B6, 0x25B6), (0x25C0, 0x25C0), (0x25FB, 0x25FE), (0x2B1B, 0x2B1C)),  # Shapes.
    *((0x203C, 0x203C), (0x2049, 0x2049), (0x2B50, 0x2B50), (0x2B55, 0x2B55)),  # Signs.
    *((0x1F000, 0x1F0FF), (0x1F170, 0x1F19A), (0x1F201, 0x1F251)),  # Games and boxed letters.
    *((0x2600, 0x27BF), (0x1F300, 0x1F3FA), (0x1F400, 0x1FAFF)),  # The main blocks.
)
_FLAG_HALVES = ((0x1F1E6, 0x1F1FF),)
_JOINERS = ((0x200C, 0x200D), (0xFE00, 0xFE0F), (0xE0100, 0xE01EF))
_ASSIGNED_PLANES = 0x20000  # Above are only Han, joiners and private use.


@functools.cache
def kinds_of(name: str) -> bytes:
    """For each code point, one of the kinds in `core.portable.scan`."""
    kinds = np.full(0x110000, scan.LETTER, np.uint8)
    if name == "whitespace":
        kinds[[point for point in range(0x3001) if chr(point).isspace()]] = scan.GAP
        return kinds.tobytes()
    categories = "".join(map(unicodedata.category, map(chr, range(_ASSIGNED_PLANES))))
    classes = np.frombuffer(categories.encode(), "S1")[::2]
    kinds[:_ASSIGNED_PLANES][~np.isin(classes, [b"L", b"N"])] = scan.GAP
    kinds[:_ASSIGNED_PLANES][classes == b"M"] = scan.MARK
    kinds[0x40000:] = scan.GAP
    for first, last in _UNSPACED + (() if name == "chinese" else HAN):
        span = kinds[first : last + 1]
        span[span == scan.LETTER] = scan.ALONE
    listed = {scan.EMOJI: _EMOJI, scan.FLAG_HALF: _FLAG_HALVES, scan.JOINER: _JOINERS}
    for kind, ranges in listed.items():
        for first, last in ranges:
            kinds[first : last + 1] = kind
    kinds[ord("_")] = scan.GAP if name == "log" else scan.LETTER
    return kinds.tobytes()


@functools.cache
def folding_of(name: str) -> bytes:
    """For each ASCII character, what it becomes in a token."""
    characters = bytes(range(128))
    return characters if name == "whitespace" else characters.lower()
