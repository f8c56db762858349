"""Read and write gzip, bzip2, xz and zstd. First bytes tell a reader which, and a name a writer."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from functools import partial
from typing import Any, BinaryIO, NamedTuple

from onlinew2v.errors import FormatError


class DamagedError(FormatError):
    """Compressed data cannot be read beyond some point. All that came before it was returned."""


class _Codec(NamedTuple):
    name: str
    magic: bytes
    reader: Callable[[BinaryIO], Any]
    writer: Callable[[BinaryIO], Any]


_CODECS = {
    ".gz": _Codec(
        "gzip",
        rb"\x1f\x8b",
        gzip.open,
        # Without a name and a time in the header, equal content gives equal files.
        lambda file: gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0),
    ),
    ".bz2": _Codec("bzip2", rb"BZh\d(1AY&SY|\x17rE8P)", bz2.open, partial(bz2.open, mode="wb")),
    ".xz": _Codec("xz", rb"\xfd7zXZ\x00", lzma.open, partial(lzma.open, mode="wb")),
    ".zst": _Codec(
        "zstd",
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd starts with a skippable frame.
        # Files made by `zstd --long` need a larger window than is allowed by default.
        lambda file: zstd.ZstdFile(file, options={zstd.DecompressionParameter.window_log_max: 31}),
        lambda file: zstd.ZstdFile(
            file, "wb", options={zstd.CompressionParameter.checksum_flag: 1}
        ),
    ),
}
SUFFIXES = tuple(_CODECS)


class _Decompressing(io.RawIOBase):
    """Gives the four libraries' many errors one type, and a message that names the file."""

    def __init__(self, file: BinaryIO, codec: _Codec, name: str) -> None:
        self._reader, self._codec, self._name = codec.reader(file), codec.name, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._reader.readinto1(buffer)  # One step, so an error discards no good bytes.
        except EOFError:
            cause = f"its {self._codec} data ends too early"
        except (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            if getattr(error, "errno", None):  # The disk failed, not the data.
                raise
            cause = f"its {self._codec} data is damaged ({error})"
        raise DamagedError(f"{self._name} cannot be read: {cause}; fetch or compress it again")


def decompressed(file: io.BufferedReader, name: str) -> io.BufferedReader:
    """The content of a file, whether or not it is compressed.

    Parameters
    ----------
    file
        Open at its start. It is returned itself if it is not compressed. The caller closes it.
    name
        What messages call the file.

    Raises
    ------
    FormatError
        For a zip archive. Reading from the result raises `DamagedError`, which is one too.

    Examples
    --------
    >>> file = io.BufferedReader(io.BytesIO(gzip.compress(b"some text")))
    >>> decompressed(file, "a.gz").read()
    b'some text'
    """
    head = file.peek(10)
    if head.startswith(b"PK\x03\x04"):
        raise FormatError(
            f"{name} is a zip archive: unpack it first. Only gzip, bzip2, xz and zstd are read"
        )
    for codec in _CODECS.values():
        if re.match(codec.magic, head):
            return io.BufferedReader(_Decompressing(file, codec, name))
    return file


@contextlib.contextmanager
def compressing(file: BinaryIO, name: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write to a file through the compression that a name's suffix asks for, if any.

    Parameters
    ----------
    file
        Open for writing. It is left open.
    name
        Its suffix may be one of `SUFFIXES`, in either case.

    Examples
    --------
    >>> file = io.BytesIO()
    >>> with compressing(file, "a.txt.gz") as writer:
    ...     _ = writer.write(b"some text")
    >>> gzip.decompress(file.getvalue())
    b'some text'
    """
    codec = _CODECS.get(os.path.splitext(name)[1].lower())
    with codec.writer(file) if codec else contextlib.nullcontext(file) as writer:
        yield writer


def without_compression_suffix(name: str | os.PathLike[str]) -> str:
    """The name that a file would have once decompressed.

    Examples
    --------
    >>> without_compression_suffix("vectors.bin.gz")
    'vectors.bin'
    """
    stem, suffix = os.path.splitext(name)
    return stem if suffix.lower() in _CODECS else os.fspath(name)
