"""Files, globs and folders, followed through log rotation."""

import collections
import contextlib
import fnmatch
import glob
import logging
import os
import re
import stat
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import xxhash

from onlinew2v.errors import SourceError
from onlinew2v.storage.atomic import StrPath
from onlinew2v.storage.compression import DAMAGE
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.records.framing import Chunk
from onlinew2v.stream.sources.base import PartitionedSource
from onlinew2v.stream.sources.cursor import Bookmark, Cursor, Truncated, signature_of

logger = logging.getLogger("onlinew2v")

_ROTATED = re.compile(r"(.+?)(?:\.\d{1,3}|[.-]\d{4}-?\d\d-?\d\d[\d_-]*)(?:\.(?:gz|bz2|xz))?")
_SPARE_BOOKMARKS = 100  # Of files that have gone, or are between two names.


def log_of(path: str) -> str:
    """The name that a file had before it was rotated: app.log for app.log.2.gz."""
    return match[1] if (match := _ROTATED.fullmatch(path)) else path


class FileSource(PartitionedSource):
    """Learns each file's content once, under whatever name it turns up.

    The rotated forms of a named file (`app.log.1`, `app.log-20270102.gz`) are read too, except
    those that were already there when the model first met that file. `exclude` names files that
    a glob or folder must not match.
    """

    name = "files"

    def __init__(
        self,
        *patterns: StrPath,
        follow: bool = False,
        format: RecordFormat | None = None,
        exclude: Iterable[StrPath] = (),
    ) -> None:
        self._patterns = [_as_pattern(os.path.abspath(pattern)) for pattern in patterns]
        self._names = [os.fspath(pattern) for pattern in patterns]
        self.live, self.format = follow, format or RecordFormat()
        self._excluded = {os.path.abspath(path) for path in exclude}
        self._only: set[str] | None = None
        self._cursor: Cursor | None = None
        self._older: dict[str, list[int]] = {}

    def start(self, position: Any) -> None:
        saved = position or {"bookmarks": {}, "finished": {}, "older": {}}
        self._bookmarks = {
            key: Bookmark(path, lines, [tuple(mark) for mark in marks], first_lines)
            for key, (path, lines, marks, first_lines) in saved["bookmarks"].items()
        }
        self._finished: dict[str, list[Any]] = dict(saved["finished"])  # Signature and bookmark.
        self._older = dict(saved["older"])  # By log, the rotations that came before our time.
        self._complaints: dict[str, str] = {}
        self._require_matches()
        self._queue = self._scan()

    def _require_matches(self) -> None:
        for name, pattern in zip(self._names, self._patterns, strict=True):
            if not self._matches(pattern) and not fnmatch.filter(self._older, pattern):
                if not self.live:
                    raise SourceError(f"no file matches {name}")
                if self._only is None:
                    logger.warning("no file matches %s yet; waiting for one", name)

    def position(self) -> Any:
        bookmarks = {
            key: [mark.path, mark.lines, [*map(list, mark.marks)], mark.first_lines]
            for key, mark in self._bookmarks.items()
        }
        return {
            "bookmarks": bookmarks,
            "finished": dict(self._finished),
            "older": dict(self._older),
        }

    def _matches(self, pattern: str) -> list[str]:
        paths = sorted(glob.glob(pattern, recursive=True))
        return [path for path in paths if path not in self._excluded and os.path.isfile(path)]

    def _is_ours(self, path: str) -> bool:
        if self._only is not None and log_of(path) not in self._only:
            return False
        return any(fnmatch.filter((path, log_of(path)), pattern) for pattern in self._patterns)

    def _list_logs(self) -> dict[str, dict[str, list[int]]]:
        """By log, the signatures of its files: those named, and a named log's rotations."""
        paths = [path for pattern in self._patterns for path in self._matches(pattern)]
        self._named = set(paths)
        followed = {path for path in paths if log_of(path) == path}
        followed.update(filter(self._is_ours, self._older))
        logs: dict[str, dict[str, list[int]]] = {
            log: {} for log in [*map(log_of, paths), *sorted(followed)]
        }
        for folder in set(map(os.path.dirname, followed)):
            with contextlib.suppress(FileNotFoundError):
                siblings = (os.path.join(folder, name) for name in os.listdir(folder))
                paths += [path for path in siblings if log_of(path) in followed]
        for path in set(paths) - self._excluded:
            with contextlib.suppress(FileNotFoundError):
                if stat.S_ISREG((status := os.stat(path)).st_mode):
                    logs[log_of(path)][path] = signature_of(status)
        return {
            log: files for log, files in logs.items() if self._only is None or log in self._only
        }

    def _scan(self) -> collections.deque[str]:
        """The files that have changed, each log's oldest first."""
        logs, queue = self._list_logs(), collections.deque[str]()
        unchanged = {tuple(entry[0]): entry for entry in self._finished.values() if entry[0]}
        for log, files in logs.items():
            if log in self._named and log not in self._older:
                fingerprints = map(self._fingerprint, sorted(files.keys() - self._named))
                self._older[log] = list(filter(None, fingerprints))
            for path in sorted(files, key=lambda path: (path == log, files[path][1], path)):
                entry = unchanged.get(tuple(files[path]))  # Perhaps under another name.
                # One without a bookmark was passed over as too old, and is wanted once it is named.
                if entry and (entry[1] or path not in self._named):
                    self._finished[path] = entry
                else:
                    queue.append(path)
        self._prune({path for files in logs.values() for path in files}, len(queue))
        return queue

    def _fingerprint(self, path: str) -> int | None:
        with (
            contextlib.suppress(OSError, UnicodeError, *DAMAGE),
            contextlib.closing(self._open(path)) as cursor,
        ):
            return cursor.fingerprint()
        return None

    def _prune(self, present: set[str], waiting: int) -> None:
        for path in filter(self._is_ours, self._finished.keys() - present):
            del self._finished[path]
        claimed = {key for _, key in self._finished.values()}
        spare = [
            key
            for key, mark in self._bookmarks.items()
            if key not in claimed and self._is_ours(mark.path)
        ]
        # Any file that has yet to be looked at may claim one, and then only the oldest go.
        for key in spare[: max(len(spare) - _SPARE_BOOKMARKS - waiting, 0)]:
            del self._bookmarks[key]
        self._by_start: dict[tuple[int, ...], set[str]] = collections.defaultdict(set)
        for key, mark in self._bookmarks.items():
            self._by_start[tuple(mark.first_lines[:2])].add(key)
        in_use = {log_of(path) for path in present} | {
            log_of(mark.path) for mark in self._bookmarks.values()
        }
        for log in filter(self._is_ours, self._older.keys() - in_use):
            del self._older[log]

    def _open(self, path: str) -> Cursor:
        return Cursor(path, self.format, follows=self.live, is_rotated=log_of(path) != path)

    def read(self) -> Sequence[Any] | None:
        if self.live and not self._queue and self._cursor is None:
            self._queue = self._scan()
        while self._cursor is not None or self._queue:
            path = self._queue.popleft() if self._cursor is None else self._cursor.path
            try:
                if chunk := self._next_chunk(path):
                    self._chunk: Chunk = chunk
                    return chunk
            except (Truncated, FileNotFoundError):
                pass  # It was rotated just now; its content will turn up under another name.
            except (OSError, UnicodeError, *DAMAGE) as error:
                self._complain(path, error)
            self.close()
        return [] if self.live else None

    def _recognise(self, cursor: Cursor) -> str | None:
        """Only bookmarks that start alike are tried, or many files would take quadratic time."""
        start, log = tuple(cursor.first_lines()[:2]), log_of(cursor.path)
        keys = set().union(*(self._by_start.get(start[:length], ()) for length in range(3)))
        marks = (
            (key, self._bookmarks[key])
            for key in sorted(self._bookmarks if len(start) < 2 and cursor.path != log else keys)
        )
        return cursor.recognise(
            (key, mark, cursor.path != log == log_of(mark.path)) for key, mark in marks
        )

    def _next_chunk(self, path: str) -> Chunk | None:
        if self._cursor is None:
            self._cursor = cursor = self._open(path)
            if not cursor.is_recognisable():
                return None
            older = self._older.get(log_of(path))
            if older and path not in self._named and cursor.fingerprint() in older:
                self._finished[path] = [cursor.signature, None]
                return None
            self._key = self._recognise(cursor)
            self._bookmark = Bookmark(path) if self._key is None else self._bookmarks[self._key]
            cursor.start(self._bookmark)
        chunk = self._cursor.next_chunk()
        if chunk is None:  # With half a line left, the file is looked at again.
            signature = None if self._cursor.framer.pending else self._cursor.signature
            self._finished[path] = [signature, self._key]
        return chunk

    def _complain(self, path: str, error: Exception) -> None:
        message = f"{path} cannot be read: {getattr(error, 'strerror', None) or error}"
        if not self.live:
            raise SourceError(message) from error
        # A file that is still being compressed ends early, and is tried again.
        if not isinstance(error, EOFError) and self._complaints.get(path) != message:
            self._complaints[path] = message
            logger.warning("%s", message)

    def advance(self, count: int) -> None:
        assert self._cursor is not None
        if not count:
            return
        path, bookmark = self._cursor.path, self._bookmark
        # The old bookmark stays, as the file it was made for may be a shorter twin of this one.
        if self._key is None or bookmark.path != path:
            bookmark = self._bookmark = replace(bookmark, path=path, marks=list(bookmark.marks))
            self._key = xxhash.xxh3_64_hexdigest(
                os.fsencode(f"{path}{bookmark.offset}{self._cursor.signature}")
            )
        self._cursor.advance(bookmark, self._chunk, count)
        self._by_start[tuple(bookmark.first_lines[:2])].add(self._key)
        self._bookmarks.pop(self._key, None)
        self._bookmarks[self._key] = bookmark  # The most recently used come last.

    def locate(self, index: int) -> str:
        assert self._cursor is not None
        line = self._bookmark.lines + self._chunk.lines_before(index) + 1
        return f"{self._cursor.path}, line {line}"

    def lag(self) -> int:
        """Bytes left in the file that is being read."""
        return 0 if self._cursor is None else self._cursor.unread_bytes()

    def close(self) -> None:
        if self._cursor is not None:
            self._cursor.close()
            self._cursor = None

    def parts(self) -> list[str]:
        named = {log_of(path) for pattern in self._patterns for path in self._matches(pattern)}
        return sorted(named | set(filter(self._is_ours, self._older)))

    def restricted(self, parts: Sequence[str]) -> "FileSource":
        source = FileSource(follow=self.live, format=self.format, exclude=self._excluded)
        source._patterns, source._names, source._only = self._patterns, self._names, set(parts)
        return source


def _as_pattern(path: str) -> str:
    if os.path.isdir(path):
        return os.path.join(glob.escape(path), "*")
    return glob.escape(path) if os.path.exists(path) else path
