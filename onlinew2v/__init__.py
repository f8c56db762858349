"""word2vec for streams that never end."""

import importlib
from typing import TYPE_CHECKING, Any

from onlinew2v.errors import (
    FormatError,
    SentenceError,
    SettingsError,
    UnknownWordError,
    Word2VecError,
)
from onlinew2v.vectors import WordVectors

if TYPE_CHECKING:
    from onlinew2v.engine.stats import Stats
    from onlinew2v.features import Embedder
    from onlinew2v.model import Word2Vec

__version__ = "0.1.0"
__all__ = [
    "Embedder",
    "FormatError",
    "SentenceError",
    "SettingsError",
    "Stats",
    "UnknownWordError",
    "Word2Vec",
    "Word2VecError",
    "WordVectors",
]

# Imported on first use, so that a server of `WordVectors` never loads Numba or river.
_LAZY = {"Word2Vec": "model", "Embedder": "features", "Stats": "engine.stats"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'onlinew2v' has no attribute {name!r}")
    return getattr(importlib.import_module(f"onlinew2v.{_LAZY[name]}"), name)
