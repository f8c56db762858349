"""Train in rounds on a Dask cluster, which does the scheduling, the transport and the retries.

In a round, each worker trains its copy of the model on its share of the sources. The changes and
the new positions are merged together or not at all, so a lost round is simply read again.
"""

import logging
import secrets
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from typing import Any, Self

from onlinew2v.core.passes import upkeep
from onlinew2v.engine import checkpoint, editing, merging
from onlinew2v.engine.merging import Update
from onlinew2v.engine.trainer import Trainer
from onlinew2v.errors import SettingsError, SourceError, Word2VecError
from onlinew2v.extras import require
from onlinew2v.settings import Settings
from onlinew2v.stream.feeder import Feeder
from onlinew2v.stream.sources.base import PartitionedSource, Source

logger = logging.getLogger("onlinew2v")

LIVE_ROUND_SECONDS, FINITE_ROUND_SECONDS = 10.0, 30.0
_LEAST_ROUND_TOKENS = 20_000
_YOUNG_TOKENS = 10_000_000
_ABSENT = object()

# In a worker process: by run and share, the round that a copy has finished, and the copy.
_copies: dict[tuple[str, int], tuple[int, Trainer]] = {}


def round_tokens(tokens_so_far: int, workers: int) -> int:
    """How many tokens each worker learns before the next merge.

    Copies of a young model soon drift apart, so its rounds add half to its past; later ones may
    add twice that past.
    """
    growth = 0.5 if tokens_so_far < _YOUNG_TOKENS else 2.0
    return max(int(tokens_so_far * growth / workers), _LEAST_ROUND_TOKENS)


@dataclass(frozen=True)
class _Assignment:
    run: str
    round: int
    share: int
    settings: Settings
    sources: list[Source]
    tokens: int
    skip_bad: bool
    max_bad: int
    is_patch: bool  # The state sent holds only what changed in the last round.


@dataclass(frozen=True)
class _Outcome:
    update: Update
    has_ended: bool
    bad_records: int
    lag: dict[str, int]
    error: Word2VecError | None


def _train_share(assignment: _Assignment, state: Update) -> _Outcome | None:
    """Runs on a worker. None means that it has no copy to patch."""
    key = assignment.run, assignment.share
    for stale in [
        other
        for other, (done, _) in list(_copies.items())
        if other[0] == key[0] and done < assignment.round - 1
    ]:
        _copies.pop(stale, None)
    done, trainer = _copies.pop(key, (None, None))
    if not assignment.is_patch:
        trainer = Trainer(assignment.settings)
    elif trainer is None or done != assignment.round - 1:
        return None
    checkpoint.restore(trainer, state.meta, checkpoint.InMemory(state.arrays))
    trainer.job.worker.random.state = hash((trainer.state.tokens, assignment.share))
    trainer.job.worker.draw = 0
    editing.refill_reservoir(trainer)
    since, goal = upkeep.next_revision(trainer.state), trainer.state.tokens + assignment.tokens
    feeder = Feeder(trainer, assignment.sources, assignment.skip_bad, assignment.max_bad)
    goes_on, lag, error = True, {}, None
    try:
        with feeder:
            is_live = any(source.live for source in assignment.sources)
            deadline = time.monotonic() + (LIVE_ROUND_SECONDS if is_live else FINITE_ROUND_SECONDS)
            while goes_on and trainer.state.tokens < goal and time.monotonic() < deadline:
                goes_on = feeder.step()
            lag = feeder.lag()
    except Word2VecError as failure:
        error = failure
    update = Update.of(trainer, since)
    _copies[key] = assignment.round, trainer
    return _Outcome(update, not goes_on, feeder.bad_records, lag, error)


