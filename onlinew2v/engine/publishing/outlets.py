"""Everywhere that one model in memory is written to."""

import os
import secrets
from pathlib import Path

from onlinew2v.engine.model_store import ModelStore
from onlinew2v.engine.publishing.ledger import Ledger
from onlinew2v.engine.publishing.publisher import Publisher
from onlinew2v.errors import ModelInUseError
from onlinew2v.storage.addresses import open_folder
from onlinew2v.storage.atomic import StrPath
from onlinew2v.storage.locks import Lock


class Outlets:
    """A model's publishers, and the lock on its checkpoint if a session holds one."""

    def __init__(self, store: ModelStore, is_restored: bool) -> None:
        self.store, self.ledger = store, Ledger(store.trainer, is_restored)
        self.checkpoint_lock: Lock | None = None
        self._name = secrets.token_hex(8)
        self._publishers: dict[tuple[int, str], Publisher] = {}

    def publisher(self, directory: StrPath) -> Publisher:
        """A forked child gets its own, since the parent's may have been in mid-publish."""
        folder = open_folder(directory)
        new = Publisher(self.store, self.ledger, folder, self._name)
        return self._publishers.setdefault((os.getpid(), folder.address), new)

    def require_unused(self, path: Path) -> None:
        """Refuse to write a checkpoint that a trainer would overwrite with its next save."""
        lock, own = Lock.of_checkpoint(path), self.checkpoint_lock
        if not (own is not None and own.is_held and own.path == lock.path) and lock.is_taken():
            raise ModelInUseError(
                f"a trainer is using {path}, and would overwrite this save; stop it first, or use"
                " `onlinew2v forget` to remove words while it runs"
            )
