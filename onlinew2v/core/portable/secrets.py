"""Find the secrets in a log line, which runs from `start` to `stop`.

Each search gives the span of bytes to hide, which is empty if there is no secret.
"""

from typing import Any

from onlinew2v.core.portable.cues import (
    HEADERS,
    NAME_ENDINGS,
    SCHEMES,
    SECRET_NAMES,
    cue_start,
    ends_in,
)
from onlinew2v.core.portable.scan import (
    AT,
    COLON,
    DASH,
    SLASH,
    SPACE,
    byte_at,
    is_alphanumeric,
    is_among,
    is_digit,
    match_end,
)

_EQUALS, _BACKSLASH, _PERCENT, _LESS, _GREATER, _COMMA = b"=\\%<>,"
_QUOTES, _OPENERS, _CLOSERS = b"\"'`", b"[{(", b"]})"
_SCHEME_WORDS = (b"bearer", b"basic", b"token")
_VALUE_KEYS = (b"value",)
_LONGEST_NAME = 64  # No search for a name goes further, so that a line's time stays linear.


def named_secret(text: Any, start: int, stop: int, name_end: int) -> tuple[int, int]:
    """The value of the name that ends at `name_end`, if that is the name of a secret."""
    at = value_start(text, start, stop, name_end)
    if at == name_end:
        return 0, 0
    stem_end = name_end - is_digit(text[name_end - 1])  # password2
    for _ in range(3):
        is_header = ends_in(text, start, stem_end, HEADERS)
        is_name = ends_in(text, start, stem_end, SECRET_NAMES)
        if is_header or is_name or ends_in(text, start, stem_end, SCHEMES):
            return at, value_end(text, at, stop, is_header)
        stem_end = cue_start(text, start, stem_end, NAME_ENDINGS)
    return 0, 0


def value_start(text: Any, start: int, stop: int, name_end: int) -> int:
    """Where the value that is given to a name starts, or `name_end` if it is given none."""
    after_name = skip(text, name_end, stop, b"\"'\\]")
    sign = skip(text, after_name, stop, b" \t")
    byte, following = byte_at(text, sign, start, stop), byte_at(text, sign + 1, start, stop)
    if byte in (_EQUALS, COLON):
        return skip(text, skip(text, sign, stop, b":=>"), stop, b" \t")
    if sign == name_end:
        if byte == _PERCENT and is_digit(following):  # password%3Dx
            return sign + 3 if byte_at(text, sign + 2, start, stop) == ord("d") else name_end
        return sign + 1 if byte == _GREATER and following > SPACE else name_end  # <password>x
    if after_name > name_end:
        return second_of_pair(text, sign + 1, stop, name_end) if byte == _COMMA else name_end
    if is_among(byte, _QUOTES) or (byte != DASH and is_flag(text, start, name_end)):
        return sign
    is_scheme = ends_in(text, start, name_end, SCHEMES)
    return sign if is_scheme and match_end(text, sign, stop, _SCHEME_WORDS) == sign else name_end


def second_of_pair(text: Any, at: int, stop: int, otherwise: int) -> int:
    """Where the value starts in `("password", "x")` or `"name": "password", "value": "x"`."""
    at = skip(text, at, stop, b" ")
    inside = skip(text, at, stop, b"\"'\\")
    if inside == at:
        return at if is_among(byte_at(text, at + 1, at, stop), _QUOTES) else otherwise  # b'x'
    sign = skip(text, name_run_end(text, inside, stop), stop, b"\"'\\")
    if byte_at(text, sign, at, stop) != COLON or not is_among(text[sign - 1], _QUOTES):
        return at
    is_value = match_end(text, inside, stop, _VALUE_KEYS) > inside
    return skip(text, sign + 1, stop, b" ") if is_value else otherwise


def is_flag(text: Any, start: int, name_end: int) -> bool:
    """Whether a name is that of a command's option, such as `--db-password`."""
    at, limit = name_end, max(start, name_end - _LONGEST_NAME)
    while at > limit and is_in_name(text[at - 1]):
        at -= 1
    return bool(text[at] == DASH)


