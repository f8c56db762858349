"""Find the secrets in a log line, which runs from `start` to `stop`.

Each search gives the span of bytes to hide, which is empty if there is no secret.
"""

from typing import Any

from onlinew2v.core.portable.cues import (
    HARMLESS_NAMES,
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
    is_letter,
    match_end,
)

_EQUALS, _BACKSLASH, _PERCENT, _LESS, _GREATER, _COMMA = b"=\\%<>,"
_QUOTES, _OPENERS = b"\"'`", b"[{("
_SCHEME_WORDS = (b"bearer", b"basic", b"token")
_VALUE_KEYS = (b"value",)
_CDATA, _CDATA_END = b"<![", b"]]>"
_LONGEST_NAME = 64  # No search for a name goes further, so that a line's time stays linear.


def named_secret(text: Any, start: int, stop: int, name_end: int) -> tuple[int, int]:
    """The value of the name that ends at `name_end`, if that is the name of a secret."""
    stem_end = name_end - is_digit(text[name_end - 1])  # password2
    for _ in range(3):
        is_header = ends_in(text, start, stem_end, HEADERS)
        is_name = ends_in(text, start, stem_end, SECRET_NAMES)
        is_name = is_name and not ends_in(text, start, stem_end, HARMLESS_NAMES)
        if is_header or is_name or ends_in(text, start, stem_end, SCHEMES):
            if opens_element(text, start, stop, name_end):
                return name_end, element_end(text, name_end, stop)
            at = value_start(text, start, stop, name_end)
            return (name_end, value_end(text, at, stop, is_header)) if at > name_end else (0, 0)
        ending = cue_start(text, start, stem_end, NAME_ENDINGS)
        if ending == stem_end:
            break
        stem_end = ending
    return 0, 0


def opens_element(text: Any, start: int, stop: int, name_end: int) -> bool:
    """Whether a name is that of an XML element with content or attributes.

    A placeholder, as in `login <user> <password> failed`, has neither.
    """
    tag_end = skip(text, name_end, stop, _QUOTES)
    if tag_end > name_end:  # <entry key="password">x
        following = byte_at(text, tag_end + 1, start, stop)
        return stands_at(text, tag_end, stop, b">") and following > SPACE and following != _LESS
    before = byte_at(text, name_start(text, start, name_end, b":") - 1, start, stop)
    if byte_at(text, name_end, start, stop) != _GREATER:
        attribute = skip(text, name_end, stop, b" \t\r\n")
        sign = byte_at(text, name_run_end(text, attribute, stop), start, stop)
        return before == _LESS and attribute > name_end and sign in (_EQUALS, COLON)
    if byte_at(text, name_end + 1, start, stop) != SPACE:
        return before != SLASH
    at = name_end
    while before == _LESS and at < stop and text[at] != _LESS:
        at += 1
    return stands_at(text, at, stop, b"</") or stands_at(text, at, stop, _CDATA)


def element_end(text: Any, at: int, stop: int) -> int:
    """Where the element ends whose name ends at `at`. It may hold others."""
    depth, is_in_tag = 1, True
    while at < stop:
        if stands_at(text, at, stop, _CDATA):
            while at < stop and not stands_at(text, at, stop, _CDATA_END):
                at += 1
        elif text[at] == _LESS:
            is_in_tag = not stands_at(text, at, stop, b"</")
            depth += 1 if is_in_tag else -1
        elif text[at] == _GREATER:
            depth -= int(is_in_tag and text[at - 1] == SLASH)
            is_in_tag = False
        if not depth:
            return at
        at += 1
    return stop


def value_start(text: Any, start: int, stop: int, name_end: int) -> int:
    """Where the value that is given to a name starts, or `name_end` if it is given none."""
    after_name = skip(text, name_end, stop, b"\"'`\\]")
    sign = skip(text, after_name, stop, b" \t")
    byte, following = byte_at(text, sign, start, stop), byte_at(text, sign + 1, start, stop)
    if byte == following == COLON and is_letter(byte_at(text, sign + 2, start, stop)):
        return name_end  # auth::middleware
    if byte in (_EQUALS, COLON):
        return skip(text, skip(text, sign, stop, b":=>"), stop, b" \t")
    if byte == _PERCENT and sign == name_end:  # password%3Dx
        is_sign = is_digit(following) and byte_at(text, sign + 2, start, stop) == ord("d")
        return sign + 3 if is_sign else name_end
    is_flag, at = text[name_start(text, start, name_end, b"")] == DASH, 0
    if byte == _COMMA and after_name > name_end:
        at = second_of_pair(text, sign + 1, stop)
    elif byte == _COMMA and is_flag:  # [--password, x]
        at = skip(text, sign + 1, stop, b" ")
    elif sign > after_name == name_end:
        is_scheme = ends_in(text, start, name_end, SCHEMES)
        is_scheme = is_scheme and match_end(text, sign, stop, _SCHEME_WORDS) == sign
        if is_scheme or is_among(byte, _QUOTES) or (is_flag and not byte == following == DASH):
            at = sign
    return at or value_field(text, name_end, stop) or name_end


def second_of_pair(text: Any, at: int, stop: int) -> int:
    """Where the value starts in `("password", "x")`, or else 0."""
    at = skip(text, at, stop, b" ")
    inside = skip(text, at, stop, b"\"'\\")
    if inside == at:
        return at if is_among(byte_at(text, at + 1, at, stop), _QUOTES) else 0  # b'x'
    sign = skip(text, name_run_end(text, inside, stop), stop, b"\"'\\")
    is_key = byte_at(text, sign, at, stop) == COLON and is_among(text[sign - 1], _QUOTES)
    return 0 if is_key else at


