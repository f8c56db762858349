"""Read a folder of published versions: snapshots, each followed by numbered deltas."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from onlinew2v.errors import FormatError
from onlinew2v.storage.atomic import StrPath
from onlinew2v.storage.container import Container
from onlinew2v.text import Splitter
from onlinew2v.vectors.snapshot import Arrays, Snapshot
from onlinew2v.vectors.store import NO_ROW, Vectors, VectorStore

logger = logging.getLogger("onlinew2v")

SNAPSHOT, DELTA = "snapshot", "delta"
_NAME = re.compile(rf"(\d{{12}})\.({SNAPSHOT}|{DELTA})")
_ATTEMPTS = 10
_WORDS_AT_A_TIME = 4096


def version_path(directory: Path, number: int, kind: str) -> Path:
    return directory / f"{number:012d}.{kind}"


def list_versions(directory: Path) -> dict[int, str]:
    """Each file's number and kind, in order."""
    matches = filter(None, map(_NAME.fullmatch, sorted(os.listdir(directory))))
    return {int(match[1]): match[2] for match in matches}


def _read(directory: Path, number: int, kind: str) -> tuple[dict[str, Any], Arrays]:
    path = version_path(directory, number, kind)
    with path.open("rb") as file:
        container = Container(file, kind, str(path))
        if container.meta["number"] != number:
            raise FormatError(f"{path} holds version {container.meta['number']}")
        meta = container.meta | {"written": os.fstat(file.fileno()).st_mtime_ns}
        return meta, {name: container.map(name) for name in container.names}


class Follower:
    """Keeps `snapshot` at the last good version that was asked for."""

    def __init__(self, directory: StrPath, version: int | None, splitter: Splitter | None) -> None:
        self.directory, self.pinned, self._splitter = Path(directory), version, splitter
        self.snapshot: Snapshot
        self._base: tuple[int, int] | None = None  # The loaded snapshot's number and file time.
        try:
            self.move_to(version)
        except FormatError as error:
            if version is not None:
                raise
            self._fall_back(error)
            logger.warning("%s; opened version %d instead", error, self.snapshot.meta["number"])

    def _fall_back(self, error: FormatError) -> None:
        bases = [
            number for number, kind in list_versions(self.directory).items() if kind == SNAPSHOT
        ]
        while self._base is None and len(bases) > 1:
            try:
                self._load(bases[-2], bases[-1] - 1)
            except (FormatError, FileNotFoundError):
                bases.pop()
        if self._base is None:
            raise error

    def versions(self) -> list[int]:
        retained: list[int] = []
        for number, kind in list_versions(self.directory).items():
            if kind == SNAPSHOT or retained[-1:] == [number - 1]:
                retained.append(number)
        return retained

    def move_to(self, version: int | None) -> None:
        if self._base is not None and version == self.snapshot.meta["number"]:
            self.pinned = version
            return
        for _ in range(_ATTEMPTS):
            files = list_versions(self.directory)
            try:
                self._move(files, version)
                self.pinned = version
                return
            except FileNotFoundError as error:
                missing = error.filename
                if list_versions(self.directory) == files:  # Otherwise the publisher was at work.
                    break
        raise FormatError(f"{missing} is missing, which leaves a gap in the versions")

    def _move(self, files: dict[int, str], version: int | None) -> None:
        goal = max(files, default=0) if version is None else version
        bases = [number for number, kind in files.items() if kind == SNAPSHOT and number <= goal]
        if goal not in files or not bases:
            wanted = "published vectors" if version is None else f"version {version}"
            raise FormatError(f"{self.directory} does not hold {wanted}")
        if self._base is not None and version is None and goal < self.snapshot.meta["number"]:
            # A folder that was emptied and filled anew is followed; one that lost files is not.
            written = version_path(self.directory, goal, files[goal]).stat().st_mtime_ns
            if written <= self.snapshot.meta["written"]:
                raise FormatError(f"the versions after {goal} have gone from {self.directory}")
        self._load(bases[-1], goal)

    def _load(self, base: int, goal: int) -> None:
        stamp = base, version_path(self.directory, base, SNAPSHOT).stat().st_mtime_ns
        if stamp == self._base and self.snapshot.meta["number"] <= goal:
            start = self.snapshot
        else:
            start = Snapshot.of(*_read(self.directory, base, SNAPSHOT), self._splitter)
        failures: list[Exception] = []
        reached = (
            start
            if start.meta["number"] == goal
            else start.updated(self._deltas(start, goal, failures))
        )
        held = None if self._base is None else self.snapshot.meta["number"]
        if not failures or held is None or held < reached.meta["number"] <= goal:
            self.snapshot, self._base = reached, stamp
        if failures:
            raise failures[0]

    def _deltas(
        self, start: Snapshot, goal: int, failures: list[Exception]
    ) -> Iterator[tuple[dict[str, Any], Arrays]]:
        """The deltas up to `goal`, or up to the first bad one."""
        parent = start.meta["id"]
        for number in range(start.meta["number"] + 1, goal + 1):
            try:
                meta, arrays = _read(self.directory, number, DELTA)
                if meta["parent"] != parent:
                    path = version_path(self.directory, number, DELTA)
                    raise FormatError(f"{path} is of another lineage than the version before it")
            except (FormatError, OSError) as error:
                failures.append(error)
                return
            parent = meta["id"]
            yield meta, arrays


class Change(NamedTuple):
    word: str
    vector: Vectors | None  # None when the word was removed.


def changes_between(old: VectorStore | None, new: VectorStore) -> Iterator[Change]:
    old_rows, new_rows = (np.zeros(0, np.int64) if old is None else old.rows()), new.rows()
    if isinstance(old, Snapshot) and isinstance(new, Snapshot) and old.shares_base_with(new):
        old_rows, new_rows = old.rows_unlike(new), new.rows_unlike(old)
    for rows in np.array_split(old_rows, len(old_rows) // _WORDS_AT_A_TIME + 1):
        words = [] if old is None else old.words(rows)
        yield from (Change(words[i], None) for i in np.flatnonzero(new.find(words) == NO_ROW))
    for rows in np.array_split(new_rows, len(new_rows) // _WORDS_AT_A_TIME + 1):
        words, vectors, differs = new.words(rows), new.vectors(rows), np.ones(len(rows), bool)
        if old is not None and old.vector_size == new.vector_size:
            before = old.find(words)
            was_held = before != NO_ROW
            differs[was_held] = (old.vectors(before[was_held]) != vectors[was_held]).any(axis=1)
        yield from (Change(words[i], vectors[i]) for i in np.flatnonzero(differs))
