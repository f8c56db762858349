"""Tell what a file of vectors is, and read it."""

import codecs
import io
import itertools
import os
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from onlinew2v.errors import FormatError, SettingsError
from onlinew2v.storage.atomic import StrPath
from onlinew2v.storage.compression import decompressed
from onlinew2v.vectors.store import Vectors
from onlinew2v.vectors.word2vec_files import binary_rows, checks, text_rows
from onlinew2v.vectors.word2vec_files.checks import CONVERT, LONGEST_LINE
from onlinew2v.vectors.word2vec_files.text_rows import NUMBER, WHITE_SPACE, Line

_ABSURD_VALUE = 1e20  # Floats whose bytes are in the wrong order soon reach it.
_HEADER = re.compile(r"\s*(\d{1,18})\s+(\d{1,18})\s*", re.ASCII)
_BINARY_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d{1,18})[ \t]+(\d{1,18})[ \t\r]*\n")
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\udc80-\udcff]")
_SAVE_WITH_GENSIM = "and write its vectors with save_word2vec_format()"
# How the files that are mistaken for vectors start, what each is, and what to do with it.
_OTHER_FILES = {
    rb"\xba\x16\x4f\x2f": "a fastText model; give the .vec file that comes with it, or load it"
    f" with gensim's load_facebook_vectors() {_SAVE_WITH_GENSIM}",
    rb"\x80[\x02-\x05]": "a pickle, as gensim's save() writes, and opening one can run code; if"
    f" you trust it, load it with gensim {_SAVE_WITH_GENSIM}",
    rb"\x93NUMPY": "a NumPy array, which has no words; load the gensim model that it belongs to,"
    f" {_SAVE_WITH_GENSIM}",
    rb".\xa6format.{1,2}onlinew2v-": "one of onlinew2v's own files; open a checkpoint with"
    " Word2Vec.load(), from a file and not a pipe, and a published folder with WordVectors.open()",
    rb".{257}ustar[\0 ]": "a tar archive; unpack it first",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the file itself with 'git lfs pull'",
    rb"(?i)\s*<(!doctype html|html[ >])": "a web page, as a failed download leaves; fetch it again",
}
_WIDE_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32"}
_WIDE_MARKS |= {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def read_vectors(
    path: StrPath,
    limit: int | None = None,
    *,
    binary: bool | None = None,
    encoding: str = "utf-8",
    unicode_errors: str | None = None,
    no_header: bool | None = None,
) -> tuple[list[str], Vectors]:
    """The words of a file, each once, and their vectors, which are finite.

    `WordVectors.load_word2vec_format` describes the arguments. Where `binary` or `no_header` is
    None, the file's content decides. With `unicode_errors=None`, bytes that cannot be decoded
    are spelled as escapes, with a warning.
    """
    name, errors = os.fspath(path), unicode_errors or "surrogateescape"
    _check_arguments(limit, encoding, errors)
    with open(path, "rb") as raw:
        file = decompressed(raw, name)
        try:
            words, vectors = _read(file, limit, binary, encoding, errors, no_header)
            checks.check_values(words, vectors)
        except FormatError:
            raise
        except UnicodeError as error:
            raise FormatError(
                f"{name} is not {encoding} ({error}); see `encoding` and `unicode_errors`"
            ) from None
        except ValueError as error:
            raise FormatError(f"{name} cannot be read as word vectors: {error}") from None
    if unicode_errors is None:
        words = checks.with_escapes(words, name, encoding)
    return checks.without_repeats(words, vectors, name)


def _check_arguments(limit: int | None, encoding: str, errors: str) -> None:
    if limit is not None and limit < 1:
        raise SettingsError(f"`limit` must be at least 1, not {limit}")
    try:
        "a".encode(encoding)
        codecs.lookup_error(errors)
    except LookupError as error:
        raise SettingsError(f"`encoding` or `unicode_errors` is wrong: {error}") from None


class _Resumed(io.RawIOBase):
    """Gives `head` and then the rest of a file, which may be one that cannot seek."""

    def __init__(self, head: bytes, file: io.BufferedReader) -> None:
        self._head, self._file = io.BytesIO(head), file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._file.readinto(buffer)


def _read(
    file: io.BufferedReader,
    limit: int | None,
    binary: bool | None,
    encoding: str,
    errors: str,
    no_header: bool | None,
) -> tuple[list[str], Vectors]:
    head = file.read(LONGEST_LINE)
    _refuse_other_files(head, encoding)
    header = None if no_header else _BINARY_HEADER.match(head)
    is_binary = header is not None and not _is_text(head[header.end() :], int(header[2]))
    if binary is not None and binary != is_binary and head:
        found = "in the binary format" if is_binary else "not in the binary format"
        raise ValueError(f"it is {found}; pass `binary={is_binary}`, or leave that out")
    if header and is_binary:
        rest = io.BufferedReader(_Resumed(head[header.end() :], file))
        spellings, vectors = _read_binary(rest, int(header[1]), int(header[2]), limit)
        return [word.decode(encoding, errors) for word in spellings], vectors
    # A word may hold a carriage return, so that ends a line only in a file with no newline.
    newline = "\n" if b"\n" in head else "\r"
    whole = io.BufferedReader(_Resumed(head, file), LONGEST_LINE)
    return _read_text(_lines(io.TextIOWrapper(whole, encoding, errors, newline)), limit, no_header)


def _refuse_other_files(head: bytes, encoding: str) -> None:
    for start, description in _OTHER_FILES.items():
        if re.match(start, head, re.DOTALL):
            raise ValueError(f"it is {description}")
    marked = next((name for mark, name in _WIDE_MARKS.items() if head.startswith(mark)), None)
    if marked and not codecs.lookup(encoding).name.startswith(marked):
        raise ValueError(f"it is {marked.upper()}; {CONVERT}")


def _is_text(rows: bytes, size: int) -> bool:
    """Raw floats can spell one number by chance, but hardly two, or a whole page of text."""
    first_line = rows.lstrip().partition(b"\n")[0]
    last_fields = [field.decode("latin-1") for field in first_line.rsplit(None, 2)[-min(size, 2) :]]
    page = rows[:4096].decode(errors="surrogateescape")
    has_numbers = len(last_fields) == min(size, 2) and all(map(NUMBER.fullmatch, last_fields))
    return has_numbers or (not _NOT_TEXT.search(page[:4000]) and bool(re.search(r"\s-?\d", page)))


def _lines(file: io.TextIOWrapper) -> Iterator[Line]:
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
        if len(line) == LONGEST_LINE:
            raise ValueError(f"line {number} is past the limit of {LONGEST_LINE:,} characters")
        line = line.removeprefix("\ufeff") if number == 1 else line
        if line.lstrip(WHITE_SPACE):
            yield number, line


def _read_text(
    lines: Iterator[Line], limit: int | None, no_header: bool | None
) -> tuple[list[str], Vectors]:
    if (first := next(lines, None)) is None:
        raise ValueError("it is empty; fetch or save it again")
    header = None if no_header else _HEADER.fullmatch(first[1])
    if header is None:
        if no_header is False:
            raise ValueError("it has no header; pass `no_header=True`, or leave that out")
        rows = itertools.islice(itertools.chain([first], lines), limit)
        words, vectors = text_rows.read_rows(rows, text_rows.size_of(first))
        if no_header is None:
            checks.refuse_other_tables(words, vectors)
    else:
        promised, size = int(header[1]), int(header[2])
        checks.check_header(promised, size)
        words, vectors = text_rows.read_rows(itertools.islice(lines, limit), size)
        checks.check_count(promised, len(words), limit)
    checks.check_row_lengths(words, vectors)
    return words, vectors


def _read_binary(
    file: BinaryIO, promised: int, size: int, limit: int | None
) -> tuple[list[bytes], Vectors]:
    checks.check_header(promised, size)
    words, vectors, rest = binary_rows.read_rows(file, min(promised, limit or promised), size)
    checks.check_count(promised, len(words), limit)
    if len(words) == promised and (rest + file.read(1)).strip():
        raise ValueError(
            f"there is more after the {promised:,} words of {size:,} dimensions that its header"
            " promises; mend the header, or save the vectors again as 32-bit floats"
        )
    if _ABSURD_VALUE < max(np.fmax.reduce(vectors, None), -np.fmin.reduce(vectors, None)) < np.inf:
        raise ValueError("its values are absurdly large; save them as little-endian 32-bit floats")
    return words, vectors
