"""Look at every file of a source, and read those that have changed."""

import logging
import os
import time
from collections.abc import Callable
from typing import Any

from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.sources.files import version_1
from onlinew2v.stream.sources.files.identity.bookmarks import Bookmark, Ledger, family_of
from onlinew2v.stream.sources.files.identity.content import Content, Signature, signature_at
from onlinew2v.stream.sources.files.listing import Listing, Patterns
from onlinew2v.stream.sources.files.logs import Logs
from onlinew2v.stream.sources.files.reader import Reader, Work
from onlinew2v.stream.sources.files.sharing import Share
from onlinew2v.stream.sources.files.siblings import Siblings
from onlinew2v.stream.sources.files.stamps import unstamped
from onlinew2v.stream.sources.files.troubles import Troubles
from onlinew2v.stream.sources.health import Health

logger = logging.getLogger("onlinew2v")

# How long a follower looks for a missing file, and how long while an archive is being written.
SEARCH_SECONDS, _LONGEST_SEARCH_SECONDS = 2.0, 600.0
# Subfolders are also deleted for good, so their files are not remembered for ever.
_LONGEST_ABSENCE_SECONDS = 24 * 3600


class Scanner:
    """All that a started `FileSource` knows."""

    def __init__(
        self,
        position: Any,
        patterns: Patterns,
        format: RecordFormat,
        follows: bool,
        share: Share | None,
        health: Health,
    ) -> None:
        if position and version_1.is_version_1(position):
            self._ledger, logs = version_1.upgraded(position, format)
        else:
            self._ledger = Ledger.restored(position or {})
            logs = Logs.restored((position or {}).get("logs", {}))
        self._patterns, self._logs = patterns, Logs(logs, patterns, format)
        self.troubles = Troubles(health, follows)
        self.reader = Reader(self._ledger, format, share, self.troubles)
        self._siblings = Siblings(self._logs, self.reader, health)
        # In a cluster every worker sees every loss, and one of them reports it.
        self._told_of_losses = health if share is None or share.is_steward else None
        self._backlog: dict[str, int] = {}
        self._copies: list[tuple[str, str]] = []
        self._turned_at: float | None = time.monotonic()
        self._uncovered = self._set_uncovered_aside()

    def _set_uncovered_aside(self) -> set[str]:
        """The files of earlier runs that this one does not cover. Those that went are given up."""
        uncovered = set()
        for bookmark in self._ledger:
            if pattern := self._patterns.covering(bookmark.path):
                self._logs.known_patterns.add(pattern)
            elif bookmark.log not in self._logs.followed and self._ledger.is_present(bookmark):
                if os.path.exists(bookmark.path):
                    uncovered.add(bookmark.path)
                else:
                    self._ledger.give_up([bookmark])
        return uncovered

    def position(self) -> dict[str, Any]:
        """See `Source.position`."""
        return self._ledger.stored() | {"logs": self._logs.stored()}

    def lag(self) -> int:
        """The bytes that are known to be waiting."""
        cursor = self.reader.cursor
        return sum(self._backlog.values()) + (cursor.unread_bytes() if cursor else 0)

    def is_untaught(self) -> bool:
        """Whether nothing has been learned from any file."""
        return all(bookmark.is_blank and not bookmark.samples for bookmark in self._ledger)

    def unknown_patterns(self, listing: Listing) -> list[str]:
        """Those that match no file, and never did."""
        known = self._logs.known_patterns
        return [given for pattern, given in listing.unmatched.items() if pattern not in known]

    def meet(self, listing: Listing) -> None:
        """Note the logs of a listing, and the rotations that they have by now."""
        self.reader.listing = listing
        self._logs.meet(listing, self._ledger)

    def scan(self, listing: Listing) -> Work:
        """Read all that is new.

        Files that go on from their own bookmarks come first. That shows which content is missing,
        and moves bookmarks past any banner before other files are compared with them.
        """
        self.troubles.begin_look(listing)
        self.meet(listing)
        self._take_back_returned()
        files = self._followed_files(listing)
        self._detach_vanished(files, listing)
        due = {path: it for path, it in files.items() if self.reader.is_due(path, it)}
        due = {path: due[path] for path in _in_order(due, listing)}
        self._note_waiting(due, listing)
        for path, signature in due.items():
            own = self._ledger.present.get(path)
            if own and (own.generation or own.samples or not own.is_blank):
                yield from self._visit(path, signature, self._continue)
        unknown = {path: it for path, it in due.items() if self._ledger.is_blank_at(path)}
        logs = unknown.keys() & self._logs.followed.keys()
        matched = logs | (unknown.keys() & listing.files.keys())
        yield from self._siblings.read({path: unknown[path] for path in unknown.keys() - matched})
        has_inode = self.reader.missing.has_inode
        for path in sorted(unknown, key=lambda path: not has_inode(unknown[path].inode)):
            if path in matched and self.reader.is_due(path, unknown[path]):
                yield from self._visit(path, unknown[path], self._start)
        if logs:  # A log that has just begun may have twins.
            self._siblings.reconsider()
            yield from self._siblings.read({})
        self._end_look(listing)

    def _visit(self, path: str, signature: Signature, read: Callable[[Content], Work]) -> Work:
        self._backlog.pop(path, None)
        return self.reader.visit(path, signature, read, is_wanted=True)

    def _followed_files(self, listing: Listing) -> dict[str, Signature]:
        """The matched files, the rotations that were found, and the former targets of links."""
        files, present, logs = dict(listing.files), self._ledger.present, self._logs.followed
        self._uncovered = {
            path
            for path in self._uncovered - files.keys()
            if path in present and present[path].log not in logs
        }
        for path in ((present.keys() - self._uncovered) | logs.keys()) - files.keys():
            if not self._patterns.is_excluded(path) and (signature := signature_at(path)):
                files[path] = signature
        return files

    def _detach_vanished(self, files: dict[str, Signature], listing: Listing) -> None:
        unseen = tuple(listing.failures)
        for path, bookmark in list(self._ledger.present.items()):
            if (signature := files.get(path)) is None:
                if path not in self._uncovered and not path.startswith(unseen):
                    self._detach(bookmark)
            elif signature.inode != bookmark.signature.inode and not bookmark.samples:
                self._detach(bookmark)
            elif signature.size < bookmark.signature.size and bookmark.is_blank:
                bookmark.was_emptied = True  # No content of its own could show that.
                self._detach(bookmark)

    def _take_back_returned(self) -> None:
        """Stop looking for the files that are where they were, as when their folder returns."""
        for bookmark in list(self._ledger.missing)[::-1]:
            signature = signature_at(bookmark.path)
            is_back = signature is not None and signature.inode == bookmark.signature.inode
            if is_back and not bookmark.was_emptied and bookmark.path not in self._ledger.present:
                self._ledger.drop(bookmark)
                self._ledger.present[bookmark.path] = bookmark

    def _detach(self, bookmark: Bookmark) -> None:
        self._ledger.detach(bookmark)
        self.reader.missing.add(bookmark)
        self._siblings.reconsider()
        self.troubles.is_disturbed = True
        if log := self._logs.followed.get(bookmark.path):
            log.has_turned, self._turned_at = True, time.monotonic()

    def _note_waiting(self, due: dict[str, Signature], listing: Listing) -> None:
        """A new file gets an empty bookmark at once, so that it cannot vanish unnoticed."""
        for path, signature in due.items():
            own = self._ledger.present.get(path)
            self._backlog[path] = max(signature.size - (own.prefix.offset if own else 0), 0)
            if own is None and path in listing.files:
                blank = Bookmark(path, path, signature, family_of(signature), extent=signature.size)
                self._ledger.present[path] = blank

    def _continue(self, content: Content) -> Work:
        own = self._ledger.present[content.path]
        if not (own.samples or own.is_same_file(content)):
            self._detach(own)
        elif self.reader.holds(content, own):
            is_rotated = own.is_rotated or content.path not in self.reader.listing.files
            yield from self.reader.read(
                content, self.reader.match(content, own), own.log, is_rotated
            )
        elif self._ledger.is_present(own) and (own.samples or not own.is_blank):
            own.was_emptied = own.is_same_file(content)
            self._detach(own)

    def _start(self, content: Content) -> Work:
        """Read a matched file that has no bookmark of its own to go on from."""
        path, listing = content.path, self.reader.listing
        match = self.reader.match(content)
        former = next((each for each in match.held[::-1] if each in self._ledger.missing), None)
        is_moved = former is not None and former.path != path and path not in listing.named
        log = former.log if former and path not in self._logs.followed else path
        self.reader.missing.explain_blank(content, match, None)
        if not former and match.covers(content):
            self._copies.append((path, match.relatives[-1].path))
        yield from self.reader.read(content, match, log, is_moved or path not in listing.files)
        self.reader.drop_found(content, match)

    def _end_look(self, listing: Listing) -> None:
        self._backlog.clear()
        if copies := [(copy, original) for copy, original in self._copies if copy != original]:
            more = f"; nor are {len(copies) - 1:,} more copies" if copies[1:] else ""
            logger.info("%s repeats %s, and is not learned again%s", *copies[0], more)
        self._copies.clear()
        if self.reader.new_files:
            self._ledger.age(self.reader.new_files, self._is_spared)
            self.reader.missing.new_files += self.reader.new_files
            self.reader.new_files = 0
            self._logs.prune(listing, self._ledger)
            self.troubles.forget_absent(listing)

    def _is_spared(self, bookmark: Bookmark) -> bool:
        """Whether a file that has gone may only be in a folder that is not mounted."""
        is_recent = time.time() - bookmark.gone_at < _LONGEST_ABSENCE_SECONDS
        return self._patterns.is_away(bookmark.path, counts_subfolders=is_recent)

    def settle(self, is_last: bool) -> None:
        """Give up on the files that have been missing long enough; at the end, on all of them."""
        is_waiting = self.troubles.is_waiting()
        seconds = 0 if is_last else _LONGEST_SEARCH_SECONDS if is_waiting else SEARCH_SECONDS
        self.reader.missing.settle(seconds, self.reader.listing, self._told_of_losses)
        is_over = self._turned_at is not None and time.monotonic() - self._turned_at >= seconds
        if is_over and not (is_last and is_waiting):
            self._turned_at = None
            for log in self._logs.followed.values():
                log.has_turned = False


def _in_order(files: dict[str, Signature], listing: Listing) -> list[str]:
    """By name, but with a log's rotations before it, the oldest first."""

    def order(path: str) -> tuple[str, bool, int, str]:
        folder, name = os.path.split(path)
        logs = (os.path.join(folder, each.name) for each in reversed(unstamped(name)))
        log = next((log for log in logs if log in listing.files), path)
        return log, log == path, files[path].modified, path

    return sorted(files, key=order)
