"""How far each file has been learned, and which files are no longer where they were."""

import dataclasses
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import xxhash

from onlinew2v.stream.sources.files.identity.content import Content, Signature
from onlinew2v.stream.sources.files.identity.prefix import Prefix

# A file that has gone may come back, so it is remembered until this many new files have come,
# and as many more as went with it.
_PATIENCE = 100


@dataclass(eq=False, slots=True)
class Bookmark:
    """What has been learned from one file."""

    path: str
    log: str
    """The path under which its content was written, before any rotation."""
    signature: Signature
    family: str
    """Shared with the files that are copies of it, or that it is a copy of."""
    generation: int = 0
    prefix: Prefix = Prefix()
    lines: int = 0
    unended: int = 0
    """The size of a last record that was learned without its newline."""
    extent: int = 0
    """How many bytes it was seen to hold, learned or not."""
    is_read: bool = False
    """It was read to its end, as of `signature`."""
    is_echo: bool = False
    """All of it is the beginning of a longer file, from which it was learned."""
    is_rotated: bool = False
    is_proved: bool = False
    """Though no pattern matches it, it is the very file in which a log was written."""
    is_watched: bool = False
    """All of its learned bytes were checked in this run. This is not stored."""
    has_grown: bool = False
    was_emptied: bool = False
    """The file stayed, and lost this content."""
    patience: int = 0
    gone_at: int = 0
    held_since: float = 0.0
    """Since when an unfinished record has stood right after it. This is not stored."""
    samples: Any = None
    """In place of `prefix`, what a position of format version 1 knew."""

    @property
    def is_blank(self) -> bool:
        """Whether it has no content of its own, by which its file could be recognised."""
        return self.is_echo or not self.prefix.offset

    def is_same_file(self, content: Content) -> bool:
        """Whether the content is in this bookmark's inode, as far as can be told."""
        is_reused = self.generation not in (0, content.generation)
        return self.signature.inode == content.signature.inode and not is_reused

    def stored(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as msgpack gives them back."""
        values = ((name, getattr(self, name), default) for name, default in _DEFAULTS.items())
        stored = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value, default in values
            if value != default
        }
        return stored | {"path": storable(self.path), "log": storable(self.log)}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Bookmark:
        """From the result of `stored`."""
        signature, prefix = Signature(*stored["signature"]), Prefix(*stored.get("prefix", ()))
        paths = {name: from_storable(stored[name]) for name in ("path", "log")}
        values: dict[str, Any] = {**stored, **paths, "signature": signature, "prefix": prefix}
        return cls(**values)


_DEFAULTS = {field.name: field.default for field in dataclasses.fields(Bookmark)}
del _DEFAULTS["is_watched"], _DEFAULTS["held_since"]


def storable(path: str) -> str:
    """A path with one character for each byte, because a name need not be valid UTF-8."""
    return os.fsencode(path).decode("latin-1")


def from_storable(text: str) -> str:
    """The inverse of `storable`."""
    return os.fsdecode(text.encode("latin-1"))


def family_of(signature: Signature) -> str:
    """A name for a new family, which is the same whenever and wherever it is made."""
    return f"{signature.inode:x}.{signature.changed:x}"


def _key_of(bookmark: Bookmark) -> str:
    state = bookmark.path, bookmark.family, bookmark.signature, bookmark.prefix.digest
    return xxhash.xxh3_64_hexdigest(ascii(state).encode())


class Ledger:
    """All bookmarks. Each is in one of three places.

    Attributes
    ----------
    present
        By path, those whose file was there at the last look.
    missing
        Those whose content has left its path, and is being looked for.
    gone
        Those that were given up on. They are kept for a while, in case the content comes back.
    """

    def __init__(self) -> None:
        self.present: dict[str, Bookmark] = {}
        self.missing: dict[Bookmark, None] = {}
        self.gone: dict[Bookmark, None] = {}

    def __iter__(self) -> Iterator[Bookmark]:
        return iter([*self.gone, *self.missing, *self.present.values()])

    def __len__(self) -> int:
        return len(self.gone) + len(self.missing) + len(self.present)

    def __contains__(self, bookmark: Bookmark) -> bool:
        return self.is_present(bookmark) or bookmark in self.missing or bookmark in self.gone

    def is_present(self, bookmark: Bookmark) -> bool:
        """Whether the bookmark's file was at its path at the last look."""
        return self.present.get(bookmark.path) is bookmark

    def is_blank_at(self, path: str) -> bool:
        """Whether the file at a path has no bookmark to go on from."""
        return path not in self.present or self.present[path].is_blank

    def newest_write(self) -> int:
        """The latest time at which any file was seen to have been written, in nanoseconds."""
        return max((bookmark.signature.modified for bookmark in self), default=0)

    def detach(self, bookmark: Bookmark) -> None:
        """Note that a bookmark's path no longer holds its content."""
        self.missing[self.present.pop(bookmark.path)] = None

    def drop(self, bookmark: Bookmark) -> None:
        """Forget a bookmark, wherever it is."""
        if self.is_present(bookmark):
            del self.present[bookmark.path]
        self.missing.pop(bookmark, None)
        self.gone.pop(bookmark, None)

    def give_up(self, bookmarks: list[Bookmark]) -> None:
        """Stop looking for some files, which went at the same time."""
        for bookmark in bookmarks:
            self.drop(bookmark)
            if bookmark.prefix.offset or bookmark.samples:
                bookmark.patience = _PATIENCE + len(bookmarks)
                bookmark.gone_at = int(time.time())
                self.gone[bookmark] = None

    def age(self, new_files: int, is_spared: Callable[[Bookmark], bool]) -> None:
        """Forget the files that have been gone while many new ones came."""
        for bookmark in [bookmark for bookmark in self.gone if not is_spared(bookmark)]:
            bookmark.patience -= new_files
            if bookmark.patience <= 0:
                del self.gone[bookmark]

    def stored(self) -> dict[str, Any]:
        """A bookmark's key changes as it advances, so that no two workers write one entry."""
        places = {"present": self.present.values(), "missing": self.missing, "gone": self.gone}
        return {
            place: {_key_of(each): each.stored() for each in bookmarks}
            for place, bookmarks in places.items()
        }

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Ledger:
        """From the result of `stored`, or from several of those united."""
        ledger = cls()
        ledger.missing = dict.fromkeys(map(Bookmark.restored, stored.get("missing", {}).values()))
        ledger.gone = dict.fromkeys(map(Bookmark.restored, stored.get("gone", {}).values()))
        for bookmark in map(Bookmark.restored, stored.get("present", {}).values()):
            if rival := ledger.present.get(bookmark.path):  # Two workers saw it at two times.
                rival, bookmark = sorted((rival, bookmark), key=lambda each: each.prefix.offset)
                if rival.prefix.offset and rival.family != bookmark.family:
                    ledger.missing[rival] = None
            ledger.present[bookmark.path] = bookmark
        return ledger
