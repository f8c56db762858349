import bz2
import gzip
import pickle
import urllib.parse

import numpy as np
import pytest
from helpers import invoke, trained

from onlinew2v import FormatError, SettingsError, Word2Vec
from onlinew2v.vectors.word2vec_files import read_vectors, write_word2vec

UNWRITABLE = ["new york", "a\nb", "\ud800", "50%", "é\xa0é"]


def test_an_export_refuses_what_it_cannot_hold(tmp_path):
    with pytest.raises(FormatError, match="'new york'.*escap"):
        trained([[*UNWRITABLE, ""]]).wv.save_word2vec_format(tmp_path / "v")
    assert not list(tmp_path.iterdir())


def test_an_export_can_escape_what_it_cannot_hold(gensim, tmp_path):
    wv = trained([[*UNWRITABLE, ""]]).wv
    wv.save_word2vec_format(tmp_path / "v", escape=True)
    *words, empty = gensim.models.KeyedVectors.load_word2vec_format(tmp_path / "v").index_to_key
    assert [urllib.parse.unquote(word, errors="surrogatepass") for word in words] == UNWRITABLE
    assert empty == "%"


@pytest.mark.parametrize(
    "content",
    [
        b"2 3\nthe 1 2 3\ncaf\xc3\xa9 -4 5e-1 6\n",
        b"2 3\rthe 1 2 3\r  caf\xc3\xa9 -4 0.5 6\r",
        b"the 1 2 3\ncaf\xc3\xa9 -4 0.5 6",
        b"\xef\xbb\xbf2 3\r\n\r\nthe\t1\t2\t3 \r\ncaf\xc3\xa9  -4 .5 6 \r\n\r\n",
        b"2 3\nthe "
        + np.array([1, 2, 3], "<f4").tobytes()
        + b"caf\xc3\xa9 "
        + np.array([-4, 0.5, 6], "<f4").tobytes(),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_vector_files_as_people_have_them(content, pack, tmp_path):
    (tmp_path / "v").write_bytes(pack(content))
    words, vectors = read_vectors(tmp_path / "v")
    assert (words, vectors.tolist()) == (["the", "café"], [[1, 2, 3], [-4, 0.5, 6]])
    assert read_vectors(tmp_path / "v", limit=1)[0] == ["the"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"3 2\na 1 2\n", "promises 3 words, but it holds 1; fetch it again"),
        (b"2 2\na " + bytes(8) + b"b " + bytes(7), "promises 2 words, but it holds 1"),
        (b"1 2\na " + bytes(16), "more after the 1 words"),
        (b"a 1 2\nb 1\n", "line 2 has 1 values"),
        (b"a 1.0 2.0\nb 1.0 2.0 3.0\n", "line 2 has 3 values"),
        (b"2 2\na 1 two\nb 1 2.0\n", "line 2 has 'two'"),
        (b"2 3\na 1 2 3 4\nb 4 5 6 7\n", "most rows.*more than the 3 values"),
        (b" 0 1 2\na 1 2 3\nb 4 5 6\n", "most rows"),
        (b"0.1\t0.2\t0.3\n0.4\t0.5\t0.6\n", "only numbers"),
        (b"cat\tdog\t7.5\n", "one number a line"),
        (b"1 3\na " + np.array([0.1, 0.2, 0.43], ">f4").tobytes(), "little-endian"),
        (b"a 1,5 2,5\n", "line 1 .* no commas"),
        (b"word,x,y\na,1,2\n", "line 1 .* spaces between"),
        (b"2 2\na 1 2\ncup nan nan\n", "'cup' .* NaN .* remove"),
        (b"a 1 2\nb c 1e99 1\n", "'b c' .* infinity"),
        (b"1 1\na " + np.float32("inf").tobytes(), "'a' .* infinity"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", r"fastText model; give the \.vec"),
        (pickle.dumps({"a": 1}), "pickle.*load it with gensim"),
        (gzip.compress(pickle.dumps({"a": 1}, 2), mtime=0), "pickle"),
        (b"\x93NUMPY\1\0", "NumPy array"),
        (b"<!DOCTYPE html>\n<html>", "web page"),
        ("a 1 2\n".encode("utf-16"), "UTF-16; convert"),
        (bz2.compress(b"a 1 2\n" * 50)[:-12] + bytes(12), "bzip2 data is damaged.*again"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_vector_file_names_itself_and_its_fault(content, cause, tmp_path):
    (tmp_path / "my.vec").write_bytes(content)
    with pytest.raises(FormatError, match=rf"my\.vec.*{cause}"):
        Word2Vec.from_vectors(tmp_path / "my.vec")


def test_a_word_that_may_be_a_row_with_a_value_too_many_is_reported(tmp_path):
    (tmp_path / "v").write_text("a 1 2\nroute 66 3 4\nc 5 6\n")
    with pytest.warns(UserWarning, match="1 words .* 'route 66'"):
        assert read_vectors(tmp_path / "v")[0] == ["a", "route 66", "c"]


def test_a_checkpoint_is_not_taken_for_vectors(topics, tmp_path):
    topics.save(tmp_path / "m")
    with pytest.raises(FormatError, match="Word2Vec.load"):
        read_vectors(tmp_path / "m")


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("size", [8, 100])
def test_odd_words_that_gensim_wrote_are_read_with_all_the_others(gensim, binary, size, tmp_path):
    odd = ["", " ", "new york", "a b cde", "\xa0", "\u3000", "a\u2028b", "#", '"', "7", "nan"]
    words = odd + [f"w{i}" for i in range(3000)] + ["last one"]
    theirs = gensim.models.KeyedVectors(size)
    theirs.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), size)))
    theirs.save_word2vec_format(str(tmp_path / "v"), binary=binary, sort_attr="none")
    found, vectors = read_vectors(tmp_path / "v")
    assert found == words
    assert np.array_equal(vectors, theirs.vectors)


