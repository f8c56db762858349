"""What runs in the processes of a cluster's workers."""

import collections
import contextlib
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from onlinew2v.core.passes import upkeep
from onlinew2v.engine import checkpoint, editing
from onlinew2v.engine.merging import Update
from onlinew2v.engine.trainer import Trainer
from onlinew2v.errors import Word2VecError
from onlinew2v.settings import Settings
from onlinew2v.stream.feeder import Feeder
from onlinew2v.stream.sources.base import Source
from onlinew2v.stream.status import SourceStatus

LIVE_ROUND_SECONDS, FINITE_ROUND_SECONDS = 10.0, 30.0

# By run and share, the round that a copy has finished, and the copy.
_copies: dict[tuple[str, int], tuple[int, Trainer]] = {}
_ended_runs: collections.deque[str] = collections.deque(maxlen=100)


@dataclass(frozen=True)
class Assignment:
    """One worker's share of a round."""

    run: str
    round: int
    share: int
    settings: Settings
    sources: Sequence[Source]
    positions: dict[str, Any]
    tokens: int
    skip_bad: bool
    max_bad: int
    is_patch: bool  # The state sent holds only what changed in the last round.


@dataclass
class Outcome:
    """What a worker made of its share."""

    update: Update = field(init=False)
    has_ended: bool = False
    statuses: dict[str, SourceStatus] = field(default_factory=dict)
    first_passed_over: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: Word2VecError | None = None


def train_share(assignment: Assignment, state: Update) -> Outcome | None:
    """Learn one share. `None` means that this worker has no copy to patch."""
    if (trainer := _take_copy(assignment)) is None:
        return None
    checkpoint.restore(trainer, state.meta, checkpoint.InMemory(state.arrays))
    trainer.positions.stored = assignment.positions
    trainer.job.worker.random.state = hash((trainer.state.tokens, assignment.share))
    trainer.job.worker.draw = 0
    editing.refill_reservoir(trainer)
    since, outcome = upkeep.next_revision(trainer.state), Outcome()
    try:
        with _warnings_kept(outcome.warnings):
            _learn(trainer, assignment, outcome)
    except Word2VecError as error:
        outcome.error = error
    outcome.update = Update.of(trainer, since)
    if assignment.run not in _ended_runs:
        _copies[assignment.run, assignment.share] = assignment.round, trainer
    return outcome


def _take_copy(assignment: Assignment) -> Trainer | None:
    for key, (done, _) in list(_copies.items()):
        if key[0] == assignment.run and done < assignment.round - 1:
            _copies.pop(key, None)
    _, trainer = _copies.pop((assignment.run, assignment.share), (None, None))
    return trainer if assignment.is_patch else Trainer(assignment.settings)


def _learn(trainer: Trainer, assignment: Assignment, outcome: Outcome) -> None:
    sources, goal = assignment.sources, trainer.state.tokens + assignment.tokens
    is_live = any(source.live for source in sources)
    with Feeder(trainer, sources, assignment.skip_bad, assignment.max_bad, is_share=True) as feeder:
        deadline = time.monotonic() + (LIVE_ROUND_SECONDS if is_live else FINITE_ROUND_SECONDS)
        while not outcome.has_ended and trainer.state.tokens < goal:
            # A finite source that is down must be left to run out of patience.
            is_waiting = not is_live and not all(source.health.is_up for source in sources)
            if assignment.run in _ended_runs or (time.monotonic() > deadline and not is_waiting):
                break
            outcome.has_ended = not feeder.step()
        outcome.statuses = feeder.statuses()
        for lane in feeder.lanes:
            outcome.first_passed_over[lane.source.name] = lane.watch.first_passed_over


@contextlib.contextmanager
def _warnings_kept(warnings: list[str]) -> Iterator[None]:
    """This thread's warnings belong in the coordinator's log, which is the one that is read."""
    thread, logger = threading.get_ident(), logging.getLogger("onlinew2v")

    def keep(record: logging.LogRecord) -> bool:
        if is_ours := record.thread == thread and record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return not is_ours

    logger.addFilter(keep)
    try:
        yield
    finally:
        logger.removeFilter(keep)


def end_run(run: str) -> None:
    """Stop learning for this run, and free its copies."""
    _ended_runs.append(run)
    for key in [key for key in list(_copies) if key[0] == run]:
        _copies.pop(key, None)
