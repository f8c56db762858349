"""word2vec for streams that never end.

`Word2Vec` learns one sentence at a time, and `WordVectors` answers queries on its vectors:

>>> from onlinew2v import Word2Vec, WordVectors
>>> model = Word2Vec()
>>> for line in ["The cat drinks milk", "A dog chews bones"] * 200:
...     model.learn_one(line)
>>> neighbours = model.wv.most_similar("cat")

`model.save(path)` writes a checkpoint, from which `Word2Vec.load(path)` goes on.
`model.publish(folder)` writes the vectors for other processes, where `WordVectors.open(folder)`
reads them and `refresh()` follows them. `Word2Vec` is also a river transformer, and `Embedder` is
one for vectors that do not learn.

`onlinew2v.stream` learns from files and Kafka, each record exactly once; `onlinew2v.evaluate`
scores and compares vectors; and `onlinew2v.serve` answers queries over HTTP.
"""

from onlinew2v.errors import (
    FormatError,
    NoCountsError,
    PublishError,
    SentenceError,
    SettingsError,
    UnknownWordError,
    Word2VecError,
)
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.published.control import folder_status, promote, rollback

# Lazy, so that a server of `WordVectors` never loads Numba or river.
lazy from onlinew2v.engine.stats import Stats
lazy from onlinew2v.features import Embedder
lazy from onlinew2v.model import Word2Vec

__version__ = "0.1.0"
__all__ = [
    "Embedder",
    "FormatError",
    "NoCountsError",
    "PublishError",
    "SentenceError",
    "SettingsError",
    "Stats",
    "UnknownWordError",
    "Word2Vec",
    "Word2VecError",
    "WordVectors",
    "folder_status",
    "promote",
    "rollback",
]
