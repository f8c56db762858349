"""`Word2Vec`: the trainer as users see it."""

import dataclasses
import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.passes import query
from onlinew2v.engine import checkpoint, editing, merging, predicting, warm_start
from onlinew2v.engine.model_store import ModelStore
from onlinew2v.engine.publisher import Publisher
from onlinew2v.engine.stats import Stats, memory_bytes, read_stats
from onlinew2v.engine.trainer import Trainer
from onlinew2v.errors import SettingsError
from onlinew2v.features import Embedder, TextFeatures, sentences_of
from onlinew2v.settings import MUTABLE, NAMES, Settings
from onlinew2v.storage.atomic import StrPath, replacing
from onlinew2v.text import Sentence, Splitter, Token, spelling, spellings
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.store import NO_ROW


class Word2Vec(TextFeatures):
    """Word vectors learned from a stream, one sentence at a time, in bounded memory.

    A sentence is text, which is tokenized; a list of tokens (strings or integers), which is taken
    as it is; or a dict that holds either under `on`. One thread may learn while others read or
    save. docs/api.md describes every argument, as does `onlinew2v train --help`.

    Examples
    --------
    >>> model = Word2Vec(min_count=1)
    >>> model.learn_one("The quick brown fox")
    >>> model.learn_many([["the", "lazy", "dog"], [7, 11]])
    >>> model.frequency("the"), "fox" in model.wv, model.wv[7].shape
    (2.0, True, (100,))
    """

    _store: ModelStore

    def __init__(
        self,
        *,
        vector_size: int = Settings.vector_size,
        window: int | None = Settings.window,
        min_count: int = Settings.min_count,
        sample: float = Settings.sample,
        negative: int = Settings.negative,
        ns_exponent: float = Settings.ns_exponent,
        architecture: str = Settings.architecture,
        cbow_mean: bool = Settings.cbow_mean,
        loss: str = Settings.loss,
        learning_rate: float = Settings.learning_rate,
        max_vocab_size: int | None = Settings.max_vocab_size,
        half_life: float | None = Settings.half_life,
        rebuild_every: int | None = Settings.rebuild_every,
        subwords: tuple[int, int] | None = Settings.subwords,
        phrases: bool = Settings.phrases,
        replay: int = Settings.replay,
        vectors: str | None = Settings.vectors,
        pooling: str = Settings.pooling,
        tokenizer: str | Splitter = Settings.tokenizer,
        on: str | None = Settings.on,
        prefix: str | None = Settings.prefix,
        workers: int = Settings.workers,
        seed: int | None = Settings.seed,
    ) -> None:
        arguments = locals()
        self._trainer = Trainer(Settings(**{name: arguments[name] for name in NAMES}))

    @classmethod
    def _of(cls, trainer: Trainer) -> Self:
        model = cls.__new__(cls)
        model._trainer = trainer
        return model

    def __getattr__(self, name: str) -> Any:
        if name in NAMES:
            return getattr(self._trainer.settings, name)
        raise AttributeError(f"'Word2Vec' object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in MUTABLE:
            self._trainer.change(dataclasses.replace(self._trainer.settings, **{name: value}))
            vars(self)["on"] = self._trainer.settings.on
        elif name in NAMES:
            raise AttributeError(f"{name} is fixed for a model's life; clone() makes a new model")
        elif name == "_trainer":
            store = ModelStore(value)
            vars(self).update(
                _trainer=value,
                _store=store,
                _publishers={},
                wv=WordVectors(store),
                on=value.settings.on,
            )
        else:
            super().__setattr__(name, value)

    def learn_one(self, x: Sentence | dict[Any, Any]) -> None:
        """Learn a sentence. One that is rejected, with `SentenceError`, changes nothing."""
        self._trainer.learn_one(x)

    def learn_many(self, X: Iterable[Sentence | dict[Any, Any]] | Any) -> None:
        """Learn from any iterable of sentences, read once, or from a data frame or series.

        With one worker the result is that of a loop over `learn_one`, bit for bit.
        """
        self._trainer.learn_many(sentences_of(X, self.on))

    @property
    def stats(self) -> Stats:
        return read_stats(self._trainer)

    def frequency(self, word: Token) -> float:
        """A word's decayed count; for a word outside the vocabulary, the sketch's estimate."""
        trainer, out = self._trainer, np.empty(1)
        with trainer.paused, trainer.looked_up(trainer.tokenizer.pack([spelling(word)])):
            query.frequencies(trainer.job, out)
        return float(out[0])

    @overload
    def score_one(self, x: Any, *, per_token: Literal[False] = ...) -> float: ...

    @overload
    def score_one(self, x: Any, *, per_token: Literal[True]) -> list[tuple[str, float]]: ...

    def score_one(self, x: Any, *, per_token: bool = False) -> float | list[tuple[str, float]]:
        """A sentence's mean surprise in nats, or each token with its own. Learns nothing."""
        with self._trainer.paused:
            values, _ = predicting.surprises(self._trainer, [x])
            if per_token:
                return list(zip(self._store.tokenize(x), values.tolist(), strict=True))
        return sum(values.tolist()) / max(len(values), 1)

    @overload
    def score_many(self, X: Any, *, per_token: Literal[False] = ...) -> NDArray[np.float64]: ...

    @overload
    def score_many(self, X: Any, *, per_token: Literal[True]) -> list[NDArray[np.float64]]: ...

    def score_many(self, X: Any, *, per_token: bool = False) -> Any:
        """`score_one` for each sentence; with `per_token`, an array of surprises for each."""
        with self._trainer.paused:
            values, bounds = predicting.surprises(self._trainer, sentences_of(X, self.on))
        if per_token:
            return np.split(values, bounds[1:])[:-1]
        lengths = np.diff(bounds)
        totals = np.bincount(np.repeat(np.arange(len(lengths)), lengths), values, len(lengths))
        return totals / np.maximum(lengths, 1)

    def predict_context(self, word: Token, topn: int | None = 10) -> list[tuple[str, float]]:
        """The words likeliest to occur near a word, with their probabilities; `None` for all."""
        return self.predict_word([word], topn)

    def predict_word(self, context: Sentence, topn: int | None = 10) -> list[tuple[str, float]]:
        """The words likeliest amid a context, with their probabilities; `None` for all.

        Unknown words of the context are left out.
        """
        store = self._store
        with self._trainer.paused:
            words = store.tokenize(context)
            known = store.find(words)
            if not len(known := known[known != NO_ROW]):
                raise store.unknown(" ".join(words))
            rows = store.rows()
            chances = predicting.probabilities(store, known)[rows]
            count = len(rows) if topn is None else min(max(topn, 0), len(rows))
            best = np.argpartition(-chances, count - 1)[:count]
            best = best[np.argsort(-chances[best], kind="stable")]
            return list(zip(store.words(rows[best]), chances[best].tolist(), strict=True))

    def rebuild_tree(self) -> None:
        """Bring the tree of `loss="hs"` in line with the present counts, keeping what it knows."""
        if not self._trainer.state.rules.has_tree:
            raise SettingsError(
                f"only loss='hs' has a tree, and this model's loss is {self.loss!r}"
            )
        with self._trainer.paused:
            self._trainer.edits += 1
            self._trainer.schedule.rebuild_tree()

    def forget(self, words: Token | Iterable[Token], *, forever: bool = False) -> None:
        """Remove words, with their counts, frozen or not. If one occurs again, it starts anew."""
        with self._trainer.paused:
            editing.forget(self._trainer, spellings(words), forever)

    def freeze(self, words: Token | Iterable[Token]) -> None:
        """Keep these words' vectors bit-identical from now on, and never evict them."""
        with self._trainer.paused:
            editing.freeze(self._store, spellings(words))

    def frozen(self) -> Embedder:
        """A pipeline step with the present vectors and the same features, which learns nothing."""
        return Embedder(self.clone(include_attributes=True), self.on, self.feature_prefix)

    def save(self, path: StrPath) -> None:
        """Write the whole state to one file, atomically."""
        with replacing(path) as file:
            checkpoint.write(self._trainer, file)

    @classmethod
    def load(cls, path: StrPath, **changes: Any) -> Self:
        """Read a checkpoint. `changes` may set the mutable arguments, such as `on` or `workers`.

        A model that was trained with a tokenizer function needs it again as `tokenizer=`.
        """
        with open(path, "rb") as file:
            return cls._of(checkpoint.read(file, os.fspath(path), changes))

    @classmethod
    def from_vectors(cls, source: Any, *, limit: int | None = None, **arguments: Any) -> Self:
        """Start from a word2vec, GloVe or `.vec` file, or from a gensim model or its vectors.

        `limit` takes only the first words. `arguments` are the constructor's; `vectors` defaults
        to `"input"` here.
        """
        return cls._of(warm_start.warm_trainer(source, limit, arguments))

    def merge(self, models: Iterable["Word2Vec"], *, rule: str = merging.DEFAULT_RULE) -> None:
        """Take in what copies of this model have learned, each on other text, since it was copied.

        `rule` combines a word's changes: `"adasum"`, `"mean"` or `"sum"`.
        """
        updates = [merging.Update.of(model._trainer, 0) for model in models]
        merging.merge(self._trainer, updates, rule)

    def publish(self, directory: StrPath, *, keep: int = 5) -> int:
        """Write what has changed for `WordVectors.open` to read, and return the version's number.

        At least the newest `keep` versions are retained.
        """
        path = Path(directory).resolve()
        with self._trainer.lock:
            if path not in self._publishers:
                self._publishers[path] = Publisher(self._store, path)
        return int(self._publishers[path].publish(keep))

    @property
    def feature_prefix(self) -> str:
        """What the names of the features start with."""
        return self._store.naming().prefix_for(None)

    def __getstate__(self) -> dict[str, Any]:
        file = io.BytesIO()
        checkpoint.write(self._trainer, file)
        return {"checkpoint": file.getvalue(), "tokenizer": self.tokenizer}

    def __setstate__(self, state: dict[str, Any]) -> None:
        changes = {"tokenizer": state["tokenizer"]}
        self._trainer = checkpoint.read(io.BytesIO(state["checkpoint"]), "the pickle", changes)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """A new model with the same arguments; with `include_attributes`, a copy of this one."""
        if not include_attributes:
            return type(self)(**self._get_params() | (new_params or {}))
        state = self.__getstate__()
        changes = {"tokenizer": self.tokenizer} | (new_params or {})
        return self._of(checkpoint.read(io.BytesIO(state["checkpoint"]), "the model", changes))

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(MUTABLE)

    @property
    def _raw_memory_usage(self) -> int:
        return memory_bytes(self._trainer)


def trainer_of(model: Word2Vec) -> Trainer:
    """The engine behind a model, for this library's run loop and commands. It is not public."""
    return model._trainer
