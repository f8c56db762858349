"""`Word2Vec`: the trainer as users see it."""

import dataclasses
import functools
import io
import operator
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Self, cast, overload

import numpy as np
from numpy.typing import NDArray

from onlinew2v import porting
from onlinew2v.core.passes import query
from onlinew2v.engine import checkpoint, cooccurrence, editing, merging, predicting, warm_start
from onlinew2v.engine.model_store import ModelStore
from onlinew2v.engine.pretrained import pretrained_trainer
from onlinew2v.engine.publishing import forgets
from onlinew2v.engine.publishing.outlets import Outlets
from onlinew2v.engine.publishing.publisher import Gate
from onlinew2v.engine.stats import Stats, memory_bytes, read_stats
from onlinew2v.engine.trainer import Trainer
from onlinew2v.errors import SettingsError
from onlinew2v.features import Embedder, TextFeatures, sentences_of
from onlinew2v.settings import MUTABLE, NAMES, Settings
from onlinew2v.storage.atomic import StrPath, local_path, replacing
from onlinew2v.text import Sentence, Splitter, Token, spelling, spellings
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.published.retention import Retention
from onlinew2v.vectors.store import NO_ROW


def _noting_arguments[Init: Callable[..., None]](init: Init) -> Init:
    """A signature cannot tell an argument that was left out from one that was given its default."""

    @functools.wraps(init)
    def checked(self: Word2Vec, *positional: Any, **given: Any) -> None:
        porting.refuse_gensim_arguments(given, bool(positional))
        self._given = set(given)
        init(self, **given)

    return cast(Init, checked)


