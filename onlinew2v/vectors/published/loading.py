"""Turn a version's files into vectors."""

import contextlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from onlinew2v.errors import FormatError
from onlinew2v.storage.container import Container
from onlinew2v.storage.folders import Folder
from onlinew2v.text import Splitter
from onlinew2v.vectors.published.manifest import Manifest, Version
from onlinew2v.vectors.snapshot import Arrays, Snapshot

Contents = tuple[dict[str, Any], Arrays]


class BadVersionError(FormatError):
    """The file of version `number` is missing or damaged."""

    def __init__(self, message: str, number: int = 0) -> None:
        super().__init__(message)
        self.number = number


class Loaded(NamedTuple):
    """A version as its files hold it, with any words that were forgotten since."""

    chain: list[Version]
    snapshot: Snapshot

    def leads_to(self, chain: list[Version]) -> bool:
        """Whether `chain` is this one, or this one with more deltas."""
        length = len(self.chain)
        return length <= len(chain) and chain[length - 1].identity == self.chain[-1].identity


def read_file(
    folder: Folder, name: str, kind: str, tag: str | None, mapped: bool = True
) -> Contents:
    """A container's metadata and arrays, verified."""
    with folder.open(name, tag) as file:
        container = Container(file, kind, f"{folder}/{name}", in_memory=not mapped)
        return container.meta, {array: container.map(array) for array in container.names}


def read_version(
    folder: Folder, manifest: Manifest, version: Version, mapped: bool = True
) -> Contents:
    """The contents of one file, which must be the very one that the manifest lists."""
    path, tag = f"{folder}/{version.file_name}", manifest.cache_tag(version)
    try:
        meta, arrays = read_file(folder, version.file_name, version.kind, tag, mapped)
        if meta["number"] != version.number:
            raise FormatError(f"{path} holds version {meta['number']}")
        if version.id not in ("", meta["id"]):
            raise FormatError(f"{path} is of another lineage than the manifest lists")
    except FileNotFoundError:
        raise BadVersionError(f"{path} is missing, which leaves a gap", version.number) from None
    except FormatError as error:
        folder.evict(lambda other: other != tag)  # Perhaps only the copy in the cache is bad.
        raise BadVersionError(str(error), version.number) from error
    return meta | {"published_at": version.published_at, "folder": manifest.id}, arrays


def load(
    folder: Folder,
    manifest: Manifest,
    number: int,
    starts: Iterable[Loaded | None] = (),
    splitter: Splitter | None = None,
    mapped: bool = False,
) -> Loaded:
    """Read a version. If one of `starts` is on the way to it, only the rest is read."""
    try:
        chain = manifest.chain(number)
    except FormatError as error:
        raise BadVersionError(f"{folder}: {error}", number) from None
    on_the_way = (start for start in starts if start is not None and start.leads_to(chain))
    start = max(on_the_way, key=lambda start: len(start.chain), default=None)
    files = [
        read_version(folder, manifest, version, mapped)
        for version in chain[len(start.chain) if start else 0 :]
    ]
    snapshot = start.snapshot if start else Snapshot.of(*files.pop(0), splitter)
    parent = snapshot.meta["id"]
    for meta, _ in files:
        if meta["parent"] != parent:
            path = f"{folder}/{manifest.versions[meta['number']].file_name}"
            raise BadVersionError(
                f"{path} is of another lineage than the version before it", meta["number"]
            )
        parent = meta["id"]
    return Loaded(chain, snapshot.updated(files) if files else snapshot)


def trim_cache(folder: Folder, manifest: Manifest, also: int | None = None) -> None:
    """Keep only the copies that the live version, the newest, and version `also` are made of."""
    tags: set[str] = set()
    for number in filter(None, {manifest.live, manifest.newest, also}):
        with contextlib.suppress(FormatError):
            tags.update(map(manifest.cache_tag, manifest.chain(number)))
    folder.evict(tags.__contains__)
