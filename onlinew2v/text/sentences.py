"""What a token and a sentence may be."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from onlinew2v.errors import SentenceError

Token = str | int | np.integer[Any]
Sentence = str | Iterable[Token]
Splitter = Callable[[str], Iterable[Token]]

WRONG_TOKEN = "tokens must be strings or integers"


def encode(text: str) -> bytes:
    """UTF-8, in which a lone surrogate is encoded like any other code point."""
    return text.encode("utf-8", "surrogatepass")


def decode(data: Any) -> str:
    """The inverse of `encode`, for bytes or any other buffer."""
    return str(data, "utf-8", "surrogatepass")


def spelling(token: Token) -> str:
    """An integer token stands for its decimal spelling."""
    if isinstance(token, str):
        return token
    if isinstance(token, int | np.integer) and not isinstance(token, bool):
        return str(int(token))
    raise SentenceError(f"{WRONG_TOKEN}, not {type(token).__name__}")


def spellings(words: Token | Iterable[Token]) -> list[str]:
    """The spellings of one word, or of several."""
    return list(map(spelling, [words] if isinstance(words, str | int | np.integer) else words))


def is_missing(value: Any) -> bool:
    """Whether this is what a table holds for an empty cell: None, NaN, or pandas' NA or NaT."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def field_of(x: Any, on: str | None) -> Any:
    """The sentence in the field `on` of a dict; anything else is a sentence already.

    A missing text is a sentence with no tokens.
    """
    if type(x) is not dict and (type(x) in (str, list) or not isinstance(x, Mapping)):
        return x
    if on is None:
        raise SentenceError("this is a dict; name its text field with `on`")
    if on not in x:
        raise SentenceError(f"there is no field {on!r} among {list(x)[:10]}")
    value = x[on]
    return value if type(value) is str or not is_missing(value) else []


def require_sentences(sentences: Any) -> None:
    """Refuse what can be iterated over, but would not give the sentences that were meant."""
    kind = type(sentences).__name__
    if isinstance(sentences, str | bytes | Mapping) or not isinstance(sentences, Iterable):
        raise SentenceError(
            f"expected an iterable of sentences, not a {kind}; wrap a single sentence in a list"
        )
    if hasattr(sentences, "columns"):
        raise SentenceError(f"expected sentences, not a whole {kind}; pass its column of text")
    is_text = isinstance(sentences, np.ndarray) and sentences.dtype.kind in "OU"
    if is_text and getattr(sentences, "shape", ())[1:] == (1,):
        raise SentenceError("each row of this array would be one token; pass its column, X[:, 0]")
