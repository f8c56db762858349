"""One msgpack map that holds metadata and large arrays, with a checksum; see docs/formats.md.

The arrays' bytes are streamed behind hand-written bin headers, because packing an array would
copy it twice.
"""

import contextlib
import functools
import math
import mmap
import os
import stat
import struct
from collections.abc import Callable, Iterator, KeysView, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

import msgpack
import numpy as np
import xxhash
from numpy.typing import NDArray

from onlinew2v.errors import FormatError
from onlinew2v.storage.migrations import VERSION, migrated

MAX_BIN_BYTES = 1 << 31
_PIECE_BYTES = 1 << 19  # Small enough to be copied, hashed and written while it is in the cache.
_ALIGNMENT = 64
_DTYPES = ("<f4", "<f8", "<i4", "<i8", "<u8", "|u1")
_HEAD = b"\x86" + msgpack.packb("format")
_DATA = msgpack.packb("data")
_CHECKSUM = msgpack.packb("checksum") + b"\xc4\x08"
_BIN32, _ARRAY32 = b"\xc6", b"\xdd"


@dataclass(frozen=True)
class Computed:
    """An array that is produced a slice at a time while it is written."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    produce: Callable[[slice], NDArray[Any]]

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return self.produce(rows)


def _header(tag: bytes, count: int) -> bytes:
    return tag + struct.pack(">I", count)


def _row_bytes(shape: Any, dtype: Any) -> int:
    return int(math.prod(shape[1:]) * np.dtype(dtype).itemsize)


def _bins(shape: Any, dtype: Any) -> list[range]:
    """The rows in each of an array's bins."""
    step = MAX_BIN_BYTES // _row_bytes(shape, dtype)
    return [range(first, min(first + step, shape[0])) for first in range(0, shape[0], step)]


