"""Start a model from whatever `pretrained` names: a checkpoint, a published folder or vectors."""

import os
from typing import Any

from onlinew2v.engine import checkpoint
from onlinew2v.engine.trainer import Trainer
from onlinew2v.engine.warm_start import warm_trainer
from onlinew2v.errors import SettingsError
from onlinew2v.storage.atomic import StrPath, scheme_of
from onlinew2v.storage.container import is_container
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.word_vectors import store_of


def pretrained_trainer(path: StrPath, given: dict[str, Any]) -> Trainer:
    """The arguments that were not `given` come from what is stored."""
    if not isinstance(path, str | os.PathLike):
        raise SettingsError(
            f"`pretrained` is a path, which every clone reads again, not a {type(path).__name__};"
            " save the model or its vectors first"
        )
    if scheme_of(path) or os.path.isdir(path):
        published = WordVectors.open(path)
        return warm_trainer(
            published, None, {"tokenizer": store_of(published).tokenizer.name} | given
        )
    if not is_container(path):
        return warm_trainer(path, None, given)
    with open(path, "rb") as file:
        trainer = checkpoint.read(file, os.fspath(path), given)
    trainer.publishing = {}  # It is a model of its own, with no right to the other's folders.
    return trainer
