"""What the run loop asks of a source."""

import abc
import functools
from collections.abc import Callable, Sequence
from typing import Any

from onlinew2v.storage.atomic import StrPath
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.sources.health import Health

Prepare = Callable[[Sequence[Any]], Sequence[Any]]


class Source(abc.ABC):
    """A stream of records that can resume from a position.

    The loop calls `start`, and then `read` and `advance` in turns. `position` is saved in the same
    file as the model, which is what makes every record count exactly once. A record is a
    sentence, bytes to be read in `format`, or an event such as a dict, from which `format` takes
    its fields.

    Examples
    --------
    >>> import tempfile
    >>> from onlinew2v.stream import RecordFormat, Session, Source
    >>> class Rows(Source):
    ...     def __init__(self, rows, format):
    ...         self.rows, self.format = rows, format
    ...     def start(self, position):
    ...         self.done = position or 0
    ...     def read(self):
    ...         return self.rows[self.done : self.done + 1000] or None
    ...     def advance(self, count):
    ...         self.done += count
    ...     def position(self):
    ...         return self.done
    >>> rows = [{"user": 1, "sku": "A-1"}, {"user": 2, "sku": "B-2"}, {"user": 1, "sku": "C-3"}]
    >>> with tempfile.TemporaryDirectory() as folder, Session(f"{folder}/m.w2v") as session:
    ...     session.learn(Rows(rows, RecordFormat(field="sku", group_by="user"))).new_tokens
    3
    """

    name: str = "custom"
    """The key of this source's position in a checkpoint."""
    live: bool = False
    """A live source has no end, and its bad records are skipped rather than fatal."""
    format: RecordFormat = RecordFormat()
    """How to read, filter and group the records."""
    unit: str = "records"
    """What `lag` and `Health.lost` count: "records" or "bytes"."""

    @functools.cached_property
    def health(self) -> Health:
        """Where the source reports outages and losses."""
        return Health()

    @abc.abstractmethod
    def start(self, position: Any) -> None:
        """Get ready to go on from a saved position, or from the beginning if it is `None`."""

    @abc.abstractmethod
    def read(self) -> Sequence[Any] | None:
        """The next records. Empty if there are none yet, `None` at the end.

        Return within a second or so, or checkpoints and shutdown will have to wait.
        """

    @abc.abstractmethod
    def advance(self, count: int) -> None:
        """The last `read`'s first `count` records are done. If that is not all, the run ends."""

    @abc.abstractmethod
    def position(self) -> Any:
        """The place after the last record that is done, as a fresh value that msgpack can pack."""

    def locate(self, index: int) -> str:
        """Where a record of the last `read` is, for a message."""
        return f"{self.name}, record {index + 1} after position {self.position()!r}"

    def message_keys(self) -> list[bytes | None] | None:
        """The key of each record of the last `read`, if records have keys."""
        return None

    def message_times(self) -> list[int] | None:
        """The time of each record of the last `read`, if the source knows it."""
        return None

    def is_behind(self) -> bool | None:
        """Whether a backlog is waiting. With `None`, an empty `read` says that there is none."""
        return None

    def prepare_with(self, prepare: Prepare | None) -> None:  # noqa: B027
        """Called before `start`, with a function if the model has several workers.

        A source that reads ahead on a thread of its own can call `prepare(records)` there, and
        later return the result from `read`. Those records are then decoded off the loop's thread.
        """

    def ignore(self, *paths: StrPath) -> None:  # noqa: B027
        """These files and folders are the trainer's own, and must not be learned."""

    def saved(self, position: Any) -> None:  # noqa: B027
        """A checkpoint that holds this position is on disk."""

    def lag(self) -> int | None:
        """How much is waiting, in the source's `unit`, if that is known."""
        return None

    def close(self) -> None:  # noqa: B027
        """Release what `start` acquired."""


class PartitionedSource(Source):
    """A source whose parts the workers of a cluster can read side by side.

    Its position is made of dicts, nested to any depth, in which each part changes only entries
    of its own. The cluster unites the workers' positions entry by entry.
    """

    @abc.abstractmethod
    def parts(self) -> list[str]:
        """The names of the parts. This is called after `start`, before each round."""

    @abc.abstractmethod
    def restricted(self, parts: Sequence[str]) -> PartitionedSource:
        """A new, picklable source with a `health` of its own, which reads only these parts."""
