"""Read files of rated word pairs and of analogies, as people save them."""

import csv
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from onlinew2v.errors import FormatError
from onlinew2v.storage.atomic import StrPath

logger = logging.getLogger("onlinew2v")

Pair = tuple[str, str, float]
Question = tuple[str, ...]

_RATING = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_DELIMITERS = "\t;|, "
_TITLE_LINES = 5


class _Line(NamedTuple):
    number: int
    cells: list[str]
    section: str

    @property
    def rating(self) -> str | None:
        return next(filter(_RATING.fullmatch, self.cells[2:]), None)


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
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            start = line.lstrip('"')[:1]
            if start == ":":
                section = line.strip('":' + _DELIMITERS)
            elif start != "#" and (cells := self._cells(line)):
                yield _Line(number, cells, section)

    def _cells(self, line: str) -> list[str]:
        if self._delimiter:
            cells = line.split(self._delimiter)
        else:
            readings = (
                next(csv.reader([line], delimiter=d, skipinitialspace=True)) for d in _DELIMITERS
            )
            cells = next((cells for cells in readings if len(cells) > 2), line.split())
        return [cell.strip() for cell in cells if cell.strip()]

    def has_ratings(self) -> bool:
        return 2 * sum(line.rating is not None for line in self._lines) >= len(self._lines)

    def pairs(self) -> list[Pair]:
        fits = [line.rating is not None for line in self._lines]
        return [
            (line.cells[0], line.cells[1], float(str(line.rating).replace(",", ".")))
            for line in self._below_headings(fits)
        ]

    def questions(self) -> list[tuple[str, Question]]:
        """Each question, after the name of its section."""
        fits = [len(line.cells) == 4 for line in self._lines]
        return [(line.section, tuple(line.cells)) for line in self._below_headings(fits)]

    def _below_headings(self, fits: list[bool]) -> list[_Line]:
        """A few lines at the top may fail to fit; any other such line is an error."""
        path, lines = self._path, self._lines
        first = fits.index(True) if True in fits[: _TITLE_LINES + 1] else 0
        if not lines or not all(fits[first:]):
            place = f", line {lines[fits.index(False, first)].number}" if lines else ""
            raise FormatError(
                f"{path}{place}: expected two words and a rating, or the four words of an analogy"
            )
        for line in lines[:first]:
            heading = " ".join(line.cells)[:80]
            logger.warning("%s, line %d is taken as a heading: %r", path, line.number, heading)
        return lines[first:]