@pytest.mark.parametrize("values", [b"1 2", np.array([1, 2], "<f4").tobytes()])
def test_a_word_that_was_cut_in_mid_character_is_kept(values, tmp_path):
    (tmp_path / "v").write_bytes(b"2 2\ncaf\xc3 %s\ntea %s\n" % (values, values))
    with pytest.warns(UserWarning, match="1 of its 2 words"):
        assert read_vectors(tmp_path / "v")[0] == ["caf\\xc3", "tea"]
    assert read_vectors(tmp_path / "v", unicode_errors="ignore")[0] == ["caf", "tea"]
    assert read_vectors(tmp_path / "v", encoding="latin-1")[0] == ["cafÃ", "tea"]
    with pytest.raises(FormatError, match="`unicode_errors`"):
        read_vectors(tmp_path / "v", unicode_errors="strict")


def test_the_arguments_that_say_what_a_file_is(tmp_path):
    (tmp_path / "v").write_text("1 2\n3 4\n", "utf-16")
    words, vectors = read_vectors(tmp_path / "v", encoding="utf-16", no_header=True)
    assert (words, vectors.tolist()) == (["1", "3"], [[2], [4]])
    (tmp_path / "v").write_text("a 1 2\n")
    with pytest.raises(FormatError, match="`binary=False`"):
        read_vectors(tmp_path / "v", binary=True)
    with pytest.raises(FormatError, match="`no_header=True`"):
        read_vectors(tmp_path / "v", no_header=False)
    with pytest.raises(SettingsError, match="`encoding`"):
        read_vectors(tmp_path / "v", encoding="klingon")


@pytest.mark.parametrize(
    ("suffix", "start"),
    [(".gz", b"\x1f\x8b"), (".BZ2", b"BZh"), (".xz", b"\xfd7z"), (".zst", b"\x28\xb5\x2f\xfd")],
)
@pytest.mark.parametrize("kind", [".vec", ".bin"])
def test_an_export_is_what_its_name_says(topics, kind, suffix, start, tmp_path):
    topics.save(tmp_path / "m")
    invoke("export", str(tmp_path / "m"), str(path := tmp_path / f"x{kind}{suffix}"))
    assert path.read_bytes().startswith(start)
    words, vectors = read_vectors(path, binary=kind == ".bin")
    assert words == topics.wv.index_to_key
    assert np.array_equal(vectors, topics.wv.vectors)


def test_an_export_refuses_a_name_that_it_cannot_live_up_to(tmp_path):
    with pytest.raises(SettingsError, match=r"\.gz"):
        write_word2vec(tmp_path / "x.zip", ["a"], np.ones((1, 2), "f"), binary=None, escape=False)
