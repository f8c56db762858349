import copy

import numpy as np
import pandas as pd
import pytest
from helpers import counts_of, trained

from onlinew2v import SentenceError, SettingsError, UnknownWordError, Word2Vec
from onlinew2v.core.portable.ngrams import hash_ngrams
from onlinew2v.text import Tokenizer


@pytest.mark.parametrize("missing", [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT])
@pytest.mark.parametrize("tokenizer", ["words", lambda text: text.split(" ")])
def test_a_missing_text_is_an_empty_one(missing, tokenizer):
    model = trained([{"text": "a b"}, {"text": missing}], on="text", tokenizer=tokenizer)
    assert counts_of(model) == {"a": 1, "b": 1}
    assert not any(model.transform_one({"text": missing}).values())


def test_a_number_in_a_text_field_is_not_missing():
    with pytest.raises(SentenceError, match="not float"):
        trained([{"text": 1.5}], on="text")


def test_an_error_among_many_sentences_has_its_index():
    with pytest.raises(SentenceError, match="sentence 2: tokens must be"):
        Tokenizer("words").tokens_many(["a", ["b"], [1.5]])


def test_text_is_words_and_never_characters():
    model = trained([])
    model.learn_one("hello world")
    assert set(model.wv) == {"hello", "world"}
    for call in (model.learn_many, model.transform_many, model.score_many):
        with pytest.raises(SentenceError, match="iterable of sentences"):
            call("hello world")


@pytest.mark.parametrize(
    "convert", [list, tuple, np.array, lambda ids: list(map(np.int32, ids)), iter]
)
def test_integers_are_spellings_and_never_rows(convert):
    model = trained([convert([100, 200, 300])])
    assert 0 not in model.wv
    assert model.wv.index_to_key == ["100", "200", "300"]
    assert np.array_equal(model.wv[100], model.wv["100"])
    with pytest.raises(UnknownWordError, match="'0' is not in the vocabulary"):
        model.wv[0]


def test_integers_of_every_size():
    numbers = {
        sign * (2**power + offset)
        for power in range(70)
        for offset in (-1, 0, 1)
        for sign in (1, -1)
    }
    assert set(trained([number] for number in numbers).wv) == set(map(str, numbers))


def test_odd_tokens_are_kept_whole():
    odd = ["new york", "a\nb", "", "\ud800", "x" * 10_000, "x" * 10_001, "\0", "\0\0", "A", "a"]
    model = copy.deepcopy(trained([odd, np.array(["b"])], subwords=(3, 6)))
    assert counts_of(model) == dict.fromkeys([*odd, "b"], 1)
    assert "x" * 100_000 not in model.wv
    assert None not in model.wv


def test_a_custom_tokenizer_is_asked_for_again(tmp_path):
    model = trained(["a|B c"], tokenizer=lambda text: text.split("|"))
    model.save(tmp_path / "m")
    assert set(Word2Vec.load(tmp_path / "m").wv) == {"a", "B c"}
    with pytest.raises(SettingsError, match="pass `tokenizer`"):
        Word2Vec.load(tmp_path / "m").learn_one("a|b")
    assert Word2Vec.load(tmp_path / "m", tokenizer=str.split).wv.tokenize("x Y") == ["x", "Y"]


@pytest.mark.parametrize("word", ["where", "привет", "中文词", "🙂é", "a"])
def test_ngrams_are_of_characters(word):
    def hashes(text):
        out = [0] * 128
        return out[: hash_ngrams(text.encode(), 0, len(text.encode()), 3, 4, out)]

    def ngrams(text):
        return [f"<{text}>"[i : i + n] for n in (3, 4) for i in range(len(text) + 3 - n)]

    other = word + "s"
    assert len(set(hashes(word))) == len(set(ngrams(word)))
    assert len(set(hashes(word)) & set(hashes(other))) == len(
        set(ngrams(word)) & set(ngrams(other))
    )
