"""A folder in object storage, through obstore, with a cache on the local disk."""

import contextlib
import errno
import functools
import logging
import os
import random
import re
import secrets
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

from onlinew2v.errors import SettingsError
from onlinew2v.extras import require
from onlinew2v.storage.folders import Folder, Stamp
from onlinew2v.storage.locks import Lock

logger = logging.getLogger("onlinew2v")

SCHEMES = ("s3", "s3a", "gs", "az", "azure", "abfs", "abfss")
HEARTBEAT = "publisher"
HEARTBEAT_SECONDS = 2.0
_MISSED_HEARTBEATS = 5
_UPDATE_ATTEMPTS = 20
_ABANDONED_SECONDS = 3600  # A draft in the cache that is this old was left by a killed process.
# Learning waits while a request is retried, so give up soon: the next publish tries again.
_RETRIES = {"max_retries": 3, "retry_timeout": timedelta(seconds=10)}
# The default limit of 30 s covers a whole download, which a large snapshot can exceed. Plain
# HTTP is only ever used if the endpoint that the user has set says so.
_CLIENT = {"allow_http": True, "timeout": "1h", "read_timeout": "30s"}


@functools.cache
def _first_user() -> int:
    """obstore starts its threads once. A forked child lacks them, and would wait for ever."""
    return os.getpid()


def _cache_of(address: str) -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onlinew2v"
    root = Path(os.environ.get("ONLINEW2V_CACHE") or shared)
    return root / xxhash.xxh3_64_hexdigest(address.encode())


