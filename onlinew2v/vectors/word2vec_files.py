"""The vector formats of word2vec (text and binary), GloVe and fastText."""

import codecs
import itertools
import os
import re
import urllib.parse
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import numpy as np

from onlinew2v.errors import FormatError
from onlinew2v.storage.atomic import StrPath, replacing
from onlinew2v.storage.compression import DAMAGE, decompressed
from onlinew2v.vectors.store import Vectors

_UNWRITABLE = re.compile("[ \t-\r\ud800-\udfff]|\\A\\Z")
_TO_ESCAPE = re.compile("[% \t-\r\ud800-\udfff]")
_HEADER = re.compile(rb"\s*(\d+)\s+(\d+)\s*")
_NUMBER = re.compile(rb"[-+.,\deE]+|nan|-?inf")
_MAX_LINE_BYTES = 1 << 20
_LINES_AT_A_TIME = 4096


def _escaped(word: str) -> str:
    def quote(match: re.Match[str]) -> str:
        return urllib.parse.quote(match[0], errors="surrogatepass")

    return _TO_ESCAPE.sub(quote, word) or "%"


def write_word2vec(
    path: StrPath, words: Sequence[str], vectors: Vectors, *, binary: bool, escape: bool
) -> None:
    if escape:
        words = [_escaped(word) for word in words]
    elif (word := next(filter(_UNWRITABLE.search, words), None)) is not None:
        raise FormatError(
            f"the word2vec format cannot hold the word {word[:80]!r}; ask for escaping"
            " (escape=True, or --escape) to percent-encode such words"
        )
    numbers = b" ".join([b"%.9g"] * vectors.shape[1])
    with replacing(path) as file:
        file.write(b"%d %d\n" % vectors.shape)
        for word, vector in zip(words, vectors, strict=True):
            values = vector.tobytes() if binary else numbers % tuple(vector.tolist())
            file.write(b"%s %s\n" % (word.encode(), values))


def read_vectors(path: StrPath, limit: int | None = None) -> tuple[list[str], Vectors]:
    """The first `limit` words of a file in any of these formats, which may be compressed."""
    name = os.fspath(path)
    with open(path, "rb") as raw:
        try:
            words, vectors = _read(decompressed(raw, name), limit)
        except FormatError:
            raise
        except (ValueError, *DAMAGE) as error:
            raise FormatError(f"{name} cannot be read as word vectors: {error}") from error
    return words, vectors


def _read(file: BinaryIO, limit: int | None) -> tuple[list[str], Vectors]:
    numbered = enumerate(iter(lambda: file.readline(_MAX_LINE_BYTES), b""), 1)
    stripped = ((number, line.removeprefix(codecs.BOM_UTF8).strip()) for number, line in numbered)
    lines = ((number, line) for number, line in stripped if line)
    if (first := next(lines, None)) is None:
        raise ValueError("it is empty")
    if not (header := _HEADER.fullmatch(first[1])):
        size = max(len(first[1].split()) - 1, 1)
        return _read_text(itertools.islice(itertools.chain([first], lines), limit), size)
    promised, size = int(header[1]), int(header[2])
    if not (promised and 0 < size <= _MAX_LINE_BYTES):
        raise ValueError(f"its header gives {promised} words of {size} dimensions")
    wanted = min(promised, limit or promised)
    start = file.tell()
    fields = file.read(_MAX_LINE_BYTES).lstrip().partition(b"\n")[0].split()
    file.seek(start)
    # Raw floats can spell one number by chance, but hardly two.
    is_text = len(fields) > min(size, 2) and all(map(_NUMBER.fullmatch, fields[-min(size, 2) :]))
    words, vectors = (
        _read_text(itertools.islice(lines, limit), size)
        if is_text
        else _read_binary(file, wanted, size)
    )
    if len(words) != wanted:
        raise ValueError(f"its header promises {promised:,} words, but it holds {len(words):,}")
    return words, vectors


def _read_text(lines: Iterable[tuple[int, bytes]], size: int) -> tuple[list[str], Vectors]:
    words: list[str] = []
    parts = []
    while batch := list(itertools.islice(lines, _LINES_AT_A_TIME)):
        part = np.empty((len(batch), size), np.float32)
        for i, (number, line) in enumerate(batch):
            try:
                word, *values = line.rsplit(None, size)  # GloVe's words may contain spaces.
                if len(values) < size or re.search(rb"\s-?\d+\.\d+$", word):
                    raise ValueError(f"expected a word and {size} numbers")
                part[i] = list(map(float, values))
                words.append(word.decode())
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
        parts.append(part)
    return words, np.concatenate(parts)


def _read_binary(file: BinaryIO, count: int, size: int) -> tuple[list[str], Vectors]:
    words: list[str] = []
    values, data, at = bytearray(), b"", 0
    while len(words) < count:
        space = data.find(b" ", at)
        if space < 0 or space + 4 * size >= len(data):
            if not (more := file.read(1 << 22)) or len(data) - at > 8 * _MAX_LINE_BYTES:
                break
            data, at = data[at:] + more, 0
            continue
        # word2vec.c cuts long words in mid-character, so published files hold such bytes.
        words.append(data[at:space].lstrip(b"\n").decode(errors="backslashreplace"))
        at = space + 1 + 4 * size
        values += data[space + 1 : at]
    return words, np.frombuffer(values, "<f4").reshape(-1, size)
