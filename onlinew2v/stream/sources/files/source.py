"""The source that reads files, globs and folders."""

import contextlib
import logging
import os
import time
from collections.abc import Generator, Iterable, Sequence
from typing import Any

from onlinew2v.errors import SourceError
from onlinew2v.storage.atomic import StrPath
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.records.framing import Chunk
from onlinew2v.stream.sources.base import PartitionedSource, Prepare
from onlinew2v.stream.sources.files.identity.content import UNREADABLE, Content, Signature
from onlinew2v.stream.sources.files.listing import Listing, Patterns
from onlinew2v.stream.sources.files.scanner import Scanner
from onlinew2v.stream.sources.files.sharing import HEAD_BYTES, Share, part_names

logger = logging.getLogger("onlinew2v")

# A follower rests this many times as long as an idle look takes, so that it idles at 3% of a core.
_REST_PER_LOOK = 32
_SHORTEST_REST_SECONDS = 0.08  # The run loop rests about this long anyway.
_LONGEST_READ_SECONDS = 0.5
_MOST_FINAL_LOOKS = 4


class FileSource(PartitionedSource):
    """Learns the content of files once, under whatever names it turns up.

    A file is known by its content, so it may be renamed, copied, compressed or linked, also while
    no trainer runs. The rotations of a matched file are read too, except those that were there
    before the model first met it. See docs/files.md.

    Parameters
    ----------
    *patterns
        Files, globs and folders. A folder is read with its subfolders, but without hidden files.
    follow
        Keep waiting for new lines and files, and skip bad records.
    format
        How the records are written. By default each file's suffix decides.
    exclude
        Files and folders to leave out.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from onlinew2v.stream import FileSource, Session
    >>> folder = tempfile.TemporaryDirectory()
    >>> log = pathlib.Path(folder.name, "app.log")
    >>> def learn():
    ...     with Session(log.with_name("model")) as session:
    ...         return session.learn(FileSource(log)).new_tokens
    >>> _ = log.write_text("the server started\\n")
    >>> learn()
    3

    Only the two new words are learned from the rotated file:

    >>> _ = log.write_text("the server started\\nand stopped\\n")
    >>> _ = log.rename(log.with_name("yesterday"))
    >>> learn()
    2
    >>> folder.cleanup()
    """

    name = "files"
    unit = "bytes"

    def __init__(
        self,
        *patterns: StrPath,
        follow: bool = False,
        format: RecordFormat | None = None,
        exclude: Iterable[StrPath] = (),
    ) -> None:
        self.live, self.format = follow, format or RecordFormat()
        self._patterns = Patterns([os.fspath(pattern) for pattern in patterns])
        self._share: Share | None = None
        self._work: Generator[Chunk | None] | None = None
        self._heads: dict[tuple[str, Signature], bytes] = {}
        self._parts: list[str] = []
        self._prepare: Prepare | None = None
        self.ignore(*exclude)

    def prepare_with(self, prepare: Prepare | None) -> None:
        """Have large files read ahead; see `Source.prepare_with`."""
        self._prepare = prepare

    def ignore(self, *paths: StrPath) -> None:
        """Leave out these files and folders."""
        for path in paths:
            self._patterns.exclude(os.fspath(path))

    def start(self, position: Any) -> None:
        """List the files, and refuse a pattern that has never matched unless following."""
        self.close()
        self._scanner = Scanner(
            position, self._patterns, self.format, self.live, self._share, self.health
        )
        self._scanner.reader.prepare = self._prepare
        listing = self._patterns.look()
        for name in self._scanner.unknown_patterns(listing) if self._share is None else ():
            if cause := listing.failures.get(os.path.abspath(name)):
                raise SourceError(f"{name} cannot be read: {cause}")
            if not self.live:
                raise SourceError(f"no file matches {name}")
            logger.warning("no file matches %s yet; waiting for one", name)
        self._scanner.meet(listing)
        self._work = self._follow() if self.live else self._read_once(listing)

    def _read_once(self, listing: Listing) -> Generator[Chunk | None]:
        yield from self._with_breaks(listing)
        for _ in range(_MOST_FINAL_LOOKS):
            if self._scanner.troubles.is_disturbed:
                yield from self._with_breaks(self._patterns.look())
            self._scanner.settle(is_last=True)
        self._scanner.troubles.raise_error()
        if self.health.passed_over_files and self._share is None and self._scanner.is_untaught():
            raise SourceError("no file could be learned; the warnings above say why")

    def _follow(self) -> Generator[Chunk | None]:
        last_cost = 0.0
        while True:
            started = time.thread_time()
            listing = self._patterns.look()
            cost, is_idle = time.thread_time() - started, True
            for chunk in self._with_breaks(listing):
                is_idle = False
                yield chunk
            self._scanner.settle(is_last=False)
            self._scanner.troubles.raise_error()
            cost = time.thread_time() - started if is_idle else cost
            # The lower of two, so that one look that had to hash a large file brings no long rest.
            rest, last_cost = _REST_PER_LOOK * min(cost, last_cost), cost
            until = time.monotonic() + (rest if rest > _SHORTEST_REST_SECONDS else 0)
            yield None
            while time.monotonic() < until:
                yield None

    def _with_breaks(self, listing: Listing) -> Generator[Chunk | None]:
        """One look's chunks, with None whenever there has been none for a while."""
        last = time.monotonic()
        for chunk in self._scanner.scan(listing):
            if chunk is not None or time.monotonic() - last > _LONGEST_READ_SECONDS:
                yield chunk
                last = time.monotonic()

    def read(self) -> Sequence[Any] | None:
        """The next records of some file; see `Source.read`."""
        for chunk in self._work or ():
            cursor = self._scanner.reader.cursor
            return cursor.records if chunk and cursor else []
        return None

    def advance(self, count: int) -> None:
        """Move the present file's bookmark; see `Source.advance`."""
        if count and (cursor := self._scanner.reader.cursor):
            cursor.advance(count)

    def position(self) -> Any:
        """The bookmarks of all files, and what is known of their rotations."""
        return self._scanner.position()

    def locate(self, index: int) -> str:
        """A record's file and line."""
        cursor = self._scanner.reader.cursor
        return cursor.locate(index) if cursor else self.name

    def lag(self) -> int:
        """The bytes that are known to be waiting."""
        return self._scanner.lag()

    def close(self) -> None:
        """Close the file that is being read."""
        if self._work is not None:
            self._work.close()
            self._work = None

    def parts(self) -> list[str]:
        """A name for each group of files that begin alike."""
        known, self._heads = self._heads, {}
        for file in self._patterns.look().files.items():
            self._heads[file] = known.get(file) or self._head_of(file[0])
        self._parts = part_names(self._heads.values())
        return self._parts

    def _head_of(self, path: str) -> bytes:
        with contextlib.suppress(*UNREADABLE), Content(path, self.format) as content:
            return content.head[:HEAD_BYTES]
        return b""

    def restricted(self, parts: Sequence[str]) -> FileSource:
        """A source that learns only the files of these parts."""
        source = FileSource(follow=self.live, format=self.format)
        source._patterns, source._share = (
            self._patterns,
            Share.of(parts, self._parts or self.parts()),
        )
        return source