def _pieces(rows: range, row_bytes: int) -> Iterator[slice]:
    step = max(_PIECE_BYTES // row_bytes, 1)
    return (slice(first, min(first + step, rows.stop)) for first in rows[::step])


def _preamble(offset: int, bins: int) -> bytes:
    """Opens an array's list with a bin of padding, so that its first data bin is aligned."""
    padding = -(offset + 15) % _ALIGNMENT
    return _header(_ARRAY32, bins + 1) + _header(_BIN32, padding) + bytes(padding)


def write(
    file: BinaryIO, kind: str, meta: Any, arrays: Mapping[str, NDArray[Any] | Computed]
) -> int:
    """Write a container of some kind, and return the number of bytes written."""
    digest, offset = xxhash.xxh3_64(), 0

    def put(data: Any) -> None:
        nonlocal offset
        digest.update(data)
        file.write(data)
        offset += len(data)

    table = {name: {"dtype": a.dtype.str, "shape": a.shape} for name, a in arrays.items()}
    fields = (f"onlinew2v-{kind}", "version", VERSION, "meta", meta, "arrays", table)
    put(_HEAD + b"".join(msgpack.packb(field, unicode_errors="surrogatepass") for field in fields))
    put(_DATA + _header(_ARRAY32, len(arrays)))
    for array in arrays.values():
        bins, row_bytes = _bins(array.shape, array.dtype), _row_bytes(array.shape, array.dtype)
        put(_preamble(offset, len(bins)))
        for rows in bins:
            put(_header(_BIN32, len(rows) * row_bytes))
            for piece in _pieces(rows, row_bytes):
                put(np.ascontiguousarray(array[piece], array.dtype).data.cast("B"))
    put(_CHECKSUM)
    put(digest.digest())
    return offset


def is_container(path: str | os.PathLike[str]) -> bool:
    """Whether a file starts as a container does. A pipe is not looked at, since that drains it."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        return False
    with open(path, "rb") as file:
        return file.read(len(_HEAD)) == _HEAD


def _in_memory(file: Any, size: int) -> mmap.mmap:
    """A private copy, which is aligned to a page and can be read like a file."""
    pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    with contextlib.suppress(AttributeError, OSError):  # Large pages fill several times faster.
        pages.madvise(mmap.MADV_HUGEPAGE)
    file.readinto(pages)
    return pages


class Container:
    """A verified file. `meta` is its metadata; arrays are copied out or mapped.

    With `in_memory`, the file is read once, and nothing that happens to it later matters. Without,
    a mapped array kills the process with SIGBUS if the file is truncated in place.
    """

    def __init__(self, file: BinaryIO, kind: str, name: str, in_memory: bool = False) -> None:
        if not file.seekable():
            raise FormatError(f"{name} is a pipe; save the {kind} to a file, and open that")
        self.name, self.size = name, file.seek(0, os.SEEK_END)
        file.seek(0)
        self._file: Any = _in_memory(file, self.size) if in_memory and self.size else file
        if self._file.read(len(_HEAD)) != _HEAD:
            raise FormatError(f"{name} is {'not an onlinew2v file' if self.size else 'empty'}")
        try:
            self._read_head(kind)
        except FormatError:
            raise
        except msgpack.OutOfData:
            raise FormatError(f"{name} is cut short, or damaged near its start") from None
        except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
            raise self.damaged("its header cannot be read") from error

    def damaged(self, cause: str) -> FormatError:
        """The error to raise for this file."""
        return FormatError(f"{self.name} is damaged: {cause}")

    def _read_head(self, kind: str) -> None:
        unpacker = msgpack.Unpacker(
            self._file,
            read_size=min(self.size, 1 << 14),
            max_buffer_size=min(self.size, 1 << 30),
            unicode_errors="surrogatepass",
            strict_map_key=False,
        )
        found, _, version = (unpacker.unpack() for _ in range(3))
        if version > VERSION:
            self._verify()
            raise FormatError(
                f"{self.name} has format version {version}, and this onlinew2v reads up to"
                f" {VERSION}: upgrade onlinew2v"
            )
        _, self.meta, _, self._table = (unpacker.unpack() for _ in range(4))
        offset = len(_HEAD) + unpacker.tell() + len(_DATA) + 5
        self._spans: dict[str, list[tuple[int, range]]] = {}
        for name, array in self._table.items():
            is_known = array["dtype"] in _DTYPES
            row_bytes = _row_bytes(array["shape"], array["dtype"]) if is_known else 0
            if not is_known or not 0 <= array["shape"][0] * row_bytes < 1 << 44:
                raise self.damaged(f"array {name} has an impossible type or shape")
            bins = _bins(array["shape"], array["dtype"])
            offset += len(_preamble(offset, len(bins)))
            self._spans[name] = []
            for rows in bins:
                self._spans[name].append((offset + 5, rows))
                offset += 5 + len(rows) * row_bytes
        if (missing := offset + len(_CHECKSUM) + 8 - self.size) > 0:
            raise FormatError(f"{self.name} is cut short by {missing:,} bytes, or damaged")
        self._verify()
        if found != f"onlinew2v-{kind}":
            raise FormatError(f"{self.name} is an {found} file, not a {kind}")
        self.meta = migrated(kind, version, self.meta)

    def _verify(self) -> None:
        self._file.seek(0)
        digest = xxhash.xxh3_64()
        for piece in _pieces(range(self.size - 8), 1):
            digest.update(self._file.read(piece.stop - piece.start))
        if self._file.read() != digest.digest():
            raise self.damaged("its checksum does not match")

    @property
    def names(self) -> KeysView[str]:
        """The names of the arrays."""
        return self._table.keys()

    def read_into(self, name: str, out: NDArray[Any]) -> NDArray[Any]:
        """Fill the start of `out`, a piece at a time, and return that part."""
        shape, dtype = self._table[name]["shape"], self._table[name]["dtype"]
        if shape[0] > len(out) or tuple(shape[1:]) != out.shape[1:] or dtype != out.dtype:
            raise self.damaged(f"array {name} does not fit the settings")
        row_bytes = _row_bytes(shape, dtype)
        for offset, rows in self._spans[name]:
            self._file.seek(offset)
            for piece in _pieces(rows, row_bytes):
                data = self._file.read((piece.stop - piece.start) * row_bytes)
                out[piece] = np.frombuffer(data, dtype).reshape(-1, *shape[1:])
        return out[: shape[0]]

    def read(self, name: str) -> NDArray[Any]:
        """A copy of an array."""
        return self.read_into(
            name, np.empty(self._table[name]["shape"], self._table[name]["dtype"])
        )

    @functools.cached_property
    def _pages(self) -> memoryview:
        if isinstance(self._file, mmap.mmap):
            return memoryview(self._file).toreadonly()
        return memoryview(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ))

    def map(self, name: str) -> NDArray[Any]:
        """A read-only view of the array; or a copy, unless it is exactly one bin."""
        if len(self._spans[name]) != 1:
            return self.read(name)
        shape, dtype = self._table[name]["shape"], self._table[name]["dtype"]
        return np.frombuffer(self._pages, dtype, math.prod(shape), self._spans[name][0][0]).reshape(
            shape
        )
