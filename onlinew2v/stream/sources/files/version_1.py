"""Positions in format version 1, whose bookmarks held samples of a file's content.

Only the file itself can give a hash of all its bytes. So such a bookmark keeps its samples until
a file fits them, and is converted then.
"""

import collections
import os
import re
from typing import Any

import xxhash

from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.sources.files.identity.bookmarks import Bookmark, Ledger
from onlinew2v.stream.sources.files.identity.content import Content, Signature
from onlinew2v.stream.sources.files.identity.prefix import Hasher, Prefix
from onlinew2v.stream.sources.files.listing import entries_of
from onlinew2v.stream.sources.files.logs import Log
from onlinew2v.stream.sources.files.stamps import unstamped

# The rotations that version 1 knew of, and the sizes of its samples.
_ROTATED = re.compile(r"(.+?)(?:\.\d{1,3}|[.-]\d{4}-?\d\d-?\d\d[\d_-]*)(?:\.(?:gz|bz2|xz))?")
_WINDOW, _HEAD_BYTES, _FIRST_LINES = 256, 4096, 8
_LONGEST_UNENDED = 1 << 16
# Among more files than this that begin alike, one that fits its own bookmark tries no other.
_MANY = 200


def is_version_1(position: dict[str, Any]) -> bool:
    """Whether `upgraded` is needed."""
    return "finished" in position


def upgraded(position: dict[str, Any], format: RecordFormat) -> tuple[Ledger, dict[str, Log]]:
    """The ledger and the logs that an old position stands for."""
    ledger, old = Ledger(), position["bookmarks"]
    places = {path: (key, signature) for path, (signature, key) in position["finished"].items()}
    claimed = {key for key, _ in places.values()}
    if old and (last := next(reversed(old))) not in claimed:  # The run stopped inside this file.
        places[old[last][0]] = last, None
    for path, (key, signature) in places.items():
        if key in old:
            bookmark = _bookmark(path, old[key], signature)
            ledger.present[bookmark.path] = bookmark
    placed = {key for key, _ in places.values()}
    ledger.give_up([_bookmark(old[key][0], old[key], None) for key in old if key not in placed])
    newest = ledger.newest_write()
    logs = {
        os.path.realpath(name): Log(name, newest, list(older))
        for name, older in position["older"].items()
    }
    _note_unknown_rotations(logs, ledger, format)
    return ledger, logs


def _bookmark(name: str, old: list[Any], signature: list[int] | None) -> Bookmark:
    _, lines, marks, first_lines = old
    size, modified, inode = signature or (0, 0, 0)
    log = rotated[1] if (rotated := _ROTATED.fullmatch(name)) else name
    return Bookmark(
        os.path.realpath(name),
        os.path.realpath(log),
        Signature(inode, size, modified, 0),
        family=str(first_lines[:2]),
        lines=lines,
        is_rotated=log != name,
        samples=[marks, first_lines],
    )


def _note_unknown_rotations(logs: dict[str, Log], ledger: Ledger, format: RecordFormat) -> None:
    """Old rotations under names that version 1 passed by may be learned already, or too old."""
    for folder in {os.path.dirname(path) for path in logs}:
        for entry in entries_of(folder):
            is_known = _ROTATED.fullmatch(entry.name) or entry.path in ledger.present
            for reading in () if is_known or not entry.is_file() else unstamped(entry.name):
                log = logs.get(os.path.join(folder, reading.name))
                if log and entry.stat().st_mtime_ns < log.since:
                    log.note_older(entry.path, format, reading.is_appended)


