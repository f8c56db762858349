"""Find out what became of the files that have left their paths, and report what is lost."""

import collections
import os
import time

from onlinew2v.stream.sources.files.identity.bookmarks import Bookmark, Ledger
from onlinew2v.stream.sources.files.identity.content import Content
from onlinew2v.stream.sources.files.identity.recognition import Match, Recogniser
from onlinew2v.stream.sources.files.listing import Listing
from onlinew2v.stream.sources.health import Health

# A file is taken to be finished if others were seen being written this much later.
_FINISHED_NANOSECONDS = 3600 * 10**9
# However fast files come and go, the search for one ends after this many new ones.
_LONGEST_SEARCH_FILES = 50


class Missing:
    """The missing bookmarks of a ledger, by what the files that turn up are known by."""

    def __init__(self, ledger: Ledger, recogniser: Recogniser) -> None:
        self._ledger, self._recogniser = ledger, recogniser
        self._since: dict[Bookmark, tuple[float, int]] = {}
        self.new_files = 0
        self._by_inode: dict[int, Bookmark] = {}
        # Those of which nothing was learned, by log and by folder.
        self._blank: dict[str, list[Bookmark]] = collections.defaultdict(list)
        for bookmark in ledger.missing:
            self.add(bookmark)

    def add(self, bookmark: Bookmark) -> None:
        """Start to look for a bookmark that has just gone missing."""
        self._since[bookmark] = time.monotonic(), self.new_files
        self._by_inode[bookmark.signature.inode] = bookmark
        if bookmark.is_blank:
            self._blank[bookmark.log].append(bookmark)
            self._blank[os.path.dirname(bookmark.path)].append(bookmark)

    def has_inode(self, inode: int) -> bool:
        """Whether a missing file had this inode."""
        return self._by_inode.get(inode) in self._ledger.missing

    def mover(self, content: Content) -> Bookmark | None:
        """The missing file that this one certainly is, under another name."""
        bookmark = self._by_inode.get(content.signature.inode)
        if bookmark is None or bookmark not in self._ledger.missing:
            return None
        # Without a generation, the inode alone may have been given to a new file.
        is_certain = bookmark.generation or bookmark.signature[:3] == content.signature[:3]
        is_moved = bookmark.is_same_file(content) and bookmark.path != content.path
        return bookmark if is_certain and is_moved else None

    def explain_blank(self, content: Content, match: Match, log: str | None) -> None:
        """Take a new file as what became of a missing one that no content can identify."""
        same = self._by_inode.get(content.signature.inode)
        if same and same.is_blank and same.is_same_file(content) and same.path != content.path:
            self._ledger.drop(same)
            return
        if match.farthest in self._ledger.missing:  # It is what became of another.
            return
        waiting = self._blank.get(log or os.path.dirname(content.path), [])
        while waiting and waiting[-1] not in self._ledger.missing:
            waiting.pop()
        if waiting and (last := waiting[-1]).signature.changed <= content.signature.changed:
            is_copy = content.is_compressed or (last.was_emptied and last.path != content.path)
            if log or is_copy:
                self._ledger.drop(last)

    def settle(self, seconds: float, listing: Listing, health: Health | None) -> None:
        """Give up on the files that have been missing this long, and report to `health`."""
        now, ledger = time.monotonic(), self._ledger
        searches = ((each, *self._since[each]) for each in ledger.missing)
        due = [
            each
            for each, began, new_files in searches
            if now - began >= seconds or self.new_files - new_files >= _LONGEST_SEARCH_FILES
        ]
        if due:
            self._give_up(due, listing, health)
        if len(self._since) > 2 * len(ledger.missing):
            self._forget_settled()

    def _forget_settled(self) -> None:
        since = {each: self._since[each] for each in self._ledger.missing}
        self._by_inode.clear()
        self._blank.clear()
        for bookmark in since:
            self.add(bookmark)
        self._since = since

    def _give_up(self, due: list[Bookmark], listing: Listing, health: Health | None) -> None:
        ledger, newest = self._ledger, self._ledger.newest_write()
        families = collections.defaultdict(list)
        for bookmark in ledger.present.values():
            families[bookmark.family].append(bookmark)
        counted: dict[tuple[str, int], int] = {}  # So that copies which went together count once.
        for bookmark in due:
            family, state = families[bookmark.family], (bookmark.family, bookmark.prefix.digest)
            heir = self._recogniser.continuation_of(bookmark, family)
            accounted = counted.get(state, heir.extent if heir else bookmark.prefix.offset)
            counted[state] = max(accounted, bookmark.extent)
            # The copy that copytruncate makes may lack the last lines that were read.
            has_copy = bookmark.was_emptied and any(each.path != bookmark.path for each in family)
            is_untraced = not (heir or has_copy)
            if health and bookmark.extent > accounted:
                _report_unread(bookmark, bookmark.extent - accounted, health)
            elif health and is_untraced and _may_have_grown(bookmark, listing, newest):
                _report_untraced(bookmark, health)
            if heir:
                ledger.drop(bookmark)
        ledger.give_up([each for each in due if each in ledger.missing])


def _report_unread(bookmark: Bookmark, unread: int, health: Health) -> None:
    health.lose(
        f"{_fate_of(bookmark)} before it was read to its end:"
        f" at least {unread:,} bytes after line {bookmark.lines:,} are lost",
        unread,
    )


def _report_untraced(bookmark: Bookmark, health: Health) -> None:
    message = (
        f"{_fate_of(bookmark)}, and no copy of it was found:"
        f" anything written after line {bookmark.lines:,} is lost"
    )
    if os.path.exists(bookmark.path):
        message += ". What has that name now is learned as a new file"
    health.lose(message)


def _fate_of(bookmark: Bookmark) -> str:
    fate = "emptied" if bookmark.was_emptied else "deleted, replaced or moved away"
    return f"{bookmark.path} was {fate}"


def _may_have_grown(bookmark: Bookmark, listing: Listing, newest: int) -> bool:
    if bookmark.is_rotated:
        return False
    is_recent = newest - bookmark.signature.modified < _FINISHED_NANOSECONDS
    is_a_log = bookmark.path in listing.named or os.path.exists(bookmark.path)
    return is_a_log or (bookmark.has_grown and is_recent)
