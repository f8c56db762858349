"""The run loop: one trainer, one checkpoint file, any sources."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from onlinew2v.engine.publishing.publisher import Gate, Publisher
from onlinew2v.errors import FormatError, ModelInUseError, SettingsError
from onlinew2v.model import Word2Vec, outlets_of, trainer_of
from onlinew2v.settings import MUTABLE
from onlinew2v.storage.atomic import StrPath, local_path, remove_drafts
from onlinew2v.storage.folders import LocalFolder
from onlinew2v.storage.locks import Lock
from onlinew2v.stream.answering import answer_requests
from onlinew2v.stream.cluster import ClusterFeeder
from onlinew2v.stream.feeder import DEFAULT_MAX_BAD, Feeder
from onlinew2v.stream.progress import Meter, Outputs, Progress
from onlinew2v.stream.sources.base import Source
from onlinew2v.stream.timing import Schedule, stopped_by_signals
from onlinew2v.vectors.published.retention import Retention

logger = logging.getLogger("onlinew2v")

_PROGRESS_SECONDS = 0.5
_REQUEST_SECONDS = 0.3


class Session:
    """Holds the model at `path` against other trainers, resuming it if the file exists.

    Leaving the `with` block without an error saves whatever has changed.

    Parameters
    ----------
    path
        The checkpoint; resumed if it exists.
    warm_start
        Start a new model from these vectors, as `Word2Vec.from_vectors` does.
    **arguments
        `Word2Vec`'s. A resumed model takes on those that can change, and must agree with the rest.

    Attributes
    ----------
    model
        The `Word2Vec`. Any thread may query it meanwhile.
    resumed
        Whether the file existed.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from onlinew2v.stream import FileSource, Session
    >>> folder = tempfile.TemporaryDirectory()
    >>> text = pathlib.Path(folder.name, "text.txt")
    >>> _ = text.write_text("one line of text\\n")
    >>> for run in range(2):
    ...     with Session(f"{folder.name}/model.w2v") as session:
    ...         session.learn(FileSource(text)).new_tokens
    4
    0
    >>> folder.cleanup()
    """

    def __init__(self, path: StrPath, *, warm_start: Any = None, **arguments: Any) -> None:
        self.path = local_path(path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = Lock.of_checkpoint(self.path)
        self._stopping = False
        self._feeder: Feeder | None = None
        self._outputs = Outputs(saved_at=time.monotonic())
        self._hold()
        try:
            remove_drafts(self.path.parent, self.path.name)
            self.resumed = self.path.exists()
            if self.resumed:
                fixed = {n: v for n, v in arguments.items() if n not in (*MUTABLE, "pretrained")}
                self.model = Word2Vec.load(self.path, **fixed)
            elif warm_start is not None:
                self.model = Word2Vec.from_vectors(warm_start, **arguments)
            else:
                self.model = Word2Vec(**arguments)
            outlets_of(self.model).checkpoint_lock = self._lock
            self._saved_state = self._state()
            if self.resumed:
                self._change_settings(arguments)
                answer_requests(self.model, self.path, self._save)
        except BaseException:
            self._lock.release()
            raise

    def _hold(self) -> None:
        if not self._lock.acquire():
            raise ModelInUseError(f"another trainer is using {self.path}")

    def _change_settings(self, arguments: dict[str, Any]) -> None:
        for name in MUTABLE:
            if name in arguments and arguments[name] != (before := getattr(self.model, name)):
                setattr(self.model, name, arguments[name])
                logger.info("`%s` changes from %r to %r", name, before, arguments[name])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self.close()
        self._lock.release()

    def close(self) -> None:
        """Save whatever has changed, and let other trainers have the model."""
        try:
            if self._lock.is_held and self._state() != self._saved_state:
                self._save()
        finally:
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
        keep: int = Retention.keep,
        keep_for: float = Retention.keep_for,
        keep_bytes: int | None = Retention.keep_bytes,
        gates: Sequence[Gate] = (),
        replace: bool = False,
        skip_bad: bool = False,
        max_bad: int = DEFAULT_MAX_BAD,
        client: Any = None,
        on_progress: Callable[[Progress], None] | None = None,
        on_step: Callable[[int], None] | None = None,
    ) -> Progress:
        """Learn until the sources end, `stop` is called, or SIGINT or SIGTERM arrives; then save.

        If a source fails, what was learned is saved before its error is raised. A save or a publish
        that fails on the way is logged and tried again. Returns the whole run's `Progress`.

        Parameters
        ----------
        *sources
            Where the records come from.
        checkpoint_every
            Seconds between saves.
        checkpoint_tokens
            Also save after this many tokens.
        publish
            Publish vectors to this folder, or to an address such as s3://bucket/name.
        publish_every
            Seconds between published versions.
        keep, keep_for, keep_bytes, gates, replace
            See `Word2Vec.publish`.
        skip_bad
            Skip and count bad records, as a source that is followed always does.
        max_bad
            Stop after this many bad records in a row. Above the default, it also raises the limits
            for a source's first records and for records of one token.
        client
            A `dask.distributed.Client` whose workers do the learning.
        on_progress
            Called twice a second.
        on_step
            Called with the model's token count after every chunk.
        """
        self._hold()
        retention = Retention(keep, keep_for, keep_bytes)
        if publish is None and (gates or replace):
            raise SettingsError("a gate or `replace` has no effect without `publish`")
        trainer = trainer_of(self.model)
        feeder: Feeder
        if client is None:
            feeder = Feeder(trainer, sources, skip_bad, max_bad)
        else:
            feeder = ClusterFeeder(trainer, sources, skip_bad, max_bad, client)
        self._outputs = Outputs(saved_at=self._outputs.saved_at)
        with self._publisher(publish, replace, sources) as publisher, self._running(feeder):
            meter = Meter(trainer, feeder)
            self._save()  # Fixes the first positions, and finds an unwritable path at once.
            saves = Schedule(checkpoint_every, checkpoint_tokens, trainer.state.tokens)
            publishes, reports = Schedule(publish_every), Schedule(_PROGRESS_SECONDS)
            answers = Schedule(_REQUEST_SECONDS)
            try:
                self._publish(publisher, retention, gates, replace)
                while not self._stopping and feeder.step():
                    if on_step is not None:
                        on_step(trainer.state.tokens)
                    if answers.is_due():
                        with answers.restarted(), _survived("forgetting"):
                            answer_requests(self.model, self.path, self._save)
                    if saves.is_due(trainer.state.tokens):
                        with saves.restarted(), _survived("the checkpoint"):
                            self._save()
                    if publishes.is_due():
                        with publishes.restarted(), _survived("publishing"):
                            self._publish(publisher, retention, gates)
                    if on_progress is not None and reports.is_due():
                        with reports.restarted():
                            on_progress(meter.read(self._outputs))
            finally:
                self._save()
            self._publish(publisher, retention, gates)
            return meter.read(self._outputs, overall=True)

    @contextlib.contextmanager
    def _publisher(
        self, directory: StrPath | None, replace: bool, sources: Sequence[Source]
    ) -> Iterator[Publisher | None]:
        """Entered before anything is saved, so that a mistyped path leaves no model behind."""
        outlets = outlets_of(self.model)
        publisher = None if directory is None else outlets.publisher(directory)
        for source in sources:
            source.ignore(self.path)
            if publisher is not None and isinstance(publisher.folder, LocalFolder):
                source.ignore(publisher.folder.path)
        if publisher is None:
            yield None
            return
        with publisher.resident(replace):
            outlets.ledger.checkpoint = str(self.path)
            yield publisher

    @contextlib.contextmanager
    def _running(self, feeder: Feeder) -> Iterator[None]:
        try:
            with stopped_by_signals(self.stop), feeder:
                self._feeder = feeder
                yield
        finally:
            self._stopping = False
            if feeder.is_consistent:  # Otherwise it stays, and keeps the model from being saved.
                self._feeder = None

    def _state(self) -> tuple[Any, ...]:
        """Differs whenever the checkpoint would."""
        trainer = trainer_of(self.model)
        return trainer.state.tokens, trainer.edits, trainer.publishing, trainer.positions.current()

    def _save(self) -> None:
        if self._feeder is not None and not self._feeder.is_consistent:
            return
        state = self._state()
        if state != self._saved_state or not self.path.exists():
            self.model.save(self.path)
            self._saved_state = state
            if self._feeder is not None:
                self._feeder.saved(state[-1])
        self._outputs.saved_at = time.monotonic()

    def _publish(
        self,
        publisher: Publisher | None,
        retention: Retention,
        gates: Sequence[Gate],
        replace: bool = False,
    ) -> None:
        if publisher is not None:
            outputs, held_before = self._outputs, publisher.held_versions
            publisher.publish(retention, gates, replace)
            outputs.published_at = time.monotonic()
            outputs.held_versions += publisher.held_versions - held_before
            outputs.live_version = publisher.manifest.live
            outputs.newest_version = publisher.manifest.newest


@contextlib.contextmanager
def _survived(what: str) -> Iterator[None]:
    """A full disk may be emptied again, and what is in memory is worth keeping until then."""
    try:
        yield
    except (OSError, FormatError) as error:
        logger.error("%s failed and will be tried again: %s", what, error)
