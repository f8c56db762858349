"""Word vectors as river features."""

import functools
from collections.abc import Iterable
from typing import Any

import narwhals as nw
from river import base

from onlinew2v.errors import SentenceError
from onlinew2v.text import field_of
from onlinew2v.vectors import WordVectors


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
    return data.to_list() if isinstance(data, nw.Series) else X


class TextFeatures(base.Transformer):
    """Turns a sentence into the pooled vector of its words."""

    wv: WordVectors
    on: str | None

    def _names(self) -> dict[str, float]:
        raise NotImplementedError

    def transform_one(self, x: Any) -> dict[str, float]:
        """Features for a text, a list of tokens, or a dict that holds one under `on`."""
        names = self._names()
        features = names.copy()
        features.update(zip(names, self.wv.embed(field_of(x, self.on)).tolist()))  # noqa: B905
        return features

    def transform_many(self, X: Any) -> Any:
        """A frame like `X` (pandas keeps its index), or for a plain iterable a NumPy array."""
        sentences = sentences_of(X, self.on)
        if sentences is X:
            sentences = X if isinstance(X, str | dict) else (field_of(x, self.on) for x in X)
            return self.wv.embed_many(sentences)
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
        What the features' names start with.
    """

    def __init__(self, source: Any, on: str | None = None, prefix: str | None = None) -> None:
        self.source, self.on, self.prefix = source, on, prefix

    @property
    def wv(self) -> WordVectors:  # type: ignore[override]
        return getattr(self.source, "wv", self.source)

    def _names(self) -> dict[str, float]:
        default = "embedding" if self.on is None else f"embedding_{self.on}"
        return feature_names(self.prefix or default, self.wv.vector_size)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> "Embedder":
        return Embedder(**vars(self) | (new_params or {}))

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"source", "on", "prefix"}
