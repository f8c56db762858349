"""Lists of words as files hold them, and the stand-ins for spellings that were erased."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
import xxhash
from numpy.typing import NDArray

from onlinew2v.vectors.snapshot import Arrays

Hashes = NDArray[np.uint64]
_STAND_IN = b"\0forgotten:"


def spellings_in(arrays: Arrays, lines: NDArray[np.integer] | None = None) -> list[bytes]:
    """The words of a file, or those on some of its lines."""
    data, stops = arrays["spellings"].tobytes(), arrays["spelling_ends"]
    starts = np.append(0, stops)[:-1]
    if lines is not None:
        starts, stops = starts[lines], stops[lines]
    return [data[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]


def packed(words: Sequence[bytes]) -> Arrays:
    """The reverse of `spellings_in`."""
    return {
        "spellings": np.frombuffer(b"".join(words), np.uint8),
        "spelling_ends": np.fromiter(itertools.accumulate(map(len, words)), np.int64),
    }


def stand_in(word: bytes) -> bytes:
    """What takes an erased word's place. It keeps the word's hash, and nothing else."""
    return word if is_stand_in(word) else _STAND_IN + xxhash.xxh3_64_hexdigest(word).encode()


def is_stand_in(word: bytes) -> bool:
    """Whether this came from `stand_in`."""
    digits = word[len(_STAND_IN) :]
    return (
        word.startswith(_STAND_IN) and len(digits) == 16 and not digits.strip(b"0123456789abcdef")
    )


def hashes_of(words: Iterable[bytes]) -> Hashes:
    """The words' hashes. A stand-in gives that of the word that it stands for."""
    return np.fromiter(
        (int(w[-16:], 16) if is_stand_in(w) else xxhash.xxh3_64_intdigest(w) for w in words),
        np.uint64,
    )


def to_hex(numbers: Hashes) -> str:
    """64-bit numbers as text, for the manifest."""
    return numbers.astype(">u8").tobytes().hex()


def from_hex(text: str) -> Hashes:
    """The reverse of `to_hex`."""
    return np.frombuffer(bytes.fromhex(text), ">u8").astype(np.uint64)
