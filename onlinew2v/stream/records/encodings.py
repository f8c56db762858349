"""Make a stream's bytes fit to be cut at newlines, or find that they are not text."""

import codecs
import dataclasses
import re

from onlinew2v.errors import FormatError
from onlinew2v.stream.records.formats import BadRecord, RecordFormat

_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_CONTROL_BYTE = re.compile(rb"[\x00-\x06\x0e-\x1a]")
_HOLE = re.compile(rb"^\x00+|\x00{4,}")
_JUDGED_BYTES = 8192


class Narrower:
    """Turns UTF-16 and UTF-32 into UTF-8, so that a newline is always the one byte.

    Parameters
    ----------
    head
        The stream's first bytes. A byte order mark in them overrules the format's encoding.
    format
        How the stream is said to be written.
    """

    def __init__(self, head: bytes, format: RecordFormat) -> None:
        marked = (name for name, marks in _BYTE_ORDER_MARKS.items() if head.startswith(marks))
        codec = format.codec
        if not codec.endswith(("-le", "-be")):
            # Without a mark, "utf-16" means little-endian, as it does to `bytes.decode`.
            codec = next(marked, f"{codec}-le" if codec in _BYTE_ORDER_MARKS else codec)
        self.is_needed = codec.startswith(tuple(_BYTE_ORDER_MARKS))
        self.format = dataclasses.replace(format, encoding="utf-8") if self.is_needed else format
        # A lone surrogate is passed on, so that it spoils one record and not the whole stream.
        self._decoder = codecs.getincrementaldecoder(codec)("surrogatepass")

    def narrow(self, data: bytes) -> bytes:
        """The next bytes of the stream, in the encoding of `self.format`."""
        if not self.is_needed:
            return data
        return self._decoder.decode(data).encode("utf-8", "surrogatepass")


def require_text(head: bytes, format: RecordFormat, name: str) -> None:
    """Raise `FormatError` if a stream that begins with `head` is binary.

    Logs hold stray control bytes and stray invalid bytes, so it takes both to condemn one.
    """
    head = head[:_JUDGED_BYTES]
    if head.startswith(b"%PDF-") or (b"\0" in head.partition(b"\n")[0] and _has_many_zeros(head)):
        raise FormatError(
            f"{name} is not text. Unpack an archive or convert a document first;"
            " if it is UTF-16, name that as `encoding`"
        )
    if _CONTROL_BYTE.search(head):
        try:
            codecs.getincrementaldecoder(format.codec)().decode(head)
        except UnicodeDecodeError:
            raise FormatError(f"{name} is not {format.codec} text (see `encoding`)") from None


def without_zeros(line: bytes) -> bytes | BadRecord:
    """A line without the run of zeros that a power cut leaves. Scattered zeros make it bad."""
    line = _HOLE.sub(b" ", line)
    if line.count(0) > 1 and _has_many_zeros(line):
        return BadRecord("it is full of zero bytes, as UTF-16 is; a file must keep to one encoding")
    return line


def _has_many_zeros(data: bytes) -> bool:
    return 10 * data.count(0) > len(data)
