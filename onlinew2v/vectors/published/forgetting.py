"""Keep forgotten words out of the versions that were published before they were forgotten."""

import logging

import numpy as np
from numpy.typing import NDArray

from onlinew2v.errors import FormatError
from onlinew2v.storage import container
from onlinew2v.storage.folders import Folder
from onlinew2v.text import decode, encode
from onlinew2v.text.phrases import parts_of
from onlinew2v.vectors.published.loading import read_file
from onlinew2v.vectors.published.manifest import Manifest, Version, update_manifest
from onlinew2v.vectors.published.removals import REMOVALS
from onlinew2v.vectors.published.spellings import (
    Hashes,
    from_hex,
    hashes_of,
    is_stand_in,
    packed,
    spellings_in,
    stand_in,
)
from onlinew2v.vectors.snapshot import Snapshot
from onlinew2v.vectors.store import RowIds

logger = logging.getLogger("onlinew2v")

_LONGEST_PHRASE = 256  # Bytes. A longer word is a single token.


def hidden_in(manifest: Manifest, version: Version) -> Hashes:
    """The hashes of the words that were forgotten after a version was published."""
    later = (words.hashes for words in manifest.forgotten if words.serial > version.forgets)
    return np.unique(from_hex("".join(later)))


def _give_away(words: list[bytes], hashes: Hashes, has_phrases: bool) -> NDArray[np.bool_]:
    """Which words are among `hashes`, or are phrases that contain one.

    The model names the phrases that it holds, but an old version may have others.
    """
    is_given = np.isin(hashes_of(words), hashes)
    if has_phrases:
        parts = [
            (line, encode(part))
            for line, word in enumerate(words)
            if b"_" in word and len(word) <= _LONGEST_PHRASE
            for part in parts_of(decode(word))
        ]
        lines = np.array([line for line, _ in parts], np.int64)
        is_given[lines[np.isin(hashes_of(part for _, part in parts), hashes)]] = True
        is_given |= np.fromiter(map(is_stand_in, words), bool)
    return is_given


def without_words(snapshot: Snapshot, hidden: Hashes) -> Snapshot:
    """The same version, less the words that have these hashes, and their phrases."""
    if not len(hidden):
        return snapshot
    has_phrases = bool(snapshot.meta.get("phrases"))
    rows = snapshot.rows() if has_phrases else _rows_that_have_held(snapshot, hidden)
    rows = rows[_give_away(list(map(encode, snapshot.words(rows))), hidden, has_phrases)]
    return snapshot.without(rows) if len(rows) else snapshot


def _rows_that_have_held(snapshot: Snapshot, hidden: Hashes) -> RowIds:
    """The rows in use that have held such a word at some time since the snapshot."""
    hashes, hash_rows = snapshot.index
    candidates = hash_rows[np.isin(hashes, hidden)].tolist()
    later = list(snapshot.later_rows)
    for place in np.flatnonzero(np.isin(hashes_of(map(encode, later)), hidden)):
        candidates += snapshot.later_rows[later[place]]
    return np.intersect1d(np.array(candidates, np.int64), snapshot.rows())


def drop_needless_lists(manifest: Manifest) -> None:
    """A list is needed while an older version is kept, or for ever if its words are banned."""
    applied = min(version.forgets for version in manifest.versions.values())
    manifest.forgotten = [w for w in manifest.forgotten if w.forever or w.serial > applied]


def erase_spellings(folder: Folder, manifest: Manifest) -> Manifest:
    """Rewrite the files that spell out a word that was forgotten for ever."""
    due = [w for w in manifest.forgotten if w.forever and w.serial > manifest.erased]
    if not due:
        return manifest
    hashes, serial = from_hex("".join(words.hashes for words in due)), due[-1].serial
    for version in manifest.versions.values():
        if version.forgets < serial:
            _erase_in(folder, version.file_name, version.kind, hashes)
    _erase_in(folder, REMOVALS, REMOVALS, hashes)

    def note_erased(present: Manifest) -> None:
        arrived = (v for number, v in present.versions.items() if number not in manifest.versions)
        if all(version.forgets >= serial for version in arrived):
            present.erased = max(present.erased, serial)

    erased = update_manifest(folder, note_erased)
    folder.evict(lambda _: False)
    return erased


def _erase_in(folder: Folder, name: str, kind: str, hashes: Hashes) -> None:
    try:
        meta, arrays = read_file(folder, name, kind, None, mapped=False)
    except FileNotFoundError:
        return
    except FormatError as error:
        logger.warning("%s; it may spell out a forgotten word until it is deleted", error)
        return
    words = spellings_in(arrays)
    is_given = _give_away(words, hashes, bool(meta.get("phrases")))
    lines = [line for line in np.flatnonzero(is_given) if not is_stand_in(words[line])]
    for line in lines:
        words[line] = stand_in(words[line])
    if lines:
        with folder.writing(name, None) as file:
            container.write(file, kind, meta, arrays | packed(words))
