"""The `social` tokenizer: words, and rules for the punctuation that belongs to a token.

The line runs from `start` to `stop`. No rule may look past a space, because `text.splitting`
remembers the tokens of what stands between spaces.
"""

from typing import Any

from onlinew2v.core.portable.scan import (
    ALONE,
    AT,
    COLON,
    DASH,
    DOT,
    EMAIL,
    JOINER,
    LETTER,
    MARK,
    NO_BYTE,
    SLASH,
    SPACE,
    URL,
    byte_at,
    code_point,
    find_tokens,
    is_alphanumeric,
    is_among,
    is_digit,
    is_letter,
    match_end,
)

_HASH, _DOLLAR, _PLUS, _APOSTROPHE, _AMPERSAND = b"#$+'&"
# The punctuation that has a rule, and that which can belong to a token though a space follows.
SIGNS, ENDING_SIGNS = b"#$&'(+,-./:;<=>@\\^", b"+#"
SIGNS_WITHOUT_RULE_BEFORE_LETTERS = b"(,-"
_HAS_RULE = bytes(byte in SIGNS for byte in range(256))
_FACES = tuple(rb"<3 </3 ^_^ ^-^ ^.^ ^^ -_- -.- >_< >.< ._. ;_; \o/ >:( >:-( >:) (-: (:".split())
_NAME_ENDINGS = (b"js", b"net", b"io", b"ai", b"py")
_DOMAINS = (b"com", b"org", b"edu", b"gov", b"co.uk", b"ac.uk")
_DOMAINS_WITH_PATH = tuple(b"net io ai co ly me be gl gg tv it to us uk de fr ru app dev".split())
_WWW = (b"www",)
_LONGEST_NAME = 100  # In bytes. Joining stops here, far below the limit on a token's length.


def find_social_tokens(
    text: Any, start: int, stop: int, until: int, kinds: Any, folded: Any, edges: Any, count: int
) -> tuple[int, int]:
    """Like `find_tokens`, which it calls for the stretches between tokens with punctuation."""
    for at in range(start, stop):  # The rules look ahead, so case is folded first.
        byte = text[at]
        if byte == until:
            stop = at
            break
        text[at] = byte | ((byte >= 65) & (byte <= 90)) << 5
    first, at = count, start
    while at < stop:
        sign = at
        while sign < stop and not _HAS_RULE[text[sign]]:
            sign += 1
        _, count = find_tokens(text, at, sign, NO_BYTE, kinds, folded, edges, count)
        at = sign + 1
        if byte_at(text, at, start, stop) > SPACE or is_among(text[sign], ENDING_SIGNS):
            end, count = read_sign(text, start, stop, sign, kinds, edges, first, count)
            at = max(at, end)
    return stop, count


def read_sign(
    text: Any, start: int, stop: int, sign: int, kinds: Any, edges: Any, first: int, count: int
) -> tuple[int, int]:
    """Apply the rule for the punctuation at `sign`; return where it ended, and the new count."""
    is_attached = count > first and edges[count - 1] == sign
    word = int(edges[count - 2]) if is_attached else sign
    follows_word = is_attached and kinds[code_point(text, word)[0]] == LETTER
    if follows_word:
        end = address_end(text, word, sign, stop, kinds)
        if end > sign:
            is_scheme = text[sign] == COLON
            while not is_scheme and count - 2 > first and continues_address(text, edges, count - 2):
                count -= 2
            edges[count - 2], edges[count - 1] = EMAIL if text[sign] == AT else URL
            return end, count
    if is_attached and sign - word < _LONGEST_NAME:
        end = name_end(text, word, sign, stop, kinds, follows_word)
        if end > sign:
            edges[count - 1] = end
            return end, count
    end = sign if follows_word else tag_end(text, start, sign, stop, kinds)
    if end == sign:
        end = emoticon_end(text, start, sign, stop, kinds)
    if end > sign:
        edges[count], edges[count + 1] = sign, end
        count += 2
    return end, count


def address_end(text: Any, word: int, sign: int, stop: int, kinds: Any) -> int:
    """The end of the URL or email address that the punctuation after a word shows, or `sign`."""
    byte = text[sign]
    if byte == AT:
        host_end = word_end(text, sign + 1, stop, kinds, b"-")
        end = word_end(text, sign + 1, stop, kinds, b"-.")
        return end if end > host_end else sign
    if byte == COLON:
        is_url = byte_at(text, sign + 1, word, stop) == byte_at(text, sign + 2, word, stop) == SLASH
        return url_end(text, sign, stop, kinds) if is_url else sign
    if byte != DOT or not is_alphanumeric(byte_at(text, sign + 1, word, stop)):
        return sign
    domain_end = match_end(text, sign + 1, stop, _DOMAINS_WITH_PATH)
    has_path = byte_at(text, domain_end, word, stop) == SLASH
    is_www = match_end(text, word, sign, _WWW) == sign
    is_url = has_path or is_www or match_end(text, sign + 1, stop, _DOMAINS) > sign + 1
    return url_end(text, sign, stop, kinds) if is_url else sign


def url_end(text: Any, at: int, stop: int, kinds: Any) -> int:
    """A URL ends at white space or a quote, or at an emoji or a script without spaces."""
    while at < stop:
        point, after = code_point(text, at)
        is_foreign = point >= 0x80 and kinds[point] not in (LETTER, MARK)
        if point <= SPACE or is_foreign or is_among(point, b'"<>'):
            break
        at = after
    return at


