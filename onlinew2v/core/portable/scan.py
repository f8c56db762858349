"""Find the words and emoji of UTF-8 text. Every built-in tokenizer starts from this scan.

A token is a pair of `edges`: where it starts and where it stops in `text`. `text` begins with
`MASKS`, so that a masked token is just a pair that points there.
"""

from typing import Any

# What a code point is to a tokenizer. An ASCII character must be a GAP or a LETTER.
GAP, LETTER, ALONE, MARK, JOINER, EMOJI, FLAG_HALF = range(7)

MASKS = b"<num><ip><time><id><email><secret><url>"
NUMBER, IP, TIME, ID, EMAIL, SECRET, URL = (
    (MASKS.index(name) - 1, MASKS.index(name) + len(name) + 1)
    for name in (b"num", b"ip", b"time", b"id", b"email", b"secret", b"url")
)
NEWLINE, NO_BYTE = 10, 256
OVERREAD = 2  # Bytes past a line that are read, though they do not affect its tokens.
SPACE, DASH, DOT, COLON, AT, SLASH = b" -.:@/"
_ZERO_WIDTH_JOINER, _EMOJI_STYLE = 0x200D, 0xFE0F
_FIRST_SKIN_TONE, _LAST_SKIN_TONE = 0x1F3FB, 0x1F3FF
_FIRST_TAG, _LAST_TAG = 0xE0020, 0xE007F  # They spell the region of a flag such as Scotland's.
_LONGEST_EMOJI = 64  # In bytes. Unicode's longest has 35.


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
        point, after = code_point(text, at)
        kind = kinds[point]
        if kind == MARK and not inside and count > 0 and edges[count - 1] == at:
            edges[count - 1] = after
        elif kind not in (MARK, JOINER):
            edges[count] = at
            count += inside ^ (kind == LETTER)
            inside = int(kind == LETTER)
            if kind > LETTER:
                if kind != ALONE:
                    after = emoji_end(text, after, stop, kinds, kind)
                edges[count], edges[count + 1] = at, after
                count += 2
        at = after
    edges[count] = at
    return at, count + inside


def code_point(text: Any, at: int) -> tuple[int, int]:
    """The character that starts at `at`, and the place after it."""
    byte = int(text[at])
    if byte < 0x80:
        return byte, at + 1
    width = 2 if byte < 0xE0 else 3 if byte < 0xF0 else 4
    point = byte & (0x7F >> width)
    for following in range(at + 1, at + width):
        point = point << 6 | text[following] & 0x3F
    return point, at + width


def emoji_end(text: Any, at: int, stop: int, kinds: Any, kind: int) -> int:
    """Where an emoji ends, given the `kind` of its first character and the place after that.

    A lone emoji leaves out its skin tone and its style, so that all its forms are one word. A
    joined one is kept as it was written.
    """
    end, stop = at, min(stop, at + _LONGEST_EMOJI)
    is_joined = follows_joiner = False
    while at < stop:
        point, at = code_point(text, at)
        if kind == FLAG_HALF:
            return at if kinds[point] == FLAG_HALF else end
        if (follows_joiner and kinds[point] == EMOJI) or _FIRST_TAG <= point <= _LAST_TAG:
            end, is_joined = at, True
        elif point == _EMOJI_STYLE or _FIRST_SKIN_TONE <= point <= _LAST_SKIN_TONE:
            end = at if is_joined else end
        elif point != _ZERO_WIDTH_JOINER:
            break
        follows_joiner = point == _ZERO_WIDTH_JOINER
    return end


def byte_at(text: Any, at: int, start: int, stop: int) -> int:
    """A byte of the line from `start` to `stop`, around which there are only spaces."""
    return int(text[at]) if start <= at < stop else SPACE


def is_digit(byte: int) -> bool:
    return (byte >= 48) & (byte <= 57)


def is_letter(byte: int) -> bool:
    """Whether this is a to z. Capitals have been folded."""
    return (byte >= 97) & (byte <= 122)


def is_alphanumeric(byte: int) -> bool:
    return is_letter(byte) | is_digit(byte)


def is_among(byte: int, choices: bytes) -> bool:
    is_found = False
    for choice in choices:
        is_found |= byte == choice
    return is_found


def match_end(text: Any, at: int, stop: int, choices: Any) -> int:
    """The place after the first of `choices` that stands at `at` as a whole, or else `at`."""
    first = byte_at(text, at, at, stop)
    for choice in choices:
        if choice[0] != first:
            continue
        length = 1
        while length < len(choice) and byte_at(text, at + length, at, stop) == choice[length]:
            length += 1
        if length == len(choice) and not is_alphanumeric(byte_at(text, at + length, at, stop)):
            return at + length
    return at
