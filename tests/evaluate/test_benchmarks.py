import pytest

from onlinew2v import FormatError, Word2Vec
from onlinew2v.evaluate import analogy, read_benchmark, similarity


@pytest.mark.parametrize(
    "content",
    [
        "a1 a2 9\nb1 b2 8.5\n",
        "\ufeffRatings\r\n\r\nWord 1;Word 2;Score\r\nA1;a2;9\r\n;;\r\nb1;B2;8,5\r\n",
        '# note\n"a1", "a2", N, 9\nb1,b2,V,"8.5"',
    ],
)
def test_rating_files_as_people_save_them(content, tmp_path):
    (tmp_path / "f").write_text(content)
    assert read_benchmark(tmp_path / "f").pairs == [("a1", "a2", 9), ("b1", "b2", 8.5)]


def test_scores_against_known_answers(tmp_path):
    (tmp_path / "v").write_text("Man 1 0 0\nwoman 1 1 0\nking 1 0 1\nqueen 1 1 1\npear -1 0 0\n")
    (tmp_path / "q").write_text(
        ": title\nman Woman king queen\nman woman king pear\nman woman king unheard\n"
    )
    wv = Word2Vec.from_vectors(tmp_path / "v", tokenizer="whitespace").wv
    assert tuple(vars(analogy(wv, read_benchmark(tmp_path / "q").questions)).values()) == (
        0.5,
        2,
        3,
    )
    assert similarity(
        wv, [("man", "woman", 1), ("man", "queen", 2), ("man", "pear", 3)]
    ).value == pytest.approx(-1)
    (tmp_path / "q").write_text("a b 1\nc d 2\ne f\n")
    with pytest.raises(FormatError, match="line 3"):
        read_benchmark(tmp_path / "q")
