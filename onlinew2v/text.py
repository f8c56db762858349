"""Tokenizers, and the packing of sentences into the bytes that the core reads."""

import functools
import operator
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any

import msgpack
import numpy as np

from onlinew2v.core.portable import scan
from onlinew2v.errors import SentenceError, SettingsError
from onlinew2v.extras import require

Token = str | int | np.integer[Any]
Sentence = str | Iterable[Token]
Splitter = Callable[[str], Iterable[Token]]

TOKENIZERS = ("words", "whitespace", "log", "chinese")
CUSTOM = "custom"  # What a file records in place of a callable, since files hold no code.
BATCH_BYTES = 1 << 17
MAX_SENTENCE_BYTES = 1 << 28
WRONG_TOKEN = "tokens must be strings or integers"

_NOT_TOKEN_LISTS = (str, bytes, bytearray, Mapping, Set)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]")
_HAN = ((0x3005, 0x3007), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF))
# Thai and Lao, Myanmar, Khmer, Hiragana: like Han, they are written without spaces.
_UNSPACED = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x309F))
_EMOJI = ((0x2600, 0x27BF), (0x1F300, 0x1F3FA), (0x1F400, 0x1FAFF))
_JOINERS = ((0x200C, 0x200D), (0xFE00, 0xFE0F), (0xE0100, 0xE01EF))
_ASSIGNED_PLANES = 0x20000  # Above are only Han, joiners and private use.


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def decode(data: Any) -> str:
    return str(data, "utf-8", "surrogatepass")


def spelling(token: Token) -> str:
    """An integer token stands for its decimal spelling."""
    if isinstance(token, str):
        return token
    if isinstance(token, int | np.integer) and not isinstance(token, bool):
        return str(int(token))
    raise SentenceError(f"{WRONG_TOKEN}, not {type(token).__name__}")


def spellings(words: Token | Iterable[Token]) -> list[str]:
    """One word, or several."""
    return list(map(spelling, [words] if isinstance(words, str | int | np.integer) else words))


def field_of(x: Any, on: str | None) -> Any:
    """The sentence in a dict; anything else is a sentence already."""
    if type(x) is not dict and (type(x) in (str, list) or not isinstance(x, Mapping)):
        return x
    if on is None:
        raise SentenceError("this is a dict; name its text field with on='...'")
    if on not in x:
        raise SentenceError(f"there is no field {on!r} among {list(x)[:10]}")
    return x[on]


@functools.cache
def _kinds(name: str) -> bytes:
    """What each code point is to a tokenizer."""
    kinds = np.full(0x110000, scan.LETTER, np.uint8)
    if name == "whitespace":
        kinds[[point for point in range(0x3001) if chr(point).isspace()]] = scan.GAP
        return kinds.tobytes()
    categories = "".join(map(unicodedata.category, map(chr, range(_ASSIGNED_PLANES))))
    classes = np.frombuffer(categories.encode(), "S1")[::2]
    kinds[:_ASSIGNED_PLANES][~np.isin(classes, [b"L", b"N"])] = scan.GAP
    kinds[:_ASSIGNED_PLANES][classes == b"M"] = scan.MARK
    kinds[0x40000:] = scan.GAP
    for first, last in _UNSPACED + (() if name == "chinese" else _HAN):
        span = kinds[first : last + 1]
        span[span == scan.LETTER] = scan.ALONE
    for kind, ranges in ((scan.ALONE, _EMOJI), (scan.JOINER, _JOINERS)):
        for first, last in ranges:
            kinds[first : last + 1] = kind
    kinds[ord("_")] = scan.GAP if name == "log" else scan.LETTER
    return kinds.tobytes()


