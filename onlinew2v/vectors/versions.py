"""The half of `WordVectors` that opens a published folder and moves between its versions."""

import itertools
import os
import threading
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np

from onlinew2v.errors import FormatError, SettingsError
from onlinew2v.storage.addresses import open_folder
from onlinew2v.storage.atomic import StrPath
from onlinew2v.text import Splitter, Token, decode, encode, spellings
from onlinew2v.vectors.changes import Change, changes_between
from onlinew2v.vectors.published.follower import Follower
from onlinew2v.vectors.published.loading import load
from onlinew2v.vectors.published.manifest import read_manifest
from onlinew2v.vectors.published.removals import words_since
from onlinew2v.vectors.published.spellings import hashes_of, is_stand_in
from onlinew2v.vectors.store import NO_ROW, VectorStore


class Versioned:
    """Holds the store that queries read, and swaps it for another version's in one step."""

    def __init__(self, store: VectorStore, follower: Follower | None = None) -> None:
        self._store, self._follower = store, follower
        self._refreshing: dict[int, threading.Lock] = {}  # By process, as a fork copies it held.

    @classmethod
    def open(
        cls,
        directory: StrPath,
        version: int | None = None,
        *,
        tokenizer: Splitter | None = None,
        mapped: bool = False,
    ) -> Self:
        """Read the vectors that `Word2Vec.publish` wrote.

        Parameters
        ----------
        directory
            A path, or an address such as `s3://bucket/name`.
        version
            Stay pinned to this version. By default, `refresh` follows the live one.
        tokenizer
            The model's tokenizer, if that was a function.
        mapped
            Share the files' memory with other processes, in place of reading a private copy. The
            process then dies if a file is overwritten in place, which publishing never does.

        Examples
        --------
        >>> import tempfile
        >>> from onlinew2v import Word2Vec, WordVectors
        >>> folder, model = tempfile.TemporaryDirectory(), Word2Vec(min_count=1)
        >>> model.learn_one("old words")
        >>> model.publish(folder.name)
        1
        >>> served = WordVectors.open(folder.name)
        >>> model.forget("old")
        >>> model.publish(folder.name)
        2
        >>> served.refresh(), served.version, list(served.changes(since=1))
        (True, 2, [Change(word='old', vector=None)])
        >>> folder.cleanup()
        """
        follower = Follower(open_folder(directory), version, tokenizer, mapped)
        if not mapped:
            follower.snapshot.pooler.prepare()
        return cls(follower.snapshot, follower)

    def refresh(self) -> bool:
        """Move to the live version, unless pinned, and drop forgotten words; true on any change.

        On a gap or a damaged file this raises `FormatError` and keeps the last good version.
        """
        return self._follow(self._following().pinned)

    def pin(self, version: int | None) -> bool:
        """Move this one reader to a version, and stay there; true on any change.

        Parameters
        ----------
        version
            One of `versions`, or `None` to follow the live version again.
        """
        return self._follow(version)

    def _follow(self, version: int | None) -> bool:
        follower = self._following()
        with self._refreshing.setdefault(os.getpid(), threading.Lock()):
            before = follower.snapshot
            try:
                follower.move_to(version)
                if before.is_pooled():  # Other threads go on with the old version meanwhile.
                    follower.snapshot.pooler.prepare(before)
            finally:
                self._store = follower.snapshot
            return self._store is not before

    def _following(self) -> Follower:
        if self._follower is None:
            raise SettingsError("only vectors from WordVectors.open(directory) have versions")
        return self._follower

    @property
    def version(self) -> int | None:
        """The published version that is being read, if these vectors come from a folder."""
        return getattr(self._store, "meta", {}).get("number")

    @property
    def bookmark(self) -> str | None:
        """The version with its folder's id: what to store with a copy, for `changes`."""
        meta = getattr(self._store, "meta", {})
        return f"{meta['number']}-{meta['folder']}" if "folder" in meta else None

    @property
    def published_at(self) -> float | None:
        """When that version was published, in seconds since 1970."""
        return getattr(self._store, "meta", {}).get("published_at")

    @property
    def versions(self) -> list[int]:
        """The versions that the folder retains, live or not."""
        return [version.number for version in read_manifest(self._following().folder).usable()]

    def changes(
        self, since: int | str | Versioned | None, *, known: Iterable[Token] | None = None
    ) -> Iterator[Change]:
        """The removals, then the upserts, that bring a copy in line with these vectors.

        Parameters
        ----------
        since
            What the copy holds: a `bookmark`, a version's number, an earlier `snapshot()`, or
            `None` for nothing. If the version has expired, every word is upserted, and the removals
            may include words that the copy never had.
        known
            The words that the copy holds, from which the removals are then taken. This is needed
            only where the folder cannot name them, which raises `FormatError`: a word was
            forgotten for ever, a million words have left since, or the folder was made anew.
        """
        new, removed = self.snapshot()._store, None if known is None else spellings(known)
        if since is None or isinstance(since, Versioned):
            old = None if since is None else since.snapshot()._store
        else:
            version = self._number_of(since)
            if (old := self._retained(version)) is None and removed is None:
                removed = self._removed_since(version, new)
        changes = changes_between(old, new)
        if removed is not None:
            gone = itertools.compress(removed, new.find(removed) == NO_ROW)
            upserts = (change for change in changes if change.vector is not None)
            changes = itertools.chain((Change(word, None) for word in gone), upserts)
        return self._named(changes)

    def _number_of(self, since: int | str) -> int:
        """A bookmark of an earlier folder in this one's place gives 0, which no version has."""
        number, _, folder_id = str(since).partition("-")
        if not number.isdecimal():
            raise SettingsError(f"`since` is neither a version nor a bookmark: {since!r}")
        return int(number) if folder_id in ("", read_manifest(self._following().folder).id) else 0

    def _retained(self, version: int) -> VectorStore | None:
        """The version with all the words that it ever had, or `None` if it has expired."""
        folder = self._following().folder
        manifest = read_manifest(folder)
        return load(folder, manifest, version).snapshot if version in manifest.versions else None

    def _removed_since(self, version: int, new: VectorStore) -> list[str]:
        folder = self._following().folder
        present = hashes_of(map(encode, new.words(new.rows())))
        words = words_since(folder, read_manifest(folder), version, np.unique(present))
        return list(map(decode, words))

    def _named(self, changes: Iterator[Change]) -> Iterator[Change]:
        """A copy that was not told to remove a word would serve it for ever."""
        for change in changes:
            if change.vector is None and is_stand_in(encode(change.word)):
                raise FormatError(
                    "a word was forgotten for ever, so the folder cannot name it; pass the words"
                    " that your copy holds as `known`"
                )
            yield change

    def snapshot(self) -> Self:
        """The present vectors, unaffected by later learning or refreshes."""
        store = self._store
        with store.held():
            return type(self)(store.fixed())
