"""Standard input and other pipes, which cannot be read again and so have no position."""

import os
import select
import sys
import time
from collections.abc import Sequence
from typing import Any

from onlinew2v.errors import FormatError, SourceError
from onlinew2v.stream.records.encodings import Narrower, require_text
from onlinew2v.stream.records.ending import PAUSE_SECONDS, Ending
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.records.framing import Chunk, Framer
from onlinew2v.stream.sources.base import Source
from onlinew2v.text import BATCH_BYTES

_WAIT_SECONDS = 0.05
_MARK_BYTES = 4  # The longest byte order mark.


class PipeSource(Source):
    """Reads a pipe until its writer closes it.

    Parameters
    ----------
    path
        A named pipe, or `-` for standard input.
    format
        How the records are written.
    follow
        Skip bad records, as every live source does.

    Examples
    --------
    >>> from onlinew2v.stream import PipeSource, RecordFormat
    >>> PipeSource(format=RecordFormat(field="message")).name
    'standard input'
    """

    def __init__(
        self, path: str = "-", *, format: RecordFormat | None = None, follow: bool = False
    ) -> None:
        self.name = "standard input" if path == "-" else path
        self._path, self.format, self.live = path, format or RecordFormat(), follow
        self._lines, self._ended = 0, False
        self._descriptor: int | None = None
        self._chunk: Chunk | None = None

    def start(self, position: Any) -> None:
        """Open the pipe."""
        is_stdin = self._path == "-"
        self._descriptor = (
            os.dup(sys.stdin.fileno()) if is_stdin else os.open(self._path, os.O_RDONLY)
        )
        self._framer: Framer | None = None
        self._head, self._held_since = b"", time.monotonic()
        self._narrower: Narrower

    def _read_ready(self, size: int) -> bytes:
        assert self._descriptor is not None
        parts: list[bytes] = []
        while size > 0 and not self._ended:
            wait = 0 if parts else _WAIT_SECONDS
            if os.name == "posix" and not select.select([self._descriptor], [], [], wait)[0]:
                break
            parts.append(os.read(self._descriptor, size))
            size, self._ended = size - len(parts[-1]), not parts[-1]
        return b"".join(parts)

    def read(self) -> Sequence[Any] | None:
        """The whole records that have arrived, after a short wait if there are none."""
        try:
            self._chunk = self._next_chunk()
        except UnicodeError as error:
            raise SourceError(f"{self.name} cannot be decoded: {error}") from None
        except FormatError as error:
            raise SourceError(str(error)) from None
        return self._chunk or (None if self._ended else [])

    def _next_chunk(self) -> Chunk | None:
        data = self._read_ready(self._framer.wanted if self._framer else BATCH_BYTES)
        if self._framer:
            text = self._narrower.narrow(data)
        else:
            self._head += data
            if not (self._ended or len(self._head) >= _MARK_BYTES or b"\n" in self._head):
                return None
            self._narrower = Narrower(self._head, self.format.for_name(self._path))
            text = self._narrower.narrow(self._head)
            require_text(text, self._narrower.format, self.name)
            self._framer = Framer(self._narrower.format, self.name)
        chunk = self._framer.take(text, Ending.CLOSED if self._ended else self._ending(data))
        if chunk or not self._framer.pending:
            self._held_since = time.monotonic()
        return chunk

    def _ending(self, data: bytes) -> Ending:
        has_waited = time.monotonic() - self._held_since > PAUSE_SECONDS
        return Ending.MORE if data else Ending.PAUSED if has_waited else Ending.WRITING

    def advance(self, count: int) -> None:
        """Count the lines that are done, for `locate`."""
        self._lines += self._chunk.lines_before(count) if self._chunk else 0

    def position(self) -> None:
        """A pipe has none."""

    def locate(self, index: int) -> str:
        """The pipe's name and a line's number."""
        before = self._chunk.lines_before(index) if self._chunk else 0
        return f"{self.name}, line {self._lines + before + 1}"

    def close(self) -> None:
        """Close the pipe."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
