"""Cut a stream of bytes into chunks of whole records."""

import codecs
import dataclasses
import functools
import io
import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from onlinew2v.stream.records.containers import CONTAINER_KINDS, read_messages
from onlinew2v.stream.records.encodings import without_zeros
from onlinew2v.stream.records.ending import Ending
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.records.tables import Table
from onlinew2v.text import BATCH_BYTES

_WORD = re.compile(r"\w*")


class Chunk(Sequence[Any]):
    """Whole lines, each a record in `format`. `size` counts bytes that were not kept, too."""

    def __init__(self, data: bytes, format: RecordFormat, dropped: int = 0) -> None:
        self.data, self.format, self.size = data, format, dropped + len(data)

    @functools.cached_property
    def _lines(self) -> list[bytes]:
        return self.data.splitlines(keepends=True)

    @functools.cached_property
    def _line_count(self) -> int:
        if b"\r" in self.data:
            return len(self._lines)
        is_end = np.frombuffer(self.data, np.uint8) == ord("\n")  # Far quicker than bytes.count.
        return int(np.count_nonzero(is_end)) + (self.data[-1:] not in b"\n")

    def __len__(self) -> int:
        return self._line_count

    def __getitem__(self, index: Any) -> Any:
        return self._lines[index]

    def __iter__(self) -> Any:
        return iter(self._lines)

    def lines_before(self, index: int) -> int:
        """How many lines the records before this one take up."""
        return index

    def bytes_before(self, index: int) -> int:
        """How many bytes the records before this one take up."""
        if index == len(self):
            return self.size
        return sum(map(len, self._lines[: self.lines_before(index)]))

    def text(self) -> str | None:
        """All of it at once, if every line is just a sentence."""
        if self.format.kind != "lines" or self.size > self.format.max_bytes:
            return None
        text = self.data.decode(self.format.codec).removeprefix("\ufeff")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        return text if text.endswith("\n") else text + "\n"


class ParsedChunk(Chunk):
    """Records that have been read already. `ends` counts the lines up to the end of each."""

    def __init__(
        self,
        lines: list[bytes],
        records: list[Any],
        ends: list[int],
        format: RecordFormat,
        dropped: int = 0,
    ) -> None:
        self._records, self._ends = records, [0, *ends]
        self._lines = lines[: self._ends[-1]]
        super().__init__(b"".join(self._lines), format, dropped)

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: Any) -> Any:
        return self._records[index]

    def __iter__(self) -> Any:
        return iter(self._records)

    def lines_before(self, index: int) -> int:
        """How many lines the records before this one take up."""
        return self._ends[index]

    def text(self) -> None:
        """There is no quicker way than to take the records one by one."""
        return


