"""Find the tokens of UTF-8 text. Plain Python, which the trainer runs compiled.

A token is a pair of `edges`: where it starts and where it stops in `text`. `text` begins with
`MASKS`, so that a masked token is just a pair that points there.
"""

from typing import Any

# What a code point is to a tokenizer.
GAP, LETTER, ALONE, MARK, JOINER = range(5)

MASKS = b"<num><ip><time><id><email>"
_NUMBER, _IP, _TIME, _ID, _EMAIL = (0, 5), (5, 9), (9, 15), (15, 19), (19, 26)
NEWLINE, NO_BYTE = 10, 256
_DASH, _DOT, _COLON, _AT = b"-.:@"
_HAS_DIGIT, _HAS_HEX_LETTER, _HAS_OTHER = 1, 2, 4


def find_tokens(
    text: Any, at: int, stop: int, until: int, kinds: Any, folded: Any, edges: Any, count: int
) -> tuple[int, int]:
    """Append the tokens before `stop` or the byte `until`, folding ASCII case in place.

    Returns where the scan ended and the new number of edges.
    """
    inside = 0
    while at < stop:
        byte = text[at]
        if byte == until:
            break
        if byte < 0x80:
            # No branch on the kind: word boundaries are what a CPU cannot predict.
            text[at] = folded[byte]
            edges[count] = at
            count += inside ^ kinds[byte]
            inside = kinds[byte]
            at += 1
            continue
        width = 2 if byte < 0xE0 else 3 if byte < 0xF0 else 4
        point = byte & (0x7F >> width)
        for following in range(at + 1, at + width):
            point = point << 6 | text[following] & 0x3F
        kind = kinds[point]
        if kind in (GAP, LETTER, ALONE) and inside != (kind == LETTER):
            edges[count] = at
            count += 1
            inside ^= 1
        if kind == ALONE:
            edges[count], edges[count + 1] = at, at + width
            count += 2
        elif kind == MARK and not inside and count > 0 and edges[count - 1] == at:
            edges[count - 1] = at + width
        at += width
    edges[count] = at
    return at, count + inside


def mask_variables(text: Any, edges: Any, first: int, count: int) -> int:
    """Replace numbers, addresses, times and ids in `edges[first:count]`; return the new count."""
    kept = first
    while first < count:
        last = first + 2  # A compound is a run of pieces joined by punctuation, like 10.0.0.1:80.
        is_email = False
        while last < count and is_joined(text, edges[last - 1], edges[last]):
            is_email |= text[edges[last - 1]] == _DOT and has_at_sign(text, edges, first, last)
            last += 2
        if is_email:
            edges[kept], edges[kept + 1] = _EMAIL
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
    byte = text[stop]
    if start - stop == 1:
        return byte in (_DASH, _DOT, _COLON, _AT)
    return bool(start - stop == 2 and byte == _COLON and text[stop + 1] == _COLON)


def has_at_sign(text: Any, edges: Any, first: int, last: int) -> bool:
    """Whether one of the few pieces before `last` follows an @, as the start of a domain does."""
    for piece in range(max(first + 2, last - 8), last, 2):  # noqa: SIM110  # Numba has no any().
        if text[edges[piece] - 1] == _AT:
            return True
    return False


def variable_content(text: Any, start: int, stop: int, pieces: int) -> int:
    """What a variable piece is made of, or 0 for a word."""
    content = digits = 0
    for at in range(start, stop):
        byte = text[at]
        is_digit, is_hex = (byte >= 48) & (byte <= 57), (byte >= 97) & (byte <= 102)
        digits += is_digit
        content |= _HAS_DIGIT if is_digit else _HAS_HEX_LETTER if is_hex else _HAS_OTHER
    if content == _HAS_HEX_LETTER:  # "deadbeef", or part of a UUID or MAC address; not "add".
        return content if stop - start >= 8 or pieces >= 5 else 0
    is_name = digits == 1 and 4 <= stop - start <= 6 and text[stop - 1] <= 57  # ssh2, ipv6
    return 0 if digits == 0 or (is_name and content & _HAS_OTHER) else content


def choose_mask(text: Any, edges: Any, first: int, last: int, content: int) -> tuple[int, int]:
    dots = colons = dashes = 0
    for piece in range(first + 2, last, 2):
        joint = text[edges[piece] - 1]
        dots += joint == _DOT
        colons += (edges[piece] - edges[piece - 1]) * (joint == _COLON)
        dashes += joint == _DASH
    if (colons >= 3 and not dashes and not content & _HAS_OTHER) or (
        content == _HAS_DIGIT and dots == 3 and not dashes
    ):
        return _IP
    if edges[first + 1] - edges[first] == 4 and dashes + dots >= 2 and dashes <= 3:
        return _TIME if content == _HAS_DIGIT or colons == 2 else _ID  # 2027-01-02t03:04:05z
    if content != _HAS_DIGIT:
        return _ID
    return _TIME if colons else _NUMBER if not dashes and dots <= 1 else _ID
