"""Recognise a file by what it contains, and read on from where its content was left.

Names change and inodes are reused, but a log's bytes survive renaming, copying and compression.
"""

import functools
import operator
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import xxhash

from onlinew2v.storage.compression import decompressed
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.records.framing import Chunk, Framer, as_narrow
from onlinew2v.text import BATCH_BYTES

_WINDOW = 256
_HEAD_BYTES, _FIRST_LINES = 4096, 8
# A writer may finish its line in a file that has just been renamed.
_ROTATED_QUIET_SECONDS = 5.0


@dataclass
class Bookmark:
    """How far some content has been learned.

    `marks` pairs offsets with a hash of the bytes just before them: each power of two, and last
    the present offset. `first_lines` holds hashes of the first few lines.
    """

    path: str
    lines: int = 0
    marks: list[tuple[int, int]] = field(default_factory=list)
    first_lines: list[int] = field(default_factory=list)

    @property
    def offset(self) -> int:
        return self.marks[-1][0] if self.marks else 0


class Truncated(Exception):
    """The file no longer holds the bytes that were read from it."""


class Cursor:
    def __init__(self, path: str, format: RecordFormat, *, follows: bool, is_rotated: bool) -> None:
        self.path, self._given_format = path, format.for_name(path)
        self._raw = open(path, "rb")  # noqa: SIM115
        try:
            status = os.fstat(self._raw.fileno())
            self._file = decompressed(self._raw, path)
        except BaseException:
            self._raw.close()
            raise
        self.signature = signature_of(status)
        is_quiet = is_rotated and time.time() - status.st_mtime > _ROTATED_QUIET_SECONDS
        self._is_complete = not follows or is_quiet or self._file is not self._raw
        self._hashes: dict[int, int | None] = {}
        self._rewind()
        self._is_plain = self._file is self._raw and self._format is self._given_format
        self.framer = Framer(self._format, path)
        self._read_tail = self._done_tail = b""
        self.ended = False

    def _rewind(self) -> None:
        self._raw.seek(0)
        self._file = decompressed(self._raw, self.path)
        self._read, self._format = as_narrow(self._file.read, self._given_format)
        self._offset, self._surplus = 0, b""

    def _read_at(self, offset: int, size: int) -> bytes:
        if self._is_plain:
            self._raw.raw.seek(offset, 0)  # Past the buffer, which may hold bytes since replaced.
            data = self._raw.raw.read(size) or b""
        else:
            if offset < self._offset:
                self._rewind()
            while self._offset + len(self._surplus) < offset + size:
                skipped = min(offset - self._offset, len(self._surplus))
                self._offset, self._surplus = self._offset + skipped, self._surplus[skipped:]
                if not (more := self._read(min(offset + size - self._offset, max(size, 1 << 20)))):
                    break
                self._surplus += more
            data = self._surplus[offset - self._offset :][:size]
        return data

    def _hash_before(self, offset: int) -> int | None:
        if offset not in self._hashes:
            size = min(offset, _WINDOW)
            data = self._read_at(offset - size, size)
            self._hashes[offset] = xxhash.xxh3_64_intdigest(data) if len(data) == size else None
        return self._hashes[offset]

    def fingerprint(self) -> int:
        return xxhash.xxh3_64_intdigest(self._read_at(0, 1 << 20))

    @functools.cached_property
    def _head(self) -> bytes:
        return self._read_at(0, _HEAD_BYTES)

    def first_lines(self, stop: int = _HEAD_BYTES) -> list[int]:
        """Hashes of the whole lines before `stop`; a very long first line stands by its start."""
        head = self._head[:stop]
        lines = head.split(b"\n", _FIRST_LINES)[:-1] or [head] * (len(head) == _HEAD_BYTES)
        return list(map(xxhash.xxh3_64_intdigest, lines))

    def is_recognisable(self) -> bool:
        """Too short a start could still grow into content that is known."""
        return bool(self.first_lines() or (self._is_complete and self._head))

    def recognise(self, bookmarks: Iterable[tuple[str, Bookmark, bool]]) -> str | None:
        """The key of the farthest bookmark that fits.

        With each comes whether this file may be a copy that lacks its last lines: copytruncate
        leaves one, if lines were read from the original between the copy and the truncation.
        """
        first_lines = self.first_lines()
        for key, bookmark, may_be_copy in sorted(bookmarks, key=lambda item: -item[1].offset):
            if any(map(operator.ne, first_lines, bookmark.first_lines)):
                continue
            misfit = next(
                (at for at, mark in bookmark.marks if self._hash_before(at) != mark), None
            )
            if misfit is None or (
                may_be_copy and first_lines and self._hash_before(misfit) is None
            ):
                return key
        return None

    def start(self, bookmark: Bookmark) -> None:
        self._next = offset = bookmark.offset
        if offset:
            self.framer.recall_header(self._read_at(0, BATCH_BYTES))
            self._read_tail = self._done_tail = self._read_at(
                max(offset - _WINDOW, 0), min(offset, _WINDOW)
            )
            self.ended = xxhash.xxh3_64_intdigest(self._read_tail) != bookmark.marks[-1][1]

    def next_chunk(self) -> Chunk | None:
        while not self.ended:
            wanted, overlap = self.framer.wanted, len(self._read_tail) if self._is_plain else 0
            if self._is_plain:  # Up to the size at opening, so that a busy writer cannot hold us.
                wanted = max(min(wanted, self.signature[0] - self._next), 0)
            data = self._read_at(self._next - overlap, overlap + wanted)
            if data[:overlap] != self._read_tail[:overlap]:
                raise Truncated
            self._next, self._read_tail = self._next + len(data) - overlap, data[-_WINDOW:]
            at_end = len(data) == overlap
            is_final = (
                at_end
                and self._is_complete
                and signature_of(os.fstat(self._raw.fileno())) == self.signature
            )
            if chunk := self.framer.take(data[overlap:], is_final):
                return chunk
            self.ended = at_end
        return None

    def advance(self, bookmark: Bookmark, chunk: Chunk, count: int) -> None:
        size = chunk.bytes_before(count)
        if not size:
            return
        old, new, dropped = bookmark.offset, bookmark.offset + size, chunk.size - len(chunk.data)
        seen = (b"" if dropped else self._done_tail) + chunk.data[: size - dropped]
        offsets = {1 << power for power in range(max(old.bit_length(), 6), new.bit_length())}
        if old < 64 or old & (old - 1):
            del bookmark.marks[-1:]
        for offset in sorted(offsets | {new}):
            stop = len(seen) - (new - offset)
            if stop >= min(offset, _WINDOW):
                window = seen[stop - min(offset, _WINDOW) : stop]
                bookmark.marks.append((offset, xxhash.xxh3_64_intdigest(window)))
        if old < _HEAD_BYTES:
            bookmark.first_lines = self.first_lines(new)
        bookmark.lines += chunk.lines_before(count)
        self._done_tail = seen[-_WINDOW:]

    def unread_bytes(self) -> int:
        return max(self.signature[0] - (self._next if self._is_plain else self._raw.tell()), 0)

    def close(self) -> None:
        self._raw.close()


def signature_of(status: os.stat_result) -> list[int]:
    return [status.st_size, status.st_mtime_ns, status.st_ino]
