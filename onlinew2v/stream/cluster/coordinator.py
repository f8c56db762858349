"""Share out the sources, and merge what the workers have learned."""

import dataclasses
import logging
import secrets
import time
from collections.abc import Sequence
from typing import Any, Self

from onlinew2v.core.passes import upkeep
from onlinew2v.engine import merging
from onlinew2v.engine.merging import Update
from onlinew2v.engine.trainer import Trainer
from onlinew2v.errors import SettingsError, SourceError
from onlinew2v.stream.cluster.rounds import Round, dismiss
from onlinew2v.stream.cluster.worker import Assignment, Outcome
from onlinew2v.stream.feeder import Feeder
from onlinew2v.stream.lane import has_given
from onlinew2v.stream.sources.base import PartitionedSource, Source
from onlinew2v.stream.status import SourceStatus
from onlinew2v.stream.watch import nothing_learned

logger = logging.getLogger("onlinew2v")

Part = tuple[str, str]  # A source's name, and the name of one of its parts.

_LEAST_ROUND_TOKENS = 20_000
_YOUNG_TOKENS = 10_000_000
_WAIT_SECONDS, _SCHEDULER_SECONDS = 0.2, 2.0
_MAX_LOST_ROUNDS = 5
_CLUSTER = "the Dask cluster"
_ABSENT = object()


def round_tokens(tokens_so_far: int, workers: int) -> int:
    """How many tokens each worker learns before the next merge.

    Copies of a young model soon drift apart, so its rounds add half to its past; later ones may
    add twice that past.
    """
    growth = 0.5 if tokens_so_far < _YOUNG_TOKENS else 2.0
    return max(int(tokens_so_far * growth / workers), _LEAST_ROUND_TOKENS)


def _united(base: Any, versions: list[Any]) -> Any:
    """Positions that were each changed in other places, with all of those changes."""
    changed = [version for version in versions if version != base]
    if len(changed) < 2 or not all(isinstance(version, dict) for version in changed):
        return changed[-1] if changed else base
    base = base if isinstance(base, dict) else {}
    keys = dict.fromkeys(key for version in (base, *changed) for key in version)
    united = {
        key: _united(base.get(key, _ABSENT), [v.get(key, _ABSENT) for v in changed]) for key in keys
    }
    return {key: value for key, value in united.items() if value is not _ABSENT}


def _shareable(source: Source) -> PartitionedSource:
    if not isinstance(source, PartitionedSource):
        raise SettingsError(
            f"{source.name} cannot be shared out over a cluster; files and Kafka can"
        )
    return source


