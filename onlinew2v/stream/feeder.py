"""Move records from several sources into a model."""

import contextlib
import gc
import time
from collections.abc import Iterator, Sequence
from typing import Any, Self

from onlinew2v.engine.trainer import Trainer
from onlinew2v.engine.training.feeding import Feed
from onlinew2v.errors import SettingsError
from onlinew2v.stream.lane import Intake, Lane
from onlinew2v.stream.preparing import preparer
from onlinew2v.stream.records.formats import MESSAGE_KEY
from onlinew2v.stream.sources.base import Source
from onlinew2v.stream.status import SourceStatus
from onlinew2v.stream.watch import DEFAULT_MAX_BAD, Watch

__all__ = ["DEFAULT_MAX_BAD", "Feeder"]

_IDLE_SECONDS = 0.05


class Feeder:
    """Finite sources are read one after another, and live ones in turns.

    `is_share` says that this is a cluster's worker, which reads only parts of the sources.
    """

    def __init__(
        self,
        trainer: Trainer,
        sources: Sequence[Source],
        skip_bad: bool,
        max_bad: int,
        is_share: bool = False,
    ) -> None:
        if len({source.name for source in sources}) < len(sources):
            raise SettingsError(
                "each source needs a name of its own; give one source many files or topics"
            )
        self.trainer, self.sources, self._is_share = trainer, sources, is_share
        self.skips_bad, self.max_bad = skip_bad, max_bad
        self.intake = Intake(trainer, Feed(trainer))
        self.lanes: list[Lane] = []
        self.first_tokens = trainer.state.tokens  # Opening a source may end its sequences.

    @property
    def is_consistent(self) -> bool:
        """False while the model may be ahead of the positions, and so must not be saved."""
        return self.intake.is_consistent

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            self.intake.feed = feed = stack.enter_context(self.trainer.feeding())
            stored = self.trainer.positions.stored
            for source in self.sources:
                saved = stored.get(source.name, {})
                if not self._is_share:
                    has_position = saved.get("position") is not None
                    source.format = source.format.after(saved["format"] if has_position else {})
                self.check(source)
                source.prepare_with(preparer(source.format, self.trainer.tokenizer, feed))
                stack.callback(source.close)
                source.start(saved.get("position"))
            for source in self.sources:
                watch = Watch(source, self.skips_bad, self.max_bad, not self._is_share)
                self.lanes.append(Lane(source, stored.get(source.name, {}), self.intake, watch))
            self._open = list(self.lanes)
            stack.enter_context(self.trainer.positions.kept_by(self.positions))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def check(self, source: Source) -> None:
        """Refuse a format that does not suit its source, once it has been completed."""
        format = source.format
        if format.group_by == MESSAGE_KEY and type(source).message_keys is Source.message_keys:
            raise SettingsError(f"{source.name}: only Kafka has keys; give `group_by` a field")
        if format.fields and not format.field:
            raise SettingsError("to filter or group by fields, name the one to learn with `field`")
        if format.kind == "lines" and format.fields not in ((), (format.field,)):
            raise SettingsError("plain lines have no fields to filter or group by (see `kind`)")

    def positions(self) -> dict[str, Any]:
        """What a checkpoint holds for each source, including those that this run does not read."""
        return self.trainer.positions.stored | {
            lane.source.name: lane.saved() for lane in self.lanes
        }

    def saved(self, positions: dict[str, Any]) -> None:
        """A checkpoint with these positions is on disk."""
        for source in self.sources:
            source.saved(positions[source.name]["position"])

    def statuses(self) -> dict[str, SourceStatus]:
        """How each source is doing, by its name."""
        return {lane.source.name: lane.status() for lane in self.lanes}

    def step(self) -> bool:
        """Learn a little, or wait a little. False once every source has ended."""
        started, has_moved = time.monotonic(), False
        for lane in list(self._open):
            with _collector_paused():
                records = lane.step()
            has_moved |= records != 0
            if records is None:
                self._open.remove(lane)
            elif records and not lane.source.live:
                break
        if not has_moved:
            time.sleep(max(started + _IDLE_SECONDS - time.monotonic(), 0))
        return bool(self._open)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """A chunk's thousands of objects set off full collections, though all are freed at its end."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
