"""Names that differ from another by a stamp: a number, a date or a time."""

import functools
import re
from typing import NamedTuple

from onlinew2v.storage.compression import without_compression_suffix

_STAMP_START = re.compile(r"[._-](?=\d)")
_STAMP_PART = re.compile(r"[._:T+-]\d+Z?")
_COUNT_OR_DATE = re.compile(r"\.\d{1,3}|(\D*\d){8}.*")
_DIGITS = re.compile(r"\d+")


class Unstamped(NamedTuple):
    """One way to read a name as another with a stamp in it."""

    name: str
    shape: str
    """The stamped name, with `#` for each number in the stamp."""
    is_appended: bool
    """A count or a date follows the whole name, which hardly any other file's name does."""


@functools.lru_cache(maxsize=1 << 16)
def unstamped(name: str) -> tuple[Unstamped, ...]:
    """What a name could have been before one stamp was put in, the longest first.

    >>> [each.name for each in unstamped("app-2027-01.log.gz")]
    ['app-2027.log', 'app-01.log', 'app.log']
    """
    name, readings = without_compression_suffix(name), []
    for start in (match.start() for match in _STAMP_START.finditer(name)):
        end = start
        while part := _STAMP_PART.match(name, end):
            end = part.end()
            before, stamp, after = name[:start], name[start:end], name[end:]
            if after[:1] in ("", ".", "_", "-"):
                is_appended = not after and bool(_COUNT_OR_DATE.fullmatch(stamp))
                shape = before + shape_of(stamp) + after
                readings.append(Unstamped(before + after, shape, is_appended))
    return tuple(sorted(readings, key=lambda each: -len(each.name)))


def shape_of(name: str) -> str:
    """A name with `#` for each of its numbers."""
    return _DIGITS.sub("#", name)


def numbers_in(name: str) -> list[int]:
    """A name's numbers, by which names of one shape are ordered."""
    return [int(digits) for digits in _DIGITS.findall(name)]
