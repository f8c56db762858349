"""The list of a folder's versions, and which of them is live; see docs/formats.md."""

import dataclasses
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from onlinew2v.errors import FormatError
from onlinew2v.storage.folders import Folder

MANIFEST = "manifest.json"
SNAPSHOT, DELTA = "snapshot", "delta"
_FORMAT = 2
_FILE_NAME = re.compile(rf"(\d{{12}})\.({SNAPSHOT}|{DELTA})")


class Version(NamedTuple):
    """One published version. Times are in seconds since 1970.

    Attributes
    ----------
    number
        Rises with every version.
    kind
        `"snapshot"`, or `"delta"` for the changes from the version before.
    id
        Random, and also in the file. Empty if the file was found without a manifest.
    size
        The file's bytes.
    published_at
        When it was written.
    live_at
        When it last went live, or `None` if it never did.
    held
        Why a gate kept it from going live, or `None`.
    forgets
        How many of the folder's lists of forgotten words the model had applied.
    words
        How many words it has, or `None` if the file was found without a manifest.
    stream_hash
        The same for two versions between which nothing was learned, as after a restart.
    """

    number: int
    kind: str
    id: str
    size: int
    published_at: float
    live_at: float | None = None
    held: str | None = None
    forgets: int = 0
    words: int | None = None
    stream_hash: int | None = None

    @property
    def file_name(self) -> str:
        """The name of its file in the folder."""
        return f"{self.number:012d}.{self.kind}"

    @property
    def identity(self) -> str:
        """Differs between two versions that had the same number in different folders."""
        return f"{self.number}-{self.id or self.published_at}"


class Forgotten(NamedTuple):
    """Words that were forgotten together. `hashes` and `keys` hold 64-bit numbers in hex."""

    serial: int
    forever: bool
    hashes: str
    keys: str


@dataclass
class Manifest:
    """All that changes in a folder. `update_manifest` is the way to change it."""

    id: str = ""  # Tells a folder from an earlier one in its place, which had the same numbers.
    owner: dict[str, Any] | None = None
    writer: str | None = None  # The publisher that may add versions.
    last_number: int = 0
    live: int | None = None
    is_rolled_back: bool = False
    held_count: int = 0
    forgets: int = 0  # The serial of the last `Forgotten`,
    erased: int = 0  # and of the last whose spellings are in no file.
    has_removals: bool = False  # Whether there is a log of removed words,
    removals_since: int = 0  # and the version from which on it lacks none.
    forgotten: list[Forgotten] = field(default_factory=list)
    versions: dict[int, Version] = field(default_factory=dict)  # In the order of their numbers.

    @property
    def newest(self) -> int | None:
        """The last version published, live or not."""
        return next(reversed(self.versions), None)

    def usable(self) -> list[Version]:
        """The versions that no gap separates from their snapshot."""
        usable: list[Version] = []
        for number, version in self.versions.items():
            if version.kind == SNAPSHOT or (usable and usable[-1].number == number - 1):
                usable.append(version)
        return usable

    def chain(self, number: int) -> list[Version]:
        """The snapshot and the deltas that make up a version."""
        chain: list[Version] = []
        while not chain or chain[-1].kind != SNAPSHOT:
            if (version := self.versions.get(number - len(chain))) is None:
                raise FormatError(f"version {number - len(chain)} is missing, which leaves a gap")
            chain.append(version)
        return chain[::-1]

    def live_before(self, number: int) -> list[Version]:
        """The older versions that have been live, the one that went live last coming first."""
        older = [v for v in self.usable() if v.number < number and v.live_at is not None]
        return sorted(older, key=lambda version: (version.live_at, version.number), reverse=True)

    def make_live(self, number: int, now: float) -> None:
        """Point the readers at a version."""
        if number != self.live:
            self.live = number
            self.versions[number] = self.versions[number]._replace(live_at=now)

    def cache_tag(self, version: Version) -> str:
        """Names the contents of a version's file, which change when spellings are erased."""
        return f"{version.identity}-{self.erased}"

    def encoded(self) -> bytes:
        """The contents of the manifest's file."""
        fields = {"format": _FORMAT} | vars(self) | {"versions": list(self.versions.values())}
        return json.dumps(fields, separators=(",", ":")).encode()

    @classmethod
    def decoded(cls, data: bytes, folder: Folder) -> Self:
        """The reverse of `encoded`."""
        try:
            fields = json.loads(data)
            is_known = fields["format"] <= _FORMAT
            if is_known:
                manifest = cls(**{f.name: fields[f.name] for f in dataclasses.fields(cls)})
                manifest.forgotten = list(map(Forgotten._make, fields["forgotten"]))
                manifest.versions = {row[0]: Version._make(row) for row in fields["versions"]}
                return manifest
        except (ValueError, TypeError, LookupError) as error:
            raise FormatError(
                f"{folder}/{MANIFEST} is damaged; restore it, or delete it to make the newest"
                " version live"
            ) from error
        raise FormatError(f"{folder}/{MANIFEST} has a later format: upgrade onlinew2v")


def begins_a_manifest(head: bytes) -> bool:
    """Whether a file's first bytes are those of a manifest, which users' JSON is not taken for."""
    first_field = dataclasses.fields(Manifest)[0].name.encode()
    return bool(re.match(rb'\{"format":\d+,"%s":' % first_field, head))


def version_files(folder: Folder) -> dict[str, tuple[int, str]]:
    """The number and kind of every file that is named like a version, in order."""
    matches = filter(None, map(_FILE_NAME.fullmatch, sorted(folder.names())))
    return {match[0]: (int(match[1]), match[2]) for match in matches}


def manifest_from(data: bytes | None, folder: Folder) -> Manifest:
    """Until a model owns a folder, its files are its versions, as in format version 1."""
    manifest = Manifest() if data is None else Manifest.decoded(data, folder)
    if manifest.owner is None:
        files, listed, manifest.versions = version_files(folder), manifest.versions, {}
        for name, (size, written) in folder.stamps(files).items():
            number, kind = files[name]
            found = Version(number, kind, "", size, written, live_at=written)
            manifest.versions[number] = listed.get(number, found)
        manifest.last_number = manifest.newest or 0
        if not manifest.is_rolled_back:
            manifest.live = manifest.newest
    return manifest


def read_manifest(folder: Folder) -> Manifest:
    """The manifest as it is now. It is empty if the folder is, or does not exist."""
    return manifest_from(folder.read(MANIFEST), folder)


def update_manifest(folder: Folder, change: Callable[[Manifest], None]) -> Manifest:
    """Apply `change` to the present manifest, and store and return the result.

    If someone else gets in between, `change` is called again on what they stored.
    """
    manifest = Manifest()

    def changed(data: bytes | None) -> bytes:
        nonlocal manifest
        manifest = manifest_from(data, folder)
        change(manifest)
        return manifest.encoded()

    folder.update(MANIFEST, changed)
    return manifest
