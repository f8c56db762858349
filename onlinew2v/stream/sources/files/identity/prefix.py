"""Hashes that stand for a file's first bytes. Each covers every byte before its offset."""

import base64
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import xxhash

from onlinew2v.stream.sources.files.identity.content import Content

# Each block's hash seeds the next one's, so hashing can resume at the start of any block.
BLOCK_BYTES = 1 << 18
FIRST_RUNG = 16
_RECENT_LINES = 16
_MARK = struct.Struct("<QQ")


class Hasher:
    """A running hash. `offset` is the start of a block, and `digest` the hash up to there."""

    def __init__(self, offset: int = 0, digest: int = 0) -> None:
        self.offset, self._seed = offset, digest
        self._block = xxhash.xxh3_64(seed=digest)

    @property
    def digest(self) -> int:
        """The hash of all bytes before `offset`."""
        return self._block.intdigest() if self.offset % BLOCK_BYTES else self._seed

    def update(self, data: bytes | memoryview) -> None:
        """Take in the bytes that follow."""
        rest = memoryview(data)
        while len(rest) >= (room := BLOCK_BYTES - self.offset % BLOCK_BYTES):
            self._block.update(rest[:room])
            self.offset, self._seed, rest = self.offset + room, self._block.intdigest(), rest[room:]
            self._block = xxhash.xxh3_64(seed=self._seed)
        self._block.update(rest)
        self.offset += len(rest)

    def copy(self) -> Hasher:
        """One that stands at the same place, and goes on by itself."""
        twin = Hasher(self.offset, self._seed)
        twin._block = self._block.copy()
        return twin

    def read_to(self, offset: int, content: Content) -> int | None:
        """The hash of the content up to a later offset, or None if it ends before that."""
        for piece in content.pieces(self.offset, offset):
            self.update(piece)
        return self.digest if self.offset == offset else None


def route_to(offset: int) -> list[int]:
    """Round offsets on the way to one: the powers of two, and then its bits added one by one.

    Files that begin alike share the first stops of their routes. So all routes form a tree, in
    which a file finds its way with few hashes, however many others there are.

    >>> route_to(100)
    [16, 32, 64, 96, 100]
    """
    stops = []
    while offset > 0:
        stops.append(offset)
        lowest_bit = offset & -offset
        is_rung = offset == lowest_bit and offset > FIRST_RUNG
        offset = offset // 2 if is_rung else offset - lowest_bit
    return stops[::-1]


def steps_from(offset: int) -> Iterator[int]:
    """The distances from a stop to each stop that can follow it on some route."""
    longest = offset & -offset or FIRST_RUNG
    return (1 << bit for bit in range(longest.bit_length()))


class Prefix(NamedTuple):
    """The first `offset` bytes of some content, as hashes.

    `marks` holds those along the route to `offset`, and where hashing can resume. `line_marks`
    holds those at the last few line ends. Both are packed, because there may be a great many.
    """

    offset: int = 0
    digest: int = 0
    marks: str = ""
    line_marks: str = ""

    def route(self) -> list[tuple[int, int]]:
        """The stops from 0 to `offset`, each with its hash."""
        marks = _unpacked(self.marks)
        return [(0, 0), *((stop, marks[stop]) for stop in route_to(self.offset))]

    def last_blocks(self) -> Hasher:
        """A hasher that stands between one and two blocks before the end."""
        start = _resuming_offset(self.offset)
        return Hasher(start, _unpacked(self.marks)[start] if start else 0)

    def hasher_in(self, content: Content) -> Hasher:
        """A hasher that stands at the end, for content that begins with this prefix."""
        hasher = self.last_blocks()
        hasher.read_to(self.offset, content)
        return hasher

    def line_ends(self) -> dict[int, int]:
        """The hashes at the last few line ends, by offset."""
        return _unpacked(self.line_marks)

    def knows_lines_from(self) -> int:
        """The offset from which `line_ends` is complete."""
        ends = self.line_ends()
        return min(ends) if len(ends) == _RECENT_LINES else 0

    def extended(self, hasher: Hasher, data: bytes) -> Prefix:
        """With `data` added. `hasher` stands at `offset`, and is moved on."""
        start, end = self.offset, self.offset + len(data)
        marks = _unpacked(self.marks) | self.line_ends()
        stops = sorted({*route_to(end), _resuming_offset(end)} - {0})
        line_ends = [start + index for index in _last_line_ends(data)]
        view = memoryview(data)
        for stop in sorted({*line_ends, *(stop for stop in stops if stop > start)}):
            hasher.update(view[hasher.offset - start : stop - start])
            marks[stop] = hasher.digest
        recent = [*self.line_ends(), *line_ends][-_RECENT_LINES:]
        return Prefix(end, hasher.digest, _packed(marks, stops), _packed(marks, recent))

    def extended_by(self, hasher: Hasher, pieces: Iterable[bytes]) -> Prefix:
        """With each of the pieces added."""
        prefix = self
        for piece in pieces:
            prefix = prefix.extended(hasher, piece)
        return prefix


def _resuming_offset(offset: int) -> int:
    return max(offset // BLOCK_BYTES - 1, 0) * BLOCK_BYTES


def _last_line_ends(data: bytes) -> list[int]:
    ends: list[int] = []
    index = len(data)
    while len(ends) < _RECENT_LINES and (index := data.rfind(b"\n", 0, index)) >= 0:
        ends.append(index + 1)
    return ends[::-1]


def _packed(marks: dict[int, int], offsets: list[int]) -> str:
    return base64.b64encode(b"".join([_MARK.pack(at, marks[at]) for at in offsets])).decode()


def _unpacked(packed: str) -> dict[int, int]:
    return dict(_MARK.iter_unpack(base64.b64decode(packed)))
