"""Standard input and other pipes, which cannot be read again and so have no position."""

import os
import select
import sys
from collections.abc import Sequence
from typing import Any

from onlinew2v.errors import SourceError
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.records.framing import Chunk, Framer, as_narrow
from onlinew2v.stream.sources.base import Source

_WAIT_SECONDS = 0.05


class PipeSource(Source):
    """`path` is `-` for standard input. With `follow`, bad records are skipped."""

    def __init__(
        self, path: str = "-", *, format: RecordFormat | None = None, follow: bool = False
    ) -> None:
        self.name = "standard input" if path == "-" else path
        self._path, self.format, self.live = path, format or RecordFormat(), follow
        self._lines, self._ended = 0, False
        self._descriptor: int | None = None
        self._chunk: Chunk | None = None

    def start(self, position: Any) -> None:
        is_stdin = self._path == "-"
        self._descriptor = (
            os.dup(sys.stdin.fileno()) if is_stdin else os.open(self._path, os.O_RDONLY)
        )
        self._read, format = as_narrow(self._read_ready, self.format.for_name(self._path))
        self._framer = Framer(format, self.name)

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
        try:
            self._chunk = self._framer.take(self._read(self._framer.wanted), self._ended)
        except UnicodeError as error:
            raise SourceError(f"{self.name} is not valid {self.format.codec}: {error}") from None
        return self._chunk or (None if self._ended else [])

    def advance(self, count: int) -> None:
        self._lines += self._chunk.lines_before(count) if self._chunk else 0

    def position(self) -> None:
        return None

    def locate(self, index: int) -> str:
        before = self._chunk.lines_before(index) if self._chunk else 0
        return f"{self.name}, line {self._lines + before + 1}"

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