def value_field(text: Any, first: int, stop: int) -> int:
    """Where x starts in `name=password, value=x` or its like in JSON or XML, or else 0."""
    for at in range(first, min(stop, first + _LONGEST_NAME)):
        if is_among(text[at], b"})") or stands_at(text, at, stop, b"/>"):
            break
        key_end = match_end(text, at, stop, _VALUE_KEYS)
        sign = skip(text, key_end, stop, b"\"'\\ ") if key_end > at else stop
        if is_among(byte_at(text, sign, at, stop), b":=>"):
            return skip(text, sign + 1, stop, b" ")
    return 0


def name_start(text: Any, start: int, name_end: int, joints: bytes) -> int:
    """Where a name such as `--db-password` starts. It may also hold `joints`."""
    at, limit = name_end, max(start, name_end - _LONGEST_NAME)
    while at > limit and (is_in_name(text[at - 1]) or is_among(text[at - 1], joints)):
        at -= 1
    return at


def value_end(text: Any, at: int, stop: int, is_header: bool) -> int:
    """A value is what stands in quotes, or else one word.

    A header's may be a scheme and a word, or a list such as `a=1; b=2`.
    """
    has_prefix = is_letter(byte_at(text, at, at, stop))  # As in Python's b'x' and SQL's N'x'.
    opener = skip(text, at + has_prefix, stop, b"\\")
    if is_among(byte_at(text, opener, at, stop), _QUOTES):
        is_gap = is_among(byte_at(text, opener + 1, at, stop), b" ,")
        if is_gap and is_field(text, opener + 2, stop):  # It closes a text: msg="token:" user=jo
            return opener
        return quote_end(text, opener, stop, opener - at - has_prefix)
    end = word_end(text, at, stop, is_header)
    is_scheme = end > at and match_end(text, at, stop, _SCHEME_WORDS) == end
    if is_scheme or (is_header and name_run_end(text, at, stop) == end):
        end = word_end(text, skip(text, end, stop, b" "), stop, is_header)
    while is_header and is_among(text[end - 1], b",;") and is_field(text, end + 1, stop):
        end = word_end(text, end + 1, stop, is_header)
    return end


def quote_end(text: Any, opener: int, stop: int, escapes: int) -> int:
    """The place of the closing quote. In JSON within JSON, both follow `escapes` backslashes."""
    backslashes, at = 0, opener + 1
    while at < stop:
        if text[at] == text[opener] and backslashes % (2 * escapes + 2) == escapes:
            following = byte_at(text, at + 1, opener, stop)
            if following == text[opener] and not escapes:  # SQL and YAML write a quote as two.
                at += 1
            elif not is_alphanumeric(following):
                return at
        backslashes = backslashes + 1 if text[at] == _BACKSLASH else 0
        at += 1
    return stop


def bracket_end(text: Any, at: int, stop: int) -> int:
    """The place after the bracket that closes the one at `at`, or `at` if there is none there."""
    opener = byte_at(text, at, at, stop)
    if not is_among(opener, _OPENERS):
        return at
    closer = ord(")") if opener == ord("(") else ord("]") if opener == ord("[") else ord("}")
    depth = backslashes = 0
    while at < stop:
        byte = text[at]
        depth += int(byte == opener) - int(byte == closer)
        if not depth:
            return at + 1
        if is_among(byte, _QUOTES) and not is_alphanumeric(text[at - 1]):
            at = quote_end(text, at, stop, backslashes)
        backslashes = backslashes + 1 if byte == _BACKSLASH else 0
        at += 1
    return stop


def word_end(text: Any, at: int, stop: int, is_header: bool) -> int:
    """A word ends at white space outside brackets, or before the next field of `a=1&b=2`."""
    while at < stop and text[at] > SPACE:
        if not is_header and is_among(text[at], b"&;,") and is_field(text, at + 1, stop):
            break
        at = max(at + 1, bracket_end(text, at, stop))
    return at


def is_field(text: Any, at: int, stop: int) -> bool:
    """Whether `name=` or `"name":` stands at `at`."""
    name = skip(text, at, stop, b'"')
    end = name_run_end(text, name, stop)
    wanted = _EQUALS if name == at else ord('"')
    return end > name and byte_at(text, end, at, stop) == wanted


def url_password(text: Any, stop: int, scheme_end: int) -> tuple[int, int]:
    """The password of `scheme://user:password@host`, which may itself hold `/` and `@`."""
    colon = scheme_end + 1
    for _ in range(2):  # JSON may escape the slashes.
        colon = skip(text, colon, stop, b"\\") + 1
        if text[scheme_end] != COLON or byte_at(text, colon - 1, scheme_end, stop) != SLASH:
            return 0, 0
    while not is_among(byte_at(text, colon, scheme_end, stop), b" :/"):
        colon += 1
    port_end = skip(text, colon + 1, stop, b"0123456789")
    has_port = port_end > colon + 1 and is_among(byte_at(text, port_end, colon, stop), b"/\\?,")
    if has_port or byte_at(text, colon, scheme_end, stop) != COLON:
        return 0, 0
    end = 0
    for at in range(colon + 1, stop):
        is_next_url = stands_at(text, at, stop, b":/") or stands_at(text, at, stop, b":\\")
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


def stands_at(text: Any, at: int, stop: int, wanted: bytes) -> bool:
    length = 0
    while length < len(wanted) and at + length < stop and text[at + length] == wanted[length]:
        length += 1
    return length == len(wanted)


def skip(text: Any, at: int, stop: int, choices: bytes) -> int:
    """The first place from `at` on whose byte is not among `choices`."""
    while at < stop and is_among(text[at], choices):
        at += 1
    return at
