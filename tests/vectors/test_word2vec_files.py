import gzip
import urllib.parse

import gensim
import numpy as np
import pytest
from helpers import trained

from onlinew2v import FormatError, Word2Vec
from onlinew2v.vectors.word2vec_files import read_vectors


def test_an_export_refuses_or_escapes_what_it_cannot_hold(tmp_path):
    odd = ["new york", "a\nb", "\ud800", "50%", "é\xa0é"]
    wv = trained([[*odd, ""]]).wv
    with pytest.raises(FormatError, match="'new york'.*escap"):
        wv.save_word2vec_format(tmp_path / "v")
    assert not list(tmp_path.iterdir())
    wv.save_word2vec_format(tmp_path / "v", escape=True)
    *words, empty = gensim.models.KeyedVectors.load_word2vec_format(tmp_path / "v").index_to_key
    assert [
        urllib.parse.unquote(word, errors="surrogatepass") for word in words
    ] == odd and empty == "%"


@pytest.mark.parametrize(
    "content",
    [
        b"2 3\nthe 1 2 3\ncaf\xc3\xa9 -4 5e-1 6\n",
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
        ("", "empty"),
        ("3 2\na 1 2\n", "promises 3"),
        ("a 1 2\nb 1\n", "line 2"),
        ("a 1.0 2.0\nb 1.0 2.0 3.0\n", "line 2"),
        ("a 1,5 2,5\n", "line 1"),
        ("a nan 1\n", "values within"),
    ],
)
def test_a_bad_vector_file_names_its_fault(content, cause, tmp_path):
    (tmp_path / "v").write_text(content)
    with pytest.raises(FormatError, match=cause):
        Word2Vec.from_vectors(tmp_path / "v")
