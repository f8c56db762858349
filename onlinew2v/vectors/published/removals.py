"""The log of words that have left, so that a copy can catch up from a version that has expired.

Every word that was ever published is in the newest snapshot, in one of its deltas, or in the log.
"""

import itertools
import logging

import numpy as np

from onlinew2v.errors import FormatError
from onlinew2v.storage import container
from onlinew2v.storage.folders import Folder
from onlinew2v.vectors.published.loading import read_file, read_version
from onlinew2v.vectors.published.manifest import Manifest
from onlinew2v.vectors.published.spellings import Hashes, hashes_of, packed, spellings_in
from onlinew2v.vectors.snapshot import Arrays

logger = logging.getLogger("onlinew2v")

REMOVALS = "removals"  # The file's name, and its kind.
MAX_REMOVALS = 1_000_000


class ChainWords:
    """The words of a snapshot, and those that its deltas added."""

    def __init__(self, snapshot: Arrays) -> None:
        needed = ("spellings", "spelling_ends", "rows", "hashes", "hash_rows")
        self._base = {name: np.array(snapshot[name]) for name in needed}
        self._added: set[bytes] = set()

    @classmethod
    def of_newest(cls, folder: Folder, manifest: Manifest) -> ChainWords:
        """Read them from the files of the newest version."""
        base, *deltas = manifest.chain(manifest.newest or 0)
        words = cls(read_version(folder, manifest, base)[1])
        for delta in deltas:
            words.add(read_version(folder, manifest, delta)[1])
        return words

    def add(self, delta: Arrays) -> None:
        """Take in a delta's new words."""
        self._added.update(spellings_in(delta, delta["new_lines"]))

    def absent_from(self, hashes: Hashes) -> list[bytes]:
        """The words whose hash is not among these."""
        base, added = self._base, list(self._added)
        rows = base["hash_rows"][np.isin(base["hashes"], hashes, assume_unique=True, invert=True)]
        words = spellings_in(base, np.searchsorted(base["rows"], rows))
        return words + list(itertools.compress(added, ~np.isin(hashes_of(added), hashes)))


def _read_log(folder: Folder) -> Arrays:
    try:
        return read_file(folder, REMOVALS, REMOVALS, None, mapped=False)[1]
    except FileNotFoundError:
        raise FormatError(f"{folder}/{REMOVALS} is missing") from None


def log_removals(
    folder: Folder, manifest: Manifest, words: list[bytes], number: int, has_phrases: bool
) -> None:
    """Note that version `number` lacks these words. The manifest is changed, but not stored."""
    since, numbers = manifest.removals_since, np.full(len(words), number, np.int64)
    if not words:
        return
    log = packed(words) | {"numbers": numbers}
    if manifest.has_removals:
        try:
            log = _joined(_read_log(folder), log)
        except FormatError as error:
            logger.warning("%s; the log of removed words starts anew", error)
            since = number
    if (excess := len(log["numbers"]) - MAX_REMOVALS) > 0:
        since, cut = max(since, int(log["numbers"][excess - 1])), log["spelling_ends"][excess - 1]
        log = {
            "spellings": log["spellings"][cut:],
            "spelling_ends": log["spelling_ends"][excess:] - cut,
            "numbers": log["numbers"][excess:],
        }
    with folder.writing(REMOVALS, None) as file:
        container.write(file, REMOVALS, {"phrases": has_phrases}, log)
    manifest.has_removals, manifest.removals_since = True, since


def _joined(first: Arrays, second: Arrays) -> Arrays:
    second = second | {"spelling_ends": second["spelling_ends"] + len(first["spellings"])}
    return {name: np.concatenate([first[name], second[name]]) for name in second}


def words_since(folder: Folder, manifest: Manifest, number: int, present: Hashes) -> list[bytes]:
    """The words that version `number` or a later one may have held, but for those `present`."""
    if not max(manifest.removals_since, 1) <= number <= manifest.last_number:
        raise FormatError(
            f"{folder} does not know which words that version held; pass the words that your"
            " copy holds as `known`"
        )
    words = ChainWords.of_newest(folder, manifest).absent_from(present)
    if manifest.has_removals:
        log = _read_log(folder)
        logged = spellings_in(log, np.flatnonzero(log["numbers"] > number))
        words += itertools.compress(logged, ~np.isin(hashes_of(logged), present))
    return list(dict.fromkeys(words))
