"""The run loop: one trainer, one checkpoint file, any sources."""

import contextlib
import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import filelock

from onlinew2v.errors import ModelInUseError, SettingsError
from onlinew2v.model import Word2Vec, trainer_of
from onlinew2v.settings import Settings
from onlinew2v.storage.atomic import StrPath, remove_drafts
from onlinew2v.stream.cluster import ClusterFeeder
from onlinew2v.stream.feeder import DEFAULT_MAX_BAD, Feeder
from onlinew2v.stream.progress import Meter, Outputs, Progress
from onlinew2v.stream.sources.base import Source

logger = logging.getLogger("onlinew2v")

_PROGRESS_SECONDS = 0.5
_FREE_TO_CHANGE = ("workers", "on", "prefix")


class Session:
    """Holds the model at `path` against other trainers, resuming it if the file exists.

    `arguments` are `Word2Vec`'s; for a resumed model they must agree with what it was trained
    with. `warm_start` is given to `Word2Vec.from_vectors` if the model is new.
    """

    def __init__(self, path: StrPath, *, warm_start: Any = None, **arguments: Any) -> None:
        self.path = Path(path).resolve()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(
            self.path.with_name(f".{self.path.name}.lock"), thread_local=False
        )
        self._stopping = False
        try:
            self._lock.acquire(timeout=0)
        except filelock.Timeout:
            raise ModelInUseError(f"another trainer is using {path}") from None
        try:
            remove_drafts(self.path.parent, self.path.name)
            self.resumed = self.path.exists()
            if self.resumed:
                self.model = _resume(self.path, arguments)
            elif warm_start is not None:
                self.model = Word2Vec.from_vectors(warm_start, **arguments)
            else:
                self.model = Word2Vec(**arguments)
        except BaseException:
            self.close()
            raise
        trainer = trainer_of(self.model)
        self._on_disk = (
            (trainer.state.tokens, trainer.edits, trainer.positions.stored)
            if self.resumed
            else None
        )
        self._outputs = Outputs(saved_at=time.monotonic())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._lock.release()

    def stop(self) -> None:
        """Make `learn` save and return. Safe in any thread and in a signal handler."""
        self._stopping = True

    def learn(
        self,
        *sources: Source,
        checkpoint_every: float = 60.0,
        checkpoint_tokens: int | None = None,
        publish: StrPath | None = None,
        publish_every: float = 5.0,
        skip_bad: bool = False,
        max_bad: int = DEFAULT_MAX_BAD,
        client: Any = None,
        on_progress: Callable[[Progress], None] | None = None,
        on_step: Callable[[int], None] | None = None,
    ) -> Progress:
        """Learn until the sources end, `stop` is called, or SIGINT or SIGTERM arrives; then save.

        If a source fails, what was learned is saved before its error is raised. `client` is a
        `dask.distributed.Client` whose workers do the learning. `on_progress` is called twice a
        second, and `on_step` with the model's token count after every chunk.
        """
        trainer = trainer_of(self.model)
        feeder: Feeder
        if client is None:
            feeder = Feeder(trainer, sources, skip_bad, max_bad)
        else:
            feeder = ClusterFeeder(trainer, sources, skip_bad, max_bad, client)
        with self._stopped_by_signals(), feeder:
            meter = Meter(trainer, feeder)
            self._save(feeder)  # Fixes the first positions, and finds an unwritable path at once.
            saves = _Schedule(checkpoint_every, checkpoint_tokens, trainer.state.tokens)
            publishes, reports = _Schedule(publish_every), _Schedule(_PROGRESS_SECONDS)
            try:
                if publish is not None:
                    self.model.publish(publish)
                while not self._stopping and feeder.step():
                    if on_step is not None:
                        on_step(trainer.state.tokens)
                    if saves.is_due(trainer.state.tokens):
                        with saves.restarted(), _survived("the checkpoint"):
                            self._save(feeder)
                    if publish is not None and publishes.is_due():
                        with publishes.restarted(), _survived("publishing"):
                            self.model.publish(publish)
                    if on_progress is not None and reports.is_due():
                        with reports.restarted():
                            on_progress(meter.read(self._outputs))
            finally:
                if feeder.is_consistent:
                    self._save(feeder)
            if publish is not None:
                self.model.publish(publish)
            return meter.read(self._outputs, overall=True)

    def _save(self, feeder: Feeder) -> None:
        trainer = trainer_of(self.model)
        present = trainer.state.tokens, trainer.edits, feeder.positions()
        if present != self._on_disk:
            self.model.save(self.path)
            self._on_disk = present
            feeder.saved(present[2])
        self._outputs.saved_at = time.monotonic()

    @contextlib.contextmanager
    def _stopped_by_signals(self) -> Iterator[None]:
        """The handler only sets a flag: an exception could fall between learning and advancing."""
        is_main = threading.current_thread() is threading.main_thread()
        numbers: Sequence[int] = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        before = [signal.signal(number, lambda *_: self.stop()) for number in numbers]
        try:
            yield
        finally:
            self._stopping = False
            for number, handler in zip(numbers, before, strict=True):
                signal.signal(number, handler)


def _resume(path: Path, arguments: dict[str, Any]) -> Word2Vec:
    free = {
        name: value
        for name, value in arguments.items()
        if name in _FREE_TO_CHANGE or callable(value)
    }
    model = Word2Vec.load(path, **free)
    trained = trainer_of(model).settings.as_dict()
    for name, value in Settings(**trained | arguments).as_dict().items():
        if value != trained[name]:
            raise SettingsError(
                f"{path} was trained with {name}={trained[name]!r}, which contradicts {value!r};"
                " leave that out, or start another model"
            )
    return model


@contextlib.contextmanager
def _survived(what: str) -> Iterator[None]:
    """A full disk may be emptied again, and what is in memory is worth keeping until then."""
    try:
        yield
    except OSError as error:
        logger.error("%s failed and will be tried again: %s", what, error)


class _Schedule:
    def __init__(self, seconds: float, tokens: int | None = None, tokens_now: int = 0) -> None:
        self._seconds, self._tokens = seconds, tokens or math.inf
        self._last_time, self._last_tokens, self._tokens_now = (
            time.monotonic(),
            tokens_now,
            tokens_now,
        )

    def is_due(self, tokens: int = 0) -> bool:
        self._tokens_now = tokens
        return (
            tokens - self._last_tokens >= self._tokens
            or time.monotonic() - self._last_time >= self._seconds
        )

    @contextlib.contextmanager
    def restarted(self) -> Iterator[None]:
        """The interval starts once the work is done, so slow work cannot crowd out learning."""
        yield
        self._last_time, self._last_tokens = time.monotonic(), self._tokens_now
