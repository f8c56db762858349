"""Follow a published folder in the background."""

import logging
import os
import threading
import time
import weakref
from typing import Any

from onlinew2v.errors import FormatError
from onlinew2v.storage.addresses import open_folder
from onlinew2v.storage.atomic import StrPath
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.published.follower import Follower

logger = logging.getLogger("onlinew2v")

_RETRY_SECONDS = 0.5  # A damaged snapshot is read again at each try.


class Watcher:
    """Keeps `current` at the live version. A request reads it once, and so sees one version.

    It has a thread and not a task of the application's lifespan, because Starlette runs no lifespan
    for an application that is mounted in another.
    """

    def __init__(self, directory: StrPath, version: int | None, mapped: bool) -> None:
        self.current: WordVectors | None = None
        self.error: str | None = None
        self.failures = 0
        self._folder, self._version, self._mapped = open_folder(directory), version, mapped
        self._follower: Follower | None = None
        self._shown: object = None
        self._running: tuple[int, threading.Event] | None = None
        if version is not None:  # A version that is not there will not come.
            self._follower = Follower(self._folder, version, None, mapped)
        self._look()
        self.start()

    def start(self) -> None:
        """Start following, unless this process does so already. A fork leaves the thread behind."""
        if self._running is None or self._running[0] != os.getpid():
            self._running = os.getpid(), threading.Event()
            arguments = weakref.ref(self), self._running[1], self._folder.poll_seconds
            threading.Thread(target=self._follow, args=arguments, daemon=True).start()

    def stop(self) -> None:
        """Stop following, until `start`."""
        if self._running is not None:
            self._running[1].set()
        self._running = None

    @staticmethod
    def _follow(reference: weakref.ref[Watcher], stopped: threading.Event, pause: float) -> None:
        """The reference is weak, so that the thread ends when the application is dropped."""
        has_failed = False
        while not stopped.wait(_RETRY_SECONDS if has_failed else pause):
            if (watcher := reference()) is None:
                return
            has_failed = not watcher._look()
            del watcher

    def _look(self) -> bool:
        error = None
        try:
            if self._follower is None:
                self._follower = Follower(self._folder, None, None, self._mapped)
            self._follower.move_to(self._version)
        except (FormatError, OSError) as failure:
            error = str(failure)
        except Exception as failure:  # Whatever it is, the thread must live, and it must show.
            error = f"{type(failure).__name__}: {failure}"
        if self._follower is not None and self._follower.snapshot is not self._shown:
            self._shown = self._follower.snapshot
            self.current = WordVectors(self._follower.snapshot)
        self._report(error)
        return error is None

    def _report(self, error: str | None) -> None:
        if error is not None and self.current is not None:
            self.failures += 1
        if error is not None and error != self.error:
            if self.current is None:
                logger.warning("%s; waiting", error)
            else:
                logger.error("%s; still serving version %s", error, self.current.version)
        self.error = error

    @property
    def is_ready(self) -> bool:
        """A trainer's first version has no words, and is of no use to a client."""
        return self.current is not None and len(self.current) > 0

    def describe(self, wv: WordVectors) -> dict[str, Any]:
        """What `/version` says about these vectors and their folder."""
        assert self._follower is not None
        manifest = self._follower.manifest
        return {
            "version": wv.version,
            "words": len(wv),
            "vector_size": wv.vector_size,
            "age_seconds": round(max(time.time() - (wv.published_at or 0), 0), 3),
            "newest_version": manifest.newest,
            "rolled_back": manifest.is_rolled_back,
            "held_versions": manifest.held_count,
        }
