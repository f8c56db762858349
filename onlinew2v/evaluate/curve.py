"""Score a model every so many tokens while it learns."""

import csv
import io
import logging
from collections.abc import Sequence
from pathlib import Path

from onlinew2v.errors import FormatError
from onlinew2v.evaluate.benchmarks import read_benchmark
from onlinew2v.evaluate.pictures import draw_curves
from onlinew2v.evaluate.tables import as_cell
from onlinew2v.extras import require
from onlinew2v.storage.atomic import StrPath, replacing
from onlinew2v.vectors import WordVectors

logger = logging.getLogger("onlinew2v")

_COLUMNS = ["tokens", "benchmark", "score", "covered", "total"]


class LearningCurve:
    """Scores over the course of a stream. Pass it to `Session.learn` as `on_step`.

    Parameters
    ----------
    wv
        The live vectors of the model that is learning.
    files
        Benchmark files, as `read_benchmark` takes them.
    every
        The number of tokens between scores.
    tokens
        What the model has learned already. The table's rows up to there are kept.
    table
        A CSV file to write after each score.
    plot
        An image to draw after each score.

    Attributes
    ----------
    rows
        Tuples of tokens, benchmark, score, items covered and items in all.
    """

    def __init__(
        self,
        wv: WordVectors,
        files: Sequence[StrPath],
        every: int,
        *,
        tokens: int = 0,
        table: StrPath | None = None,
        plot: StrPath | None = None,
    ) -> None:
        self._wv, self._every, self._table, self._plot = wv, every, table, plot
        self._benchmarks = [read_benchmark(file) for file in files]
        self._scored_at = tokens
        self.rows: list[tuple[int, str, float, int, int]] = []
        if plot is not None:
            require("matplotlib", "plot")
        if table is not None and Path(table).exists():
            try:
                with open(table, newline="", encoding="utf-8-sig") as file:
                    rows = [
                        tuple(row[column] for column in _COLUMNS) for row in csv.DictReader(file)
                    ]
                self.rows = [
                    (int(a), b, float(c), int(d), int(e))
                    for a, b, c, d, e in rows
                    if int(a) <= tokens
                ]
            except KeyError, ValueError, TypeError:
                raise FormatError(
                    f"{table} exists and is not a learning curve; name another file"
                ) from None

    def __call__(self, tokens: int) -> None:
        if tokens // self._every > self._scored_at // self._every:
            self.measure(tokens)

    def measure(self, tokens: int) -> None:
        """Score the model now that it has learned this many tokens, and write the results."""
        if tokens == self._scored_at:
            return
        self._scored_at = tokens
        for benchmark in self._benchmarks:
            score = benchmark.score(self._wv)
            name = as_cell(benchmark.name)
            self.rows.append((tokens, name, round(score.value, 4), score.covered, score.total))
            logger.info("at %s tokens, %s: %.3f on %d of %d", f"{tokens:,}", *self.rows[-1][1:])
        if self._table is not None:
            text = io.StringIO()
            csv.writer(text).writerows([_COLUMNS, *self.rows])
            with replacing(self._table) as file:
                file.write(text.getvalue().encode())
        if self._plot is not None:
            curves: dict[str, list[tuple[int, float]]] = {}
            for at, name, value, _, _ in self.rows:
                curves.setdefault(name, []).append((at, value))
            draw_curves(curves, self._plot)
