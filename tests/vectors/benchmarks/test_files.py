import pytest

from onlinew2v import FormatError
from onlinew2v.vectors.benchmarks.files import BenchmarkFile


def file_of(content, tmp_path):
    (tmp_path / "f").write_text(content)
    return BenchmarkFile(tmp_path / "f")


@pytest.mark.parametrize(
    "content",
    [
        "Human,Word 1,Word 2\n9,a,b\n8.5,c,d",
        ",word1,word2,score\n0,a,b,9\n1,c,d,8.5",
        "\ta\tb\t9\n\tc\td\t8.5",
        "Ratings of some words\na b ９\nc d 8.5",
    ],
)
def test_the_columns_are_found(content, tmp_path):
    assert file_of(content, tmp_path).pairs() == [("a", "b", 9), ("c", "d", 8.5)]


@pytest.mark.parametrize("content", ["1 20 9\n2 30 8", ",a,b,score\n0,1,20,9\n1,2,30,8"])
def test_words_may_be_numbers(content, tmp_path):
    assert file_of(content, tmp_path).pairs() == [("1", "20", 9), ("2", "30", 8)]


@pytest.mark.parametrize("rating", ["", "NaN", "n/a", "#DIV/0!", "about 8.5"])
def test_a_damaged_first_pair_is_no_heading(rating, tmp_path):
    with pytest.raises(FormatError, match=r"line 2.*'a', 'b'"):
        file_of(f"one,two,score\na,b,{rating}\nc,d,1\ne,f,2\ng,h,3", tmp_path).pairs()


def test_a_damaged_first_question_is_no_heading(tmp_path):
    with pytest.raises(FormatError, match="line 2"):
        file_of(": section\na b c d e\na b c d", tmp_path).questions()


def test_an_empty_file_is_refused(tmp_path):
    with pytest.raises(FormatError, match="holds no"):
        file_of("# Nothing yet\n", tmp_path).questions()
