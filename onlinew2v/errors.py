"""The exceptions that onlinew2v raises on purpose."""

import contextlib
from collections.abc import Iterator


class Word2VecError(Exception):
    """The base of every error whose message is written for the user."""


class SettingsError(Word2VecError, ValueError):
    """An argument is out of range, or contradicts another."""


class UnknownArgumentError(SettingsError, TypeError):
    """There is no such argument. If it is gensim's, the message names what to use here."""


class SentenceError(Word2VecError, TypeError, ValueError):
    """A sentence cannot be read. `index` is its place in the call; those before it were learned."""

    def __init__(self, cause: str, index: int | None = None) -> None:
        super().__init__(cause if index is None else f"sentence {index}: {cause}")
        self.cause, self.index = cause, index


@contextlib.contextmanager
def sentences_from(first: int) -> Iterator[None]:
    """Work on a part of a call's sentences, so that an error gives its place in the whole call."""
    try:
        yield
    except SentenceError as error:
        raise SentenceError(error.cause, first + (error.index or 0)) from None


class UnknownWordError(Word2VecError, KeyError):
    """A word is not in the vocabulary. It is also a `KeyError`."""

    def __str__(self) -> str:
        return "; ".join([f"{self.args[0]!r} is not in the vocabulary", *self.args[1:]])


class NoCountsError(Word2VecError, RuntimeError):
    """A model keeps no co-occurrence counts, or has freed them."""


class FormatError(Word2VecError, ValueError):
    """A file is damaged, or is not what it was taken for."""


class MissingExtraError(Word2VecError, ImportError):
    """An optional dependency is not installed."""


class SourceError(Word2VecError):
    """A stream cannot be read any further. What was learned before is kept."""


class ModelInUseError(Word2VecError):
    """Another trainer holds the model."""


class PublishError(Word2VecError):
    """A folder belongs to another model, or another publisher is writing to it."""
