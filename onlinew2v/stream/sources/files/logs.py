"""The files whose rotations may fall outside a source's patterns, and what lies beside them."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import xxhash

from onlinew2v.storage.compression import without_compression_suffix
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.sources.files.identity.bookmarks import Ledger, from_storable, storable
from onlinew2v.stream.sources.files.identity.content import UNREADABLE, Content
from onlinew2v.stream.sources.files.listing import Listing, Patterns, entries_of
from onlinew2v.stream.sources.files.stamps import numbers_in, shape_of, unstamped

# Hashing whole archives could take minutes, only to know which of them not to read.
FINGERPRINT_BYTES = 1 << 20
_MOST_SHAPES = 8


@dataclass
class Log:
    """What is known about the siblings of one file."""

    name: str
    """As a pattern matched it; it may be a link."""
    since: int = 0
    """When it had last been written as the model first met it."""
    older: list[int] = field(default_factory=list)
    """The fingerprints of the rotations that were there by then."""
    shapes: list[str] = field(default_factory=list)
    """The forms of the names under which its content has been found."""
    strangers: dict[str, list[int]] = field(default_factory=dict)
    """Siblings that could be mistaken for rotations, each with its inode and generation."""
    has_turned: bool = False
    """It was replaced or emptied just now."""

    def stored(self) -> dict[str, Any]:
        """The fields that are set."""
        stored = vars(self) | {
            "name": storable(self.name),
            "older": list(self.older),
            "shapes": [storable(shape) for shape in self.shapes],
            "strangers": [[storable(path), *inode] for path, inode in self.strangers.items()],
        }
        return {name: value for name, value in stored.items() if value}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Log:
        """From the result of `stored`."""
        decoded: dict[str, Any] = {
            "name": from_storable(stored["name"]),
            "older": list(stored.get("older", ())),
            "shapes": [from_storable(shape) for shape in stored.get("shapes", ())],
            "strangers": {from_storable(path): rest for path, *rest in stored.get("strangers", ())},
        }
        return cls(**stored | decoded)

    def note_shape(self, shape: str) -> None:
        """Remember the form of a name under which a rotation was found."""
        if shape not in self.shapes:
            self.shapes = [*self.shapes, shape][-_MOST_SHAPES:]

    def mark_stranger(self, content: Content) -> None:
        """Remember that an open file is not one of this log's."""
        self.strangers[content.path] = [content.signature.inode, content.generation]

    def is_stranger(self, content: Content) -> bool:
        """Whether `mark_stranger` was called for this file."""
        return self.strangers.get(content.path) == [content.signature.inode, content.generation]

    def note_older(self, path: str, format: RecordFormat, is_appended: bool) -> None:
        """Remember a stamped sibling that was there before the model met this log."""
        with contextlib.suppress(*UNREADABLE), Content(path, format) as file:
            self.older.append(fingerprint(file))
            if not is_appended and not file.is_compressed:  # It may be a log of its own, and grow.
                self.mark_stranger(file)


class Stamp(NamedTuple):
    """A sibling's name, read as a log's with a stamp in it."""

    log: str
    shape: str
    is_appended: bool
    is_in_subfolder: bool


def fingerprint(content: Content) -> int:
    """What an old rotation is known by, through renaming and compression."""
    return xxhash.xxh3_64_intdigest(content.read_at(0, FINGERPRINT_BYTES))


