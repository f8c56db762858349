"""What the run loop asks of a source."""

import abc
from collections.abc import Sequence
from typing import Any

from onlinew2v.errors import SettingsError
from onlinew2v.stream.records.formats import RecordFormat


class Source(abc.ABC):
    """A stream of records that can resume from a position.

    The loop calls `start`, and then `read` and `advance` in turns. `position` is saved in the same
    file as the model, which is what makes every record count exactly once.
    """

    name: str = "custom"
    """The key of this source's position in a checkpoint."""
    live: bool = False
    """A live source has no end, and its bad records are skipped rather than fatal."""
    format: RecordFormat = RecordFormat()
    """How to read records that are bytes."""

    @abc.abstractmethod
    def start(self, position: Any) -> None:
        """Get ready to go on from a saved position, or from the beginning if it is `None`."""

    @abc.abstractmethod
    def read(self) -> Sequence[Any] | None:
        """The next records: sentences or bytes. Empty if there are none yet, `None` at the end.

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

    def saved(self, position: Any) -> None:  # noqa: B027
        """A checkpoint that holds this position is on disk."""

    def lag(self) -> int | None:
        """How much is waiting, in the source's own unit, if that is known."""
        return None

    def close(self) -> None:  # noqa: B027
        """Release what `start` acquired."""

    def parts(self) -> list[str]:
        """Names of the pieces that different machines can read side by side."""
        raise SettingsError(f"{self.name} cannot be shared out over a cluster; files and Kafka can")

    def restricted(self, parts: Sequence[str]) -> "Source":
        """A new, picklable source that reads only these parts."""
        raise NotImplementedError
