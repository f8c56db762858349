"""Split sentences into tokens, or pack them into the bytes that the core reads."""

import functools
import operator
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import msgpack
import numpy as np

from onlinew2v.errors import SentenceError, SettingsError
from onlinew2v.text.alphabet import folding_of, kinds_of
from onlinew2v.text.cleaning import ESCAPE, cleaned
from onlinew2v.text.sentences import (
    Splitter,
    encode,
    field_of,
    is_missing,
    require_sentences,
    spelling,
)
from onlinew2v.text.splitting import Split, split_for

TOKENIZERS = ("words", "whitespace", "social", "log", "chinese")
CUSTOM = "custom"  # What a file records in place of a callable, since files hold no code.
BATCH_BYTES = 1 << 17
MAX_SENTENCE_BYTES = 1 << 28

_NOT_TOKEN_LISTS = (str, bytes, bytearray, Mapping, Set)


class Tokenizer:
    """Splits text, and packs text or tokens for the core.

    Parameters
    ----------
    tokenizer
        One of `TOKENIZERS`, or a function from text to tokens.
    on
        The field that holds the sentence, where a dict is given.
    """

    def __init__(self, tokenizer: str | Splitter, on: str | None = None) -> None:
        self._on = on
        self._splitter = tokenizer if callable(tokenizer) else None
        self.name = tokenizer if isinstance(tokenizer, str) else CUSTOM
        self.is_builtin = self.name != CUSTOM
        self.folded = folding_of(self.name)
        # Whether ASCII text without an escape code needs no cleaning.
        self._keeps_ascii = self.name not in (CUSTOM, "social", "log")
        # It calls no Python code, so threads cannot interleave in its buffer.
        self._pack_plain = msgpack.Packer(default=operator.index, strict_types=True).pack

    @property
    def kinds(self) -> bytes:
        """What each code point is to the scan."""
        return kinds_of(self.name)

    @functools.cached_property
    def _split(self) -> Split:
        return split_for(self.name)

    def tokens(self, sentence: Any) -> list[str]:
        """The tokens that a model with this tokenizer sees in a sentence."""
        if type(sentence) is str and self.is_builtin:
            is_clean = self._keeps_ascii and sentence.isascii() and ESCAPE not in sentence
            return self._split(sentence if is_clean else cleaned(sentence, self.name))
        plain = sentence.copy() if type(sentence) is list else self._plain(sentence)
        if isinstance(plain, str):
            return self._split(plain)
        try:
            "".join(plain)  # The quickest test that every token is a string.
        except TypeError:
            return list(map(spelling, plain))
        return plain

    def tokens_many(self, sentences: Iterable[Any]) -> list[list[str]]:
        """`tokens` of each sentence. An error has the index of the sentence that caused it."""
        found: list[list[str]] = []
        try:
            found.extend(map(self.tokens, sentences))
        except SentenceError as error:
            raise SentenceError(error.cause, len(found)) from None
        return found

    def pack(self, sentence: Any) -> bytes:
        """One sentence as `core.parts.batch.split` reads it."""
        if type(sentence) is str:
            if not (self._keeps_ascii and sentence.isascii()) or ESCAPE in sentence:
                is_builtin = self.is_builtin
                sentence = cleaned(sentence, self.name) if is_builtin else self._plain(sentence)
        elif type(sentence) is not list:
            sentence = self._plain(sentence)
        try:
            return self._pack_plain(sentence)
        except TypeError, ValueError, OverflowError:
            return _pack_unusual(sentence)

    def pack_all(self, sentences: list[Any]) -> bytes:
        """What `pack` gives for each sentence, joined."""
        return b"".join(map(self.pack, sentences))

    def batches(
        self, sentences: Iterable[Any], least_bytes: int = BATCH_BYTES
    ) -> Iterator[tuple[int, int, bytes]]:
        """Packed runs of sentences, each after the index of its first and their number.

        If a sentence or the iterable fails, those before it are still given.
        """
        require_sentences(sentences)
        pack, first, size = self.pack, 0, 0
        batch: list[bytes] = []
        try:
            for sentence in sentences:
                try:
                    batch.append(packed := pack(sentence))
                except SentenceError as error:
                    raise SentenceError(error.cause, first + len(batch)) from None
                if (size := size + len(packed)) >= least_bytes:
                    # Emptied before it is given, or a Ctrl-C just afterwards would give it again.
                    start, full, first, size, batch = first, batch, first + len(batch), 0, []
                    if len(full) > 1 and len(packed) > BATCH_BYTES:  # It may be refused alone.
                        yield start, len(full) - 1, b"".join(full[:-1])
                        start, full = first - 1, [packed]
                    yield start, len(full), b"".join(full)
        except Exception, KeyboardInterrupt:
            yield first, len(batch), b"".join(batch)
            raise
        if batch:
            yield first, len(batch), b"".join(batch)

    def pack_lines(self, lines: str) -> bytes:
        """Pack one sentence per line, far faster than line by line. Each line ends in a newline."""
        if self.name in (CUSTOM, "chinese"):
            return b"".join(map(self.pack, lines.split("\n")[:-1]))
        return self._pack_plain(encode(cleaned(lines, self.name)))

    def _plain(self, sentence: Any) -> str | list[Any]:
        """Text that is ready to scan, or a list of tokens."""
        sentence = field_of(sentence, self._on)
        if isinstance(sentence, str):
            if self.is_builtin:
                return cleaned(sentence, self.name)
            if self._splitter is None:
                raise SettingsError(
                    "this model was trained with its own tokenizer function, which files do not"
                    " hold: pass `tokenizer` when loading it, or give lists of tokens"
                )
            sentence = self._splitter(sentence)
        if isinstance(sentence, np.ndarray) and sentence.ndim == 1:
            return sentence.tolist()
        if sentence is not None and is_missing(sentence):  # A table's column, as a list.
            return []
        if isinstance(sentence, _NOT_TOKEN_LISTS) or not isinstance(sentence, Iterable):
            raise SentenceError(f"expected text or a list of tokens, not {type(sentence).__name__}")
        return list(sentence)


def _pack_unusual(sentence: str | list[Any]) -> bytes:
    """Lone surrogates, subclasses and huge integers: allowing for them always would be slower."""
    plain = sentence[:] if isinstance(sentence, str) else list(map(spelling, sentence))
    return msgpack.packb(plain, unicode_errors="surrogatepass")
