"""Write a model's vectors to a folder: a snapshot, then deltas, then a new snapshot."""

import secrets
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from onlinew2v.core.passes import upkeep
from onlinew2v.engine.model_store import ModelStore
from onlinew2v.errors import SettingsError
from onlinew2v.storage import container
from onlinew2v.storage.atomic import remove_drafts, replacing
from onlinew2v.vectors.folder import DELTA, SNAPSHOT, list_versions, version_path
from onlinew2v.vectors.store import Vectors, inverse_lengths

MAX_DELTAS = 300  # After one snapshot; a reader that starts must apply them all.


class Publisher:
    """Remembers what it last wrote. If the folder says otherwise, it starts with a snapshot, so a
    trainer that resumes from an older checkpoint never extends a chain that it does not know."""

    def __init__(self, store: ModelStore, directory: Path) -> None:
        self._store, self._directory = store, directory
        self._lock = filelock.FileLock(directory / ".lock")
        self._chain: dict[int, tuple[int, int]] = {}  # The last snapshot and its deltas, stamped.
        self._id, self._base_id, self._since, self._identity = "", "", 0, object()
        self._spare_bytes = 0

    def publish(self, keep: int) -> int:
        if keep < 1:
            raise SettingsError(f"keep must be at least 1, not {keep}")
        self._directory.mkdir(parents=True, exist_ok=True)
        with self._lock:
            files = list_versions(self._directory)
            is_ours = self._is_ours(files)
            if not is_ours:
                remove_drafts(self._directory)
            elif self._identity == self._store.identity():
                return max(self._chain)
            extends = is_ours and self._spare_bytes > 0 and len(self._chain) <= MAX_DELTAS
            number = max([*files, *self._chain], default=0) + 1
            files[number] = DELTA if extends else SNAPSHOT
            self._write(number, files[number])
            self._compact(files, keep)
            return number

    def _is_ours(self, files: dict[int, str]) -> bool:
        """Whether the folder ends in the files that this publisher wrote, untouched."""
        if not self._chain or list(files)[-len(self._chain) :] != list(self._chain):
            return False
        return all(self._stamp(n, files[n]) == stamp for n, stamp in self._chain.items())

    def _stamp(self, number: int, kind: str) -> tuple[int, int]:
        status = version_path(self._directory, number, kind).stat()
        return status.st_mtime_ns, status.st_size

    def _write(self, number: int, kind: str) -> None:
        store, new_id = self._store, secrets.token_hex(8)
        with replacing(version_path(self._directory, number, kind)) as file, store.held():
            meta, parts = store.export(self._since if kind == DELTA else None)
            rows, scales = parts["rows"], np.zeros(len(parts["rows"]), np.float32)

            def vectors(lines: slice) -> Vectors:
                block = store.exported_vectors(rows[lines])
                scales[lines] = inverse_lengths(block)
                return block

            arrays: dict[str, Any] = {
                "vectors": container.Computed(
                    (len(rows), store.vector_size), scales.dtype, vectors
                ),
                "inverse_lengths": scales,  # Filled in by the time it is written.
            }
            parent, base = (self._id, self._base_id) if kind == DELTA else (None, new_id)
            meta |= {"number": number, "id": new_id, "parent": parent, "base": base}
            size = container.write(file, kind, meta, arrays | parts)
            since, identity = upkeep.next_revision(store.trainer.state), store.identity()
        # Deltas may add up to half the snapshot's size, which keeps their cost amortized.
        self._spare_bytes = self._spare_bytes - size if kind == DELTA else size // 2
        self._chain = (self._chain if kind == DELTA else {}) | {number: self._stamp(number, kind)}
        self._id, self._base_id, self._since, self._identity = new_id, base, since, identity

    def _compact(self, files: dict[int, str], keep: int) -> None:
        oldest_kept = max(files) - keep + 1
        bases = [
            number for number, kind in files.items() if kind == SNAPSHOT and number <= oldest_kept
        ]
        for number, kind in reversed(files.items()):
            if number < max(bases, default=0):
                version_path(self._directory, number, kind).unlink(missing_ok=True)