class Tokenizer:
    """Splits text, and packs text or tokens for the core. `on` names the field of a dict."""

    def __init__(self, tokenizer: str | Splitter, on: str | None = None) -> None:
        self._on = on
        self._splitter = tokenizer if callable(tokenizer) else None
        self.name = tokenizer if isinstance(tokenizer, str) else CUSTOM
        self.is_builtin = self.name != CUSTOM
        self.masks_variables = self.name == "log"
        self._folds = self.name != "whitespace"
        self._keeps_ascii = self.name in ("words", "whitespace")
        self.folded = bytes(range(128)).lower() if self._folds else bytes(range(128))
        # It calls no Python code, so threads cannot interleave in its buffer.
        self._pack_plain = msgpack.Packer(default=operator.index, strict_types=True).pack

    @property
    def kinds(self) -> bytes:
        return _kinds(self.name)

    def tokens(self, sentence: Any) -> list[str]:
        """The tokens that a model with this tokenizer sees in a sentence."""
        plain = self._plain(sentence)
        if not isinstance(plain, str):
            return [spelling(token) for token in plain]
        text = bytearray(scan.MASKS + encode(plain) + b" ")
        edges = [0] * (2 * len(text))
        _, count = scan.find_tokens(
            text, len(scan.MASKS), len(text) - 1, scan.NO_BYTE, self.kinds, self.folded, edges, 0
        )
        if self.masks_variables:
            count = scan.mask_variables(text, edges, 0, count)
        return [decode(text[edges[i] : edges[i + 1]]) for i in range(0, count, 2)]

    def pack(self, sentence: Any) -> bytes:
        kind = type(sentence)
        if kind is not list and not (kind is str and self._keeps_ascii and sentence.isascii()):
            sentence = self._plain(sentence)
        try:
            return self._pack_plain(sentence)
        except (TypeError, ValueError, OverflowError):
            return _pack_unusual(sentence)

    def batches(self, sentences: Iterable[Any]) -> Iterator[tuple[int, int, bytes]]:
        """Packed runs of sentences, each after the index of its first and their number.

        If a sentence or the iterable fails, those before it are still given.
        """
        if isinstance(sentences, str | bytes | Mapping) or not isinstance(sentences, Iterable):
            raise SentenceError(
                f"expected an iterable of sentences, not a {type(sentences).__name__};"
                " wrap a single sentence in a list"
            )
        pack, first, size = self.pack, 0, 0
        batch: list[bytes] = []
        try:
            for sentence in sentences:
                try:
                    batch.append(packed := pack(sentence))
                except SentenceError as error:
                    raise SentenceError(error.cause, first + len(batch)) from None
                if (size := size + len(packed)) >= BATCH_BYTES:
                    if len(batch) > 1 and len(packed) > BATCH_BYTES:  # It may be refused alone.
                        yield first, len(batch) - 1, b"".join(batch[:-1])
                        first, batch = first + len(batch) - 1, [packed]
                    yield first, len(batch), b"".join(batch)
                    first, size, batch = first + len(batch), 0, []
        except (Exception, KeyboardInterrupt):
            yield first, len(batch), b"".join(batch)
            raise
        if batch:
            yield first, len(batch), b"".join(batch)

    def pack_lines(self, lines: str) -> bytes:
        """Pack one sentence per line, far faster than line by line. Each line ends in a newline."""
        if self.name in (CUSTOM, "chinese"):
            return b"".join(map(self.pack, lines.split("\n")[:-1]))
        return self._pack_plain(encode(self._normalized(lines)))

    def _plain(self, sentence: Any) -> str | list[Any]:
        """Text that is ready to scan, or a list of tokens."""
        sentence = field_of(sentence, self._on)
        if isinstance(sentence, str):
            if self.is_builtin:
                return self._normalized(sentence)
            if self._splitter is None:
                raise SettingsError(
                    "this model was trained with its own tokenizer function, which files do not"
                    " hold: pass tokenizer=... when loading it, or give lists of tokens"
                )
            sentence = self._splitter(sentence)
        if isinstance(sentence, np.ndarray) and sentence.ndim == 1:
            return sentence.tolist()
        if isinstance(sentence, _NOT_TOKEN_LISTS) or not isinstance(sentence, Iterable):
            raise SentenceError(f"expected text or a list of tokens, not {type(sentence).__name__}")
        return list(sentence)

    def _normalized(self, text: str) -> str:
        if self.masks_variables and "\x1b" in text:
            text = _COLOUR_CODE.sub(" ", text)
        if self._folds and not text.isascii():
            text = unicodedata.normalize("NFC", text.lower().replace("\N{SOFT HYPHEN}", ""))
            if self.name == "chinese":
                text = " ".join(
                    require("rjieba", "chinese").cut(text.encode(errors="replace").decode())
                )
        return text


def _pack_unusual(sentence: str | list[Any]) -> bytes:
    """Lone surrogates, subclasses and huge integers: allowing for them always would be slower."""
    plain = sentence[:] if isinstance(sentence, str) else list(map(spelling, sentence))
    return msgpack.packb(plain, unicode_errors="surrogatepass")
