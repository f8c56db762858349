"""Which files a source's patterns match."""

import contextlib
import fnmatch
import glob
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from onlinew2v.stream.sources.files.identity.content import Signature


@dataclass
class Listing:
    """The result of one look. Files go by their real paths, with all links resolved."""

    files: dict[str, Signature] = field(default_factory=dict)
    logs: dict[str, str] = field(default_factory=dict)
    """The files whose rotations may fall outside the patterns, each with its name as matched."""
    named: set[str] = field(default_factory=set)
    """The files that were named one by one."""
    unmatched: dict[str, str] = field(default_factory=dict)
    """The patterns that match no file, each with its name as given."""
    absent: list[str] = field(default_factory=list)
    """Those of them, as given, that are no globs and name nothing."""
    failures: dict[str, str] = field(default_factory=dict)
    """What could not be looked at, with the cause."""


class Patterns:
    """Names of files, globs and folders."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = {os.path.abspath(pattern): pattern for pattern in patterns}
        self._globs = {
            path
            for path in self._patterns
            if glob.escape(path) != path and not os.path.exists(path)
        }
        plain = self._patterns.keys() - self._globs
        self._plain = {name: path for path in plain for name in (path, os.path.realpath(path))}
        self._excluded: set[str] = set()

    def exclude(self, path: str) -> None:
        """Leave out a file or a folder."""
        self._excluded.add(os.path.realpath(path))

    def is_excluded(self, real_path: str) -> bool:
        """Whether this very file or folder is left out."""
        return real_path in self._excluded

    def covering(self, path: str) -> str | None:
        """The pattern that would match a file of this name, if there is one."""
        names = [path, *_parents(path)]
        if plain := next((name for name in names if name in self._plain), None):
            return self._plain[plain]
        for pattern in self._globs:
            depth, forms = pattern.count(os.sep), {pattern, pattern.replace(f"**{os.sep}", "")}
            fitting = [name for name in names if "**" in pattern or name.count(os.sep) == depth]
            if any(fnmatch.filter(fitting, form) for form in forms):
                return pattern
        return None

    def is_away(self, path: str, counts_subfolders: bool) -> bool:
        """Whether a file lies in a followed folder that is absent or empty, as if unmounted."""
        if counts_subfolders and self.covering(path):
            return not any(entries_of(os.path.dirname(path)))
        for folder in _parents(path):
            if folder in self._plain:
                return not any(entries_of(folder))
        return False

    def look(self) -> Listing:
        """List what the patterns match now."""
        walk = _Walk(self._excluded)
        for pattern, given in self._patterns.items():
            before = walk.matches
            if pattern in self._globs:
                for name in glob.iglob(pattern, recursive=True):
                    walk.visit(name)
            else:
                walk.visit(pattern, is_named=True)
            if walk.matches == before:
                walk.listing.unmatched[pattern] = given
                if pattern not in self._globs and not os.path.exists(pattern):
                    walk.listing.absent.append(given)
        return walk.listing


class _Walk:
    def __init__(self, excluded: set[str]) -> None:
        self.listing, self.matches, self._excluded = Listing(), 0, excluded
        self._real_folders: dict[str, str] = {}
        self._visited: set[str] = set()

    def visit(self, name: str, is_named: bool = False) -> None:
        """Add a file, or all that is in a folder."""
        path, status = self._resolve(name)
        if status is not None and stat.S_ISDIR(status.st_mode):
            if is_named:
                self.matches += path in self._visited
            if is_named or path not in self._excluded:
                self._visit_folder(path)
        elif path not in self._excluded:
            is_file = self._add(path, status)
            if is_file or is_named:  # One that is yet to be made may be rotated before it is seen.
                self.listing.logs.setdefault(path, name)
            if is_named:
                self.listing.named.add(path)

    def _resolve(self, name: str) -> tuple[str, os.stat_result | None]:
        folder, base = os.path.split(name)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        path = (
            os.path.join(self._real_folders[folder], base) if base else self._real_folders[folder]
        )
        with self._noting_failure(name):
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode):
                path = os.path.realpath(path)
                status = os.stat(path)
            return path, status
        return path, None

    def _visit_folder(self, top: str) -> None:
        folders = [top]
        while folders:
            folder = folders.pop()
            if folder in self._visited:  # Links may lead in a circle.
                continue
            self._visited.add(folder)
            with self._noting_failure(folder), os.scandir(folder) as entries:
                for entry in entries:
                    if not entry.name.startswith(".") and entry.path not in self._excluded:
                        self._visit_entry(entry, folders)

    def _visit_entry(self, entry: os.DirEntry[str], folders: list[str]) -> None:
        try:
            if entry.is_symlink():
                self.visit(entry.path)
            elif entry.is_dir():
                folders.append(entry.path)
            else:
                self._add(entry.path, entry.stat())
        except OSError as error:
            self._note_failure(entry.path, error)

    def _add(self, path: str, status: os.stat_result | None) -> bool:
        if status is None or not stat.S_ISREG(status.st_mode):
            return False
        self.listing.files[path] = Signature.of(status)
        self.matches += 1
        return True

    @contextlib.contextmanager
    def _noting_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._note_failure(name, error)

    def _note_failure(self, name: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            self.listing.failures[name] = error.strerror or str(error)


def entries_of(folder: str) -> Iterator[os.DirEntry[str]]:
    """What is in a folder; nothing if it cannot be listed."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        yield from entries


def _parents(path: str) -> Iterator[str]:
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)
