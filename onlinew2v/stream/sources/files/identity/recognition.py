"""Find the bookmarks that a file fits, in time that does not grow with their number."""

import collections
import contextlib
import heapq
import itertools
import os
from dataclasses import dataclass, field

from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.sources.files.identity.bookmarks import Bookmark, Ledger
from onlinew2v.stream.sources.files.identity.content import (
    UNREADABLE,
    Content,
    Overwritten,
    signature_at,
)
from onlinew2v.stream.sources.files.identity.prefix import FIRST_RUNG, Hasher, Prefix, steps_from
from onlinew2v.stream.sources.files.stamps import unstamped

# Among files that begin alike, only the latest few are compared with one that may be their copy.
_MOST_COMPARED = 16
# All that was learned of a shorter file may be a banner, which other files have too.
LONGEST_BANNER = 1 << 16


@dataclass
class Match:
    """What a file has in common with those that were learned."""

    held: list[Bookmark] = field(default_factory=list)
    """The bookmarks all of whose bytes the file begins with, the farthest last."""
    original: Bookmark | None = None
    """A bookmark that begins with the whole file, which is then an echo of it."""
    whole: Prefix | None = None
    """The whole file, if there is an `original`."""
    is_complete: bool = False
    """The file is known to end where its bookmark does, so that there is nothing to read."""

    @classmethod
    def with_all_of(cls, bookmark: Bookmark) -> Match:
        """For a file that is a bookmark's content and no more."""
        return cls([bookmark], bookmark if bookmark.is_echo else None, bookmark.prefix, True)

    @property
    def farthest(self) -> Bookmark | None:
        """The bookmark to go on from.

        An echo is none. If it goes on differently from its original, it only had the same banner.
        """
        return next((each for each in reversed(self.held) if not each.is_echo), None)

    def covers(self, content: Content) -> bool:
        """Whether all of the file has been learned."""
        return any(each.prefix.offset >= content.extent for each in self.relatives)

    @property
    def relatives(self) -> list[Bookmark]:
        """All bookmarks that the file fits in either way."""
        return [*self.held, self.original] if self.original else self.held


