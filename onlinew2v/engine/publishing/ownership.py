"""Decide whether a folder belongs to a model.

A model that has published carries a random id, which its folders record. A checkpoint from before
that has none, and is recognised by what the model had learned when it first published. Two models
that were started apart are different ones, even if they have the same settings and source.
"""

from typing import Any

import numpy as np

from onlinew2v.engine.model_store import ModelStore
from onlinew2v.engine.publishing.ledger import Ledger
from onlinew2v.settings import MUTABLE
from onlinew2v.storage.folders import Folder
from onlinew2v.vectors.published.follower import Follower
from onlinew2v.vectors.published.manifest import Manifest
from onlinew2v.vectors.snapshot import Snapshot
from onlinew2v.vectors.store import NO_ROW, normalized

_COMPARED_WORDS = 1000
# Rows are given out in the order of admission, so other text leaves few words in the same row,
# and another seed leaves cosines near 0. Even an early checkpoint is far above both bounds.
_LEAST_SAME_ROWS, _LEAST_COSINE = 0.8, 0.3


def describe_owner(store: ModelStore, name: str, since: int) -> dict[str, Any]:
    """What a manifest records of the model whose versions start at number `since`."""
    with store.held():
        state = store.trainer.state
        milestones = state.milestones[: state.tokens.bit_length() + 1].tolist()
    return {"id": name, "since": since, "settings": _fixed(store), "milestones": milestones}


def _fixed(store: ModelStore) -> dict[str, str]:
    settings = store.trainer.settings.as_stored() | {"seed": store.trainer.state.rules.seed}
    return {name: repr(value) for name, value in settings.items() if name not in MUTABLE}


def recognised_id(
    store: ModelStore, ledger: Ledger, folder: Folder, manifest: Manifest
) -> str | None:
    """The id under which the model may publish to the folder, or `None` if it is another's."""
    owner = manifest.owner
    if owner is not None and owner["id"] in ledger.ids:
        return owner["id"]
    if not manifest.versions:
        return ledger.own_id()
    if owner is not None and ledger.may_predate_id:
        return owner["id"] if _shares_history(store, ledger.restored_tokens, owner) else None
    published = Follower(folder, None, None, mapped=True).snapshot
    name = published.meta.get("model") if owner is None else owner["id"]
    if name in ledger.ids:
        return name
    if name is None and not len(published):
        return ledger.own_id()
    # Format version 1 records no owner, so there any model with the right vectors is the one.
    # Elsewhere that leaves a script which is run again, and arrives at the very same state.
    is_repeat = not ledger.ids and published.meta["tokens"] == store.trainer.state.tokens
    is_candidate = ledger.may_predate_id or is_repeat or (name is None and ledger.is_restored)
    if is_candidate and _resembles(store, published):
        return name or ledger.own_id()
    return None


def _shares_history(store: ModelStore, tokens: int, owner: dict[str, Any]) -> bool:
    """Whether the model, when it had learned `tokens`, was on the way that the owner took."""
    settings, theirs = _fixed(store), owner["milestones"][: tokens.bit_length() + 1]
    ours = store.trainer.state.milestones[: len(theirs)].tolist()
    has_settings = all(settings.get(name, v) == v for name, v in owner["settings"].items())
    return has_settings and any(theirs) and ours == theirs


def _resembles(store: ModelStore, published: Snapshot) -> bool:
    """Whether the frequent words that both hold have the same rows, and similar vectors."""
    ours = store.vector_size, store.has_subwords, store.tokenizer.name
    if ours != (published.vector_size, published.has_subwords, published.meta["tokenizer"]):
        return False
    with store.held():
        rows = store.rows()
        rows = rows[np.argsort(-store.counts(rows))[:_COMPARED_WORDS]]
        words, vectors = store.words(rows), store.vectors(rows)
    their_rows = published.find(words)
    is_shared = their_rows != NO_ROW
    if not is_shared.any() or is_shared.mean() < 0.5:
        return False
    theirs = published.vectors(their_rows[is_shared])
    cosines = (normalized(vectors[is_shared]) * normalized(theirs)).sum(axis=1)
    same_rows = (their_rows == rows)[is_shared].mean()
    return bool(same_rows >= _LEAST_SAME_ROWS and cosines.mean() >= _LEAST_COSINE)
