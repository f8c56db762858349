import collections
import copy
import random

import numpy as np
import pytest
from helpers import counts_of, state_of, trained

from onlinew2v import SentenceError, SettingsError, UnknownWordError, Word2Vec
from onlinew2v.core.portable.ngrams import hash_ngrams
from onlinew2v.text import TOKENIZERS, Tokenizer

CASES = [
    ("words", "Hello, World! it's new_york 42", "hello world it s new_york 42"),
    ("words", "Cafe\u0301 CAFÉ Straße co\xadop\xa0x", "café café straße coop x"),
    ("words", "हिन्दी भाषा। مَرْحَبًا می\u200cخواهم Привет", "हिन्दी भाषा مَرْحَبًا می\u200cخواهم привет"),
    ("words", "我爱Python编程。カタカナです", "我 爱 python 编 程 カタカナ で す"),
    ("words", "น้ำดี", "น้ ำ ดี"),
    ("words", "\ufeffok❤️🙂 a\ud800b\0c", "ok ❤ 🙂 a b c"),
    ("whitespace", " Hello,\u3000World!\t我爱\n", "Hello, World! 我爱"),
    ("log", "\x1b[1;32mINFO\x1b[0m up", "info up"),
    ("chinese", "我们喜欢Python编程。", "我们 喜欢 python 编程"),
    (
        "log",
        "Dec 10 06:55:46 sshd[24200]: Failed from 173.234.31.186:22 ssh2",
        "dec <num> <time> sshd <num> failed from <ip> ssh2",
    ),
    (
        "log",
        "2027-01-02T03:04:05.678Z took 1.5 s for blk_-695 at 0xdeadbeef",
        "<time> took <num> s for blk <num> at <id>",
    ),
    (
        "log",
        "id=550e8400-abcd-41d4-a716-446655440000 fe80::1ff:fe23:4567 a.b@example.org",
        "id <id> <ip> <email>",
    ),
    (
        "log",
        "add dead.beef to Main.java:42 on worker-7",
        "add dead beef to main java <num> on worker <num>",
    ),
]


@pytest.mark.parametrize(("name", "text", "expected"), CASES)
def test_tokens(name, text, expected):
    assert Tokenizer(name).tokens(text) == expected.split(" ")


@pytest.mark.parametrize("name", TOKENIZERS)
def test_compiled_and_plain_scans_agree_on_any_text(name):
    rng, tokenizer = random.Random(0), Tokenizer(name)
    alphabet = "aAf z09 .:-@_\t\r\0é\u0301İß中ก้🙂\u200d\ud800\U0010ffff"
    lines = ["".join(rng.choices(alphabet, k=rng.randint(0, 40))) for _ in range(1500)]
    tokens = [tokenizer.tokens(line) for line in lines]
    from_text, from_block = trained(lines, tokenizer=name), trained([], tokenizer=name)
    from_block._trainer.learn_packed(
        tokenizer.pack_lines("".join(f"{line}\n" for line in lines if "\ud800" not in line))
    )
    assert counts_of(from_text) == collections.Counter(token for line in tokens for token in line)
    assert state_of(from_text) == state_of(trained(tokens, tokenizer=name))
    assert state_of(from_block) == state_of(
        trained((line for line in lines if "\ud800" not in line), tokenizer=name)
    )
    assert name != "whitespace" or tokens == [line.split() for line in lines]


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
    assert 0 not in model.wv and model.wv.index_to_key == ["100", "200", "300"]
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
    assert "x" * 100_000 not in model.wv and None not in model.wv


def test_a_custom_tokenizer_is_asked_for_again(tmp_path):
    model = trained(["a|B c"], tokenizer=lambda text: text.split("|"))
    model.save(tmp_path / "m")
    assert set(Word2Vec.load(tmp_path / "m").wv) == {"a", "B c"}
    with pytest.raises(SettingsError, match="tokenizer="):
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
