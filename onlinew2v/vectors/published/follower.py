"""Follow a folder's live version, or stay at a given one."""

import logging

import numpy as np

from onlinew2v.errors import FormatError
from onlinew2v.storage.folders import Folder
from onlinew2v.text import Splitter
from onlinew2v.vectors.published.forgetting import hidden_in, without_words
from onlinew2v.vectors.published.loading import BadVersionError, Loaded, load, trim_cache
from onlinew2v.vectors.published.manifest import MANIFEST, Manifest, manifest_from
from onlinew2v.vectors.snapshot import Snapshot

logger = logging.getLogger("onlinew2v")

_ATTEMPTS = 10


class Follower:
    """Keeps `snapshot` at the last good version that was asked for, less the forgotten words."""

    snapshot: Snapshot

    def __init__(
        self, folder: Folder, version: int | None, splitter: Splitter | None, mapped: bool = False
    ) -> None:
        self.folder, self.pinned = folder, version
        self._splitter, self._mapped = splitter, mapped
        self.manifest = Manifest()
        self._manifest_data: bytes | None = None
        self._trimmed_for: Manifest | None = None
        self._loaded: Loaded | None = None
        self._hidden = np.zeros(0, np.uint64)
        try:
            self.move_to(version)
        except BadVersionError as error:
            if self._loaded is None:
                raise
            logger.warning("%s; opened version %d instead", error, self.snapshot.meta["number"])
        if self.manifest.owner is None and "model" in self.snapshot.meta:
            logger.warning("%s has no %s, so its newest version counts as live", folder, MANIFEST)

    def read_manifest(self) -> Manifest:
        """The manifest as it is now, which is parsed only if it has changed."""
        data = self.folder.read(MANIFEST)
        if data is None and self.manifest.owner is not None:
            if self.pinned is not None:
                return self.manifest
            # Without it, versions that were held or rolled back would be served.
            raise FormatError(f"{self.folder}/{MANIFEST} has gone")
        if data != self._manifest_data or self.manifest.owner is None:
            self.manifest, self._manifest_data = manifest_from(data, self.folder), data
        return self.manifest

    def move_to(self, version: int | None) -> None:
        """Go to a version, or with `None` to the live one."""
        manifest = self.read_manifest()
        try:
            for attempt in range(1, _ATTEMPTS + 1):
                try:
                    self._move(manifest, version)
                    self.pinned = version
                    return
                except BadVersionError as error:
                    # A file may have expired meanwhile, or only its copy in the cache be bad.
                    before, manifest = manifest, self.read_manifest()
                    if (manifest == before and attempt > 1) or attempt == _ATTEMPTS:
                        if version is None:
                            self._fall_back(manifest, error)
                        raise
        finally:
            self._hide_forgotten(manifest)
            if self._loaded is not None and manifest is not self._trimmed_for:
                self._trimmed_for = manifest  # Erasing a spelling outdates every copy.
                trim_cache(self.folder, manifest, self._loaded.chain[-1].number)

    def _move(self, manifest: Manifest, version: int | None) -> None:
        held = None if self._loaded is None else self._loaded.chain[-1]
        if held is not None and version == held.number:
            return
        goal = manifest.live if version is None else version
        if goal is None or goal not in manifest.versions:
            missing = "published vectors" if goal is None else f"version {goal}"
            raise FormatError(f"{self.folder} does not hold {missing}")
        wanted = manifest.versions[goal]
        if held is not None and wanted.identity == held.identity:
            return
        # Without a manifest, a folder that was filled anew is followed, unlike one that lost files.
        is_listing = version is None and self._manifest_data is None
        if held and is_listing and goal < held.number and wanted.published_at <= held.published_at:
            raise FormatError(f"the versions after {goal} have gone from {self.folder}")
        self._load(manifest, goal)

    def _load(self, manifest: Manifest, number: int) -> None:
        loaded = load(self.folder, manifest, number, [self._loaded], self._splitter, self._mapped)
        hidden = hidden_in(manifest, loaded.chain[-1])
        self.snapshot = without_words(loaded.snapshot, hidden)
        self._loaded, self._hidden = loaded, hidden
        self._trimmed_for = None

    def _fall_back(self, manifest: Manifest, error: BadVersionError) -> None:
        """Go to the last good version that was live, unless that is a step back."""
        bad = {error.number}
        for version in manifest.live_before(manifest.live or 0):
            if self._loaded is not None and version.number <= self._loaded.chain[-1].number:
                return
            if bad.isdisjoint(link.number for link in manifest.chain(version.number)):
                try:
                    self._load(manifest, version.number)
                    return
                except BadVersionError as another:
                    bad.add(another.number)

    def _hide_forgotten(self, manifest: Manifest) -> None:
        if self._loaded is None or not manifest.forgotten:
            return
        # Words stay hidden even when the manifest has dropped both this version and their list.
        hidden = np.union1d(self._hidden, hidden_in(manifest, self._loaded.chain[-1]))
        if len(hidden) > len(self._hidden):
            self.snapshot, self._hidden = without_words(self._loaded.snapshot, hidden), hidden
