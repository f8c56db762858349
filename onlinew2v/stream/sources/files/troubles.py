"""Files that cannot be read now: whom to tell, and when to try them again."""

import contextlib
import logging
import math
import os
import time

from onlinew2v.errors import SourceError
from onlinew2v.storage.container import is_container
from onlinew2v.stream.records.ending import PAUSE_SECONDS
from onlinew2v.stream.sources.files.cursor import REST_SECONDS, Cursor
from onlinew2v.stream.sources.files.identity.content import Content, Signature
from onlinew2v.stream.sources.files.listing import Listing
from onlinew2v.stream.sources.health import Health
from onlinew2v.vectors.published.manifest import MANIFEST, begins_a_manifest

logger = logging.getLogger("onlinew2v")

_RETRY_SECONDS = 30.0
# A file that must be read from its start whenever it grows gets at most a tenth of the time.
_COSTLY_SECONDS, _REST_PER_READING = 0.05, 10


def is_our_own(path: str) -> bool:
    """Whether a file is a checkpoint, or part of a published folder."""
    with contextlib.suppress(OSError):
        if os.path.basename(path) != MANIFEST:
            return is_container(path)
        with open(path, "rb") as file:
            return begins_a_manifest(file.read(100))
    return False


class Troubles:
    """Each trouble is reported once in a run.

    Attributes
    ----------
    is_disturbed
        Files were moving during the last look, so another may find more.
    """

    def __init__(self, health: Health, follows: bool) -> None:
        self._health, self.follows, self.is_disturbed = health, follows, False
        self._error: SourceError | None = None
        self._put_off: dict[str, tuple[Signature, float]] = {}
        self._resting_until: dict[str, float] = {}
        self._waiting_until = self._look_started = 0.0
        self._told: dict[str, str] = {}
        self._failing: set[str] = set()
        self._absent_since: dict[str, float] = {}

    def raise_error(self) -> None:
        """End the run if it must end. By now all that could be learned has been."""
        if self._error:
            raise self._error

    def put_off(self, path: str, signature: Signature, seconds: float = math.inf) -> None:
        """Leave a file alone until it changes, or for so long."""
        self._put_off[path] = signature, time.monotonic() + seconds

    def wait_for(self, content: Content, seconds: float) -> None:
        """Put off an archive that is being written, and that may hold what is missing."""
        self.put_off(content.path, content.signature, seconds)
        self._waiting_until = max(self._waiting_until, time.monotonic() + seconds)

    def note_cost(self, path: str, seconds: float) -> None:
        """Rest a file that took long to read from its start, even if it changes."""
        if self.follows and seconds > _COSTLY_SECONDS:
            self._resting_until[path] = time.monotonic() + _REST_PER_READING * seconds

    def is_put_off(self, path: str, signature: Signature) -> bool:
        """Whether to leave a file alone in this look."""
        now, (then, until) = time.monotonic(), self._put_off.get(path, (None, 0.0))
        if then == signature and now < until:
            return True
        if now < (until := self._resting_until.get(path, 0.0)):
            self._waiting_until = max(self._waiting_until, until)
        return now < until

    def is_waiting(self) -> bool:
        """Whether missing content may yet turn up in a file that was put off."""
        return self._look_started < self._waiting_until

    def forget_absent(self, listing: Listing) -> None:
        """Keep no memory of files that have gone."""
        for memory in (self._put_off, self._resting_until, self._told):
            for path in [path for path in memory if path not in listing.files]:
                if not os.path.exists(path):
                    del memory[path]

    def begin_look(self, listing: Listing) -> None:
        """Report the folders that cannot be listed, and the names that have been absent a while."""
        now = self._look_started = time.monotonic()
        self.is_disturbed = False
        self._absent_since = {name: self._absent_since.get(name, now) for name in listing.absent}
        failures = listing.failures | {
            name: "it is not there"
            for name, since in self._absent_since.items()
            if self.follows and now - since > PAUSE_SECONDS
        }
        for name in self._failing - failures.keys():
            self._health.recover(name)
        for name, cause in failures.items():
            self._health.fail(name, cause)
        self._failing = set(failures)

    def cannot_read(
        self, path: str, signature: Signature, error: Exception, is_named: bool
    ) -> None:
        """Pass over a file, or end the run if that cannot be what the user wants."""
        may_pass = isinstance(error, OSError)
        self.put_off(path, signature, _RETRY_SECONDS if may_pass else math.inf)
        message = str(error)
        if isinstance(error, OSError | UnicodeError):
            message = f"{path} cannot be read: {getattr(error, 'strerror', None) or error}"
        if not is_named and is_our_own(path):
            return
        lacks_column = isinstance(error, SourceError)
        if (is_named and not may_pass) if self.follows else (is_named or lacks_column):
            self._error = self._error or SourceError(message)
        elif self._is_news(path, message):
            self._health.pass_over_file(f"passed over: {message}")

    def note_rest(self, cursor: Cursor, is_named: bool) -> None:
        """Deal with what is left at a file's end: damage, or an unfinished record."""
        content, bookmark = cursor.content, cursor.bookmark
        path, quiet = content.path, cursor.quiet_seconds()
        waits = [limit - quiet + 0.01 for limit in (PAUSE_SECONDS, REST_SECONDS) if limit >= quiet]
        self.put_off(path, content.signature, min(waits, default=math.inf))
        if not content.damage:
            if not (self.follows and waits) and self._is_news(path, "unfinished"):
                place = f"{path}, line {bookmark.lines + 1}"
                logger.warning("%s: the last record is unfinished, and waits for its end", place)
        elif self.follows and quiet <= PAUSE_SECONDS:
            self.wait_for(content, waits[0])
        elif is_named and not self.follows:
            self._error = self._error or SourceError(content.damage)
        elif not bookmark.is_echo and self._is_news(path, content.damage):
            self._health.lose(f"{content.damage}. Its first {bookmark.lines:,} lines are learned")

    def _is_news(self, path: str, trouble: str) -> bool:
        is_news, self._told[path] = self._told.get(path) != trouble, trouble
        return is_news
