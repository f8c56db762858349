"""The `log` tokenizer: mask a line's secrets and variables, but keep its HTTP status.

`text.splitting` remembers the tokens of lines that differ only in their digits and hexadecimal ids.
So no rule, here or in the modules that this one calls, may depend on which digit a digit is. Nor
may it ask more of such an id than whether it starts with a digit, and whether it ends with one.
"""

from typing import Any

from onlinew2v.core.portable import cues
from onlinew2v.core.portable.cues import cue_start, ends_in, roles_of
from onlinew2v.core.portable.scan import (
    COLON,
    SECRET,
    SLASH,
    SPACE,
    byte_at,
    find_tokens,
    is_among,
    is_digit,
    match_end,
)
from onlinew2v.core.portable.secrets import named_secret, skip, url_password
from onlinew2v.core.portable.variables import mask_variables

_UNITS = (b"kb", b"mb", b"sec", b"of")  # Besides these, any word that ends like a plural.
_SCHEMES = (b"http", b"https")
_LOOK_AHEAD = 64  # Bytes in which to find that a name has a value.
_VERSIONS = 4  # The most bytes between `HTTP` and what follows its version, as in `/1.1`.


def find_log_tokens(
    text: Any, start: int, stop: int, until: int, kinds: Any, folded: Any, edges: Any, first: int
) -> tuple[int, int]:
    """Like `find_tokens`, with masks in place of what is secret or variable."""
    stop, count = find_tokens(text, start, stop, until, kinds, folded, edges, first)
    count = follow_cues(text, start, stop, edges, first, count)
    return stop, mask_variables(text, edges, first, count)


def follow_cues(text: Any, start: int, stop: int, edges: Any, first: int, count: int) -> int:
    """Replace each secret in `edges[first:count]` by one mask, and return the new count.

    The start of a status is negated, which tells `mask_variables` to keep it.
    """
    has_secret = has_status = False
    request = 0
    token = next_cue(text, edges, first, count)
    while token < count:
        end, token = int(edges[token + 1]), token + 2
        roles = roles_of(text, end)
        if roles & cues.OF_STATUS:
            has_status |= keep(edges, token, count, status_after(text, start, stop, end))
        if roles & cues.OF_REASON:
            has_status |= keep_status_before(text, start, end, edges, first, token)
        if roles & cues.OF_REQUEST and not request and is_request(text, start, stop, end):
            request = token
        secret = url_password(text, stop, end)
        if roles & cues.OF_SECRET and not secret[1]:
            secret = named_secret(text, start, stop, end)
        if secret[1]:
            token, has_secret = hide(text, start, stop, edges, token, count, secret), True
        token = next_cue(text, edges, token, count)
    if request and not has_status:
        keep_status_of_request(text, start, stop, edges, first, request, count)
    return merge_secrets(edges, first, count) if has_secret else count


def hide(
    text: Any, start: int, stop: int, edges: Any, token: int, count: int, secret: tuple[int, int]
) -> int:
    """Mask the tokens from `token` on that overlap a secret, and return the next one.

    What is masked may name another secret, as in `auth: password: x`. Only the last such name is
    followed to its value's end, so that a line's time stays linear.
    """
    secret_start, secret_end = secret
    while token < count and abs(edges[token]) < secret_end:
        name_end = 0
        while token < count and abs(edges[token]) < secret_end:
            end = int(edges[token + 1])
            if end > secret_start:
                edges[token], edges[token + 1] = SECRET
            is_cue = roles_of(text, end) & cues.OF_SECRET
            if is_cue and named_secret(text, start, min(stop, end + _LOOK_AHEAD), end)[1]:
                name_end = end
            token += 2
        if name_end:
            secret_end = named_secret(text, start, stop, name_end)[1]
    return token


def next_cue(text: Any, edges: Any, token: int, count: int) -> int:
    """The first token from `token` on that may be a cue, or the scheme of a URL."""
    while token < count:
        end = edges[token + 1]
        if roles_of(text, end) | ((text[end] == COLON) & is_among(text[end + 1], b"/\\")):
            break
        token += 2
    return token


