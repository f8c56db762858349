"""A file's bytes as they are learned: decompressed, and with a one-byte newline."""

import contextlib
import os
import stat
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple, Self

from onlinew2v.errors import FormatError
from onlinew2v.storage.compression import DamagedError, decompressed
from onlinew2v.stream.records.encodings import Narrower
from onlinew2v.stream.records.formats import RecordFormat

UNREADABLE = (OSError, FormatError, UnicodeError)
"""What opening or reading a `Content` may raise."""
HEAD_BYTES = 1 << 17
_PIECE_BYTES = 1 << 20
_HOLE = bytes(4)  # No text begins with this, even in UTF-32.
_FS_IOC_GETVERSION = 0x80087601


class Overwritten(Exception):
    """A file no longer holds the bytes that were read from it. The next look finds out more."""


class Signature(NamedTuple):
    """What `stat` says of a file. While it stays the same, so does the file."""

    inode: int
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        """From the result of `os.stat`."""
        return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def signature_at(path: str) -> Signature | None:
    """The signature of the regular file at a path, if there is one. A link is none."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return Signature.of(status) if stat.S_ISREG(status.st_mode) else None


class Content:
    """An open file, which can be read at any offset.

    It ends where the file did when it was opened, so that a busy writer cannot hold the reader.
    Damaged compression ends it early, and `damage` then says why.
    """

    def __init__(self, path: str, format: RecordFormat) -> None:
        self.path, self.damage = path, ""
        self._file = open(path, "rb", opener=_open_without_waiting)  # noqa: SIM115
        try:
            self.signature = Signature.of(os.fstat(self._file.fileno()))
            self.generation = _generation(self._file.fileno())
            self._rewind(format)
            self.is_compressed = self._stream is not self._file
            self.is_plain = not self.is_compressed and not self._narrower.is_needed
            self.format = self._narrower.format
            self._given_format = format
            self.hole = self._measure_hole() if self.is_plain else 0
            self.head = self._read(0, HEAD_BYTES)
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def extent(self) -> int:
        """How many bytes there are known to be."""
        if self.is_plain:
            return self.signature.size - self.hole
        return self._buffer_offset + len(self._buffer)

    def quiet_seconds(self, counts_renaming: bool = False) -> float:
        """The time since the file was last written, or if asked, written or renamed."""
        last = self.signature.changed if counts_renaming else self.signature.modified
        return time.time() - last / 1e9

    def has_changed(self) -> bool:
        """Whether the file has been written since it was opened."""
        return Signature.of(os.fstat(self._file.fileno()))[:3] != self.signature[:3]

    def stored_bytes_after(self, offset: int) -> int:
        """About how much of the file on disk lies beyond an offset that was just read."""
        left = self.extent - offset if self.is_plain else self.signature.size - self._file.tell()
        return max(left, 0)

    def read_at(self, offset: int, size: int) -> bytes:
        """`size` bytes, or fewer at the end."""
        if offset + size <= len(self.head) or len(self.head) < HEAD_BYTES:
            return self.head[offset : offset + size]
        return self._read(offset, size)

    def pieces(self, start: int, stop: int = sys.maxsize) -> Iterator[bytes]:
        """The bytes between two offsets, a little at a time."""
        while start < stop and (piece := self.read_at(start, min(stop - start, _PIECE_BYTES))):
            start += len(piece)
            yield piece

    def _read(self, offset: int, size: int) -> bytes:
        if self.is_plain:
            self._file.raw.seek(self.hole + offset, 0)  # The buffer may hold bytes since replaced.
            return self._file.raw.read(max(min(size, self.extent - offset), 0)) or b""
        if offset < self._buffer_offset:
            self._rewind(self._given_format)
        while self.extent < offset + size and self._decode_more():
            # A piece before the offset is kept, as resuming reads that again.
            spent = min(offset - _PIECE_BYTES - self._buffer_offset, len(self._buffer))
            if spent > 0:
                del self._buffer[:spent]
                self._buffer_offset += spent
        start = offset - self._buffer_offset
        return bytes(self._buffer[start : start + size])

    def _rewind(self, format: RecordFormat) -> None:
        self._file.seek(0)
        self._stream = decompressed(self._file, self.path)
        self._buffer, self._buffer_offset = bytearray(), 0
        self._has_ended, first_bytes = False, b""
        with self._ending_at_damage():
            first_bytes = self._stream.peek(4)
        self._narrower = Narrower(first_bytes, format)

    def _decode_more(self) -> bool:
        if not self._has_ended:
            with self._ending_at_damage():
                data = self._stream.read1(HEAD_BYTES)
                self._buffer += self._narrower.narrow(data)
                self._has_ended = not data
        return not self._has_ended

    @contextlib.contextmanager
    def _ending_at_damage(self) -> Iterator[None]:
        try:
            yield
        except DamagedError as error:
            self.damage, self._has_ended = str(error), True

    def _measure_hole(self) -> int:
        """A writer that does not append leaves zeros in place of what copytruncate took."""
        if not self._file.peek(len(_HOLE)).startswith(_HOLE):
            return 0
        hole = 0
        with contextlib.suppress(OSError, AttributeError):
            hole = self._file.raw.seek(0, os.SEEK_DATA)
        self._file.raw.seek(hole, 0)
        while (piece := self._file.raw.read(HEAD_BYTES)) and not piece.strip(b"\0"):
            hole += len(piece)
        return hole + (len(piece) - len(piece.lstrip(b"\0")) if piece else 0)


def _open_without_waiting(path: str, flags: int) -> int:
    """A named pipe may have taken the place of a file since the folder was listed."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _generation(descriptor: int) -> int:
    """What tells a file from an earlier one with its inode; 0 if the file system does not say."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            answer = fcntl.ioctl(descriptor, _FS_IOC_GETVERSION, bytes(8))
            return int.from_bytes(answer, sys.byteorder)
    return 0
