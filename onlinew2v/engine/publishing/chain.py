"""Write a model's vectors to a folder: a snapshot, then deltas, then a new snapshot."""

import contextlib
import logging
import secrets
import time
from typing import Any

import numpy as np

from onlinew2v.core.passes import upkeep
from onlinew2v.engine.model_store import ModelStore
from onlinew2v.errors import FormatError
from onlinew2v.storage import container
from onlinew2v.storage.folders import Folder, Stamp
from onlinew2v.vectors.published.manifest import DELTA, SNAPSHOT, Manifest, Version
from onlinew2v.vectors.published.removals import ChainWords, log_removals
from onlinew2v.vectors.snapshot import Arrays
from onlinew2v.vectors.store import Vectors, inverse_lengths

logger = logging.getLogger("onlinew2v")

MAX_DELTAS = 300  # After one snapshot; a reader that starts must apply them all.


class ChainWriter:
    """Remembers the last snapshot that it wrote, and the deltas since.

    If the folder does not end in exactly those files, it starts with a snapshot. So a trainer that
    resumes from an older checkpoint never extends a chain that it does not know, and a damaged or
    unlisted file is left behind.
    """

    def __init__(self, store: ModelStore, folder: Folder) -> None:
        self._store, self._folder = store, folder
        self._chain: list[Version] = []
        self._stamps: dict[str, Stamp] = {}
        self._words: ChainWords | None = None
        self._revision, self._spare_bytes = 0, 0
        self._identity: object = None
        self._settings: object = None

    def forget_broken_chain(self, manifest: Manifest) -> None:
        """Look at the folder, before `is_current` or `write`."""
        is_newest = bool(self._chain) and manifest.newest == self._chain[-1].number
        if not (is_newest and self._folder.stamps(self._stamps) == self._stamps):
            self._chain, self._words = [], None

    def is_current(self) -> bool:
        """Whether the newest version holds the model as it is."""
        return bool(self._chain) and self._identity == self._store.identity()

    def write(self, manifest: Manifest, model_id: str) -> Version:
        """Write the next version's file, and update the manifest's notes on removed words."""
        number, new_id = manifest.last_number + 1, secrets.token_hex(8)
        chain, self._chain = self._chain, []  # If this fails, the next version is a snapshot.
        stamps = self._stamps
        # The model is held until the file is filled, but not while it is synced or uploaded.
        with contextlib.ExitStack() as unfinished, self._store.held():
            kind, meta, arrays = self._export(chain)
            chain, stamps = (chain, stamps) if kind == DELTA else ([], {})
            meta |= {
                "number": number,
                "id": new_id,
                "parent": chain[-1].id if chain else None,
                "base": chain[0].id if chain else new_id,
                "model": model_id,
            }
            version = Version(number, kind, new_id, 0, time.time(), forgets=manifest.forgets)
            writing = self._folder.writing(version.file_name, manifest.cache_tag(version))
            file = unfinished.enter_context(writing)
            size = container.write(file, kind, meta, self._with_vectors(arrays))
            self._revision = upkeep.next_revision(self._store.trainer.state)
            self._identity, self._settings = self._store.identity(), self._store.trainer.settings
            stream_hash = self._store.trainer.state.stream_hash
        version = version._replace(size=size, words=meta["words"], stream_hash=stream_hash)
        self._follow_words(manifest, version, arrays)
        # Deltas may add up to half the snapshot's size, which keeps their cost amortized.
        self._spare_bytes = self._spare_bytes - size if kind == DELTA else size // 2
        self._stamps = stamps | self._folder.stamps([version.file_name])
        self._chain = [*chain, version]
        return version

    def _export(self, chain: list[Version]) -> tuple[str, dict[str, Any], Arrays]:
        store = self._store
        if 0 < len(chain) <= MAX_DELTAS and self._settings is store.trainer.settings:
            meta, arrays = store.export(self._revision)
            vector_bytes = len(arrays["rows"]) * store.vector_size * np.dtype(np.float32).itemsize
            if vector_bytes + sum(a.nbytes for a in arrays.values()) <= self._spare_bytes:
                return DELTA, meta, arrays
        return SNAPSHOT, *store.export(None)

    def _with_vectors(self, arrays: Arrays) -> dict[str, Any]:
        """The vectors are computed as they are written, so that they are never all in memory."""
        rows, scales = arrays["rows"], np.zeros(len(arrays["rows"]), np.float32)

        def vectors(lines: slice) -> Vectors:
            block = self._store.exported_vectors(rows[lines])
            scales[lines] = inverse_lengths(block)
            return block

        computed = container.Computed((len(rows), self._store.vector_size), scales.dtype, vectors)
        return {"vectors": computed, "inverse_lengths": scales} | arrays

    def _follow_words(self, manifest: Manifest, version: Version, arrays: Arrays) -> None:
        if version.kind == DELTA and self._words is not None:
            self._words.add(arrays)
            return
        if manifest.versions:
            try:
                before = self._words or ChainWords.of_newest(self._folder, manifest)
            except FormatError as error:
                logger.warning("%s; version %d replaces it", error, version.number)
                manifest.removals_since = version.number
            else:
                removed = before.absent_from(arrays["hashes"])
                has_phrases = self._store.trainer.settings.phrases
                log_removals(self._folder, manifest, removed, version.number, has_phrases)
        self._words = ChainWords(arrays)
