"""What a run reports about itself while it learns."""

import time
from dataclasses import dataclass

from onlinew2v.engine.stats import Stats, read_stats
from onlinew2v.engine.trainer import Trainer
from onlinew2v.stream.feeder import Feeder
from onlinew2v.stream.status import SourceStatus


@dataclass(frozen=True)
class Progress:
    """How a run is doing. `Session.learn` gives one to `on_progress`, and returns the last.

    Attributes
    ----------
    stats
        The model's figures, over all its life.
    new_tokens, new_admissions, new_evictions
        What this run has added to them.
    seconds
        Since the run began.
    rate
        Tokens per second since the last report; in the final one, over the whole run.
    sources
        Each source's `SourceStatus`, by its name.
    checkpoint_age
        Seconds since the checkpoint on disk last held all that had been learned.
    publish_age
        Seconds since publishing last succeeded; `None` in a run that does not publish.
    held_versions
        Versions that a gate has kept from going live in this run.
    live_version
        The version that readers of the published folder follow.
    newest_version
        The last version published. It is ahead of the live one after a rollback or a failed gate.
    """

    stats: Stats
    new_tokens: int
    new_admissions: int
    new_evictions: int
    seconds: float
    rate: float
    sources: dict[str, SourceStatus]
    checkpoint_age: float
    publish_age: float | None = None
    held_versions: int = 0
    live_version: int | None = None
    newest_version: int | None = None

    @property
    def lag(self) -> dict[str, int]:
        """What is waiting in each source that knows it: messages for Kafka, bytes for files."""
        return {name: each.lag for name, each in self.sources.items() if each.lag is not None}

    @property
    def bad_records(self) -> int:
        """Records that were skipped in this run because they could not be read."""
        return sum(status.bad_records for status in self.sources.values())

    @property
    def passed_over_records(self) -> int:
        """Valid records of this run that were filtered out or lack a field."""
        return sum(status.passed_over_records for status in self.sources.values())


@dataclass
class Outputs:
    """What the run loop has written so far. Times are those of `time.monotonic`."""

    saved_at: float
    published_at: float | None = None
    held_versions: int = 0
    live_version: int | None = None
    newest_version: int | None = None


class Meter:
    """Measures a run from the moment it is made."""

    def __init__(self, trainer: Trainer, feeder: Feeder) -> None:
        self._trainer, self._feeder = trainer, feeder
        self._first = self._last = time.monotonic(), feeder.first_tokens
        self._at_first = read_stats(trainer, measure_tree=False)

    def read(self, outputs: Outputs, overall: bool = False) -> Progress:
        stats = read_stats(self._trainer, measure_tree=overall)
        now, (since, tokens) = time.monotonic(), self._first if overall else self._last
        self._last = now, stats.tokens
        return Progress(
            stats=stats,
            new_tokens=stats.tokens - self._first[1],
            new_admissions=stats.admissions - self._at_first.admissions,
            new_evictions=stats.evictions - self._at_first.evictions,
            seconds=now - self._first[0],
            rate=(stats.tokens - tokens) / max(now - since, 1e-9),
            sources=self._feeder.statuses(),
            checkpoint_age=now - outputs.saved_at,
            publish_age=None if outputs.published_at is None else now - outputs.published_at,
            held_versions=outputs.held_versions,
            live_version=outputs.live_version,
            newest_version=outputs.newest_version,
        )
