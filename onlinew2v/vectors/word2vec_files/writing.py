"""Write word2vec's text and binary formats."""

import os
import re
import urllib.parse
from collections.abc import Sequence

from onlinew2v.errors import FormatError, SettingsError
from onlinew2v.storage.atomic import StrPath, replacing
from onlinew2v.storage.compression import SUFFIXES, compressing, without_compression_suffix
from onlinew2v.vectors.store import Vectors

_UNWRITABLE = re.compile("[ \t-\r\ud800-\udfff]|\\A\\Z")
_TO_ESCAPE = re.compile("[% \t-\r\ud800-\udfff]")
_OTHER_FORMATS = (
    *(".zip", ".7z", ".rar", ".tar", ".tgz", ".lz4", ".lzma", ".br", ".gzip", ".zstd"),
    *(".npy", ".npz", ".parquet", ".xlsx"),
)
_ROWS_AT_A_TIME = 1024


def write_word2vec(
    path: StrPath, words: Sequence[str], vectors: Vectors, *, binary: bool | None, escape: bool
) -> None:
    """Write words and their vectors, compressed as the file's name says.

    `WordVectors.save_word2vec_format` describes the arguments.
    """
    plain_name = without_compression_suffix(path).lower()
    if plain_name.endswith(_OTHER_FORMATS):
        raise SettingsError(
            f"{os.fspath(path)} cannot be written as its name says; end the name in .vec or"
            f" .bin, and to compress it add one of {', '.join(SUFFIXES)}"
        )
    if binary is None:
        binary = plain_name.endswith(".bin")
    if escape:
        words = [_escaped(word) for word in words]
    elif (word := next(filter(_UNWRITABLE.search, words), None)) is not None:
        raise FormatError(
            f"the word2vec format cannot hold the word {word[:80]!r}; pass `escape=True` to"
            " percent-encode such words"
        )
    with replacing(path) as raw, compressing(raw, path) as file:
        file.write(b"%d %d\n" % vectors.shape)
        for first in range(0, len(words), _ROWS_AT_A_TIME):
            rows = slice(first, first + _ROWS_AT_A_TIME)
            file.write(_lines(words[rows], vectors[rows], binary))


def _lines(words: Sequence[str], vectors: Vectors, binary: bool) -> bytes:
    if binary:
        values = [vector.tobytes() for vector in vectors.astype("<f4", copy=False)]
    else:
        numbers = b" ".join([b"%.9g"] * vectors.shape[1])  # Nine digits give back every float32.
        values = [numbers % tuple(vector) for vector in vectors.tolist()]
    pairs = zip(words, values, strict=True)
    return b"".join(b"%s %s\n" % (word.encode(), value) for word, value in pairs)


def _escaped(word: str) -> str:
    def quote(match: re.Match[str]) -> str:
        return urllib.parse.quote(match[0], errors="surrogatepass")

    return _TO_ESCAPE.sub(quote, word) or "%"