class Logs:
    """Every log that the model has met.

    Attributes
    ----------
    followed
        By real path, those that this run's patterns cover.
    known_patterns
        The patterns that have matched a file before.
    """

    def __init__(self, logs: dict[str, Log], patterns: Patterns, format: RecordFormat) -> None:
        self._all, self._patterns, self._format = logs, patterns, format
        covering = {path: patterns.covering(log.name) for path, log in logs.items()}
        self.followed = {path: log for path, log in logs.items() if covering[path]}
        self.known_patterns = set(filter(None, covering.values()))

    def stored(self) -> dict[str, Any]:
        """As msgpack gives it back."""
        return {storable(path): log.stored() for path, log in self._all.items()}

    @staticmethod
    def restored(stored: dict[str, Any]) -> dict[str, Log]:
        """The first argument of the constructor, from the result of `stored`."""
        return {from_storable(path): Log.restored(log) for path, log in stored.items()}

    def meet(self, listing: Listing, ledger: Ledger) -> None:
        """Start to follow the logs that a listing shows for the first time."""
        names = {path: name for path, name in listing.logs.items() if path not in self.followed}
        if not names:
            return
        names |= dict(self._passed_targets(names))
        newest, older_until = ledger.newest_write(), {}
        for path, name in names.items():
            if path not in self._all:
                written = listing.files[path].modified if path in listing.files else newest
                self._all[path] = Log(name, written)
                # A log that a pattern gains later may have been rotated already.
                is_late = newest and self._patterns.covering(name) in self.known_patterns
                older_until[path] = newest if is_late else sys.maxsize
            self._all[path].name = name
            self.followed[path] = self._all[path]
        self.known_patterns.update(filter(None, map(self._patterns.covering, names.values())))
        self._note_older(older_until, listing)

    def _passed_targets(self, names: dict[str, str]) -> Iterator[tuple[str, str]]:
        """The files that a link pointed to unseen: those numbered between its old and new ones."""
        old_targets = {log.name: path for path, log in self.followed.items()}
        for new, name in list(names.items()):
            if (old := old_targets.get(name)) and shape_of(old) == shape_of(new):
                for entry in entries_of(os.path.dirname(new)):
                    is_between = numbers_in(old) < numbers_in(entry.path) < numbers_in(new)
                    if is_between and shape_of(entry.path) == shape_of(new):
                        yield entry.path, name

    def _note_older(self, older_until: dict[str, int], listing: Listing) -> None:
        for entry in self.siblings(older_until, listing, is_deep=False):
            stamp = self.stamp_of(entry.path)
            if stamp and stamp.log in older_until and not stamp.is_in_subfolder:
                with contextlib.suppress(OSError):
                    if entry.stat().st_mtime_ns <= older_until[stamp.log]:
                        self._all[stamp.log].note_older(entry.path, self._format, stamp.is_appended)

    def siblings(
        self, logs: Iterable[str], listing: Listing, is_deep: bool
    ) -> Iterator[os.DirEntry[str]]:
        """The unmatched files beside some logs, and with `is_deep` in their folders' subfolders."""
        is_excluded = self._patterns.is_excluded
        for folder in sorted({path.rpartition(os.sep)[0] or os.sep for path in logs}):
            for entry in entries_of(folder):
                if entry.path in listing.files or is_excluded(entry.path):
                    continue
                is_folder = is_deep and entry.is_dir(follow_symlinks=False)
                for each in entries_of(entry.path) if is_folder else [entry]:
                    is_left_out = each.path in listing.files or is_excluded(each.path)
                    if not is_left_out and each.is_file(follow_symlinks=False):
                        yield each

    def stamp_of(self, path: str) -> Stamp | None:
        """Read a file's name as that of a followed log in its folder, or in the one above."""
        folder, name = os.path.split(path)
        parent, subfolder = os.path.split(folder)
        for place, lead in ((folder, ""), (parent, shape_of(subfolder) + os.sep)):
            for reading in unstamped(name):
                if (log := os.path.join(place, reading.name)) in self.followed:
                    return Stamp(log, lead + reading.shape, reading.is_appended, bool(lead))
        return None

    def shape_under(self, log: str, path: str) -> str:
        """The form of a name under which a log's content lies."""
        if (stamp := self.stamp_of(path)) and stamp.log == log:
            return stamp.shape
        return shape_of(without_compression_suffix(os.path.relpath(path, os.path.dirname(log))))

    def prune(self, listing: Listing, ledger: Ledger) -> None:
        """Forget the logs of which nothing is left, and the strangers that have gone."""
        in_use = {bookmark.log for bookmark in ledger} | listing.logs.keys()
        for path, log in list(self._all.items()):
            if path not in in_use and not os.path.exists(path):
                del self._all[path]
                self.followed.pop(path, None)
            elif log.strangers and os.path.exists(path):  # Otherwise their folder may be away.
                log.strangers = {at: it for at, it in log.strangers.items() if os.path.exists(at)}
