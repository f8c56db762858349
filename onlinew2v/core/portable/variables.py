"""Mask what varies from one log line to the next: numbers, addresses, times and ids."""

from typing import Any

from onlinew2v.core.portable.scan import AT, COLON, DASH, DOT, EMAIL, ID, IP, NUMBER, TIME

_HAS_DIGIT, _HAS_HEX_LETTER, _HAS_OTHER = 1, 2, 4
_LONG_HEX = 8  # So many letters from a to f are an id, and no word.
_CONTENT_OF_BYTE = bytes(
    _HAS_DIGIT if byte in b"0123456789" else _HAS_HEX_LETTER if byte in b"abcdef" else _HAS_OTHER
    for byte in range(256)
)


def mask_variables(text: Any, edges: Any, first: int, count: int) -> int:
    """Replace numbers, addresses, times and ids in `edges[first:count]`; return the new count.

    A token whose start has been negated is kept as it is.
    """
    kept = first
    while first < count:
        if edges[first] < 0:
            edges[kept], edges[kept + 1] = -edges[first], edges[first + 1]
            kept, first = kept + 2, first + 2
            continue
        last = first + 2  # A compound is a run of pieces joined by punctuation, like 10.0.0.1:80.
        is_email = False
        while last < count and is_joined(text, edges[last - 1], edges[last]):
            is_email |= text[edges[last - 1]] == DOT and has_at_sign(text, edges, first, last)
            last += 2
        if is_email:
            edges[kept], edges[kept + 1] = EMAIL
            kept, first = kept + 2, last
        pieces = (last - first) // 2
        while first < last:
            run, content = first, 0
            while run < last:
                piece = variable_content(text, edges[run], edges[run + 1], pieces)
                if not piece:
                    break
                run, content = run + 2, content | piece
            if run == first:
                edges[kept], edges[kept + 1] = edges[first], edges[first + 1]
            else:
                edges[kept], edges[kept + 1] = choose_mask(text, edges, first, run, content)
            kept, first = kept + 2, max(run, first + 2)
    return kept


def is_joined(text: Any, stop: int, start: int) -> bool:
    """Whether the piece that stops at `stop` and the one at `start` are of one compound."""
    byte = text[stop]
    if start - stop == 1:
        return byte in (DASH, DOT, COLON, AT)
    return bool(start - stop == 2 and byte == COLON and text[stop + 1] == COLON)


def has_at_sign(text: Any, edges: Any, first: int, last: int) -> bool:
    """Whether one of the few pieces before `last` follows an @, as the start of a domain does."""
    for piece in range(max(first + 2, last - 8), last, 2):  # noqa: SIM110  # Numba has no any().
        if text[edges[piece] - 1] == AT:
            return True
    return False


def variable_content(text: Any, start: int, stop: int, pieces: int) -> int:
    """What a variable piece is made of, or 0 for a word."""
    content = 0
    for at in range(start, stop):
        content |= _CONTENT_OF_BYTE[text[at]]
    if content == _HAS_HEX_LETTER:  # "deadbeef", or part of a UUID or MAC address; not "add".
        return content if stop - start >= _LONG_HEX or pieces >= 5 else 0
    if content & _HAS_OTHER and (not content & _HAS_DIGIT or is_name(text, start, stop)):
        return 0
    return content


def is_name(text: Any, start: int, stop: int) -> bool:
    """Whether a piece is a few letters and then its only digit, like `ssh2` and `ipv6`."""
    if not 4 <= stop - start <= 6:
        return False
    first_digit = start
    while _CONTENT_OF_BYTE[text[first_digit]] != _HAS_DIGIT:
        first_digit += 1
    return first_digit == stop - 1


def choose_mask(text: Any, edges: Any, first: int, last: int, content: int) -> tuple[int, int]:
    """The mask for a run of variable pieces, told by the punctuation between them."""
    dots = colons = dashes = 0
    for piece in range(first + 2, last, 2):
        joint = text[edges[piece] - 1]
        dots += joint == DOT
        colons += (edges[piece] - edges[piece - 1]) * (joint == COLON)
        dashes += joint == DASH
    if (colons >= 3 and not dashes and not content & _HAS_OTHER) or (
        content == _HAS_DIGIT and dots == 3 and not dashes
    ):
        return IP
    if edges[first + 1] - edges[first] == 4 and dashes + dots >= 2 and dashes <= 3:
        return TIME if content == _HAS_DIGIT or colons == 2 else ID  # 2027-01-02t03:04:05z
    if content != _HAS_DIGIT:
        return ID
    return TIME if colons else NUMBER if not dashes and dots <= 1 else ID