def continues_address(text: Any, edges: Any, token: int) -> bool:
    """Whether a token is joined to the one before, as in `jo.smith` and `my-site`."""
    joint = edges[token - 1]
    return edges[token] == joint + 1 and is_among(text[joint], b".-+")


def name_end(text: Any, word: int, sign: int, stop: int, kinds: Any, is_word: bool) -> int:
    """The end of a token that goes on through its punctuation, or else `sign`."""
    byte, before, after = text[sign], text[sign - 1], byte_at(text, sign + 1, word, stop)
    if byte == _PLUS and is_letter(before) and after == _PLUS:  # c++, c++17
        has_version = is_digit(byte_at(text, sign + 2, word, stop))
        return word_end(text, sign + 2, stop, kinds, b"") if has_version else sign + 2
    if byte in (_PLUS, _HASH):  # disney+, c#
        is_name = is_letter(before) and (byte == _PLUS or (is_word and sign - word == 1))
        return sign + 1 if is_name and not starts_word(text, sign + 1, stop, kinds) else sign
    if not is_word:
        return sign
    if byte == _APOSTROPHE:  # don't
        joins = True
    elif is_digit(after):  # 3.14, 10:30, 1,000, covid-19
        joins = is_among(byte, b".:,") if is_digit(before) else byte == DASH
    elif byte == SLASH:  # r/python
        joins = sign - word == 1 and is_among(before, b"ru")
    elif byte == _AMPERSAND:  # at&t, r&b
        joins = sign - word <= 2 and is_initial(text, sign + 1, word, stop)
    elif byte == DOT:  # node.js, u.s.a, o.o
        are_initials = is_initial(text, sign - 1, word, stop)
        are_initials &= is_initial(text, sign + 1, word, stop)
        joins = are_initials or match_end(text, sign + 1, stop, _NAME_ENDINGS) > sign + 1
    else:
        joins = False
    if joins and starts_word(text, sign + 1, stop, kinds):
        return word_end(text, sign + 1, stop, kinds, b"")
    return sign


def tag_end(text: Any, start: int, sign: int, stop: int, kinds: Any) -> int:
    """The end of the hashtag, mention, ticker or `.net` that starts at `sign`, or else `sign`."""
    byte, end = text[sign], sign + 1
    if byte == _HASH:  # In a script without spaces, it runs to the next punctuation.
        while end < min(stop, sign + _LONGEST_NAME):
            point, after = code_point(text, end)
            if kinds[point] not in (LETTER, ALONE, MARK, JOINER):
                break
            end = after
    elif byte == AT:  # @jo.smith, @jo@mastodon.social
        end = word_end(text, end, stop, kinds, b".")
        if end > sign + 1 and byte_at(text, end, start, stop) == AT:
            end = address_end(text, sign, end, stop, kinds)
    elif byte == _DOLLAR and is_letter(byte_at(text, end, start, stop)):
        end = word_end(text, end, stop, kinds, b"")
    elif byte == DOT and byte_at(text, sign - 1, start, stop) != DOT:
        end = match_end(text, end, stop, _NAME_ENDINGS)
    return end if end > sign + 1 else sign


def emoticon_end(text: Any, start: int, sign: int, stop: int, kinds: Any) -> int:
    """The end of a listed face, or of eyes, perhaps a nose, and a mouth; or else `sign`."""
    before = byte_at(text, sign - 1, start, stop)
    if is_digit(before) and is_digit(byte_at(text, sign + 1, start, stop)):
        return sign  # 2<3
    end = match_end(text, sign, stop, _FACES)
    if end > sign or not is_among(text[sign], b":;="):
        return end
    end = sign + 2 + is_among(byte_at(text, sign + 1, start, stop), b"-'^")
    mouth = byte_at(text, end - 1, start, stop)
    if mouth == ord(")"):
        return end
    if starts_word(text, end, stop, kinds) or byte_at(text, end, start, stop) == SLASH:
        return sign
    is_formula = is_alphanumeric(before) and (text[sign] != COLON or is_among(mouth, b"3sx"))
    return end if is_among(mouth, b"(][/\\|*$@dpo3sx") and not is_formula else sign


def is_initial(text: Any, at: int, start: int, stop: int) -> bool:
    """Whether the byte at `at` is a letter that stands alone."""
    before, after = byte_at(text, at - 1, start, stop), byte_at(text, at + 1, start, stop)
    is_alone = not (is_alphanumeric(before) or is_alphanumeric(after) or max(before, after) >= 0x80)
    return is_alone and is_letter(byte_at(text, at, start, stop))


def starts_word(text: Any, at: int, stop: int, kinds: Any) -> bool:
    return at < stop and kinds[code_point(text, at)[0]] == LETTER


def word_end(text: Any, at: int, stop: int, kinds: Any, joints: bytes) -> int:
    """The end of the word at `at`, which may have single `joints` between its letters."""
    start = at
    while at < stop:
        point, after = code_point(text, at)
        is_joint = at > start and is_among(point, joints) and starts_word(text, after, stop, kinds)
        if not (is_joint or kinds[point] in (LETTER, MARK, JOINER)):
            break
        at = after
    return at
