"""The half of `WordVectors` that opens a published folder and moves between its versions."""

import threading
from collections.abc import Iterator
from typing import Self

from onlinew2v.errors import SettingsError
from onlinew2v.storage.atomic import StrPath
from onlinew2v.text import Splitter
from onlinew2v.vectors.folder import Change, Follower, changes_between
from onlinew2v.vectors.store import VectorStore


class Versioned:
    def __init__(self, store: VectorStore, follower: Follower | None = None) -> None:
        self._store, self._follower = store, follower
        self._refreshing = threading.Lock()

    @classmethod
    def open(
        cls, directory: StrPath, version: int | None = None, *, tokenizer: Splitter | None = None
    ) -> Self:
        """Map the newest vectors that `Word2Vec.publish` wrote, or stay pinned to `version`."""
        follower = Follower(directory, version, tokenizer)
        return cls(follower.snapshot, follower)

    def refresh(self) -> bool:
        """Move to the newest published version, unless pinned; true if the version changed.

        On a gap or a damaged file this raises `FormatError` and keeps the last good version.
        """
        return self._follow(self._folder().pinned)

    def pin(self, version: int | None) -> bool:
        """Go to one of `versions` and stay there; `None` follows the newest again."""
        return self._follow(version)

    def _follow(self, version: int | None) -> bool:
        follower = self._folder()
        with self._refreshing:
            before = self._store
            try:
                follower.move_to(version)
            finally:
                self._store = follower.snapshot
            return self._store is not before

    def _folder(self) -> Follower:
        if self._follower is None:
            raise SettingsError("only vectors from WordVectors.open(directory) have versions")
        return self._follower

    @property
    def version(self) -> int | None:
        """The published version that is being read, if these vectors come from a folder."""
        return getattr(self._store, "meta", {}).get("number")

    @property
    def versions(self) -> list[int]:
        """The versions that the folder retains."""
        return self._folder().versions()

    def changes(self, since: "int | Versioned | None") -> Iterator[Change]:
        """The removals, then the upserts, that lead to these vectors.

        `since` is a retained version, an earlier `snapshot()`, or `None` for all words.
        """
        if since is None or isinstance(since, Versioned):
            old = None if since is None else since.snapshot()._store
        else:
            old = Follower(self._folder().directory, since, None).snapshot
        return changes_between(old, self.snapshot()._store)

    def snapshot(self) -> Self:
        """The present vectors, unaffected by later learning or refreshes."""
        store = self._store
        with store.held():
            return type(self)(store.fixed())
