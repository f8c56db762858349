"""Read the rows of CSV and TSV files: find the header, and tell stray quotes from real ones."""

import csv
import itertools
import operator
from collections.abc import Iterator
from typing import Any

from onlinew2v.errors import SourceError
from onlinew2v.stream.records.ending import Ending
from onlinew2v.stream.records.formats import BadRecord, RecordFormat

_DELIMITERS = ",\t;|"
_HEADER_LINES = 20
_FIRST, _LAST = operator.itemgetter(0), operator.itemgetter(-1)


class Table:
    """Turns a table's lines into its text cells, or into dicts if several columns are read.

    Parameters
    ----------
    format
        Its `fields` name the columns.
    name
        What messages call the table.
    """

    def __init__(self, format: RecordFormat, name: str) -> None:
        if format.field is None:
            raise SourceError(f"{name} is a table: name its text column with `field`")
        csv.field_size_limit(max(csv.field_size_limit(), format.max_bytes))
        self._format, self._name, self._fields = format, name, format.fields
        self._delimiter, self._width = "", 0
        self._columns: list[int] = []
        self._header: list[str] = []
        self._last_heading: str | None = None  # As it is written, for a quick first test.

    def recall_header(self, head: bytes) -> None:
        """Read the table's shape from the start of its file, when resuming in the middle."""
        self._find_header(self._decoded(head.splitlines()[:_HEADER_LINES]), is_all=True)

    def read(self, raw_lines: list[bytes], ending: Ending) -> tuple[list[Any], list[int]]:
        """The whole records in some lines, and for each the number of lines up to its end."""
        lines = self._decoded(raw_lines)
        start = 0 if self._columns else self._find_header(lines, ending >= Ending.PAUSED)
        if not self._columns:
            return [], []
        found = list(self._rows(lines, start, ending))
        rows, ends = list(map(_FIRST, found)), list(map(_LAST, found))
        records = self._plain_cells(rows) or list(map(self._record, rows))
        is_at_end = bool(ends) and ends[-1] == len(lines)
        if is_at_end and self._is_cut_short(lines[-1], rows[-1], records[-1], ending):
            del records[-1], ends[-1]
        return ([None, *records], [start, *ends]) if start else (records, ends)

    def _decoded(self, raw_lines: list[bytes]) -> list[str]:
        codecs, handlers = itertools.repeat(self._format.codec), itertools.repeat("surrogateescape")
        lines = list(map(bytes.decode, raw_lines, codecs, handlers, strict=False))
        lines[0] = lines[0].removeprefix("\ufeff")
        return lines

    def _rows(
        self, lines: list[str], start: int, ending: Ending
    ) -> Iterator[tuple[list[str] | BadRecord, int]]:
        is_tabbed = self._delimiter == "\t"
        while start < len(lines):
            first, rest = start, map(lines.__getitem__, range(start, len(lines)))
            reader = csv.reader(rest, delimiter=self._delimiter, strict=True, skipinitialspace=True)
            try:
                for row in reader:
                    end = first + reader.line_num
                    if is_tabbed and self._has_joined_cells(lines, start, end, row):
                        raise csv.Error
                    yield row, end
                    start = end
                return
            except csv.Error as error:
                if "end of data" in str(error) and self._may_be_closed(lines[start:], ending):
                    return
                bad = BadRecord(f"its quotes do not pair up: {error}")
            # Tab-separated files seldom quote, so there a stray quote is just text.
            yield lines[start].rstrip("\r\n").split("\t") if is_tabbed else bad, start + 1
            start += 1

    def _is_row(self, line: str) -> bool:
        """Whether a line would be a whole row if quotes meant nothing."""
        return line.count(self._delimiter) + 1 == self._width > 1

    def _has_joined_cells(self, lines: list[str], start: int, end: int, row: list[str]) -> bool:
        """Whether two stray quotes have made one cell out of several."""
        if end == start + 1:
            return len(row) != self._width and self._is_row(lines[start])
        return self._is_row(lines[start]) and self._is_row(lines[end - 1])

    def _may_be_closed(self, lines: list[str], ending: Ending) -> bool:
        """Whether to wait for the end of a quote that the first of these lines leaves open."""
        if ending is Ending.CLOSED:
            return False
        later = [line for line in lines[1:] if line.strip()]
        if self._delimiter == "\t" and self._is_row(lines[0]):
            return not (self._is_row(later[0]) if later else ending >= Ending.PAUSED)
        if ending < Ending.PAUSED or not later:
            return True
        rows = sum(self._is_row(line) and line.endswith(("\n", "\r")) for line in later)
        return ending is not Ending.AT_REST and 2 * rows <= len(later)

    def _is_cut_short(self, last_line: str, row: Any, record: Any, ending: Ending) -> bool:
        if ending is Ending.CLOSED or last_line.endswith(("\n", "\r")):
            return False
        lacks_columns = isinstance(row, list) and len(row) < self._width
        return lacks_columns and (ending < Ending.AT_REST or isinstance(record, BadRecord))

    def _plain_cells(self, rows: list[Any]) -> list[Any] | None:
        """What `_record` would give for each row, if that is simply one of its cells."""
        if len(self._columns) > 1 or set(map(type, rows)) != {list}:
            return None
        if set(map(len, rows)) != {self._width} or self._last_heading in map(_LAST, rows):
            return None
        cells = list(map(operator.itemgetter(self._columns[0]), rows))
        return None if isinstance(self._checked("\n".join(cells)), BadRecord) else cells

    def _record(self, row: list[str] | BadRecord) -> Any:
        if isinstance(row, BadRecord):
            return row
        width, columns = self._width, self._columns
        if len(row) != width and (len(row) <= max(columns) or any(row[width:])):
            if not "".join(row).strip():
                return None
            return BadRecord(f"it has {len(row)} columns where the table has {width}")
        if width > 1 and row[-1] == self._last_heading and self._is_header(row):
            return None
        if len(columns) == 1:
            return self._checked(row[columns[0]])
        cells = [self._checked(row[column]) for column in columns]
        faults = (cell for cell in cells if isinstance(cell, BadRecord))
        return next(faults, None) or dict(zip(self._fields, cells, strict=True))

    def _is_header(self, row: list[str]) -> bool:
        """Tables that were joined end to end repeat it, perhaps with a byte order mark."""
        return [_folded(cell.strip('\ufeff"')) for cell in row] == self._header

    def _checked(self, cell: str) -> str | BadRecord:
        format = self._format
        if not cell.isascii():
            try:
                cell.encode(format.codec, "surrogateescape").decode(format.codec)
            except UnicodeDecodeError as error:
                return format.undecodable(error)
        return cell if len(cell) <= format.max_bytes else format.too_long()

    def _find_header(self, lines: list[str], is_all: bool) -> int:
        """Set the table's shape, and return the number of lines up to its first record."""
        names = [_folded(field) for field in self._fields if not _is_number(field)]
        readings = [
            (number, delimiter, list(map(_folded, _cells(line, delimiter))))
            for number, line in enumerate(lines[:_HEADER_LINES], 1)
            for delimiter in _DELIMITERS
            if line.strip()
        ]
        if names:
            fitting = [reading for reading in readings if names[0] in reading[2]]
        else:
            fitting = readings[: len(_DELIMITERS)]
        if not fitting:
            if readings and (is_all or len(lines) >= _HEADER_LINES):
                first = lines[readings[0][0] - 1].strip()[:200]
                raise SourceError(f"{self._name} has no column {names[0]!r}; it begins {first!r}")
            return 0
        # A title above the header may consist of the same word, alone or before empty cells.
        number, self._delimiter, cells = max(
            fitting, key=lambda reading: (len(reading[2]), any(reading[2][1:]))
        )
        self._width, self._header = len(cells), cells
        if names:
            self._last_heading = _cells(lines[number - 1], self._delimiter)[-1]
        self._columns = [self._column(field, cells, number) for field in self._fields]
        return number if names else 0

    def _column(self, field: str, header: list[str], line: int) -> int:
        if _is_number(field):
            return int(field) - 1
        place = f"{self._name}, line {line}"
        if _folded(field) not in header:
            raise SourceError(f"{place}: there is no column {field!r} among {header}")
        if header.count(_folded(field)) > 1:
            raise SourceError(f"{place}: two columns are named {field!r}; give its number")
        return header.index(_folded(field))


def _is_number(field: str) -> bool:
    return field.strip().isdecimal() and int(field) > 0


def _folded(name: str) -> str:
    return name.strip().casefold()


def _cells(line: str, delimiter: str) -> list[str]:
    rows = csv.reader([line.rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True)
    return next(rows, [])