def merge_secrets(edges: Any, first: int, count: int) -> int:
    """Leave one mask for a secret of several tokens, and return the new count."""
    kept = first + 2
    for token in range(first + 2, count, 2):
        if not edges[token] == edges[kept - 2] == SECRET[0]:
            edges[kept], edges[kept + 1] = edges[token], edges[token + 1]
            kept += 2
    return kept


def keep(edges: Any, token: int, count: int, status: int) -> bool:
    """Keep the token, from `token` on, that starts at `status`. A `status` of 0 stands for none."""
    while token < count and edges[token] <= status:
        if edges[token] == status:
            edges[token] = -status
            return True
        token += 2
    return False


def status_after(text: Any, start: int, stop: int, end: int) -> int:
    """Where the status starts in the likes of `status=200` and `HTTP/1.1" 200`, or else 0."""
    at = end
    if byte_at(text, at, start, stop) == SLASH:
        at = skip(text, at + 1, min(stop, at + _VERSIONS), b"0123456789.")
    number = skip(text, at, min(stop, at + 8), b" \t\"'\\:=>[(,")
    if number == at or not is_three_digits(text, start, stop, number):
        return 0
    if ends_in(text, start, end, cues.STATUS_NAMES):
        return number
    is_status = ends_in(text, start, end, cues.STATUS_VERBS) and not has_unit(text, number, stop)
    return number if is_status else 0


def keep_status_before(text: Any, start: int, end: int, edges: Any, first: int, count: int) -> bool:
    """Keep the status in the likes of `404 Not Found`, whose reason ends at `end`."""
    for token in range(max(first, count - 6), count - 2, 2):
        number = int(edges[token])
        is_candidate = number >= start and is_three_digits(text, start, end, number)
        if is_candidate and cue_start(text, start, end, cues.REASONS) == number + 4:
            edges[token] = -number
            return True
    return False


def is_request(text: Any, start: int, stop: int, end: int) -> bool:
    """Whether a method ends at `end` and a path follows, as in `GET /index.html`."""
    path = skip(text, end, stop, b' \t"')
    is_path = byte_at(text, path, start, stop) == SLASH
    is_target = is_path or match_end(text, path, stop, _SCHEMES) > path
    return path > end and is_target and ends_in(text, start, end, cues.METHODS)


def keep_status_of_request(
    text: Any, start: int, stop: int, edges: Any, first: int, request: int, count: int
) -> None:
    """Keep the first free-standing three digits after a request, or else the first before it."""
    for step in range(0, count - first, 2):
        token = first + (request - first + step) % (count - first)
        number = int(edges[token])
        if number < start or not is_three_digits(text, start, stop, number):
            continue
        before = byte_at(text, number - 1, start, stop)
        is_free = is_among(before, b" \t|>" if token < request else b" \t|>[(")
        if is_free and not has_unit(text, number, stop):
            edges[token] = -number
            return


def is_three_digits(text: Any, start: int, stop: int, at: int) -> bool:
    """Whether a number of three digits stands at `at`, and is no part of a longer one."""
    if at + 3 > stop or not is_digit(text[at]) & is_digit(text[at + 1]) & is_digit(text[at + 2]):
        return False
    before, after = byte_at(text, at - 1, start, stop), byte_at(text, at + 3, start, stop)
    if is_among(before, b".:-") and is_digit(byte_at(text, at - 2, start, stop)):
        return False
    if is_among(after, b".:-/"):
        return not is_digit(byte_at(text, at + 4, start, stop))
    return after <= SPACE or is_among(after, b"\"'\\,;|)]}")


def has_unit(text: Any, number: int, stop: int) -> bool:
    """Whether three digits count something, as in `200 ms` and `500 rows`."""
    word = number + 4
    if byte_at(text, word - 1, number, stop) != SPACE:
        return False
    end = skip(text, word, stop, b"abcdefghijklmnopqrstuvwxyz")
    is_plural = text[end - 1] == ord("s") and not is_among(text[end - 2], b"su")
    is_name = is_among(byte_at(text, end, number, stop), b"=:")
    return end > word and not is_name and (is_plural or match_end(text, word, stop, _UNITS) > word)
