"""Turn packed sentences into tokens and keys.

Packed sentences are concatenated msgpack values: an array of strings and integers is a sentence of
tokens, a string is a sentence of text, and a bin is text with one sentence per line.
"""

import inspect

import numpy as np

from onlinew2v.core.machine.arrays import I32, U8, U64, zeros
from onlinew2v.core.machine.hashing import token_key
from onlinew2v.core.machine.indirect import address_of, call_for_pair
from onlinew2v.core.machine.jit import adopt, entry, inline, kernel
from onlinew2v.core.machine.structs import Struct, whole_or_undone
from onlinew2v.core.portable import cues, logs, scan, secrets, social, variables
from onlinew2v.core.portable.scan import MASKS, NEWLINE, NO_BYTE

for _module in (scan, variables, cues, secrets, logs, social):
    _members = inspect.getmembers(_module, inspect.isfunction)
    adopt(*(function for _, function in _members if inspect.getmodule(function) is _module))

MAX_TOKEN_BYTES = 1 << 16
WRONG_TYPE, TOO_LONG = 1, 2
NO_SPELLING = -1  # The first edge of a token that was joined from several.
_DATA = len(MASKS)


class Batch(Struct):
    """Some sentences, as tokens. Token t is `text[edges[2 * t] : edges[2 * t + 1]]`."""

    kinds: U8  # The tokenizer's tables.
    folded: U8
    line_reader: int  # The address of its compiled rules.
    capacity: int  # Bytes of packed sentences that fit.
    text: U8  # The masks, the packed bytes, then the spellings of integers.
    text_used: int
    edges: I32
    keys: U64
    rows: I32
    ends: I32  # Sentence s holds tokens ends[s] to ends[s + 1].
    sentences: int
    token_bytes: int
    fault: int  # What is wrong with the sentence after these, if anything.
    cursor: int  # The first sentence not yet learned.


def reserve_bytes(batch: Batch, capacity: int) -> None:
    """Give the batch room for this many bytes of packed sentences. What it held is lost."""
    whole_or_undone(lambda: _replace_arrays(batch, capacity), batch)


def _replace_arrays(batch: Batch, capacity: int) -> None:
    # A packed byte yields at most one token, and at most three digits.
    batch.text = zeros(_DATA + 4 * capacity + 32, np.uint8)
    batch.text[:_DATA] = list(MASKS)
    batch.edges = zeros(2 * capacity + 2, np.int32)
    batch.keys = zeros(capacity, np.uint64)
    batch.rows = zeros(capacity, np.int32)
    batch.ends = zeros(capacity + 1, np.int32)
    batch.capacity = capacity


@entry
def _read_plain_line(batch: Batch, at: int, stop: int, until: int, count: int) -> tuple[int, int]:
    return scan.find_tokens(
        batch.text, at, stop, until, batch.kinds, batch.folded, batch.edges, count
    )


@entry
def _read_log_line(batch: Batch, at: int, stop: int, until: int, count: int) -> tuple[int, int]:
    return logs.find_log_tokens(
        batch.text, at, stop, until, batch.kinds, batch.folded, batch.edges, count
    )


@entry
def _read_social_line(batch: Batch, at: int, stop: int, until: int, count: int) -> tuple[int, int]:
    return social.find_social_tokens(
        batch.text, at, stop, until, batch.kinds, batch.folded, batch.edges, count
    )


def line_reader_of(tokenizer: str) -> int:
    """A batch's `line_reader`. Each takes seconds to compile, so that waits until it is needed."""
    readers = {"log": _read_log_line, "social": _read_social_line}
    return address_of(readers.get(tokenizer, _read_plain_line))


@inline
def _big_endian(text: U8, at: int, width: int) -> int:
    number = 0
    for i in range(width):
        number = number << 8 | text[at + i]
    return number


@inline
def _string_span(text: U8, at: int) -> tuple[int, int]:
    """Where the bytes of the string or bin at `at` start and stop."""
    tag = int(text[at])
    if tag < 0xC0:
        return at + 1, at + 1 + (tag & 0x1F)
    width = 1 << (tag - (0xD9 if tag >= 0xD9 else 0xC4))
    return at + 1 + width, at + 1 + width + _big_endian(text, at + 1, width)


@kernel
def _spell_integer(batch: Batch, at: int, count: int) -> int:
    """Make a token of the integer at `at`, and return the place after it."""
    text = batch.text
    tag = int(text[at])
    width = 1 << (tag & 3) if 0xCC <= tag <= 0xD3 else 0
    value = _big_endian(text, at + 1, width) if width else tag
    negative = tag >= 0xE0 or (tag >= 0xD0 and text[at + 1] >= 0x80)
    if negative:
        spare_bits = 64 - 8 * max(width, 1)
        value = ~(value << spare_bits >> spare_bits)
    magnitude = np.uint64(value) + np.uint64(negative)
    stop = batch.text_used + negative + 1
    rest = magnitude
    while rest >= np.uint64(10):
        rest //= np.uint64(10)
        stop += 1
    text[batch.text_used] = 45
    for place in range(stop - 1, batch.text_used + negative - 1, -1):
        text[place] = np.uint64(48) + magnitude % np.uint64(10)
        magnitude //= np.uint64(10)
    batch.edges[count], batch.edges[count + 1] = batch.text_used, stop
    batch.text_used = stop
    return at + 1 + width


@inline
def _read_tokens(batch: Batch, at: int, count: int) -> tuple[int, int]:
    text, edges = batch.text, batch.edges
    tag = int(text[at])
    width = 0 if tag < 0xA0 else 2 << (tag - 0xDC)
    length = _big_endian(text, at + 1, width) if width else tag & 0x0F
    at += 1 + width
    for _ in range(length):
        tag = int(text[at])
        if 0xA0 <= tag < 0xC0 or 0xD9 <= tag <= 0xDB:
            edges[count], at = _string_span(text, at)
            edges[count + 1] = at
        elif tag < 0x80 or tag >= 0xE0 or 0xCC <= tag <= 0xD3:
            at = _spell_integer(batch, at, count)
        else:
            batch.fault = WRONG_TYPE
            break
        count += 2
    return at, count


@kernel
def split(batch: Batch, packed: bytes) -> None:
    """Read sentences up to the first faulty one. `packed` must fit the batch's capacity."""
    text, edges, keys = batch.text, batch.edges, batch.keys
    for i in range(len(packed)):
        text[np.uint64(_DATA + i)] = packed[np.uint64(i)]
    at, end = _DATA, _DATA + len(packed)
    batch.text_used = end
    batch.sentences = batch.token_bytes = batch.fault = batch.cursor = 0
    count = text_stop = 0
    until = NO_BYTE
    while at < end:
        first, tag = count, text[at]
        if at >= text_stop and (tag < 0xA0 or tag >= 0xDC):
            at, count = _read_tokens(batch, at, count)
        else:
            if at >= text_stop:
                until = NEWLINE if 0xC4 <= tag <= 0xC6 else NO_BYTE
                at, text_stop = _string_span(text, at)
            at, count = call_for_pair(batch.line_reader, (batch, at, text_stop, until, count))
            at += at < text_stop
        longest = token_bytes = 0
        for token in range(first // 2, count // 2):
            start, stop = int(edges[2 * token]), int(edges[2 * token + 1])
            keys[token] = token_key(text, start, stop)
            longest, token_bytes = max(longest, stop - start), token_bytes + stop - start
        batch.token_bytes += token_bytes
        if longest > MAX_TOKEN_BYTES:
            batch.fault = TOO_LONG
        if batch.fault:
            return
        batch.sentences += 1
        batch.ends[batch.sentences] = count // 2
