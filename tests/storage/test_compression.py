import io
import random

import pytest

from onlinew2v.storage.compression import SUFFIXES, DamagedError, compressing, decompressed

TEXT = random.Random(0).randbytes(20_000).hex(" ").encode()


def packed(suffix):
    with compressing(file := io.BytesIO(), f"a{suffix}") as writer:
        writer.write(TEXT)
    return file.getvalue()


def unpacked(data):
    return decompressed(io.BufferedReader(io.BytesIO(data)), "the file").read()


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".GZ"])
def test_what_is_written_is_smaller_and_reads_back_even_when_joined(suffix):
    assert len(packed(suffix)) < len(TEXT)
    assert unpacked(packed(suffix) * 2) == TEXT * 2


def test_other_names_are_not_compressed():
    assert packed(".txt") == TEXT


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_damage_names_the_file_and_the_cause(suffix):
    data = packed(suffix)
    with pytest.raises(DamagedError, match="the file cannot be read: .* ends too early"):
        unpacked(data[:-100])
    with pytest.raises(DamagedError, match="the file cannot be read: .* is damaged"):
        unpacked(data[:5000] + bytes(50) + data[5050:])
