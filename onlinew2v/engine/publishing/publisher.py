"""Publish a model to one folder: claim it, write a version, judge it, list it, and tidy up."""

import contextlib
import dataclasses
import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from onlinew2v.engine.model_store import ModelStore
from onlinew2v.engine.publishing import forgets, ownership
from onlinew2v.engine.publishing.chain import ChainWriter
from onlinew2v.engine.publishing.ledger import Ledger
from onlinew2v.errors import FormatError, PublishError
from onlinew2v.storage.folders import Folder
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.published.forgetting import (
    drop_needless_lists,
    erase_spellings,
    hidden_in,
    without_words,
)
from onlinew2v.vectors.published.loading import Loaded, load, trim_cache
from onlinew2v.vectors.published.manifest import (
    SNAPSHOT,
    Manifest,
    Version,
    read_manifest,
    update_manifest,
    version_files,
)
from onlinew2v.vectors.published.retention import Retention

logger = logging.getLogger("onlinew2v")

Gate = Callable[[WordVectors, WordVectors], str | None]
"""Given the live vectors and new ones, says why the new ones must not go live, or `None`."""


class Publisher:
    """Two things keep publishers apart.

    The folder is occupied during a publish, or during a whole session, and a second publisher is
    refused meanwhile. And the manifest names its `writer`, so that a publisher whose place has
    been taken can add nothing more.
    """

    def __init__(self, store: ModelStore, ledger: Ledger, folder: Folder, name: str) -> None:
        self.folder = folder
        self.manifest = Manifest()  # As it was after the last publish.
        self.held_versions = 0
        self._store, self._ledger, self._name = store, ledger, name
        self._writer = ChainWriter(store, folder)
        self._lock = threading.RLock()
        self._has_claimed = self._is_resident = self._is_over_bound = False
        self._rolled_back_to: int | None = None  # As last reported.
        self._judged: list[Loaded] = []  # The gates' last two versions, to go on from.

    @contextlib.contextmanager
    def resident(self, replace: bool) -> Iterator[None]:
        """Occupy the folder for a whole block, or refuse at once. No version is written."""
        with self._occupied(replace):
            self._model_id(read_manifest(self.folder), replace)
            self._is_resident = True
            try:
                yield
            finally:
                self._is_resident = False

    def publish(self, retention: Retention, gates: Sequence[Gate], replace: bool) -> int:
        """See `Word2Vec.publish`."""
        with self._lock, self._occupied(replace):
            manifest = self._claim(replace)
            manifest = forgets.exchange(self._store, self._ledger, self.folder, manifest)
            self.manifest = manifest = erase_spellings(self.folder, manifest)
            self._writer.forget_broken_chain(manifest)
            # A trainer that was killed early resumes with no words, which must not be served.
            is_blank = not (len(self._store) or self._store.trainer.state.admissions)
            if manifest.newest and (is_blank or self._writer.is_current()):
                return manifest.newest
            version = self._writer.write(manifest, (manifest.owner or {})["id"])
            if gates and not manifest.is_rolled_back:
                version = version._replace(held=self._judge(manifest, version, gates))
            elif manifest.newest != manifest.live and not manifest.is_rolled_back:
                logger.warning("there are no gates, so what they held in %s goes live", self.folder)
            self._commit(manifest, version, retention)
            return version.number

    def spread_forgets(self) -> None:
        """Have the folder hide what the model has forgotten, without publishing a version."""
        with self._lock:
            manifest = read_manifest(self.folder)
            if not manifest.versions:
                raise PublishError(f"{self.folder} does not hold published vectors")
            try:
                self._model_id(manifest, replace=False)
            except PublishError:
                raise PublishError(f"{self.folder} holds another model's vectors") from None
            forgets.exchange(self._store, self._ledger, self.folder, manifest)

    def erase_spellings(self) -> None:
        """Take the words that were forgotten for ever out of the folder's files."""
        with self._lock:
            erase_spellings(self.folder, read_manifest(self.folder))

    @contextlib.contextmanager
    def _occupied(self, replace: bool) -> Iterator[None]:
        is_alone = self.folder.occupy(force=replace or self._is_resident)
        if not (is_alone or replace or self._has_claimed):
            raise PublishError(
                f"another trainer is publishing to {self.folder}; stop it, or pass `replace=True`"
            )
        try:
            yield
        finally:
            if not self._is_resident:
                self.folder.vacate()

    def _model_id(self, manifest: Manifest, replace: bool) -> tuple[str, bool]:
        """The id to publish under, and whether the folder is being taken from another model."""
        try:
            name = ownership.recognised_id(self._store, self._ledger, self.folder, manifest)
        except FormatError:
            if not replace:
                raise
            name = None
        if name is None and not replace:
            raise PublishError(
                f"{self.folder} holds another model's vectors; check which model this is, or pass"
                " `replace=True` to give the folder to this one"
            )
        model_id = name or self._ledger.own_id()
        self._ledger.add_id(model_id)
        self._ledger.add_folder(self.folder.address)
        return model_id, name is None

    def _require_writer(self, manifest: Manifest, allowed: str | None) -> None:
        if manifest.writer not in (self._name, allowed):
            raise PublishError(
                f"another publisher has taken over {self.folder}; `replace=True` takes it back"
            )

    def _claim(self, replace: bool) -> Manifest:
        found = read_manifest(self.folder)
        if self._has_claimed and not replace:
            self._require_writer(found, None)
        model_id, is_takeover = self._model_id(found, replace)

        def claim(manifest: Manifest) -> None:
            self._require_writer(manifest, found.writer)
            if manifest.owner is None and manifest.versions:  # Nothing was logged until now.
                bases = [v.number for v in manifest.versions.values() if v.kind == SNAPSHOT]
                manifest.removals_since = max(bases, default=0)
            # If the folder was emptied, readers still see the numbers rise.
            manifest.last_number = max(manifest.last_number, self.manifest.last_number)
            if manifest.owner is None or manifest.owner["id"] != model_id:
                since = manifest.last_number + 1 if is_takeover else 0
                manifest.owner = ownership.describe_owner(self._store, model_id, since)
            manifest.is_rolled_back &= not is_takeover
            manifest.writer = self._name
            manifest.id = manifest.id or secrets.token_hex(8)

        if found.writer != self._name or is_takeover:
            found = update_manifest(self.folder, claim)
        self._has_claimed = True
        return found

    def _judge(self, manifest: Manifest, version: Version, gates: Sequence[Gate]) -> str | None:
        """Why the version must be held. The gates see it as a reader would, from its file."""
        if manifest.live is None or manifest.live < (manifest.owner or {})["since"]:
            return None  # There is nothing of this model's to compare with.
        splitter = self._store.trainer.settings.tokenizer
        function = splitter if callable(splitter) else None
        listed = dataclasses.replace(
            manifest, versions=manifest.versions | {version.number: version}
        )
        try:
            live = load(self.folder, listed, manifest.live, self._judged, function)
        except FormatError as error:
            return f"the live version cannot be compared with it: {error}"
        self._judged = [live, *self._judged[1:]]
        new = load(self.folder, listed, version.number, self._judged, function)
        self._judged = [live, new]
        served = without_words(live.snapshot, hidden_in(manifest, live.chain[-1]))
        verdicts = [gate(WordVectors(served), WordVectors(new.snapshot)) for gate in gates]
        return "; ".join(map(str, filter(None, verdicts))) or None

    def _commit(self, written: Manifest, version: Version, retention: Retention) -> None:
        dropped: list[Version] = []

        def commit(manifest: Manifest) -> None:
            self._require_writer(manifest, self._name)
            if version.number in manifest.versions:
                return  # The write succeeded, though its answer was lost.
            manifest.versions[version.number] = version
            manifest.last_number = version.number
            manifest.has_removals = written.has_removals
            manifest.removals_since = written.removals_since
            manifest.erased = min(manifest.erased, version.forgets)
            if version.held:
                manifest.held_count += 1
            elif not manifest.is_rolled_back:
                manifest.make_live(version.number, time.time())
            dropped[:] = retention.thin(manifest, time.time())
            drop_needless_lists(manifest)

        self.manifest = manifest = update_manifest(self.folder, commit)
        self._report(manifest, version)
        size = sum(kept.size for kept in manifest.versions.values())
        if size > retention.bound(manifest) and not self._is_over_bound:
            logger.warning(
                "`keep_bytes` leaves no room to go back: the versions that are always kept in %s"
                " take %s bytes",
                *(self.folder, f"{size:,}"),
            )
        self._is_over_bound = size > retention.bound(manifest)
        unlisted = {old.file_name for old in dropped}
        if version.kind == SNAPSHOT:  # Also what a killed publisher left behind.
            files = version_files(self.folder)
            unlisted |= {name for name, (number, _) in files.items() if number <= version.number}
            unlisted -= {kept.file_name for kept in manifest.versions.values()}
        self.folder.delete(unlisted)
        trim_cache(self.folder, manifest)

    def _report(self, manifest: Manifest, version: Version) -> None:
        if version.held:
            self.held_versions += 1
            logger.warning(
                "version %d is held, and version %s stays live: %s",
                *(version.number, manifest.live, version.held),
            )
        rolled_back_to = manifest.live if manifest.is_rolled_back else None
        if rolled_back_to not in (None, self._rolled_back_to):
            logger.warning(
                "%s is rolled back to version %d, so no new version goes live until `promote`",
                *(self.folder, rolled_back_to),
            )
        self._rolled_back_to = rolled_back_to
