"""Move records from sources into a model, and decide what a bad record means."""

import contextlib
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from onlinew2v.engine.trainer import Trainer
from onlinew2v.errors import SentenceError, SettingsError, SourceError
from onlinew2v.stream.records.framing import Chunk
from onlinew2v.stream.sources.base import Source

logger = logging.getLogger("onlinew2v")

DEFAULT_MAX_BAD = 10_000
# A source that has never given a good record is probably being read wrongly.
_MAX_BAD_AT_FIRST, _MAX_BAD_AT_FIRST_WHEN_IDLE = 100, 10
_IDLE_SECONDS = 0.05
_LOGGED_PER_MINUTE = 100


@dataclass
class _Lane:
    source: Source
    has_given: bool
    bad_in_a_row: int = 0
    first_bad: str = ""
    before_bad: Any = None  # The position that is saved for as long as only bad records come.

    def saved(self) -> dict[str, Any]:
        position = self.before_bad if self.bad_in_a_row else self.source.position()
        # A format that has never worked is not worth remembering.
        format = self.source.format.stored() if self.has_given else {}
        return {"position": position, "format": format, "has_given": self.has_given}


class Feeder:
    """Finite sources are read one after another, and live ones in turns."""

    def __init__(
        self, trainer: Trainer, sources: Sequence[Source], skip_bad: bool, max_bad: int
    ) -> None:
        if len({source.name for source in sources}) < len(sources):
            raise SettingsError(
                "each source needs a name of its own; give one source many files or topics"
            )
        self._trainer, self._sources = trainer, sources
        self._skips_bad, self._max_bad = skip_bad, max_bad
        self._lanes: list[_Lane] = []
        self._open: list[_Lane] = []
        self._log_window, self._logged = 0.0, 0
        self.bad_records = 0
        self.is_consistent = True  # False while the model may be ahead of the positions.

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            for source in self._sources:
                saved = self._trainer.positions.stored.get(source.name, {})
                if saved.get("position") is not None:
                    source.format = source.format.after(saved.get("format", {}))
                stack.callback(source.close)
                source.start(saved.get("position"))
                self._lanes.append(_Lane(source, saved.get("has_given", False)))
            self._open = list(self._lanes)
            stack.enter_context(self._trainer.positions.kept_by(self.positions))
            self._feed: Callable[[bytes, bool], None] = stack.enter_context(self._trainer.feeding())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def positions(self) -> dict[str, Any]:
        return self._trainer.positions.stored | {
            lane.source.name: lane.saved() for lane in self._lanes
        }

    def saved(self, positions: dict[str, Any]) -> None:
        for source in self._sources:
            source.saved(positions[source.name]["position"])

    def lag(self) -> dict[str, int]:
        return {source.name: lag for source in self._sources if (lag := source.lag()) is not None}

    def step(self) -> bool:
        """Learn a little, or wait a little. False once every source has ended."""
        started, has_learned = time.monotonic(), False
        for lane in list(self._open):
            chunk = lane.source.read()
            if chunk is None:
                self._open.remove(lane)
                self._check_streak(lane, self._max_bad if lane.has_given else 1)
                lane.bad_in_a_row, has_learned = 0, True
            elif len(chunk):
                self._learn(lane, chunk)
                has_learned = True
                if not lane.source.live:
                    break
            elif not lane.has_given:
                self._check_streak(lane, _MAX_BAD_AT_FIRST_WHEN_IDLE)
        if not has_learned:
            time.sleep(max(started + _IDLE_SECONDS - time.monotonic(), 0))
        return bool(self._open)

    def _learn(self, lane: _Lane, chunk: Sequence[Any]) -> None:
        tokenizer = self._trainer.tokenizer
        format = chunk.format if isinstance(chunk, Chunk) else lane.source.format.for_name("")
        try:
            if isinstance(chunk, Chunk) and (text := chunk.text()) is not None:
                packed = tokenizer.pack_lines(text)
            else:
                packed = b"".join(map(tokenizer.pack, map(format.sentence, chunk)))
            self._commit(lane, packed, len(chunk))
        except (SentenceError, UnicodeDecodeError):
            self._learn_around_bad(lane, chunk, format.sentence)

    def _commit(self, lane: _Lane, packed: bytes, count: int) -> None:
        """Learn and advance as one, so that no save can fall between them."""
        state = self._trainer.state
        with self._trainer.lock:
            before, self.is_consistent = state.tokens, False
            try:
                self._feed(packed, True)
            except SentenceError:
                self.is_consistent = True
                raise
            lane.source.advance(count)
            if state.tokens > before:
                lane.has_given, lane.bad_in_a_row = True, 0
            self.is_consistent = True

    def _learn_around_bad(
        self, lane: _Lane, chunk: Sequence[Any], parse: Callable[[Any], Any]
    ) -> None:
        good, faults, last_good = [], [], -1
        for index, record in enumerate(chunk):
            try:
                packed = self._trainer.tokenizer.pack(parse(record))
                last_good = index if self._trainer.count_tokens(packed) else last_good
                good.append(packed)
            except SentenceError as error:
                faults.append((index, f"{lane.source.locate(index)}: {error.cause}"))
                if not (lane.source.live or self._skips_bad):
                    self._commit(lane, b"".join(good), index)
                    raise SourceError(
                        f"{faults[0][1]}. Mend it and run again, or pass --skip-bad"
                    ) from None
        if last_good < 0 and faults:
            if not lane.bad_in_a_row:
                lane.before_bad, lane.first_bad = lane.source.position(), faults[0][1]
            lane.bad_in_a_row += len(faults)
            self._check_streak(lane, self._max_bad if lane.has_given else _MAX_BAD_AT_FIRST)
        self._commit(lane, b"".join(good), len(chunk))
        for _, message in faults:
            self._report(message)

    def _check_streak(self, lane: _Lane, limit: int) -> None:
        # A limit that the operator has raised also holds for a source's first records.
        if lane.bad_in_a_row >= (
            self._max_bad if self._max_bad > DEFAULT_MAX_BAD else min(limit, self._max_bad)
        ):
            raise SourceError(
                f"{lane.bad_in_a_row:,} bad records in a row, so the position stays before them"
                f" (see --max-bad). The first: {lane.first_bad}"
            )

    def _report(self, message: str) -> None:
        self.bad_records += 1
        if time.monotonic() > self._log_window:
            self._log_window, self._logged = time.monotonic() + 60, 0
        self._logged += 1
        if self._logged <= _LOGGED_PER_MINUTE:
            more = "; more in this minute are only counted" * (self._logged == _LOGGED_PER_MINUTE)
            logger.warning("skipped %s%s", message, more)
