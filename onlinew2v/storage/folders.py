"""A flat folder of files that several processes share, on a disk or in object storage."""

import abc
import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import filelock

from onlinew2v.storage.atomic import remove_drafts, replacing
from onlinew2v.storage.locks import Lock

_UPDATE_SECONDS = 30  # An update takes milliseconds, so its holder has been stopped.


class Stamp(NamedTuple):
    """What changes when a file is written again."""

    size: int
    time: float


class Folder(abc.ABC):
    """Files appear whole or not at all. Every failure is an `OSError`.

    A large file is read and written with a `tag` that names its contents, so that a copy in a
    cache can be trusted. A file without a tag is not cached.
    """

    address: str
    """The same for every spelling of the folder's path."""
    poll_seconds: float
    """How often it is reasonable to look for changes."""

    def __str__(self) -> str:
        return self.address

    @abc.abstractmethod
    def names(self) -> list[str]:
        """The files; none if the folder does not exist."""

    @abc.abstractmethod
    def stamps(self, names: Iterable[str]) -> dict[str, Stamp]:
        """The stamps of those of the files that exist."""

    @abc.abstractmethod
    def read(self, name: str) -> bytes | None:
        """A small file's contents, or `None` if it does not exist."""

    @abc.abstractmethod
    def update(self, name: str, change: Callable[[bytes | None], bytes]) -> None:
        """Rewrite a small file, losing no one else's update. `change` may be called again."""

    @abc.abstractmethod
    def open(self, name: str, tag: str | None) -> BinaryIO:
        """A large file, to read."""

    @abc.abstractmethod
    def writing(self, name: str, tag: str | None) -> contextlib.AbstractContextManager[BinaryIO]:
        """A large file, which appears when the block ends."""

    @abc.abstractmethod
    def delete(self, names: Iterable[str]) -> None:
        """Delete those of the files that exist."""

    @abc.abstractmethod
    def occupy(self, force: bool) -> bool:
        """Become the one publisher, until `vacate` or death. False if there is another.

        With `force`, do not wait to find out whether the other is still alive.
        """

    @abc.abstractmethod
    def vacate(self) -> None:
        """Undo `occupy`."""

    def evict(self, kept_tags: Callable[[str], bool]) -> None:  # noqa: B027
        """Drop the cached copies whose tag is not to be kept."""


class LocalFolder(Folder):
    """A folder on a file system that has working locks."""

    poll_seconds = 0.1

    def __init__(self, path: Path) -> None:
        self.path = path
        self.address = str(path.resolve())
        self._occupancy = Lock(path / ".publisher.lock")

    def __str__(self) -> str:
        return str(self.path)

    def names(self) -> list[str]:
        try:
            return os.listdir(self.path)
        except FileNotFoundError:
            return []

    def stamps(self, names: Iterable[str]) -> dict[str, Stamp]:
        stamps = {}
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                status = os.stat(os.path.join(self.path, name))
                stamps[name] = Stamp(status.st_size, status.st_mtime)
        return stamps

    def read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except FileNotFoundError:
            return None

    def update(self, name: str, change: Callable[[bytes | None], bytes]) -> None:
        with self._updating():
            before = self.read(name)
            if (after := change(before)) != before:
                with replacing(self.path / name) as file:
                    file.write(after)

    def _updating(self) -> filelock.BaseFileLock:
        return filelock.FileLock(self.path / ".lock", timeout=_UPDATE_SECONDS)

    def open(self, name: str, tag: str | None) -> BinaryIO:
        return (self.path / name).open("rb")

    def writing(self, name: str, tag: str | None) -> contextlib.AbstractContextManager[BinaryIO]:
        return replacing(self.path / name)

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)

    def occupy(self, force: bool) -> bool:
        if self._occupancy.is_held and self._occupancy.path.exists():
            return True
        self._occupancy.release()  # A lock in a folder that was deleted keeps nobody out.
        self.path.mkdir(parents=True, exist_ok=True)
        if not self._occupancy.acquire():
            return False
        with self._updating():
            remove_drafts(self.path)
        return True

    def vacate(self) -> None:
        self._occupancy.release()