def _drop_copies(run: str) -> None:
    for key in [key for key in list(_copies) if key[0] == run]:
        del _copies[key]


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
    """Opens the sources only to list their parts and to commit; one step is one round."""

    def __init__(
        self, trainer: Trainer, sources: Sequence[Source], skip_bad: bool, max_bad: int, client: Any
    ) -> None:
        super().__init__(trainer, sources, skip_bad, max_bad)
        merging.require_mergeable(trainer.settings)
        self._shared = [_shareable(source) for source in sources]
        self._client, self._dask = client, require("distributed", "dask")
        self._run, self._round, self._since = secrets.token_hex(8), 0, 0
        self._ended: set[tuple[str, str]] = set()
        self._merged: dict[str, Any] | None = None
        self._lag: dict[str, int] = {}
        self._had_workers = True

    def __enter__(self) -> Self:
        super().__enter__()
        self._merged = super().positions()
        return self

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if self._client.status == "running":
            self._client.run(_drop_copies, self._run, on_error="ignore")

    def positions(self) -> dict[str, Any]:
        return super().positions() if self._merged is None else self._merged

    def lag(self) -> dict[str, int]:
        return self._lag

    def step(self) -> bool:
        parts = [(source.name, part) for source in self._shared for part in source.parts()]
        parts = [part for part in parts if part not in self._ended]
        workers = sorted(self._client.nthreads())
        if not parts and not any(source.live for source in self._sources):
            return False
        if not parts or not workers:
            if not workers and self._had_workers:
                logger.warning("the cluster has no workers; waiting for one")
            self._had_workers = bool(workers)
            time.sleep(1)
            return True
        workers = workers[: len(parts)]
        shares = [parts[share :: len(workers)] for share in range(len(workers))]
        outcomes = self._play_round(workers, shares)
        started = time.perf_counter()
        with self._trainer.paused:
            self.is_consistent, self._since = False, upkeep.next_revision(self._trainer.state)
            merging.merge(self._trainer, [each.update for each in outcomes], merging.DEFAULT_RULE)
            self._merged = _united(
                self._merged, [outcome.update.meta["positions"] for outcome in outcomes]
            )
            self.is_consistent = True
        logger.debug(
            "round %d: %d bytes from %d workers, merged in %.3f s",
            self._round,
            sum(outcome.update.size for outcome in outcomes),
            len(outcomes),
            time.perf_counter() - started,
        )
        self._round += 1
        self._lag = {
            source.name: sum(outcome.lag.get(source.name, 0) for outcome in outcomes)
            for source in self._sources
        }
        for share, outcome in zip(shares, outcomes, strict=True):
            self.bad_records += outcome.bad_records
            self._ended.update(share if outcome.has_ended else ())
            if outcome.error is not None:
                raise outcome.error
        return True

    def _play_round(
        self, workers: list[str], shares: list[list[tuple[str, str]]]
    ) -> list[_Outcome]:
        tokens = round_tokens(self._trainer.state.tokens, len(workers))
        waiting = {
            share: _Assignment(
                self._run,
                self._round,
                share,
                self._trainer.settings,
                self._sources_for(parts),
                tokens,
                self._skips_bad,
                self._max_bad,
                is_patch=self._round > 0,
            )
            for share, parts in enumerate(shares)
        }
        outcomes: dict[int, _Outcome] = {}
        while waiting:
            is_patch = next(iter(waiting.values())).is_patch
            state = Update.of(self._trainer, self._since if is_patch else 0)
            (sent,) = self._client.scatter([state], broadcast=True, hash=False, timeout=3600)
            futures = {
                share: self._client.submit(
                    _train_share,
                    assignment,
                    sent,
                    workers=workers[share],
                    allow_other_workers=True,
                    pure=False,
                )
                for share, assignment in waiting.items()
            }
            for share, future in futures.items():
                if (outcome := self._result(future)) is not None:
                    outcomes[share] = outcome
            # A share that Dask moved to a worker without its copy needs the whole state.
            waiting = {
                share: replace(left, is_patch=False)
                for share, left in waiting.items()
                if share not in outcomes
            }
        return [outcomes[share] for share in range(len(shares))]

    def _result(self, future: Any) -> _Outcome | None:
        try:
            return future.result()
        except CancelledError:  # The state that was sent went down with its workers.
            if self._client.status != "running":
                raise SourceError("the connection to the Dask scheduler was lost") from None
            return None
        except self._dask.KilledWorker as error:
            raise SourceError(f"Dask gave up on a round: {error}") from None

    def _sources_for(self, parts: list[tuple[str, str]]) -> list[Source]:
        chosen = {
            source: [part for name, part in parts if name == source.name] for source in self._shared
        }
        return [source.restricted(names) for source, names in chosen.items() if names]
