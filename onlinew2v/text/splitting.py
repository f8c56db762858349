"""Split cleaned text without Numba, into exactly the tokens that the trainer finds.

As plain Python the scan takes a microsecond for a few bytes. So it is run only on what is new:
text repeats its words, and a log repeats its lines but for their numbers and ids.
"""

import array
import functools
import operator
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from onlinew2v.core.portable import logs, scan, social
from onlinew2v.text.alphabet import folding_of, kinds_of
from onlinew2v.text.sentences import decode, encode

Split = Callable[[str], list[str]]

_RULES = {"log": logs.find_log_tokens, "social": social.find_social_tokens}
_MEMO_BYTES = 1 << 25
_BYTES_PER_ENTRY, _BYTES_PER_TOKEN = 200, 80
_LONGEST_SHAPE = 1 << 12
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
# A long hexadecimal id in a shape. Its first character leads, since the search skips to that.
_HEX_ID = re.compile(
    rb"""[0a-f] (?: (?<![0a-z%\x80-\xff].) | (?<=0x.) )  # Not in a word or an escape like %3d.
    [0a-f]{7} (?: (?:-[0a-f]{4}){3} -[0a-f]{12} | [0a-f]*+ )  # A UUID, or eight characters or more.
    (?![0a-z\x80-\xff])""",
    re.VERBOSE,
)
_LETTERS_AS_A = bytes.maketrans(b"bcdef", b"aaaaa")
_MASKS = scan.MASKS.decode()


class _Memo(dict[Any, Any]):
    """Remembers a function's results, and starts afresh when they take too much memory."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function, self._size = function, 0

    def __missing__(self, key: Any) -> Any:
        value = self._function(key)
        size = _BYTES_PER_ENTRY + 2 * len(key) + _BYTES_PER_TOKEN * len(value)
        if self._size + size > _MEMO_BYTES:
            self.clear()
            self._size = 0
        if size < _MEMO_BYTES:
            self[key] = value
            self._size += size
        return value


def _scan(data: bytes, name: str) -> tuple[bytearray, Iterator[slice]]:
    """The text with the masks before it and its case folded, and where the tokens are in it."""
    text = bytearray(scan.MASKS + data + b" " * scan.OVERREAD)
    start, edges = len(scan.MASKS), array.array("i", [0]) * (2 * len(data) + 2)
    find, kinds, folded = _RULES.get(name, scan.find_tokens), kinds_of(name), folding_of(name)
    _, count = find(text, start, start + len(data), scan.NO_BYTE, kinds, folded, edges, 0)
    return text, map(slice, edges[0:count:2], edges[1:count:2], strict=True)


def scanned(text: str, name: str) -> list[str]:
    """The tokens of cleaned text by the scan alone, which the faster ways must agree with."""
    folded, spans = _scan(encode(text), name)
    return [decode(folded[span]) for span in spans]


@functools.cache
def split_for(name: str) -> Split:
    """The fastest way to split cleaned text as the built-in tokenizer `name` does."""
    if name == "whitespace":
        return str.split
    if name == "log":
        return _by_shape(name)
    if name == "social":
        return _around_signs(name)
    table, split_other = _byte_table(name), functools.cache(lambda: _beyond_ascii(name))

    def split(text: str) -> list[str]:
        if text.isascii():
            return text.encode().translate(table).decode().split()
        return split_other()(text)

    return split


def _byte_table(name: str) -> bytes:
    """For `bytes.translate`: folds letters, and turns every other ASCII character into a space."""
    pairs = zip(folding_of(name), kinds_of(name), strict=False)
    spaced = bytes(byte if kind == scan.LETTER else scan.SPACE for byte, kind in pairs)
    return spaced + bytes(range(0x80, 0x100))


def _beyond_ascii(name: str) -> Split:
    """Text with only letters and gaps needs no scan."""
    kinds, table = kinds_of(name), _byte_table(name)
    others = re.compile(f"[^\0-\x7f{_ranges_of(name, scan.LETTER)}]")
    # Cuts at spaces, and before each character of a script that is written without them.
    chunks_of = re.compile(f"[^ ][^ {_ranges_of(name, scan.ALONE)}]*").findall
    split_by_scan = _by_chunk(functools.partial(scanned, name=name), chunks_of)

    def is_gap(character: str) -> bool:
        return kinds[ord(character)] == scan.GAP

    def split(text: str) -> list[str]:
        if match := others.search(text):
            if not (is_gap(match[0]) and all(map(is_gap, others.findall(text)))):
                return split_by_scan(text)
            text = others.sub(" ", text)
        return text.encode().translate(table).decode().split()

    return split


def _ranges_of(name: str, kind: int) -> str:
    """For a regular expression: the characters of a kind, as far as two bytes can number them."""
    is_of_kind = np.frombuffer(kinds_of(name), np.uint8, 0x10000) == kind
    bounds = np.flatnonzero(np.diff(is_of_kind)).reshape(-1, 2)
    return "".join(f"{chr(before + 1)}-{chr(last)}" for before, last in bounds.tolist())


def _around_signs(name: str) -> Split:
    """What stands between two spaces needs the scan only if a rule may apply to a sign in it."""
    listed = social.SIGNS, social.ENDING_SIGNS, social.SIGNS_WITHOUT_RULE_BEFORE_LETTERS
    signs, ending, idle = (re.escape(some.decode()) for some in listed)
    next_sign = re.compile(f"[{signs}](?:[^ ]|(?<=[{ending}]))(?<![{idle}][a-zA-Z])").search
    split_words, tokens_of = split_for("words"), _Memo(functools.partial(scanned, name=name))

    def split(text: str) -> list[str]:
        tokens, done, text = [], 0, f" {text} "
        while match := next_sign(text, done):
            start = text.rindex(" ", done, sign := match.start())
            tokens += split_words(text[done:start])
            tokens += tokens_of[text[start + 1 : (done := text.index(" ", sign))]]
        return tokens + split_words(text[done:])

    return split


def _by_chunk(split_chunk: Split, chunks_of: Split) -> Split:
    tokens_of = _Memo(lambda chunk: tuple(split_chunk(chunk))).__getitem__
    return lambda text: functools.reduce(operator.iadd, map(tokens_of, chunks_of(text)), [])


def _by_shape(name: str) -> Split:
    """A line's shape decides where its tokens are. It has zeros for digits, and uniform ids."""
    spans_of = _Memo(lambda shape: list(_scan(shape, name)[1]))

    def split(text: str) -> list[str]:
        if len(text) > _LONGEST_SHAPE:
            return scanned(text, name)
        data = encode(text).lower()
        shape = data.translate(_DIGITS_AS_ZEROS)
        spans = spans_of.get(shape) or spans_of[_HEX_ID.sub(_uniform_id, shape)]
        if text.isascii():
            return list(map((_MASKS + data.decode()).__getitem__, spans))
        return list(map(decode, map((scan.MASKS + data).__getitem__, spans)))

    return split


def _uniform_id(match: re.Match[bytes]) -> bytes:
    """An id of the same length that the rules of `log` cannot tell from this one."""
    found = match[0].translate(_LETTERS_AS_A)
    if b"a" not in found or b"0" not in found:  # Then it may be a number, or a word.
        return match[0]
    return b"%c0a%b%c" % (found[0], found[3:-1].replace(b"a", b"0"), found[-1])
