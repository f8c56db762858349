"""Check what a file of vectors held. A fault is a `ValueError`, and a doubt a warning."""

import re
import warnings

import numpy as np

from onlinew2v.vectors.store import Vectors
from onlinew2v.vectors.word2vec_files import text_rows
from onlinew2v.vectors.word2vec_files.text_rows import NUMBER

LONGEST_LINE = 1 << 20
# No command has a flag for this argument, so it is not in backticks.
CONVERT = "convert it to UTF-8, or give its encoding to WordVectors.load_word2vec_format()"
_UNDECODED = re.compile("[\udc80-\udcff]")


def check_header(promised: int, size: int) -> None:
    """Refuse a header that no file of vectors could have."""
    if not (promised and 0 < size <= LONGEST_LINE):
        raise ValueError(f"its header gives {promised:,} words of {size:,} dimensions")


def check_count(promised: int, found: int, limit: int | None) -> None:
    """Refuse a file that has more or fewer words than its header says."""
    if found != min(promised, limit or promised):
        raise ValueError(
            f"its header promises {promised:,} words, but it holds {found:,}; fetch it again if it"
            " was cut short, or mend the header if it was edited"
        )


def refuse_other_tables(words: list[str], vectors: Vectors) -> None:
    """With no header to vouch for it, any table of numbers would pass for vectors."""
    if vectors.shape[1] == 1:
        raise ValueError(
            "it has one number a line, like a list of counts or of rated pairs; if these are"
            f" vectors, add the header line '{len(words)} 1'"
        )
    if all("." in word and NUMBER.fullmatch(word) for word in words):
        raise ValueError("it has only numbers; put each word before its vector")


def check_row_lengths(words: list[str], vectors: Vectors) -> None:
    """A value too many ends up in its row's word, so look for it there."""
    doubtful, size = text_rows.ending_in_numbers(words), vectors.shape[1]
    if 2 * len(doubtful) > len(words):
        raise ValueError(
            f"most rows, such as that of {doubtful[0][:80]!r}, have more than the {size:,} values"
            " that its first line calls for; mend or remove that line"
        )
    if doubtful:
        warnings.warn(
            f"{len(doubtful):,} words of the vectors end in a number, like {doubtful[0][:80]!r};"
            f" if that is not meant, their rows have more than {size:,} values",
            stacklevel=6,
        )


def check_values(words: list[str], vectors: Vectors) -> None:
    """Refuse NaN and infinity, which would spoil every query."""
    is_finite = np.isfinite(vectors.min(axis=1)) & np.isfinite(vectors.max(axis=1))
    if len(faulty := np.flatnonzero(~is_finite)):
        raise ValueError(
            f"the vector of {words[faulty[0]][:80]!r} (word {faulty[0] + 1:,}) holds NaN or"
            f" infinity, as {len(faulty):,} of {len(words):,} do; remove those words and lower the"
            " header's count, or train the vectors again"
        )


def with_escapes(words: list[str], name: str, encoding: str) -> list[str]:
    """word2vec.c cuts long words in mid-character, so published files hold such bytes."""
    broken = [i for i, word in enumerate(words) if not word.isascii() and _UNDECODED.search(word)]
    for i in broken:
        words[i] = words[i].encode(encoding, "surrogateescape").decode(encoding, "backslashreplace")
    if broken:
        warnings.warn(
            f"{name} is not {encoding} in {len(broken):,} of its {len(words):,} words, which are"
            f" spelled with escapes, like {words[broken[0]][:80]!r}; if it has another encoding,"
            f" {CONVERT}",
            stacklevel=4,
        )
    return words


def without_repeats(words: list[str], vectors: Vectors, name: str) -> tuple[list[str], Vectors]:
    """Keep the first vector of each word, as gensim does."""
    if len(set(words)) == len(words):
        return words, vectors
    first_rows: dict[str, int] = {}
    for row, word in enumerate(words):
        first_rows.setdefault(word, row)
    warnings.warn(
        f"{name}: {len(words) - len(first_rows):,} words were listed again; the first is kept",
        stacklevel=4,
    )
    return list(first_rows), vectors[list(first_rows.values())]
