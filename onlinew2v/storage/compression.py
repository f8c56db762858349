"""Read a file through its compression, which is told by its first bytes."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO

from onlinew2v.errors import FormatError

DAMAGE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile)
_OPENERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_UNREAD = {b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd"}


def decompressed(file: io.BufferedReader, name: str) -> BinaryIO:
    """`file` itself if it is not compressed. The caller still closes `file`."""
    head = file.peek(10)
    if head[:4] in _UNREAD:
        raise FormatError(f"{name} is a {_UNREAD[head[:4]]} file; gzip, bzip2 and xz can be read")
    return next((read(file) for magic, read in _OPENERS.items() if re.match(magic, head)), file)
