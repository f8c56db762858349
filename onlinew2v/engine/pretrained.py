"""Start a model from whatever `pretrained` names: a checkpoint, a published folder or vectors."""

import os
import warnings
from pathlib import Path
from typing import Any, cast

import numpy as np

from onlinew2v.engine import checkpoint
from onlinew2v.engine.trainer import Trainer
from onlinew2v.engine.warm_start import Imported, warm_trainer
from onlinew2v.errors import SettingsError
from onlinew2v.storage.atomic import StrPath, scheme_of
from onlinew2v.storage.container import is_container
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.snapshot import Snapshot
from onlinew2v.vectors.word_vectors import store_of


def pretrained_trainer(path: StrPath, given: dict[str, Any]) -> Trainer:
    """The arguments that were not `given` come from what is stored."""
    if not isinstance(path, str | os.PathLike):
        raise SettingsError(
            f"`pretrained` is a path, which every clone reads again, not a {type(path).__name__};"
            " save the model or its vectors first"
        )
    if scheme_of(path) or os.path.isdir(path):
        return _from_folder(path, given)
    if Path(path).is_fifo():
        raise SettingsError(f"every clone reads `pretrained` again, so {path} cannot be a pipe")
    if not is_container(path):
        return warm_trainer(path, None, given)
    with open(path, "rb") as file:
        trainer = checkpoint.read(file, os.fspath(path), given)
    trainer.publishing = {}  # It is a model of its own, with no right to the other's folders.
    return trainer


def _from_folder(path: StrPath, given: dict[str, Any]) -> Trainer:
    """A model that starts out with the same features as the folder's vectors give."""
    snapshot = cast(Snapshot, store_of(WordVectors.open(path)))
    rows, meta, naming = snapshot.rows_by_frequency(), snapshot.meta, snapshot.naming()
    words, scale = snapshot.words(rows), meta.get("decay_scale") or 1.0
    settings = {name: meta.get(name) for name in ("tokenizer", "pooling")}
    settings |= {"phrases": bool(meta.get("phrases"))}
    settings |= {"prefix": naming.prefix, "on": naming.on} if naming else {}
    phrases = [w for w in words if "_" in w and snapshot.tokenize(w.split("_")) == [w]]
    counts = np.maximum(snapshot.counts(rows) / scale, 1e-3)
    imported = Imported(words, snapshot.vectors(rows), None, counts, settings, phrases)
    trainer = warm_trainer(imported, None, given)
    trainer.state.total = max(trainer.state.total, meta["total"] / scale)
    trainer.tag = naming.tag if naming else trainer.tag
    if meta["subwords"]:
        warnings.warn(
            f"{path} gives this model its words but not its subwords; its checkpoint has both",
            stacklevel=5,
        )
    return trainer
