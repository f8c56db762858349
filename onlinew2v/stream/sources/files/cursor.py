"""Read a file's records after its bookmark, and move the bookmark as they are learned."""

import contextlib
import math
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from onlinew2v.engine.training.build import SHARED_BATCH_BYTES
from onlinew2v.engine.training.reading_ahead import read_ahead
from onlinew2v.stream.records.ending import PAUSE_SECONDS, Ending
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.records.framing import Chunk, Framer
from onlinew2v.stream.sources.base import Prepare
from onlinew2v.stream.sources.files.identity.bookmarks import Bookmark
from onlinew2v.stream.sources.files.identity.content import Content, Overwritten
from onlinew2v.stream.sources.files.identity.prefix import Hasher, Prefix

# A file that has not been written for this long is taken to be finished, if nothing says otherwise.
REST_SECONDS = 60.0
_OVERLAP_BYTES = 4096


class _Taken(NamedTuple):
    """A chunk, with what is needed to move the bookmark past all or some of it."""

    chunk: Chunk
    records: Sequence[Any]  # The chunk, or what has been prepared from it.
    offset: int
    hasher: Hasher  # As it stood before the chunk.
    prefix: Prefix  # With the whole chunk.


class Cursor:
    """The place in an open file up to which it has been learned."""

    def __init__(
        self, content: Content, bookmark: Bookmark, format: RecordFormat, follows: bool
    ) -> None:
        self.content, self.bookmark, self._follows = content, bookmark, follows
        self._framer = Framer(format, content.path)
        self._read_prefix = prefix = bookmark.prefix
        self._hasher = prefix.last_blocks()
        last_blocks = content.read_at(self._hasher.offset, prefix.offset - self._hasher.offset)
        self._hasher.update(last_blocks)
        if self._hasher.digest != prefix.digest:
            raise Overwritten
        self._read_offset, self._overlap = prefix.offset, last_blocks[-_OVERLAP_BYTES:]
        self._chunk_offset = prefix.offset - bookmark.unended
        if prefix.offset and not bookmark.is_echo:
            unended = b"".join(content.pieces(self._chunk_offset, prefix.offset))
            self._framer.resume(content.head, unended)

    @property
    def records(self) -> Sequence[Any]:
        """Those of the last chunk, for the run loop."""
        return self._last.records

    def chunks(self, prepare: Prepare | None) -> Generator[Chunk]:
        """The records that are whole. `advance` must be called after each chunk.

        With `prepare`, a large file is read, cut, hashed and prepared on a thread of its own.
        """
        if prepare and self.unread_bytes() > SHARED_BATCH_BYTES:
            with contextlib.closing(read_ahead(self._prepared(prepare))) as ahead:
                for self._last in ahead:
                    yield self._last.chunk
        while True:
            data = self._read_on()
            if taken := self._take(data, Ending.MORE if data else self._ending()):
                self._last = taken
                yield taken.chunk
            elif not data:
                if self._framer.pending and not self.bookmark.held_since:
                    self.bookmark.held_since = time.monotonic()
                return

    def _prepared(self, prepare: Prepare) -> Iterator[_Taken]:
        """All but the file's end, where what is whole depends on the bookmark and the time."""
        while data := self._read_on(SHARED_BATCH_BYTES):
            if taken := self._take(data, Ending.MORE):
                yield taken._replace(records=prepare(taken.chunk))

    def _take(self, data: bytes, ending: Ending) -> _Taken | None:
        if not (chunk := self._framer.take(data, ending)):
            return None
        offset, hasher, prefix = self._chunk_offset, self._hasher.copy(), self._read_prefix
        self._chunk_offset += chunk.size
        pieces: Iterable[bytes] = [chunk.data[prefix.offset - offset :]]
        if chunk.size > len(chunk.data):  # A record that was too long to keep.
            pieces = self.content.pieces(prefix.offset, self._chunk_offset)
        self._read_prefix = prefix.extended_by(self._hasher, pieces)
        return _Taken(chunk, chunk, offset, hasher, self._read_prefix)

    def _read_on(self, least: int = 0) -> bytes:
        """Each read repeats the end of the last, to notice a file that is emptied and refilled."""
        overlap, wanted = len(self._overlap), max(self._framer.wanted, least)
        data = self.content.read_at(self._read_offset - overlap, overlap + wanted)
        if not data.startswith(self._overlap):
            raise Overwritten
        self._read_offset += len(data) - overlap
        self._overlap = data[-_OVERLAP_BYTES:]
        self.bookmark.extent = max(self.bookmark.extent, self.content.extent)
        return data[overlap:]

    def quiet_seconds(self) -> float:
        """How long the writer has had to finish. It may only do so once its file is renamed."""
        is_renamed = self.bookmark.is_rotated and not self.content.is_compressed
        return self.content.quiet_seconds(counts_renaming=is_renamed and self._follows)

    def _ending(self) -> Ending:
        content, bookmark, quiet = self.content, self.bookmark, self.quiet_seconds()
        if content.damage:
            return Ending.WRITING
        if not content.has_changed():
            if content.is_compressed:
                return Ending.CLOSED
            is_live = self._follows and bookmark.has_grown
            limit = PAUSE_SECONDS if bookmark.is_rotated else math.inf if is_live else REST_SECONDS
            if quiet > limit:
                return Ending.AT_REST
            if not self._follows:
                return Ending.PAUSED if self._ends_its_rows() else Ending.ENDED
            if quiet > PAUSE_SECONDS:
                return Ending.PAUSED
        held = time.monotonic() - bookmark.held_since if bookmark.held_since else 0.0
        return Ending.PAUSED if held > PAUSE_SECONDS else Ending.WRITING

    def _ends_its_rows(self) -> bool:
        """Half a table's row can look whole, unless its writer is known to end rows at once."""
        was_ended = self.bookmark.prefix.offset > 0 and not self.bookmark.unended
        return self._framer.format.kind == "csv" and self.bookmark.has_grown and was_ended

    def advance(self, count: int) -> None:
        """Move the bookmark past the first `count` records of the last chunk."""
        bookmark, (chunk, _, offset, hasher, prefix) = self.bookmark, self._last
        if count < len(chunk):
            done = chunk.data[bookmark.prefix.offset - offset : chunk.bytes_before(count)]
            if not done:
                return
            prefix = bookmark.prefix.extended(hasher, done)
        bookmark.prefix, bookmark.held_since = prefix, 0.0
        bookmark.unended = self._framer.unended_bytes(chunk) if count == len(chunk) else 0
        bookmark.lines += chunk.lines_before(count - 1 if bookmark.unended else count)

    def locate(self, index: int) -> str:
        """Where a record of the last chunk is, for a message."""
        line = self.bookmark.lines + self._last.chunk.lines_before(index) + 1
        return f"{self.content.path}, line {line}"

    def unread_bytes(self) -> int:
        """About how much of the file on disk is left."""
        return self.content.stored_bytes_after(self._read_offset)