class ClusterFeeder(Feeder):
    """Opens the sources only to list their parts and to commit. A step never waits for long."""

    def __init__(
        self, trainer: Trainer, sources: Sequence[Source], skip_bad: bool, max_bad: int, client: Any
    ) -> None:
        super().__init__(trainer, sources, skip_bad, max_bad)
        merging.require_mergeable(trainer.settings)
        self._shared = {source.name: _shareable(source) for source in sources}
        self._client = client
        self._round: Round | None = None
        self._ended: set[Part] = set()
        self._merged: dict[str, Any] | None = None
        self._totals = {source.name: SourceStatus(source.unit) for source in sources}
        self._first_passed_over: dict[str, str] = {}
        self._last_warnings: set[str] = set()
        self._trouble, self._lost_in_a_row = "", 0
        self._forget_copies()

    def _forget_copies(self) -> None:
        """Under a new name, the next round sends the whole model."""
        self._run, self._number, self._since = secrets.token_hex(8), 0, 0
        self._edits = self.trainer.edits

    def check(self, source: Source) -> None:
        super().check(source)
        if source.format.group_by:
            raise SettingsError(
                "`group_by` cannot be used on a cluster, as a key's events may go to different"
                " workers; train on one machine, or give the cluster whole sequences"
            )

    def __enter__(self) -> Self:
        super().__enter__()
        self._merged = self._first = super().positions()
        return self

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._abandon()

    def positions(self) -> dict[str, Any]:
        if self._merged is None:
            return super().positions()
        return self._merged | {name: self._first[name] for name in self._barren()}

    def _barren(self) -> list[str]:
        """The sources of which every record has been passed over."""
        assert self._merged is not None
        return [
            name
            for name, source in self._shared.items()
            if self._totals[name].passed_over_records and not has_given(self._merged[name], source)
        ]

    def statuses(self) -> dict[str, SourceStatus]:
        statuses = super().statuses()
        for name, status in statuses.items():
            status.lag = None
            status.add(self._totals[name])
            status.problems |= {_CLUSTER: self._trouble} if self._trouble else {}
        return statuses

    def step(self) -> bool:
        if self.trainer.edits != self._edits:  # The workers' copies lack the edit.
            self._abandon()
        if self._round is None:
            return self._begin_round()
        if self._round.is_over.wait(_WAIT_SECONDS):
            self._end_round(self._round)
        elif (workers := self._workers()) is not None and set(self._round.workers) - set(workers):
            self._lose_round("a worker has left")
        return True

    def _workers(self) -> list[str] | None:
        """`None` if the scheduler does not answer."""
        if self._client.status != "running":
            raise SourceError("the connection to the Dask scheduler was lost")
        try:
            workers = sorted(self._client.nthreads(callback_timeout=_SCHEDULER_SECONDS))
        except OSError:
            self._report("its scheduler does not answer")
            return None
        self._report("" if workers else "it has no workers")
        return workers

    def _report(self, trouble: str) -> None:
        if trouble and trouble != self._trouble:
            logger.warning("waiting for %s, as %s", _CLUSTER, trouble)
        self._trouble = trouble

    def _begin_round(self) -> bool:
        parts = [(name, part) for name, source in self._shared.items() for part in source.parts()]
        parts = [part for part in parts if part not in self._ended]
        if not parts and not any(source.live for source in self.sources):
            self._check_end()
            return False
        if not (workers := (self._workers() or [])[: len(parts)]):
            time.sleep(_WAIT_SECONDS)
            return True
        assert self._merged is not None
        self._shares = [parts[share :: len(workers)] for share in range(len(workers))]
        assignments = [
            Assignment(
                run=self._run,
                round=self._number,
                share=share,
                settings=self.trainer.settings,
                sources=self._sources_for(own),
                positions=self._merged,
                tokens=round_tokens(self.trainer.state.tokens, len(workers)),
                skip_bad=self.skips_bad,
                max_bad=self.max_bad,
                is_patch=self._number > 0 and workers == self._last_workers,
            )
            for share, own in enumerate(self._shares)
        ]
        state = Update.of(self.trainer, self._since if assignments[0].is_patch else 0)
        self._round = Round(self._client, workers, assignments, state)
        self._last_workers: list[str] = workers
        return True

    def _sources_for(self, parts: list[Part]) -> list[Source]:
        return [
            source.restricted(own)
            for name, source in self._shared.items()
            if (own := [part for of, part in parts if of == name])
        ]

    def _check_end(self) -> None:
        """Parts that could not even be listed have been given to no worker."""
        for source in self.sources:
            if not source.health.is_up:
                raise SourceError(source.health.describe())
        for name in self._barren():
            raise SourceError(
                nothing_learned(name, self._totals[name], self._first_passed_over[name])
            )

    def _abandon(self) -> None:
        if self._round is not None:
            self._round.cancel()
        self._round = None
        dismiss(self._client, self._run)
        self._forget_copies()

    def _lose_round(self, cause: str) -> None:
        self._abandon()
        self._lost_in_a_row += 1
        if self._lost_in_a_row >= _MAX_LOST_ROUNDS:
            raise SourceError(f"{_MAX_LOST_ROUNDS} rounds in a row were lost on Dask: {cause}")
        logger.warning("a round on Dask was lost and will be read again: %s", cause)

    def _end_round(self, round: Round) -> None:
        if round.failure is not None:
            self._lose_round(f"{type(round.failure).__name__}: {round.failure}")
            time.sleep(_WAIT_SECONDS)  # The scheduler may not know yet that a worker is gone.
            return
        outcomes = [outcome for outcome in round.outcomes if outcome is not None]
        if len(outcomes) < len(round.outcomes):
            self._lose_round("a worker has lost its copy of the model")
            return
        self._merge([outcome.update for outcome in outcomes])
        self._round, self._number, self._lost_in_a_row = None, self._number + 1, 0
        self._take_reports(outcomes)
        for share, outcome in zip(self._shares, outcomes, strict=True):
            self._ended.update(share if outcome.has_ended else ())
            if outcome.error is not None:
                raise outcome.error

    def _merge(self, updates: list[Update]) -> None:
        started = time.perf_counter()
        with self.trainer.paused:
            self.intake.is_consistent = False
            self._since = upkeep.next_revision(self.trainer.state)
            merging.merge(self.trainer, updates, merging.DEFAULT_RULE)
            self._merged = _united(self._merged, [each.meta["positions"] for each in updates])
            self.intake.is_consistent, self._edits = True, self.trainer.edits
        logger.debug(
            "round %d: %d bytes from %d workers, merged in %.3f s",
            self._number,
            sum(update.size for update in updates),
            len(updates),
            time.perf_counter() - started,
        )

    def _take_reports(self, outcomes: list[Outcome]) -> None:
        for name, total in self._totals.items():
            self._totals[name] = dataclasses.replace(total, lag=None, problems={})
        for outcome in outcomes:
            for name, status in outcome.statuses.items():
                self._totals[name].add(status)
                if not self._first_passed_over.get(name):
                    self._first_passed_over[name] = outcome.first_passed_over[name]
        warnings = dict.fromkeys(line for outcome in outcomes for line in outcome.warnings)
        for name in self._barren():
            if self._shared[name].live:
                first = self._first_passed_over[name]
                warnings[f"so far, every record of {name} was passed over. The first: {first}"] = (
                    None
                )
        for line in warnings:
            if line not in self._last_warnings:  # Each round meets a lasting problem anew.
                logger.warning("%s", line)
        self._last_warnings = set(warnings)
