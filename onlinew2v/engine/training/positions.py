"""How far a model has learned each of its sources. This is saved in the same file as the model."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any


class Positions:
    def __init__(self) -> None:
        self.stored: dict[str, Any] = {}  # By source, as they stood when it was last closed.
        self._read: Callable[[], dict[str, Any]] | None = None

    def current(self) -> dict[str, Any]:
        return self.stored if self._read is None else self._read()

    @contextlib.contextmanager
    def kept_by(self, read: Callable[[], dict[str, Any]]) -> Iterator[None]:
        """While sources are open, a save asks `read` where they stand."""
        self._read = read
        try:
            yield
        finally:
            self.stored, self._read = read(), None