class BucketFolder(Folder):
    """The objects under one prefix. The store must honour conditional writes."""

    poll_seconds = 0.5

    def __init__(self, address: str) -> None:
        self.address = address
        self._errors = require("obstore.exceptions", "cloud")
        self._copies = _cache_of(address)
        self._last_read: dict[str, tuple[bytes, dict[str, Any]]] = {}
        self._occupancy = Lock(self._copies / "publisher.lock")
        self._heart: tuple[threading.Thread, threading.Event] | None = None

    @functools.cached_property
    def _client(self) -> Any:
        stores = require("obstore.store", "cloud")
        try:
            return stores.from_url(self.address, retry_config=_RETRIES, client_options=_CLIENT)
        except (self._errors.BaseError, ValueError) as error:
            raise SettingsError(f"{self} cannot be used: {_cause(error)}") from None

    @contextlib.contextmanager
    def _store(self, name: str = "") -> Iterator[Any]:
        """The client, whose failures become `OSError`s."""
        if _first_user() != os.getpid():
            raise SettingsError(
                f"{self} cannot be reached from a process that was forked after object storage was"
                ' used; start it with the "spawn" method, or fork earlier'
            )
        try:
            yield self._client
        except FileNotFoundError as error:
            is_bucket = "NoSuchBucket" in str(error)
            cause = "No such bucket" if is_bucket else "No such object"
            code = errno.ENXIO if is_bucket else errno.ENOENT
            raise OSError(code, cause, f"{self}/{name}") from None
        except self._errors.BaseError as error:
            raise OSError(errno.EIO, _cause(error), f"{self}/{name}") from error

    def _listing(self) -> dict[str, Stamp]:
        with self._store() as store:
            return {
                item["path"]: Stamp(item["size"], item["last_modified"].timestamp())
                for item in store.list_with_delimiter()["objects"]
            }

    def names(self) -> list[str]:
        return list(self._listing())

    def stamps(self, names: Iterable[str]) -> dict[str, Stamp]:
        listing = self._listing()
        return {name: listing[name] for name in names if name in listing}

    def read(self, name: str) -> bytes | None:
        return self._read_revision(name)[0]

    def _read_revision(self, name: str) -> tuple[bytes | None, Any]:
        """The contents, and the mode of a write that succeeds only while they are unchanged."""
        last = self._last_read.get(name)
        options = {"if_none_match": last[1]["e_tag"]} if last else {}
        try:
            with self._store(name) as store, contextlib.suppress(self._errors.NotModifiedError):
                result = store.get(name, options=options)
                revision = {k: result.meta[k] for k in ("e_tag", "version") if result.meta[k]}
                self._last_read[name] = bytes(result.bytes()), revision
        except FileNotFoundError:
            return None, "create"
        return self._last_read[name]

    def _put_if_unchanged(self, name: str, data: bytes, revision: Any) -> bool:
        with self._store(name) as store:
            try:
                store.put(name, data, mode=revision)
            except self._errors.PreconditionError, self._errors.AlreadyExistsError:
                return False
        return True

    def update(self, name: str, change: Callable[[bytes | None], bytes]) -> None:
        for attempt in range(_UPDATE_ATTEMPTS):
            before, revision = self._read_revision(name)
            after = change(before)
            if after == before or self._put_if_unchanged(name, after, revision):
                return
            time.sleep(random.uniform(0, 0.02 * attempt))
        raise OSError(errno.EBUSY, "Others keep changing it", f"{self}/{name}")

    @contextlib.contextmanager
    def _draft(self, tag: str | None) -> Iterator[Path]:
        """A path to fill, which then joins the cache if it has a tag."""
        self._copies.mkdir(0o700, parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(".draft", dir=self._copies)
        os.close(handle)
        try:
            yield Path(name)
            if tag is not None:
                os.replace(name, self._copies / f"{tag}.copy")
        finally:
            Path(name).unlink(missing_ok=True)

    def open(self, name: str, tag: str | None) -> BinaryIO:
        if tag is not None:
            with contextlib.suppress(FileNotFoundError):
                return (self._copies / f"{tag}.copy").open("rb")
        with self._draft(tag) as draft:
            with draft.open("wb") as file, self._store(name) as store:
                file.writelines(store.get(name).stream())
            return draft.open("rb")

    @contextlib.contextmanager
    def writing(self, name: str, tag: str | None) -> Iterator[BinaryIO]:
        with self._draft(tag) as draft:
            with draft.open("wb") as file:
                yield file
            with self._store(name) as store:
                store.put(name, draft)

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            with contextlib.suppress(FileNotFoundError), self._store(name) as store:
                store.delete(name)

    def evict(self, kept_tags: Callable[[str], bool]) -> None:
        for copy in self._copies.glob("*.copy"):
            if not kept_tags(copy.stem):
                copy.unlink(missing_ok=True)
        for draft in self._copies.glob("*.draft"):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                    draft.unlink()

    def occupy(self, force: bool) -> bool:
        """A lock keeps out the users of this cache, and a heartbeat everyone else."""
        if self._occupancy.is_held:
            return True
        self._copies.mkdir(0o700, parents=True, exist_ok=True)
        if not self._occupancy.acquire():
            return False
        try:
            if self._take_over_heartbeat(force):
                stopped = threading.Event()
                thread = threading.Thread(target=self._beat, args=[stopped], daemon=True)
                thread.start()
                self._heart = thread, stopped
        finally:
            if self._heart is None:
                self._occupancy.release()
        return self._occupancy.is_held

    def _place(self) -> bytes:
        """Names the lock. Whoever holds it knows that an earlier holder is dead."""
        status = self._occupancy.path.stat()
        return f"{socket.gethostname()} {self._copies} {status.st_ino}\n".encode()

    def _pulse(self) -> bytes:
        return self._place() + secrets.token_hex(8).encode()

    def _take_over_heartbeat(self, force: bool) -> bool:
        last, revision = self._read_revision(HEARTBEAT)
        if force:
            revision = "overwrite"
        elif last is not None and not last.startswith(self._place()):
            logger.info("waiting to see whether the last publisher of %s is still alive", self)
            for _ in range(4 * _MISSED_HEARTBEATS):
                time.sleep(HEARTBEAT_SECONDS / 4)
                present, revision = self._read_revision(HEARTBEAT)
                if present is None:
                    break
                if present != last:
                    return False
        return self._put_if_unchanged(HEARTBEAT, self._pulse(), revision)

    def _beat(self, stopped: threading.Event) -> None:
        while not stopped.wait(HEARTBEAT_SECONDS):
            with contextlib.suppress(OSError):  # The next publish reports an outage.
                self._put_if_unchanged(HEARTBEAT, self._pulse(), "overwrite")

    def vacate(self) -> None:
        if self._heart is not None and self._occupancy.is_held:
            thread, stopped = self._heart
            stopped.set()
            thread.join()
            with contextlib.suppress(OSError):  # A heartbeat that has stopped only costs a wait.
                self.delete([HEARTBEAT])
        self._heart = None
        self._occupancy.release()


def _cause(error: Exception) -> str:
    """The first paragraph, without the durations that would make each repeat look new."""
    summary = " ".join(str(error).split("\n\n")[0].split())
    if "169.254.169.254" in summary or "metadata.google.internal" in summary:
        return "No credentials: none in the environment (AWS_ACCESS_KEY_ID), and no machine role"
    return re.sub(r" in [\d.]+[mµn]?s", "", summary)