class Framer:
    """Give it bytes as they come, and take chunks out.

    Parameters
    ----------
    format
        How the bytes are written. Its `kind` must be set.
    name
        What messages call the stream.
    """

    def __init__(self, format: RecordFormat, name: str) -> None:
        self.format = format
        self.pending = bytearray()
        self._dropped = 0  # Of a record that is too long to keep.
        self._learned = b""  # The start of the first record, if that was learned unfinished.
        self._table = Table(format, name) if format.kind == "csv" else None

    @property
    def wanted(self) -> int:
        """Reads grow with an unfinished record, so that finding its end takes linear time."""
        return max(BATCH_BYTES, len(self.pending))

    def resume(self, head: bytes, unended: bytes) -> None:
        """Go on in the middle of a stream that begins with `head`.

        `unended` is a last record that was learned without its newline. The next chunk starts
        with it again, but its first record holds only what is new.
        """
        if self._table:
            self._table.recall_header(head)
        self.pending += unended
        self._learned = unended

    def unended_bytes(self, chunk: Chunk) -> int:
        """The size of a chunk's last record, if it lacks its newline and so could still grow."""
        is_ended = chunk.data.endswith((b"\n", b"\r")) or chunk.size > len(chunk.data)
        if is_ended or self.format.kind not in ("lines", "csv"):
            return 0
        return chunk.size - chunk.bytes_before(len(chunk) - 1)

    def take(self, more: bytes, ending: Ending) -> Chunk | None:
        """Add some bytes, and take out all whole records, if there are any."""
        self.pending += more
        if self._dropped or len(self.pending) > self.format.max_bytes:
            first_end = self.pending.find(b"\n") + 1
            if self._dropped or not 0 < first_end <= self.format.max_bytes:
                return self._drop_line(first_end, ending)
        end = self._end_of_whole_lines(ending)
        if end <= len(self._learned):
            return None
        data = bytes(memoryview(self.pending)[:end])
        chunk = self._parse(data, ending)
        if not chunk and end > self.format.max_bytes:
            chunk = self._parse(data, Ending.CLOSED)
        if chunk.size <= len(self._learned):
            return None
        del self.pending[: chunk.size]
        return self._without_learned(chunk) if self._learned else chunk

    def _end_of_whole_lines(self, ending: Ending) -> int:
        end = self.pending.rfind(b"\n") + 1
        if not end and self.format.kind not in CONTAINER_KINDS:
            end = self.pending.rfind(b"\r", 0, -1) + 1  # A last one may be half of CRLF.
        if ending >= Ending.ENDED and self._looks_whole(self.pending[end:], ending):
            return len(self.pending)
        return end

    def _looks_whole(self, line: bytearray, ending: Ending) -> bool:
        if ending is Ending.CLOSED:
            return True
        decoder = codecs.getincrementaldecoder(self.format.codec)("replace")
        text = decoder.decode(line).lstrip("\ufeff \t")
        if decoder.getstate()[0]:  # It ends inside a character.
            return False
        if self.format.kind in ("jsonl", "docker") and text.startswith(("{", "[", '"')):
            return not _is_broken_json(text)
        return self.format.kind != "cri" or ending is Ending.AT_REST

    def _parse(self, data: bytes, ending: Ending) -> Chunk:
        if self._table:
            lines = data.splitlines(keepends=True)
            return ParsedChunk(lines, *self._table.read(lines, ending), self.format)
        if self.format.kind in CONTAINER_KINDS:
            lines = io.BytesIO(data).readlines()  # Here a carriage return ends no line.
            inner = dataclasses.replace(self.format, kind="jsonl" if self.format.field else "lines")
            return ParsedChunk(lines, *read_messages(self.format.kind, lines, ending), inner)
        if b"\0" in data:
            lines = data.splitlines(keepends=True)
            ends = list(range(1, len(lines) + 1))
            return ParsedChunk(lines, list(map(without_zeros, lines)), ends, self.format)
        return Chunk(data, self.format)

    def _drop_line(self, end: int, ending: Ending) -> Chunk | None:
        if not end and ending < Ending.ENDED:
            self._dropped += max(len(self.pending) - BATCH_BYTES, 0)
            del self.pending[:-BATCH_BYTES]
            return None
        lines = [bytes(self.pending[: end or None])]
        chunk = ParsedChunk(lines, [self.format.too_long()], [1], self.format, self._dropped)
        del self.pending[: len(chunk.data)]
        self._dropped, self._learned = 0, b""
        return chunk

    def _without_learned(self, chunk: Chunk) -> Chunk:
        learned, whole = self._parse(self._learned, Ending.CLOSED)[0], chunk[0]
        self._learned = b""
        ends = [chunk.lines_before(index + 1) for index in range(len(chunk))]
        records = [self._rest_of(whole, learned), *chunk[1:]]
        return ParsedChunk(chunk.data.splitlines(keepends=True), records, ends, chunk.format)

    def _rest_of(self, whole: Any, learned: Any) -> Any:
        """What a record has gained, starting with the whole of a word that had been cut."""
        if type(whole) is not type(learned):
            return whole
        if isinstance(whole, bytes):
            codec = self.format.codec
            texts = (record.decode(codec, "surrogateescape") for record in (whole, learned))
            return self._rest_of(*texts).encode(codec, "surrogateescape")
        if isinstance(whole, dict):
            field = self.format.field
            return whole | {field: self._rest_of(whole[field], learned[field])}
        if not isinstance(whole, str) or not whole.startswith(learned):
            return whole
        rest = whole[len(learned) :]
        return _first_word(learned[::-1])[::-1] + rest if _first_word(rest) else rest


def _first_word(text: str) -> str:
    match = _WORD.match(text)
    return match[0] if match else ""


def _is_broken_json(text: str) -> bool:
    try:
        json.JSONDecoder().raw_decode(text)
    except ValueError, RecursionError:
        return True
    return False
