"""What a run reports about itself while it learns."""

import time
from dataclasses import dataclass

from onlinew2v.engine.stats import Stats, read_stats
from onlinew2v.engine.trainer import Trainer
from onlinew2v.stream.feeder import Feeder


@dataclass(frozen=True)
class Progress:
    stats: Stats
    new_tokens: int
    """Learned in this run."""
    seconds: float
    rate: float
    """Tokens per second since the last report; in the final one, over the whole run."""
    lag: dict[str, int]
    """By source: messages for Kafka, bytes for files."""
    bad_records: int
    checkpoint_age: float
    """Seconds since the checkpoint on disk last held all that had been learned."""
    publish_age: float | None = None
    """Seconds since publishing last succeeded; `None` in a run that does not publish."""
    held_versions: int = 0
    """Versions that a gate has kept from going live in this run."""
    live_version: int | None = None
    """The version that readers of the published folder follow."""
    newest_version: int | None = None
    """The last version published. It is ahead of the live one after a rollback or a failed gate."""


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
        self._first = self._last = time.monotonic(), trainer.state.tokens

    def read(self, outputs: Outputs, overall: bool = False) -> Progress:
        stats = read_stats(self._trainer, measure_tree=overall)
        now, (since, tokens) = time.monotonic(), self._first if overall else self._last
        self._last = now, stats.tokens
        return Progress(
            stats=stats,
            new_tokens=stats.tokens - self._first[1],
            seconds=now - self._first[0],
            rate=(stats.tokens - tokens) / max(now - since, 1e-9),
            lag=self._feeder.lag(),
            bad_records=self._feeder.bad_records,
            checkpoint_age=now - outputs.saved_at,
            publish_age=None if outputs.published_at is None else now - outputs.published_at,
            held_versions=outputs.held_versions,
            live_version=outputs.live_version,
            newest_version=outputs.newest_version,
        )