class Converter:
    """Gives old bookmarks their prefixes as their files turn up."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._waiting: dict[tuple[int, ...], dict[Bookmark, None]] = collections.defaultdict(dict)
        for bookmark in ledger:
            if bookmark.samples:
                self._waiting[_start_of(bookmark)][bookmark] = None

    def convert(self, content: Content) -> list[Bookmark]:
        """Convert the old bookmarks that a file fits, and return them."""
        if not self._waiting:
            return []
        samples, own = _Samples(content), self._ledger.present.get(content.path)
        starts = {tuple(samples.first_lines[:count]) for count in range(3)}
        groups = [self._waiting.get(start, {}) for start in starts]
        if sum(map(len, groups)) > _MANY and own and own.samples and samples.fit(own):
            return [self._converted(own, content)]
        alike = [each for group in groups for each in group]
        converted = [self._converted(each, content) for each in alike if samples.fit(each)]
        for bookmark in alike:
            is_placed = self._ledger.is_present(bookmark) or bookmark in self._ledger.missing
            if bookmark.samples and is_placed and samples.fit_as_short_copy(bookmark):
                return [*converted, self._echo(bookmark, content)]
        return converted

    def _converted(self, bookmark: Bookmark, content: Content) -> Bookmark:
        start, end = _start_of(bookmark), _end_of(bookmark) - content.hole
        del self._waiting[start][bookmark]
        if not self._waiting[start]:
            del self._waiting[start]
        bookmark.prefix = Prefix().extended_by(Hasher(), content.pieces(0, end))
        bookmark.samples, bookmark.extent = None, end
        unended = end - max(bookmark.prefix.line_ends(), default=0)
        if unended <= _LONGEST_UNENDED and b"\r" not in content.read_at(end - unended, unended):
            bookmark.unended = unended
            bookmark.lines -= bool(unended)
        return bookmark

    def _echo(self, original: Bookmark, content: Content) -> Bookmark:
        """The copy that copytruncate made, which lacks the last lines that were learned."""
        whole = Prefix().extended_by(Hasher(), content.pieces(0))
        echo = Bookmark(content.path, original.log, content.signature, original.family)
        echo.prefix, echo.is_echo, echo.is_rotated = whole, True, True
        if self._ledger.is_present(original) and original.path == content.path:
            self._ledger.give_up([original])
        self._ledger.give_up([echo])
        return echo


def _start_of(bookmark: Bookmark) -> tuple[int, ...]:
    return tuple(bookmark.samples[1][:2])


def _end_of(bookmark: Bookmark) -> int:
    marks = bookmark.samples[0]
    return marks[-1][0] if marks else 0


class _Samples:
    """A file's samples, taken as version 1 took them: with any leading zeros."""

    def __init__(self, content: Content) -> None:
        self._content = content
        self._hashes: dict[int, int | None] = {}
        head = self._read(0, _HEAD_BYTES)
        lines = head.split(b"\n", _FIRST_LINES)[:-1] or [head] * (len(head) == _HEAD_BYTES)
        self.first_lines = [xxhash.xxh3_64_intdigest(line) for line in lines]

    def _read(self, offset: int, size: int) -> bytes:
        zeros = min(max(self._content.hole - offset, 0), size)
        start = max(offset - self._content.hole, 0)
        return bytes(zeros) + self._content.read_at(start, size - zeros)

    def _hash_before(self, offset: int) -> int | None:
        if offset not in self._hashes:
            size = min(offset, _WINDOW)
            data = self._read(offset - size, size)
            self._hashes[offset] = xxhash.xxh3_64_intdigest(data) if len(data) == size else None
        return self._hashes[offset]

    def _first_misfit(self, bookmark: Bookmark) -> int | None:
        marks, first_lines = bookmark.samples
        if any(ours != theirs for ours, theirs in zip(self.first_lines, first_lines, strict=False)):
            return 0
        return next((at for at, mark in marks if self._hash_before(at) != mark), None)

    def fit(self, bookmark: Bookmark) -> bool:
        """Whether the file has all of a bookmark's samples."""
        return self._first_misfit(bookmark) is None

    def fit_as_short_copy(self, bookmark: Bookmark) -> bool:
        """Whether the file is a rotation of the bookmark's log, and fits until it ends."""
        rotated, misfit = _ROTATED.fullmatch(self._content.path), self._first_misfit(bookmark)
        is_rotation = rotated and rotated[1] == bookmark.log and self.first_lines
        return bool(is_rotation and misfit and self._hash_before(misfit) is None)