class Recogniser:
    """An index of a ledger: the tree of its bookmarks' routes.

    Entries are only added, and are checked when they are used. Once many must be out of date,
    the index is built again.
    """

    def __init__(self, ledger: Ledger, format: RecordFormat) -> None:
        self._ledger, self._format = ledger, format
        # By a stop's hash plus the step to the next stop, the bookmarks that take that step.
        self._steps: dict[int, list[Bookmark]] = collections.defaultdict(list)
        self._ends: dict[int, list[Bookmark]] = collections.defaultdict(list)
        self._additions_left = 0

    def add(self, bookmark: Bookmark, since: int = 0) -> None:
        """Index a new bookmark, or one that has advanced from the offset `since`."""
        if self._additions_left and bookmark.prefix.offset > since:
            self._additions_left -= 1
            self._index(bookmark, since)

    def _index(self, bookmark: Bookmark, since: int = 0) -> None:
        for (stop, digest), (following, _) in itertools.pairwise(bookmark.prefix.route()):
            if following > since:
                self._steps[digest + following - stop].append(bookmark)
        self._ends[bookmark.prefix.digest].append(bookmark)

    def _refresh(self) -> None:
        if not self._additions_left:
            self._steps.clear()
            self._ends.clear()
            for bookmark in self._ledger:
                self._index(bookmark)
            self._additions_left = len(self._ledger) + 100

    def match(self, content: Content, own: Bookmark | None = None) -> Match:
        """Compare a file with all bookmarks. `own` is one that it is known to hold."""
        self._refresh()
        match = Match([own] if own else [])
        longer = self._walk(content, own.prefix if own else Prefix(), match.held)
        last = match.held[-1] if match.held else None
        if last and not content.read_at(last.prefix.offset, 1):
            if last.is_echo and all(each.is_echo for each in _ending_with(last, match.held)):
                match.original, match.whole = last, last.prefix
        elif longer:
            base = last.prefix if last else Prefix()
            whole = base.extended_by(base.hasher_in(content), content.pieces(base.offset))
            # Half a line says nothing about a file that is known already.
            if whole.offset and not (own and whole.line_marks == own.prefix.line_marks):
                originals = (each for each in longer if self._begins_with(each, whole, content))
                match.original, match.whole = next(originals, None), whole
        return match

    def continuation_of(self, bookmark: Bookmark, others: list[Bookmark]) -> Bookmark | None:
        """One of some present bookmarks that has all of this one's bytes, if any has."""
        offset, digest = bookmark.prefix.offset, bookmark.prefix.digest
        for other in () if bookmark.is_blank else others[: -_MOST_COMPARED - 1 : -1]:
            is_longer = other.prefix.offset > offset
            theirs = self._hash_in_its_file(other, offset) if is_longer else other.prefix.digest
            if theirs == digest and not other.is_echo:
                return other
        return None

    def _walk(self, content: Content, start: Prefix, held: list[Bookmark]) -> list[Bookmark]:
        """Go down every route that the content fits, and add to `held` the bookmarks at its stops.

        Returns the bookmarks whose routes it fits until it ends.
        """
        ahead = [
            step
            for stop in start.route()
            for step in self._steps_from(*stop)
            if step[0] > start.offset
        ]
        heapq.heapify(ahead)
        hasher = start.last_blocks()
        while ahead and (digest := hasher.read_to(offset := ahead[0][0], content)) is not None:
            while ahead and ahead[0][0] == offset:
                heapq.heappop(ahead)
            ending_here = self._ends.get(digest, [])[-_MOST_COMPARED:]
            held += [each for each in ending_here if self._is_held(each, digest, content)]
            for step in self._steps_from(offset, digest):
                heapq.heappush(ahead, step)
        takers = (reversed(self._steps[key]) for _, key in sorted(ahead))
        latest = itertools.islice(itertools.chain(*takers), _MOST_COMPARED)
        return [each for each in dict.fromkeys(latest) if self._may_be_related(each, content)]

    def _steps_from(self, offset: int, digest: int) -> list[tuple[int, int]]:
        steps = steps_from(offset)
        return [(offset + step, digest + step) for step in steps if digest + step in self._steps]

    def _may_be_related(self, bookmark: Bookmark, content: Content) -> bool:
        """A log that repeats the few lines of its renamed predecessor has written them anew."""
        is_predecessor = bookmark.is_proved and bookmark.log == content.path
        is_short = bookmark.prefix.offset < LONGEST_BANNER
        if is_predecessor and is_short and self._ledger.is_present(bookmark):
            return not unstamped(os.path.basename(bookmark.path))  # An editor's backup, perhaps.
        return bookmark in self._ledger

    def _is_held(self, bookmark: Bookmark, digest: int, content: Content) -> bool:
        if bookmark.prefix.digest != digest or not self._may_be_related(bookmark, content):
            return False
        # Two documents without a last newline may end in "page 1" and "page 10".
        if bookmark.unended and self._ledger.is_present(bookmark) and bookmark.path != content.path:
            return content.read_at(bookmark.prefix.offset, 1) in (b"", b"\n", b"\r")
        return True

    def _begins_with(self, bookmark: Bookmark, whole: Prefix, content: Content) -> bool:
        """Whether a bookmark, whose route the content fits until it ends, begins with all of it."""
        if whole.offset > bookmark.prefix.offset - bookmark.unended and not content.damage:
            return False  # Both end in the same line, like the documents in `_is_held`.
        theirs, ours = bookmark.prefix.line_ends(), whole.line_ends()
        last_end = max(ours, default=0)
        if last_end and last_end >= bookmark.prefix.knows_lines_from():
            if theirs.get(last_end) != ours[last_end]:
                return False
            if last_end == whole.offset:
                return True
        if (digest := self._hash_in_its_file(bookmark, whole.offset)) is not None:
            return digest == whole.digest
        is_partly_checked = whole.offset >= FIRST_RUNG and last_end > 0
        if not (is_partly_checked and self._expects_copy(bookmark, content, whole.offset)):
            return False
        if self._may_turn_up(bookmark):
            raise Overwritten  # Better to compare them once it has.
        return True

    def _may_turn_up(self, bookmark: Bookmark) -> bool:
        """Whether a bookmark's file was rotated just now, and has yet to be found."""
        if self._ledger.is_present(bookmark):
            return bookmark.is_watched and signature_at(bookmark.path) != bookmark.signature
        return bookmark in self._ledger.missing and not bookmark.was_emptied

    def _expects_copy(self, bookmark: Bookmark, content: Content, size: int) -> bool:
        """With nothing left to compare a file's last lines with, circumstances must decide."""
        if content.path == bookmark.path:
            return False
        if content.damage or content.signature.modified < bookmark.signature.modified:
            return True
        if not (bookmark.was_emptied and bookmark in self._ledger.missing):
            return False
        # Copytruncate has left a copy. But what fits may be a banner, if the log has it again.
        stop, digest = [each for each in bookmark.prefix.route() if each[0] <= size][-1]
        return self._hashes_at(bookmark.path, [stop]) != [digest]

    def _hash_in_its_file(self, bookmark: Bookmark, offset: int) -> int | None:
        """The hash up to an offset, if the bookmark's own file still holds what was learned."""
        if not self._ledger.is_present(bookmark):
            return None
        stop, expected = next(each for each in bookmark.prefix.route() if each[0] > offset)
        digest, check = self._hashes_at(bookmark.path, [offset, stop])
        return digest if check == expected else None

    def _hashes_at(self, path: str, offsets: list[int]) -> list[int | None]:
        with contextlib.suppress(*UNREADABLE), Content(path, self._format) as content:
            hasher = Hasher()
            return [hasher.read_to(offset, content) for offset in offsets]
        return [None] * len(offsets)


def _ending_with(last: Bookmark, held: list[Bookmark]) -> list[Bookmark]:
    return [each for each in held if each.prefix.offset == last.prefix.offset]