class Word2Vec(TextFeatures):
    """Word vectors learned from a stream, one sentence at a time, in bounded memory.

    A sentence is text, which is tokenized; a list of tokens (strings or integers), which is taken
    as it is; or a dict that holds either under `on`. There is no pass to build the vocabulary:
    words are admitted and evicted as they come. One thread may learn while others query or save.
    As a river transformer, the model turns a sentence into the mean of its words' vectors.

    These arguments can be changed later, by assignment or in `load`: `sample`, `learning_rate`,
    `rebuild_every`, `vectors`, `pooling`, `on`, `prefix` and `workers`.

    Parameters
    ----------
    vector_size
        Dimensions of a vector, up to 4,096.
    window
        The farthest context word on each side, up to 1,000. `None` is the whole sentence.
    min_count
        Occurrences before a word is admitted.
    sample
        Words above this share of the stream are thinned out; 0 keeps all.
    negative
        Negative samples per centre word.
    ns_exponent
        Negative samples follow a word's count to this power, from 0 to 1.
    architecture
        `"skipgram"`, or `"cbow"`, which is faster and needs more text.
    cbow_mean
        Whether CBOW averages its context, or sums it.
    loss
        `"ns"` for negative sampling, `"hs"` for hierarchical softmax on a Huffman tree, or
        `"softmax"` for exact probabilities over up to 4,096 words.
    learning_rate
        Multiplies every step size. Steps adapt by themselves, so this is not gensim's alpha, and
        a new model refuses less than 0.1.
    max_vocab_size
        The most words held; at this cap a frequent newcomer evicts a rare word. `None` is a
        million, or 4,096 with softmax.
    half_life
        Tokens after which a count has halved. `None` never forgets.
    rebuild_every
        With `loss="hs"`, the most tokens between rebuilds of the tree. `None` is never.
    subwords
        The shortest and the longest character n-gram, such as 3 and 6. With these, a word that
        was never seen has a vector too.
    phrases
        Whether frequent, strongly associated neighbours become one word, such as hong_kong.
    max_pairs
        The most word pairs whose co-occurrences are counted. A young model refits its vectors
        from these counts, and frees them when they reach this number. 0 leaves only gradient
        steps. `None` is 16 million, or 0 with subwords, `loss="softmax"`, imported vectors or more
        than 512 dimensions.
    replay
        Past sentences that are trained again for each new one. A checkpoint then holds past text.
    vectors
        Which vectors to serve: `"input"`, or the `"sum"` of input and output. `None` is the sum,
        except with `loss="hs"` or subwords.
    pooling
        How word vectors make a text's vector: their `"mean"`, or `"weighted"` to favour rare words.
    tokenizer
        How text is split: `"words"`, `"whitespace"`, `"log"`, `"social"` or `"chinese"`; in Python,
        also a function from text to tokens.
    on
        The field that holds the text, in a dict or a data frame.
    prefix
        What the features' names start with. `None` makes one from the other arguments.
    workers
        Training threads. With more than one, counts are exact but vectors vary between runs.
    seed
        The seed of all randomness. `None` draws one.
    pretrained
        The path of a checkpoint, a published folder or a word2vec file to start from. Arguments
        that are left out come from there. A clone reads it again, so river's ensembles and grids
        keep the vectors; name a file that no trainer is still writing.

    Attributes
    ----------
    wv : WordVectors
        The vectors, with the queries on them. They follow the model as it learns.

    Examples
    --------
    Learn, and query:

    >>> model = Word2Vec()
    >>> model.learn_one("The cat drinks milk")
    >>> model.learn_many(["the cat drinks milk", "a dog chews bones", [7, 11]] * 200)
    >>> model.wv["cat"].shape
    (100,)
    >>> model.wv.similarity("cat", "milk") > model.wv.similarity("cat", "bones")
    True
    >>> neighbours = model.wv.most_similar("cat", topn=3)

    Save, and go on exactly where it left off:

    >>> import tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> model.save(f"{folder.name}/model.w2v")
    >>> model = Word2Vec.load(f"{folder.name}/model.w2v")

    Publish the vectors, for other processes to open and follow:

    >>> model.publish(f"{folder.name}/vectors")
    1
    >>> "dog" in WordVectors.open(f"{folder.name}/vectors")
    True
    >>> folder.cleanup()
    """

    _given: set[str]

    @_noting_arguments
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
        max_pairs: int | None = Settings.max_pairs,
        replay: int = Settings.replay,
        vectors: str | None = Settings.vectors,
        pooling: str = Settings.pooling,
        tokenizer: str | Splitter = Settings.tokenizer,
        on: str | None = Settings.on,
        prefix: str | None = Settings.prefix,
        workers: int = Settings.workers,
        seed: int | None = Settings.seed,
        pretrained: StrPath | None = None,
    ) -> None:
        arguments = locals()
        given = {name: arguments[name] for name in NAMES if name in self._given}
        if pretrained is None:
            settings = Settings(**given)
            porting.refuse_ported_alpha(settings.learning_rate)
            self._adopt(Trainer(settings))
        else:
            self._adopt(pretrained_trainer(pretrained, given), pretrained)

    def _adopt(
        self,
        trainer: Trainer,
        pretrained: StrPath | None = None,
        is_loaded: bool = False,
        is_restored: bool = False,
    ) -> None:
        store = ModelStore(trainer)
        self._trainer, self._store, self._is_loaded = trainer, store, is_loaded
        self._outlets = Outlets(store, is_restored)
        self.wv = WordVectors(store)
        vars(self).update(on=trainer.settings.on, pretrained=pretrained)

    @classmethod
    def _of(cls, trainer: Trainer, is_restored: bool = False) -> Self:
        model = cls.__new__(cls)
        model._adopt(trainer, is_loaded=True, is_restored=is_restored)
        return model

    def __getattr__(self, name: str) -> Any:
        if name in NAMES:
            return getattr(self._trainer.settings, name)
        raise porting.missing_attribute(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in MUTABLE:
            self._trainer.change(dataclasses.replace(self._trainer.settings, **{name: value}))
            vars(self)["on"] = self._trainer.settings.on
        elif name in NAMES or name == "pretrained":
            raise AttributeError(f"{name} is fixed for a model's life; clone() makes a new model")
        else:
            porting.refuse_gensim_arguments({name: value})
            super().__setattr__(name, value)

    def learn_one(self, x: Sentence | dict[Any, Any]) -> None:
        """Learn a sentence. One that is rejected, with `SentenceError`, changes nothing.

        Parameters
        ----------
        x
            Text, a list of tokens, or a dict that holds either under `on`.

        Examples
        --------
        >>> model = Word2Vec(min_count=1)
        >>> model.learn_one("Hello, world!")
        >>> model.learn_one(["SKU-637", 42])
        >>> list(model.wv)
        ['hello', 'world', 'SKU-637', '42']
        """
        self._trainer.learn_one(x)

    def learn_many(self, X: Iterable[Sentence | dict[Any, Any]] | Any) -> None:
        """Learn many sentences. With one worker, this equals a loop over `learn_one` bit for bit.

        If a sentence is rejected or the iterable fails, all before it has been learned.

        Parameters
        ----------
        X
            Any iterable of sentences, which is read once, or a pandas or polars frame or series.

        Examples
        --------
        >>> model = Word2Vec()
        >>> model.learn_many(f"line {number}" for number in range(100))
        >>> model.stats.tokens
        200
        """
        self._trainer.learn_many(sentences_of(X, self.on))

    @property
    def stats(self) -> Stats:
        """Counts, recent loss and memory; see `Stats`.

        Examples
        --------
        >>> Word2Vec().stats.vocab_size
        0
        """
        return read_stats(self._trainer)

    def frequency(self, word: Token) -> float:
        """A word's decayed count; for a word outside the vocabulary, an estimate.

        Parameters
        ----------
        word
            A token, as the model spells it.

        Examples
        --------
        >>> model = Word2Vec()
        >>> model.learn_one("to be or not to be")
        >>> model.frequency("be")
        2.0
        """
        trainer, out = self._trainer, np.empty(1)
        with trainer.paused, trainer.looked_up(trainer.tokenizer.pack([spelling(word)])):
            query.frequencies(trainer.job, out)
        return float(out[0])

    @overload
    def score_one(self, x: Any, *, per_token: Literal[False] = ...) -> float: ...

    @overload
    def score_one(self, x: Any, *, per_token: Literal[True]) -> list[tuple[str, float]]: ...

    def score_one(self, x: Any, *, per_token: bool = False) -> float | list[tuple[str, float]]:
        """A sentence's mean surprise, -log p(token | context), in nats. It learns nothing.

        Parameters
        ----------
        x
            A sentence, as for `learn_one`.
        per_token
            Whether to give each token with its own surprise instead.

        Examples
        --------
        >>> model = Word2Vec()
        >>> model.learn_many(["disk is fine", "user logged in"] * 200)
        >>> model.score_one("disk is melting") > model.score_one("disk is fine")
        True
        """
        with self._trainer.paused:
            values, _ = predicting.surprises(self._trainer, [x])
            if per_token:
                return list(zip(self._store.tokenize(x), values.tolist(), strict=True))
        # `sum` corrects for rounding, and so would differ from `score_many` in the last bit.
        return functools.reduce(operator.add, values.tolist(), 0.0) / max(len(values), 1)

    @overload
    def score_many(self, X: Any, *, per_token: Literal[False] = ...) -> NDArray[np.float64]: ...

    @overload
    def score_many(self, X: Any, *, per_token: Literal[True]) -> list[NDArray[np.float64]]: ...

    def score_many(self, X: Any, *, per_token: bool = False) -> Any:
        """`score_one` for each of many sentences, as an array.

        Parameters
        ----------
        X
            Sentences, as for `learn_many`.
        per_token
            Whether to give an array of its tokens' surprises for each sentence instead.

        Examples
        --------
        >>> Word2Vec().score_many(["one text", "and another"]).shape
        (2,)
        """
        with self._trainer.paused:
            values, bounds = predicting.surprises(self._trainer, sentences_of(X, self.on))
        if per_token:
            return np.split(values, bounds[1:])[:-1]
        lengths = np.diff(bounds)
        totals = np.bincount(np.repeat(np.arange(len(lengths)), lengths), values, len(lengths))
        return totals / np.maximum(lengths, 1)

    def predict_context(self, word: Token, topn: int | None = 10) -> list[tuple[str, float]]:
        """The words likeliest to occur near a word, with their probabilities.

        Parameters
        ----------
        word
            A word of the vocabulary.
        topn
            How many to give. `None` gives all, whose probabilities sum to 1.

        Examples
        --------
        >>> model = Word2Vec(loss="softmax", sample=0)
        >>> model.learn_many(["salt pepper", "bread butter"] * 200)
        >>> model.predict_context("salt", topn=1)[0][0]
        'pepper'
        """
        return self.predict_word([word], topn)

    def predict_word(self, context: Sentence, topn: int | None = 10) -> list[tuple[str, float]]:
        """The words likeliest amid a context, with their probabilities.

        Parameters
        ----------
        context
            Text or tokens. Unknown words are left out, but one must be known.
        topn
            How many to give. `None` gives all, whose probabilities sum to 1.

        Examples
        --------
        >>> model = Word2Vec(loss="softmax", sample=0)
        >>> model.learn_many(["salt and pepper", "bread with butter"] * 200)
        >>> model.predict_word("bread with", topn=1)[0][0]
        'butter'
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

    def refit(self, *, final: bool = False) -> None:
        """Refit the vectors from the co-occurrence counts now, and not only when that is due.

        A young model refits by itself each time its stream has grown by a fifth. Calling this
        at the end of a stream takes in the rest. It raises `NoCountsError` if the model keeps no
        counts, or has freed them.

        Parameters
        ----------
        final
            Free the counts afterwards. The model goes on by gradient steps alone, and its
            checkpoints are smaller.

        Examples
        --------
        >>> model = Word2Vec(min_count=1)
        >>> model.learn_many(["crude oil prices", "crude oil exports"])
        >>> model.stats.pairs, model.stats.refits
        (5, 0)
        >>> model.refit(final=True)
        >>> model.stats.pairs, model.stats.refits
        (0, 1)
        """
        cooccurrence.refit(self._trainer, final)

    def cooccurring(self, word: Token, topn: int | None = 10) -> list[tuple[str, float]]:
        """The words that occur near a word more than chance would have it, strongest first.

        A score is the pair's pointwise mutual information in nats, discounted if the two have
        seldom met. It raises `NoCountsError` if the model keeps no counts, or has freed them.

        Parameters
        ----------
        word
            A word of the vocabulary.
        topn
            The most words to return; `None` for all.

        Examples
        --------
        >>> model = Word2Vec(min_count=1)
        >>> model.learn_many(["crude oil prices", "crude oil", "house prices"])
        >>> [word for word, score in model.cooccurring("oil")]
        ['crude', 'prices']
        """
        return cooccurrence.cooccurring(self._store, spelling(word), topn)

    def rebuild_tree(self) -> None:
        """Bring the tree of `loss="hs"` in line with the present counts, keeping what it knows.

        Examples
        --------
        >>> model = Word2Vec(loss="hs", rebuild_every=None)
        >>> model.rebuild_tree()
        >>> model.stats.rebuilds
        1
        """
        if not self._trainer.state.rules.has_tree:
            raise SettingsError(
                f"only loss='hs' has a tree, and this model's loss is {self.loss!r}"
            )
        with self._trainer.paused:
            self._trainer.edits += 1
            self._trainer.schedule.rebuild_tree()

    def forget(self, words: Token | Iterable[Token], *, forever: bool = False) -> None:
        """Remove words with their counts, frozen or not, and the phrases that contain them.

        The next `publish` also hides them in the folder's older versions, so that a rollback does
        not bring them back.

        Parameters
        ----------
        words
            One word or several, as the model spells them.
        forever
            Whether to refuse them from now on. Only a 64-bit hash of each is kept. Otherwise a word
            that occurs again starts anew.

        Examples
        --------
        >>> model = Word2Vec(min_count=1)
        >>> model.forget("hunter2", forever=True)
        >>> model.learn_one("password hunter2")
        >>> list(model.wv)
        ['password']
        """
        named = spellings(words)
        forgets.forget(self._store, self._outlets.ledger, named, forever)
        self._warn_of_other_spellings(named)

    def _warn_of_other_spellings(self, forgotten: list[str]) -> None:
        if not self._trainer.tokenizer.is_builtin:
            return
        for word in forgotten:
            tokens = self.wv.tokenize(word)
            if len(tokens) == 1 and tokens[0] in self.wv:
                message = f"{word!r} is spelled {tokens[0]!r} in text, and that word is still held"
                warnings.warn(message, stacklevel=3)

    def freeze(self, words: Token | Iterable[Token]) -> None:
        """Keep these words' vectors bit-identical from now on, and never evict them.

        Parameters
        ----------
        words
            One word of the vocabulary, or several.

        Examples
        --------
        >>> model = Word2Vec(min_count=1)
        >>> model.learn_one("anchor chain")
        >>> model.freeze("anchor")
        >>> before = model.wv["anchor"]
        >>> model.learn_many(["anchor rope"] * 100)
        >>> bool((model.wv["anchor"] == before).all())
        True
        """
        with self._trainer.paused:
            editing.freeze(self._store, spellings(words))

    def frozen(self) -> Embedder:
        """A pipeline step with the present vectors and the same features, which learns nothing.

        Examples
        --------
        >>> model = Word2Vec(vector_size=2, prefix="text")
        >>> model.frozen().transform_one("nothing known")
        {'text_0': 0.0, 'text_1': 0.0}
        """
        return Embedder(self.clone(include_attributes=True), self.on, self.feature_prefix)

    def save(self, path: StrPath) -> None:
        """Write the whole state to one file. A crash leaves the old file or the new one.

        Parameters
        ----------
        path
            The checkpoint, for `load`. A new file can be read only by its owner, since it may hold
            past text; one that is replaced keeps its mode and group. If another trainer holds it,
            this raises `ModelInUseError`.
        """
        target = local_path(path)
        self._outlets.require_unused(target)
        with replacing(path, private=True) as file:
            checkpoint.write(self._trainer, file)
            self._outlets.require_unused(target)  # A trainer may have started meanwhile.

    @classmethod
    def load(cls, path: StrPath, **changes: Any) -> Self:
        """Read a checkpoint, of this release or an earlier one, to go on where it left off.

        Parameters
        ----------
        path
            A file that `save`, a `Session` or `onlinew2v train` wrote.
        changes
            New values for the arguments that can change, such as `on` or `workers`. A model that
            was trained with a tokenizer function needs it again as `tokenizer`.
        """
        porting.refuse_gensim_arguments(changes)
        with open(path, "rb") as file:
            return cls._of(checkpoint.read(file, os.fspath(path), changes), is_restored=True)

    @classmethod
    def from_vectors(cls, source: Any, *, limit: int | None = None, **arguments: Any) -> Self:
        """Start a model from vectors that were trained elsewhere.

        Parameters
        ----------
        source
            The path of a word2vec, GloVe or `.vec` file, or a gensim model or its vectors.
        limit
            Take only this many words, from the start.
        arguments
            The constructor's. Here `vectors` is `"input"` by default, so that the model serves
            exactly the vectors that it was given.

        Examples
        --------
        >>> other = Word2Vec(min_count=1)
        >>> other.learn_one("hello world")
        >>> list(Word2Vec.from_vectors(other.wv).wv)
        ['hello', 'world']
        """
        porting.refuse_gensim_arguments(arguments)
        return cls._of(warm_start.warm_trainer(source, limit, arguments))

    def merge(self, models: Iterable[Word2Vec], *, rule: str = merging.DEFAULT_RULE) -> None:
        """Take in what copies of this model have learned, each on other text, since it was copied.

        Parameters
        ----------
        models
            The copies. They are not changed.
        rule
            How their changes to one word combine: `"adasum"` adds those that are orthogonal and
            averages those that are parallel; `"mean"` and `"sum"` always do the one or the other.

        Examples
        --------
        >>> base = Word2Vec(min_count=1)
        >>> first, second = (base.clone(include_attributes=True) for _ in range(2))
        >>> first.learn_one("east wind")
        >>> second.learn_one("west wind")
        >>> base.merge([first, second])
        >>> base.frequency("wind")
        2.0
        """
        updates = [merging.Update.of(model._trainer, 0, with_pairs=True) for model in models]
        merging.merge(self._trainer, updates, rule)

    def publish(
        self,
        directory: StrPath,
        *,
        keep: int = Retention.keep,
        keep_for: float = Retention.keep_for,
        keep_bytes: int | None = Retention.keep_bytes,
        gates: Sequence[Gate] = (),
        replace: bool = False,
    ) -> int:
        """Write the next version for `WordVectors.open` to read, and return its number.

        It goes live unless a gate holds it or the folder is rolled back. If nothing has changed,
        nothing is written. A folder that belongs to another model raises `PublishError`.

        Parameters
        ----------
        directory
            A path, or an address such as `s3://bucket/name`.
        keep
            Always keep this many of the newest versions.
        keep_for
            Keep enough older versions to go back this many seconds.
        keep_bytes
            The most disk for all versions. By default, 32 snapshots or 1 GiB, whichever is more.
        gates
            Checks such as `evaluate.DriftGate`. Each is called with the live vectors and the new
            ones, and returns a reason to hold the new ones, or `None`.
        replace
            Take the folder over from another model, or from a trainer that is publishing there.

        Examples
        --------
        >>> import tempfile
        >>> model = Word2Vec(min_count=1)
        >>> model.learn_one("fresh words")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.publish(folder), "fresh" in WordVectors.open(folder)
        (1, True)
        """
        retention = Retention(keep, keep_for, keep_bytes)
        return self._outlets.publisher(directory).publish(retention, gates, replace)

    @property
    def feature_prefix(self) -> str:
        """What the names of the features start with."""
        return self._store.naming().prefix_for(None)

    def __getstate__(self) -> dict[str, Any]:
        file = io.BytesIO()
        checkpoint.write(self._trainer, file)
        origin = {"pretrained": self.pretrained, "is_loaded": self._is_loaded}
        return {"checkpoint": file.getvalue(), "tokenizer": self.tokenizer, "origin": origin}

    def __setstate__(self, state: dict[str, Any], changes: dict[str, Any] | None = None) -> None:
        changes = {"tokenizer": state["tokenizer"]} | (changes or {})
        trainer = checkpoint.read(io.BytesIO(state["checkpoint"]), "the model", changes)
        self._adopt(trainer, is_restored=True, **state.get("origin", {}))

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """Make a model with the same arguments, which starts empty or from `pretrained`.

        Parameters
        ----------
        new_params
            Arguments that are to differ.
        include_attributes
            Whether to make a copy of this model instead, with all that it has learned.

        Examples
        --------
        >>> model = Word2Vec(min_count=1)
        >>> model.learn_one("hello world")
        >>> len(model.clone().wv), len(model.clone(include_attributes=True).wv)
        (0, 2)
        """
        changes = new_params or {}
        if include_attributes:
            copy = type(self).__new__(type(self))
            copy.__setstate__(self.__getstate__(), changes)
            return copy
        if changes.get("pretrained", self.pretrained) not in (None, self.pretrained):
            # What is fixed for a model's life comes from the other file.
            ours = {name: getattr(self, name) for name in MUTABLE}
            chosen = {name: ours[name] for name in ours if ours[name] != getattr(Settings, name)}
            return type(self)(**chosen | changes)
        if self._is_loaded:
            warnings.warn(
                "a clone of a loaded model starts without its words; to keep them in ensembles and"
                " grids, use Word2Vec(pretrained=path)",
                stacklevel=2,
            )
        # A model that was slowed on purpose may have a rate that a new one would refuse.
        allowed = {"learning_rate": max(self.learning_rate, porting.LEAST_NEW_RATE)}
        clone = type(self)(**self._get_params() | allowed | changes)
        clone.learning_rate = changes.get("learning_rate", self.learning_rate)
        return clone

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(MUTABLE)

    @property
    def _raw_memory_usage(self) -> int:
        return memory_bytes(self._trainer)


def trainer_of(model: Word2Vec) -> Trainer:
    """The engine behind a model, for this library's run loop and commands. It is not public."""
    return model._trainer


def outlets_of(model: Word2Vec) -> Outlets:
    """A model's publishers, for this library's run loop. It is not public."""
    return model._outlets