def value_end(text: Any, at: int, stop: int, is_header: bool) -> int:
    """A value is what stands in quotes, brackets or tags, or else one word.

    A header's may be a scheme and a word, or a list such as `a=1; b=2`.
    """
    if text[at - 1] == _GREATER and is_alphanumeric(text[at - 2]):
        while at < stop and text[at] != _LESS:
            at += 1
        return at
    has_prefix = is_among(byte_at(text, at, at, stop), b"bu")  # As Python writes b'...'.
    opener = skip(text, at + has_prefix, stop, b"\\")
    if is_among(byte_at(text, opener, at, stop), _QUOTES):
        return quote_end(text, opener, stop, opener - at - has_prefix)
    end = word_end(text, bracket_end(text, at, stop), stop, is_header)
    is_scheme = end > at and match_end(text, at, stop, _SCHEME_WORDS) == end
    if is_scheme or (is_header and name_run_end(text, at, stop) == end):
        end = word_end(text, skip(text, end, stop, b" "), stop, is_header)
    while is_header and is_among(text[end - 1], b",;") and is_field(text, end + 1, stop):
        end = word_end(text, end + 1, stop, is_header)
    return end


def quote_end(text: Any, opener: int, stop: int, escapes: int) -> int:
    """The place of the closing quote. In JSON within JSON, both follow `escapes` backslashes."""
    backslashes = 0
    for at in range(opener + 1, stop):
        is_closing = text[at] == text[opener] and backslashes % (2 * escapes + 2) == escapes
        if is_closing and not is_alphanumeric(byte_at(text, at + 1, opener, stop)):
            return at
        backslashes = backslashes + 1 if text[at] == _BACKSLASH else 0
    return stop


def bracket_end(text: Any, at: int, stop: int) -> int:
    """The place after the bracket that closes the one at `at`, or `at` if there is none there."""
    depth = 0
    while at < stop and (depth or is_among(text[at], _OPENERS)):
        depth += int(is_among(text[at], _OPENERS)) - int(is_among(text[at], _CLOSERS))
        at += 1
    return at


def word_end(text: Any, at: int, stop: int, is_header: bool) -> int:
    """A word ends at white space, or before the next field of a list such as `a=1&b=2`."""
    while at < stop and text[at] > SPACE:
        if not is_header and is_among(text[at], b"&;,") and is_field(text, at + 1, stop):
            break
        at += 1
    return at


def is_field(text: Any, at: int, stop: int) -> bool:
    """Whether `name=` or `"name":` stands at `at`."""
    name = skip(text, at, stop, b'"')
    end = name_run_end(text, name, stop)
    wanted = _EQUALS if name == at else ord('"')
    return end > name and byte_at(text, end, at, stop) == wanted


def url_password(text: Any, stop: int, scheme_end: int) -> tuple[int, int]:
    """The password of `scheme://user:password@host`, which may itself hold `/` and `@`."""
    if scheme_end + 3 > stop or text[scheme_end] != COLON:
        return 0, 0
    if text[scheme_end + 1] != SLASH or text[scheme_end + 2] != SLASH:
        return 0, 0
    colon = scheme_end + 3
    while not is_among(byte_at(text, colon, scheme_end, stop), b" :/"):
        colon += 1
    port_end = skip(text, colon + 1, stop, b"0123456789")
    has_port = port_end > colon + 1 and is_among(byte_at(text, port_end, colon, stop), b"/?,")
    if has_port or byte_at(text, colon, scheme_end, stop) != COLON:
        return 0, 0
    end = 0
    for at in range(colon + 1, stop):
        is_next_url = text[at] == COLON and byte_at(text, at + 1, at, stop) == SLASH
        if text[at] <= SPACE or text[at] == ord('"') or is_next_url:
            break
        end = at if text[at] == AT else end
    return (colon + 1, end) if end else (0, 0)


def name_run_end(text: Any, at: int, stop: int) -> int:
    limit = min(stop, at + _LONGEST_NAME)
    while at < limit and is_in_name(text[at]):
        at += 1
    return at


def is_in_name(byte: int) -> bool:
    return is_alphanumeric(byte) or is_among(byte, b"_-.")


def skip(text: Any, at: int, stop: int, choices: bytes) -> int:
    """The first place from `at` on whose byte is not among `choices`."""
    while at < stop and is_among(text[at], choices):
        at += 1
    return at
