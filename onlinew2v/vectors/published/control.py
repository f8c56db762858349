"""Choose which version of a folder is live."""

import time
from dataclasses import dataclass

from onlinew2v.errors import FormatError, SettingsError
from onlinew2v.storage.addresses import open_folder
from onlinew2v.storage.atomic import StrPath
from onlinew2v.storage.folders import Folder
from onlinew2v.vectors.published.loading import load
from onlinew2v.vectors.published.manifest import Manifest, Version, read_manifest, update_manifest


@dataclass(frozen=True)
class FolderStatus:
    """What a published folder holds.

    Attributes
    ----------
    live
        The version that readers follow.
    is_rolled_back
        Whether a rollback keeps new versions from going live.
    held_count
        How many versions the gates have ever held.
    versions
        The retained versions, oldest first, each with its `number`, `size`, `words`,
        `published_at`, `live_at` (`None` if it was never live) and `held` (a gate's reason).
    """

    live: int
    is_rolled_back: bool
    held_count: int
    versions: list[Version]


def folder_status(directory: StrPath) -> FolderStatus:
    """Describe a published folder, without reading its vectors.

    Parameters
    ----------
    directory
        A path, or an address such as `s3://bucket/name`.
    """
    manifest, live = _published(open_folder(directory))
    return FolderStatus(live, manifest.is_rolled_back, manifest.held_count, manifest.usable())


def rollback(directory: StrPath, version: int | None = None, *, ago: float | None = None) -> int:
    """Make an earlier version live, and keep it live until `promote`. Returns its number.

    A trainer goes on publishing meanwhile, and all readers follow the rollback.

    Parameters
    ----------
    directory
        A path, or an address such as `s3://bucket/name`.
    version
        Any retained version. By default, the last that was live before more was learned.
    ago
        Instead of `version`: go to the last retained version that was live this many seconds ago.

    Examples
    --------
    >>> import tempfile
    >>> from onlinew2v import Word2Vec, WordVectors, promote, rollback
    >>> folder, model = tempfile.TemporaryDirectory(), Word2Vec(min_count=1)
    >>> for text in ("good words", "bad words"):
    ...     model.learn_one(text)
    ...     model.publish(folder.name)
    1
    2
    >>> rollback(folder.name), "bad" in WordVectors.open(folder.name)
    (1, False)
    >>> promote(folder.name), "bad" in WordVectors.open(folder.name)
    (2, True)
    >>> folder.cleanup()
    """
    if version is not None and ago is not None:
        raise SettingsError("give a version or `ago`, not both")
    folder = open_folder(directory)
    manifest, live = _published(folder)
    if version is None:
        version = _earlier(folder, manifest, live, ago)
    return _go_live(folder, manifest, version, is_rolled_back=True)


def promote(directory: StrPath, version: int | None = None) -> int:
    """Make a version live, whatever the gates said, and end any rollback. Returns its number.

    Later versions go live again as they are published, if they pass the gates.

    Parameters
    ----------
    directory
        A path, or an address such as `s3://bucket/name`.
    version
        Any retained version. By default, the newest.
    """
    folder = open_folder(directory)
    manifest, live = _published(folder)
    wanted = (manifest.newest or live) if version is None else version
    return _go_live(folder, manifest, wanted, is_rolled_back=False)


def _published(folder: Folder) -> tuple[Manifest, int]:
    manifest = read_manifest(folder)
    if manifest.live is None:
        raise FormatError(f"{folder} does not hold published vectors")
    return manifest, manifest.live


def _earlier(folder: Folder, manifest: Manifest, live: int, ago: float | None) -> int:
    if ago is None:
        candidates = manifest.live_before(live)
        if not candidates:
            raise FormatError(f"{folder} holds no version that was live before version {live}")
        # A restart publishes the same vectors again, and going back to those would change nothing.
        learned = manifest.versions[live].stream_hash
        others = [v for v in candidates if learned is None or v.stream_hash != learned]
        return (others or candidates)[0].number
    ages = {v.number: time.time() - (v.live_at or 0) for v in manifest.live_before(live + 1)}
    for number, age in ages.items():
        if age >= ago:
            return number
    raise FormatError(
        f"{folder} holds no version that was live {ago:,.0f} s ago; it goes back"
        f" {max(ages.values(), default=0):,.0f} s"
    )


def _go_live(folder: Folder, manifest: Manifest, number: int, is_rolled_back: bool) -> int:
    def require_retained(present: Manifest) -> None:
        if number not in present.versions:
            raise FormatError(
                f"{folder} does not hold version {number}; `onlinew2v info` lists its versions"
            )

    def switch(present: Manifest) -> None:
        require_retained(present)
        present.make_live(number, time.time())
        present.is_rolled_back = is_rolled_back

    require_retained(manifest)
    # Readers must not be sent to a damaged version, nor to a new trainer's first, which is empty.
    if not len(load(folder, manifest, number, mapped=True).snapshot) and number != manifest.live:
        raise FormatError(f"version {number} of {folder} has no words")
    update_manifest(folder, switch)
    return number
