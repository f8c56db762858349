"""Read files of rated word pairs and of analogies, as people save them."""

import csv
import itertools
import logging
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from onlinew2v.errors import FormatError
from onlinew2v.storage.atomic import StrPath

logger = logging.getLogger("onlinew2v")

Pair = tuple[str, str, float]
Question = tuple[str, ...]

_RATING = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# A missing or damaged number, as opposed to a column's name.
_NO_RATING = re.compile(r"|nan|n/?a|null|none|-?inf|#.*|\W+|.*\d[.,]\d.*", re.IGNORECASE)
_DELIMITERS = "\t;|, "
_TITLE_LINES = 5
_COLUMNS = 16  # Those that are looked at.


class _Line(NamedTuple):
    number: int
    cells: list[str]
    section: str

    def __str__(self) -> str:
        return repr(self.cells)[:100]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def number_in(self, column: int) -> float | None:
        cell = unicodedata.normalize("NFKC", self.cell(column)).replace("\N{MINUS SIGN}", "-")
        return float(cell.replace(",", ".")) if _RATING.fullmatch(cell) else None

    @property
    def filled(self) -> Question:
        return tuple(filter(None, self.cells))


class BenchmarkFile:
    """A file's lines, but for blank lines, comments (`#`) and the names of sections (`:`)."""

    def __init__(
        self, path: StrPath, delimiter: str | None = None, encoding: str = "utf-8"
    ) -> None:
        self._path, self._delimiter = path, delimiter
        try:
            text = Path(path).read_text(encoding).removeprefix("\N{BYTE ORDER MARK}")
        except UnicodeDecodeError as error:
            raise FormatError(f"{path} is not {encoding.upper()} text: {error}") from None
        self._lines = list(self._read(text))

    def _read(self, text: str) -> Iterator[_Line]:
        section = ""
        for number, line in enumerate(text.split("\n"), 1):
            line = line.strip(" \r")
            start = line.lstrip('"\t')[:1]
            if start == ":":
                section = line.strip('":' + _DELIMITERS)
            elif start != "#" and any(cells := self._cells(line)):
                yield _Line(number, cells, section)

    def _cells(self, line: str) -> list[str]:
        if self._delimiter:
            cells = line.split(self._delimiter)
        else:
            readings = (
                next(csv.reader([line], delimiter=d, skipinitialspace=True)) for d in _DELIMITERS
            )
            cells = next((cells for cells in readings if len(cells) > 2), line.split())
        return [cell.strip() for cell in cells]

    def has_ratings(self) -> bool:
        return self._pair_columns() is not None

    def _pair_columns(self) -> tuple[int, int, int] | None:
        """The columns of the two words and of the rating. Words may be numbers, as ids are."""
        lines, filled, numeric = [line for line in self._lines if len(line.filled) > 2], [], []
        for column in range(min(max((len(line.cells) for line in lines), default=0), _COLUMNS)):
            numbers = [n for line in lines if (n := line.number_in(column)) is not None]
            if 2 * sum(bool(line.cell(column)) for line in lines) >= len(lines):
                filled.append(column)
            if 2 * len(numbers) >= len(lines):
                numeric.append(column)
        if len(filled) > 3 and self._numbers_the_lines(filled[0]):
            del filled[0]
        textual = [column for column in filled if column not in numeric]
        words = textual[:2] if len(textual) > 1 else filled[:2]
        ratings = [column for column in filled if column in numeric and column not in words]
        if len(words) < 2 or not ratings:
            return None
        return words[0], words[1], next((c for c in ratings if c > words[1]), ratings[-1])

    def _numbers_the_lines(self, column: int) -> bool:
        numbers = [n for line in self._lines if (n := line.number_in(column)) is not None]
        return numbers[:1] in ([0], [1]) and all(b == a + 1 for a, b in itertools.pairwise(numbers))

    def pairs(self) -> list[Pair]:
        first, second, rating = self._pair_columns() or (0, 1, 2)

        def pair_of(line: _Line) -> Pair | None:
            words, number = (line.cell(first), line.cell(second)), line.number_in(rating)
            return (*words, number) if all(words) and number is not None else None

        def is_heading(line: _Line) -> bool:
            is_wide = len(line.cells) > rating and all(map(line.cell, (first, second)))
            return not (is_wide and _NO_RATING.fullmatch(line.cell(rating)))

        return self._items(pair_of, is_heading, "two words and a rating")

    def questions(self) -> list[tuple[str, Question]]:
        """Each question, after the name of its section."""
        return self._items(
            lambda line: (line.section, line.filled) if len(line.filled) == 4 else None,
            lambda line: not line.section,
            "the four words of an analogy, or else two words and a rating on every line",
        )

    def _items[Item](
        self, read: Callable[[_Line], Item | None], is_heading: Callable[[_Line], bool], wanted: str
    ) -> list[Item]:
        """A few headings at the top are passed over; any other misfit is an error."""
        items: list[Item] = []
        headings: list[_Line] = []
        for line in self._lines:
            if (item := read(line)) is not None:
                items.append(item)
            elif not items and len(headings) < _TITLE_LINES and is_heading(line):
                headings.append(line)
            else:
                raise self._misfit(line, wanted)
        if not items:
            if headings:
                raise self._misfit(headings[-1], wanted)
            raise FormatError(f"{self._path} holds no pairs or analogies")
        for line in headings:
            logger.warning("%s, line %d is taken as a heading: %s", self._path, line.number, line)
        return items

    def _misfit(self, line: _Line, wanted: str) -> FormatError:
        return FormatError(f"{self._path}, line {line.number}: expected {wanted}, not {line}")
