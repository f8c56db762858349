"""Parse lines that each hold a word and its numbers. A fault is a `ValueError`."""

import itertools
import re
import warnings
from collections.abc import Iterator

import numpy as np

from onlinew2v.vectors.store import Vectors

Line = tuple[int, str]  # Its number and its text.

# Only ASCII: a word may be, or hold, a no-break space or any other of Unicode's.
WHITE_SPACE = " \t\r\n\v\f"
NUMBER = re.compile(r"[-+]?(?:[.,]?\d[.,\d]*(?:e[-+]?\d+)?|nan|inf|infinity)", re.I | re.A)
_SEPARATOR = re.compile(r"([ \t]+)")
_ENDS_IN_A_VALUE = re.compile(r"[ \t]-?\d+\.\d+(?:[eE][-+]?\d+)?$")
_CHARACTERS_AT_A_TIME = 1 << 19


def size_of(line: Line) -> int:
    """The number of dimensions, going by the first line of a file that has no header."""
    number, text = line
    fields = _SEPARATOR.split(text.strip(WHITE_SPACE))[::2]
    size = len(list(itertools.takewhile(NUMBER.fullmatch, reversed(fields[1:]))))
    if not size:
        raise ValueError(
            f"line {number} is {text.strip()[:60]!r}, which is neither a header such as '1000 100'"
            " nor a word and its numbers with spaces between them; remove it, or save the"
            " vectors in word2vec's format"
        )
    return size


def read_rows(lines: Iterator[Line], size: int) -> tuple[list[str], Vectors]:
    """The words and vectors of all the lines, none of which is blank."""
    words: list[str] = []
    values = bytearray()  # It grows in place, where joining arrays would need twice the memory.
    at_a_time = _CHARACTERS_AT_A_TIME // (10 * size) + 1
    while batch := list(itertools.islice(lines, at_a_time)):
        some_words, vectors = _parse_plain(batch, size) or _parse_each(batch, size)
        words += some_words
        values += vectors.data
    return words, np.frombuffer(values, np.float32).reshape(-1, size)


def ending_in_numbers(words: list[str]) -> list[str]:
    """Words such as `route 66`, which is also what a row with a value too many looks like."""
    spaced = (word for word in words if " " in word or "\t" in word)
    return [word for word in spaced if NUMBER.fullmatch(_SEPARATOR.split(word)[-1])]


def _parse_plain(batch: list[Line], size: int) -> tuple[list[str], Vectors] | None:
    """With NumPy's fast parser; None if any word is empty or has a space, or a line is faulty."""
    separator = "\t" if "\t" in batch[0][1] else " "
    words, _, numbers = zip(*(text.partition(separator) for _, text in batch), strict=True)
    if not all(word and word == word.strip(WHITE_SPACE) for word in words):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # It warns of lines with no numbers.
            vectors = np.loadtxt(numbers, np.float32, comments=None, ndmin=2)
    except ValueError:
        return None
    return (list(words), vectors) if vectors.shape == (len(batch), size) else None


def _parse_each(batch: list[Line], size: int) -> tuple[list[str], Vectors]:
    words, rows = zip(*(_parse_line(line, size) for line in batch), strict=True)
    with np.errstate(over="ignore"):  # The caller refuses infinities, and names their word.
        return list(words), np.array(rows, np.float32)


def _parse_line(line: Line, size: int) -> tuple[str, list[float]]:
    """The last `size` fields are the vector, and all that stands before them is the word."""
    number, text = line
    parts = _SEPARATOR.split(text.rstrip(WHITE_SPACE))  # Fields, and the separators between them.
    before, fields = "".join(parts[: 1 - 2 * size]), parts[1 - 2 * size :: 2]
    word = before.strip(WHITE_SPACE) or before[:-1]
    wrong = next(itertools.filterfalse(NUMBER.fullmatch, fields), None)
    if len(parts) <= 2 * size or _ENDS_IN_A_VALUE.search(word):
        cause = f"has {len(parts) // 2:,} values after its word, and not {size:,}"
    elif wrong is not None:
        cause = f"has {wrong[:40]!r} where one of its {size:,} numbers should be"
    else:
        try:
            return word, list(map(float, fields))
        except ValueError:
            cause = "has numbers that are not written like 1234.5, with a point and no commas"
    raise ValueError(f"line {number} {cause}; mend that line, or save the vectors again")
