"""Word vectors as river features."""

import functools
import logging
from collections.abc import Iterable
from typing import Any

import narwhals as nw
from river import base

from onlinew2v.errors import SentenceError
from onlinew2v.text import field_of
from onlinew2v.text.sentences import require_sentences
from onlinew2v.unions import guard_unions
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.word_vectors import store_of

logger = logging.getLogger("onlinew2v")
guard_unions()


@functools.lru_cache(maxsize=256)
def feature_names(prefix: str, size: int) -> dict[str, float]:
    """The names as a dict of zeros, since filling in a copy is faster than growing a dict."""
    return {f"{prefix}_{i}": 0.0 for i in range(size)}


def sentences_of(X: Any, on: str | None) -> Iterable[Any]:
    """The sentences of a data frame or series; anything else is taken to be sentences already."""
    if isinstance(X, list | tuple) or not hasattr(X, "shape"):
        return X
    data = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(data, nw.DataFrame):
        if on not in data.columns:
            raise SentenceError(f"name the text column with on='...', one of {data.columns[:10]}")
        data = data.get_column(on)
    if not isinstance(data, nw.Series):
        return X
    sentences = data.to_list()
    for place in data.is_null().arg_true():  # An empty cell is read as missing.
        sentences[place] = []
    return sentences


class TextFeatures(base.Transformer):
    """Turns a sentence into the pooled vector of its words."""

    wv: WordVectors
    on: str | None

    @property
    def feature_prefix(self) -> str:
        """What the names of the features start with."""
        raise NotImplementedError

    def _names(self) -> dict[str, float]:
        return feature_names(self.feature_prefix, self.wv.vector_size)

    def transform_one(self, x: Any) -> dict[str, float]:
        """The features of one sentence: its pooled vector, or zeros if no word is known.

        Parameters
        ----------
        x
            A text, a list of tokens, or a dict that holds one under `on`.

        Examples
        --------
        >>> from onlinew2v import Embedder
        >>> from onlinew2v.evaluate import toy_vectors
        >>> Embedder(toy_vectors(), prefix="e").transform_one("The king")
        {'e_0': 2.0, 'e_1': 0.0, 'e_2': 2.0}
        """
        names = self._names()
        features = names.copy()
        features.update(zip(names, self.wv.embed(field_of(x, self.on)).tolist()))  # noqa: B905
        return features

    def transform_many(self, X: Any) -> Any:
        """The features of many sentences, as a frame like `X`, or else as a NumPy array.

        Parameters
        ----------
        X
            A pandas or polars frame or series, or any iterable of what `transform_one` takes.
            pandas keeps its index, and a missing text counts as an empty one.

        Examples
        --------
        >>> from onlinew2v import Embedder
        >>> from onlinew2v.evaluate import toy_vectors
        >>> Embedder(toy_vectors()).transform_many(["The king", "A pear"]).tolist()
        [[2.0, 0.0, 2.0], [-1.0, 0.0, 0.0]]
        """
        sentences = sentences_of(X, self.on)
        if sentences is X:
            require_sentences(X)
            return self.wv.embed_many(field_of(x, self.on) for x in X)
        like = nw.from_native(X, eager_only=True, allow_series=True)
        vectors = self.wv.embed_many(sentences).astype(float)
        if like.implementation.is_pandas():
            pandas = nw.get_native_namespace(like)
            return pandas.DataFrame(vectors, index=X.index, columns=list(self._names()), copy=False)
        return nw.from_numpy(vectors, list(self._names()), backend=like.implementation).to_native()

    def _more_tags(self) -> set[str]:
        return {base.tags.TEXT_INPUT}


class Embedder(TextFeatures):
    """A pipeline step that embeds text with given vectors and learns nothing.

    Parameters
    ----------
    source
        `WordVectors`, such as published ones that you refresh, or a `Word2Vec`. A clone shares it.
    on
        The field that holds the text, in a dict or a frame.
    prefix
        What the features' names start with. By default they are those of the model that made the
        vectors, so that a classifier that was trained behind it can be served behind this.

    Examples
    --------
    >>> from river import linear_model
    >>> from onlinew2v import Embedder
    >>> from onlinew2v.evaluate import toy_vectors
    >>> pipeline = Embedder(toy_vectors(), on="text") | linear_model.LogisticRegression()
    >>> pipeline.learn_one({"text": "The king"}, True)
    >>> pipeline.predict_one({"text": "A queen"}), pipeline.predict_one({"text": "A pear"})
    (True, False)
    """

    def __init__(self, source: Any, on: str | None = None, prefix: str | None = None) -> None:
        self.source, self.on, self.prefix = source, on, prefix
        self._chosen: tuple[Any, str | None, str] = None, None, ""  # A source, a field, a prefix.

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_chosen" not in state:  # Format version 1, whose classifiers know these names.
            prefix = state["prefix"] or _nameless_prefix(state["on"])
            state = state | {"prefix": prefix, "_chosen": (None, None, "")}
        vars(self).update(state)

    @property
    def wv(self) -> WordVectors:  # type: ignore[override]
        """The vectors of `source`."""
        return getattr(self.source, "wv", self.source)

    @property
    def feature_prefix(self) -> str:
        """What the names of the features start with. No refresh of the source changes it."""
        if self.prefix:
            return self.prefix
        if self._chosen[0] is not self.source or self._chosen[1] != self.on:
            self._chosen = self.source, self.on, _publishers_prefix(self.wv, self.on)
        return self._chosen[2]

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Embedder:
        """A step with the same vectors, which are shared and not copied, and `new_params`."""
        arguments = {"source": self.source, "on": self.on, "prefix": self.prefix}
        clone = Embedder(**arguments | (new_params or {}))
        clone._chosen = self._chosen
        return clone

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"source", "on", "prefix"}


def _nameless_prefix(on: str | None) -> str:
    return "embedding" if on is None else f"embedding_{on}"


def _publishers_prefix(wv: WordVectors, on: str | None) -> str:
    naming = store_of(wv).naming()
    if naming is None:
        if wv.version is not None:
            logger.warning(
                "these vectors were published without their model's feature names, so theirs start"
                " with %r; publish them again, or pass `prefix`",
                _nameless_prefix(on),
            )
        return _nameless_prefix(on)
    if naming.prefix_for(on) != naming.prefix_for(naming.on or on):
        logger.warning(
            "the model read the field %r and this reads %r, so their features have other names;"
            " for a classifier that was trained behind the model, pass prefix=%r",
            naming.on,
            on,
            naming.prefix_for(None),
        )
    return naming.prefix_for(on)
