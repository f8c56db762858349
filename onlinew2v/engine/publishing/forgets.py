"""Keep a model and its folders agreed on which words were forgotten."""

import itertools
from collections.abc import Sequence

import numpy as np

from onlinew2v.engine import editing
from onlinew2v.engine.model_store import ModelStore
from onlinew2v.engine.publishing.ledger import Ledger
from onlinew2v.storage.folders import Folder
from onlinew2v.text import encode
from onlinew2v.vectors.published.manifest import Forgotten, Manifest, update_manifest
from onlinew2v.vectors.published.spellings import from_hex, hashes_of, to_hex


def forget(store: ModelStore, ledger: Ledger, words: Sequence[str], forever: bool) -> None:
    """Take words out of the model, and note them for its folders."""
    with store.held():
        keys = editing.keys_of(store.trainer, words)
        phrases = editing.forget_keys(store.trainer, keys, forever)
        hashes = hashes_of(map(encode, [*words, *phrases]))
        ledger.add_forgotten((forever, to_hex(hashes), to_hex(keys) if forever else ""))


def exchange(store: ModelStore, ledger: Ledger, folder: Folder, manifest: Manifest) -> Manifest:
    """Tell the folder what the model has forgotten, and forget what only the folder knows of.

    The folder knows more if the model comes from an older checkpoint, or if a word was forgotten
    in the checkpoint while this copy of it was in memory.
    """
    record = ledger.folders[folder.address]
    untold, told_serials = record["untold"], set[int]()

    def tell(present: Manifest) -> None:
        told_serials.clear()
        for forever in sorted({words[0] for words in untold}):
            _, hashes, keys = zip(*(words for words in untold if words[0] == forever), strict=True)
            present.forgets += 1
            present.forgotten.append(
                Forgotten(present.forgets, forever, "".join(hashes), "".join(keys))
            )
            told_serials.add(present.forgets)

    applied = record["forgets"] if record["forgets"] <= manifest.forgets else 0  # It was emptied.
    if untold and manifest.versions:
        manifest = update_manifest(folder, tell)
    news = [w for w in manifest.forgotten if w.serial > applied and w.serial not in told_serials]
    if news:
        _apply(store, news)
    ledger.note_exchange(folder.address, len(untold), manifest.forgets)
    return manifest


def _apply(store: ModelStore, lists: list[Forgotten]) -> None:
    hashes = from_hex("".join(words.hashes for words in lists))
    with store.held():
        held = store.words(store.rows())
        is_listed = np.isin(hashes_of(map(encode, held)), hashes)
        editing.forget(store.trainer, list(itertools.compress(held, is_listed)))
        editing.forget_keys(store.trainer, from_hex("".join(w.keys for w in lists)), forever=True)
