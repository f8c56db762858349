"""Decide whether a file that no pattern matches is a rotation of a log.

Content decides wherever it can. But a log that is rotated twice between two looks leaves a file of
which no byte was ever seen, and for that one the name is the only evidence there is.
"""

import contextlib
import os

from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.sources.files.identity.bookmarks import Bookmark, Ledger
from onlinew2v.stream.sources.files.identity.content import UNREADABLE, Content, signature_at
from onlinew2v.stream.sources.files.identity.recognition import Match
from onlinew2v.stream.sources.files.logs import FINGERPRINT_BYTES, Logs, Stamp, fingerprint
from onlinew2v.stream.sources.files.stamps import unstamped
from onlinew2v.stream.sources.health import Health


class Rotations:
    """The judge for one look. Its two verdicts are the path of a sibling's log, or None."""

    def __init__(self, logs: Logs, ledger: Ledger, health: Health) -> None:
        self._logs, self._ledger, self._health = logs, ledger, health
        self._found: set[Bookmark] = set()
        self._unstamped_shapes: set[tuple[str, str]] = set()

    def by_content(self, content: Content, match: Match, mover: Bookmark | None) -> str | None:
        """The log whose missing content a sibling holds. `mover` is a missing file in its inode."""
        for bookmark in [mover] if mover else reversed(match.relatives):
            log = self._logs.followed.get(bookmark.log)
            if log is None or bookmark not in self._ledger.missing:
                continue
            # A stranger only has the same banner, unless it is the copy that copytruncate made.
            awaits_copy = bookmark.was_emptied and bookmark not in self._found
            is_copy = awaits_copy and not (match.original or bookmark.is_blank)
            is_strange = log.is_stranger(content) and not is_copy
            may_be_older = log.older and bookmark.prefix.offset < FINGERPRINT_BYTES
            if mover or not (is_strange or (may_be_older and fingerprint(content) in log.older)):
                shape = self._logs.shape_under(bookmark.log, content.path)
                if bookmark.was_emptied or not match.original:
                    log.note_shape(shape)
                if self._logs.stamp_of(content.path) is None:
                    self._unstamped_shapes.add((bookmark.log, shape))
                self._found.update(match.held)
                return bookmark.log
        return None

    def by_name(self, content: Content, match: Match) -> str | None:
        """The log that a sibling with unknown content was rotated from, as far as names can say."""
        stamp = self._logs.stamp_of(content.path)
        if stamp and self._may_be_new_rotation(stamp, content):
            log = self._logs.followed[stamp.log]
            is_appended = stamp.is_appended and not stamp.is_in_subfolder
            if is_appended or stamp.shape in log.shapes or self._is_first(stamp, content, match):
                log.note_shape(stamp.shape)
                return stamp.log
            if not (stamp.is_in_subfolder or match.covers(content)):
                self._pass_over(content, stamp.log)
        elif not stamp and not match.covers(content):
            self._report_lookalike(content)
        self._note_twin(content, match)
        return None

    def _may_be_new_rotation(self, stamp: Stamp, content: Content) -> bool:
        log = self._logs.followed[stamp.log]
        if stamp.is_in_subfolder and content.signature.modified < log.since:
            return False
        if log.is_stranger(content) and not stamp.is_appended:
            return False
        return fingerprint(content) not in log.older

    def _is_first(self, stamp: Stamp, content: Content, match: Match) -> bool:
        """Whether the log has turned over, and nothing yet shows how its rotations are named."""
        log, own = self._logs.followed[stamp.log], self._ledger.present.get(stamp.log)
        if log.shapes or stamp.is_in_subfolder:
            return False
        folder, name = os.path.split(content.path)
        if any(os.path.join(folder, each.name) in log.strangers for each in unstamped(name)):
            return False
        if log.has_turned or own is None or self._is_replaced(own):
            return True
        # A log with at most a banner may have been filled, copied and emptied without a trace.
        is_bare = own.is_blank or own in match.held
        return is_bare and signature_at(own.path) != own.signature and content.is_compressed

    def _is_replaced(self, own: Bookmark) -> bool:
        """Whether a log is no longer the file that it was, though that has not been noted yet."""
        with contextlib.suppress(*UNREADABLE), Content(own.path, RecordFormat()) as content:
            return not own.is_same_file(content) or content.signature.size < own.signature.size
        return True

    def _note_twin(self, content: Content, match: Match) -> None:
        """Remember a sibling that begins like a log which is still there."""
        for bookmark in match.relatives:
            log = self._logs.followed.get(bookmark.path)
            is_unchanged = signature_at(bookmark.path) == bookmark.signature
            if log and is_unchanged and not content.is_compressed:
                log.mark_stranger(content)

    def _report_lookalike(self, content: Content) -> None:
        """Report a sibling whose name has no stamp, but is like that of a rotation just found."""
        is_passing = content.path.endswith(".tmp")  # It is judged under its final name.
        for path, shape in () if is_passing else self._unstamped_shapes:
            log = self._logs.followed[path]
            is_new = content.signature.modified >= log.since and not log.is_stranger(content)
            if is_new and self._logs.shape_under(path, content.path) == shape:
                self._pass_over(content, path)
                return

    def _pass_over(self, content: Content, log: str) -> None:
        self._logs.followed[log].mark_stranger(content)
        self._health.pass_over_file(
            f"{content.path} is named like a rotation of {log}, but nothing shows that it is one,"
            " so it is passed over; name it as a source to learn it"
        )
