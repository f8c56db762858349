"""Locks between processes, which the system releases however their holder dies."""

import os
from pathlib import Path

import filelock

_PATIENCE_SECONDS = 0.2  # Someone who only asks whether a lock is free holds it for an instant.


class Lock:
    """A lock on a file. A forked child does not inherit it, and may take it like any process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._held: tuple[int, filelock.BaseFileLock] | None = None

    @classmethod
    def of_checkpoint(cls, path: Path) -> Lock:
        """The lock that a trainer holds for as long as it may save to `path`."""
        return cls(path.with_name(f".{path.name}.lock"))

    @property
    def is_held(self) -> bool:
        """Whether this very object holds the lock, in this process."""
        return self._held is not None and self._held[0] == os.getpid()

    def acquire(self) -> bool:
        """Take the lock, unless someone else has it. True if it is now held."""
        if not self.is_held:
            lock = filelock.FileLock(self.path, thread_local=False)
            try:
                lock.acquire(timeout=_PATIENCE_SECONDS)
            except filelock.Timeout:
                return False
            self._held = os.getpid(), lock
        return True

    def release(self) -> None:
        """Give the lock up, if it is held."""
        if self._held is not None and self.is_held:
            self._held[1].release()
        self._held = None

    def is_taken(self) -> bool:
        """Whether someone else holds the lock. Asking creates no file."""
        if self.is_held or not self.path.exists():
            return False
        is_free = self.acquire()
        self.release()
        return not is_free
