"""Cut a stream of bytes into chunks of whole records."""

import codecs
import csv
import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from onlinew2v.errors import SourceError
from onlinew2v.stream.records.formats import BadRecord, RecordFormat
from onlinew2v.text import BATCH_BYTES

Read = Callable[[int], bytes]
_DELIMITERS = ",\t;|"
_HEADER_LINES = 20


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
        return index

    def bytes_before(self, index: int) -> int:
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
    """Records that have been read already, and that may span several lines."""

    def __init__(self, chunk: Chunk, records: list[Any], line_ends: list[int]) -> None:
        super().__init__(chunk.data, chunk.format, chunk.size - len(chunk.data))
        self._records, self._line_ends = records, [0, *line_ends]

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: Any) -> Any:
        return self._records[index]

    def __iter__(self) -> Any:
        return iter(self._records)

    def lines_before(self, index: int) -> int:
        return self._line_ends[index]

    def text(self) -> None:
        return None


def as_narrow(read: Read, format: RecordFormat) -> tuple[Read, RecordFormat]:
    """UTF-16 and UTF-32 become UTF-8, so that a newline is always the one byte."""
    if not format.codec.startswith(("utf-16", "utf-32")):
        return read, format
    decoder = codecs.getincrementaldecoder(format.codec)()
    return lambda size: decoder.decode(read(max(size, 8))).encode(), dataclasses.replace(
        format, encoding="utf-8"
    )


class Framer:
    """Give it bytes as they come, and take chunks out."""

    def __init__(self, format: RecordFormat, name: str) -> None:
        self.format, self._name = format, name
        self.pending = bytearray()
        self._dropped = 0  # Of a record that is too long to keep.
        self._table: tuple[str, int, int] | None = None  # Delimiter, column and width.
        if format.kind == "csv":
            csv.field_size_limit(max(csv.field_size_limit(), format.max_bytes))
            if format.field is None:
                raise SourceError(f"{name} is a table: name its text column with --field")

    @property
    def wanted(self) -> int:
        """Reads grow with an unfinished record, so that finding its end takes linear time."""
        return max(BATCH_BYTES, len(self.pending))

    def take(self, more: bytes, final: bool) -> Chunk | None:
        """`final` says that nothing follows, so that a last line needs no newline."""
        self.pending += more
        if self._dropped or len(self.pending) > self.format.max_bytes:
            first_end = self.pending.find(b"\n") + 1
            if self._dropped or not 0 < first_end <= self.format.max_bytes:
                return self._drop_line(first_end, final)
        end = len(self.pending) if final else self.pending.rfind(b"\n") + 1
        if not end:
            return None
        chunk: Chunk | None = Chunk(bytes(memoryview(self.pending)[:end]), self.format)
        if chunk and self.format.kind == "csv":
            chunk = self._parse_table(chunk, final or end > self.format.max_bytes + BATCH_BYTES)
        del self.pending[: chunk.size if chunk else 0]
        return chunk or None

    def _drop_line(self, end: int, final: bool) -> Chunk | None:
        if not end and not final:
            self._dropped += max(len(self.pending) - BATCH_BYTES, 0)
            del self.pending[:-BATCH_BYTES]
            return None
        chunk = Chunk(bytes(self.pending[: end or None]), self.format, self._dropped)
        del self.pending[: len(chunk.data)]
        self._dropped = 0
        return ParsedChunk(chunk, [self.format.too_long()], [1])

    def _parse_table(self, chunk: Chunk, final: bool) -> ParsedChunk | None:
        lines = [line.decode(self.format.codec, "surrogateescape") for line in chunk]
        lines[0] = lines[0].removeprefix("\ufeff")
        skipped = 0 if self._table else self._find_header(lines, final)
        if self._table is None:
            return None
        records: list[Any] = [None] * bool(skipped)
        ends = [skipped] * bool(skipped)
        while skipped < len(lines):
            rows = csv.reader(
                itertools.islice(lines, skipped, None), delimiter=self._table[0], strict=True
            )
            try:
                for row in rows:
                    records.append(self._cell(row, *self._table[1:]))
                    ends.append(skipped + rows.line_num)
                break
            except csv.Error as error:
                if "end of data" in str(error) and not final:
                    break
                skipped = (ends[-1] if ends else 0) + 1
                # Tab-separated files seldom quote, so there a stray quote is just text.
                row = lines[skipped - 1].rstrip("\r\n").split("\t")
                is_plain = self._table[0] == "\t"
                records.append(
                    self._cell(row, *self._table[1:])
                    if is_plain
                    else BadRecord(f"its quotes do not pair up: {error}")
                )
                ends.append(skipped)
        size = sum(map(len, chunk[: ends[-1]])) if ends else 0
        return ParsedChunk(Chunk(chunk.data[:size], self.format), records, ends)

    def _find_header(self, lines: list[str], final: bool) -> int:
        """Set the table's shape, and return the number of lines up to its first record."""
        field = (self.format.field or "").strip().casefold()
        readings = [
            (number, delimiter, [cell.strip().casefold() for cell in _cells(line, delimiter)])
            for number, line in enumerate(lines[:_HEADER_LINES], 1)
            for delimiter in _DELIMITERS
            if line.strip()
        ]
        if named := [reading for reading in readings if field in reading[2]]:
            # The widest, since a title above the header may consist of the same word.
            number, delimiter, cells = max(named, key=lambda reading: len(reading[2]))
            if not field.isdecimal():
                if cells.count(field) > 1:
                    raise SourceError(
                        f"{self._name}, line {number}: two columns are named {field!r};"
                        " give --field a number"
                    )
                self._table = delimiter, cells.index(field), len(cells)
                return number
        if field.isdecimal() and int(field) and readings:
            _, delimiter, cells = max(
                readings[: len(_DELIMITERS)], key=lambda reading: len(reading[2])
            )
            self._table = delimiter, int(field) - 1, len(cells)
        elif readings and (final or len(lines) >= _HEADER_LINES):
            hint = " (is it UTF-16? see --encoding)" if "\0" in lines[0] else ""
            raise SourceError(
                f"{self._name} has no column {self.format.field!r}; it begins"
                f" {lines[readings[0][0] - 1].strip()[:200]!r}{hint}"
            )
        return 0

    def _cell(self, row: list[str], column: int, width: int) -> str | BadRecord | None:
        if len(row) != width and (len(row) <= column or any(row[width:])):
            if not "".join(row).strip():
                return None
            return BadRecord(f"it has {len(row)} columns where the table has {width}")
        if not row[column].isascii():
            try:
                row[column].encode(self.format.codec, "surrogateescape").decode(self.format.codec)
            except UnicodeDecodeError as error:
                return self.format.undecodable(error)
        return row[column] if len(row[column]) <= self.format.max_bytes else self.format.too_long()

    def recall_header(self, head: bytes) -> None:
        """Read a table's shape from the start of its file, when resuming in the middle."""
        if self.format.kind == "csv":
            text = head.decode(self.format.codec, "surrogateescape").removeprefix("\ufeff")
            self._find_header(text.replace("\r\n", "\n").split("\n"), final=True)


def _cells(line: str, delimiter: str) -> list[str]:
    return next(
        csv.reader([line.replace("\r", "")], delimiter=delimiter, skipinitialspace=True), []
    )
