"""Published vectors embed as the live model does, whichever way a sentence takes."""

import gc
import random
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import trained

from onlinew2v import SentenceError, WordVectors
from onlinew2v.vectors.parts import pooling, word_dict, word_table
from onlinew2v.vectors.word_vectors import store_of

# Some share their first or last eight bytes, or both, and some hold a separator.
PIECES = ["a", "B", "abcdefgh", "abcdefghi", "12345678", "é", "中", "_", "\0", "'", "\x1b[1m", "#"]


def random_sentences(count, seed):
    rng = random.Random(seed)

    def token():
        return "".join(rng.choices(PIECES[: rng.choice([5, 12])], k=rng.choice([0, 1, 1, 2, 3])))

    sentences = [[token() for _ in range(rng.randrange(12))] for _ in range(count)]
    gaps = rng.choices([" ", ", ", "\n\t", "\x1c", None], k=count)
    return [gap.join(s) if gap else [*s, 7] for s, gap in zip(sentences, gaps, strict=True)]


def assert_embeds_alike(served, live, sentences):
    expected = live.embed_many(sentences)
    for _ in range(2):  # The second time, from the caches.
        np.testing.assert_allclose(served.embed_many(sentences), expected, atol=2e-5)
        np.testing.assert_allclose(list(map(served.embed, sentences)), expected, atol=2e-5)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"tokenizer": "whitespace", "pooling": "weighted"},
        {"tokenizer": "social"},
        {"tokenizer": "log"},
        {"subwords": (2, 4)},
        {"subwords": (3, 6), "pooling": "weighted", "phrases": True},
    ],
    ids=str,
)
def test_any_sentence_embeds_as_in_the_model(arguments):
    model = trained(random_sentences(300, 0), **arguments)
    assert_embeds_alike(model.wv.snapshot(), model.wv, random_sentences(300, 1))


@pytest.mark.parametrize("subwords", [None, (2, 4)])
def test_threads_share_a_table_that_keeps_filling_up(monkeypatch, subwords):
    monkeypatch.setattr(word_table, "_TABLE_BYTES", 150_000)
    monkeypatch.setattr(word_table, "_BYTES_PER_WORD", 500)
    monkeypatch.setattr(word_table, "MOST_TOKENS", 20)
    monkeypatch.setattr(word_table, "most_words", lambda vector_size: 20)
    monkeypatch.setattr(pooling, "_TOKENS_AT_A_TIME", 300)
    monkeypatch.setattr(pooling, "_CHARACTERS_AT_A_TIME", 600)
    model = trained(random_sentences(300, 0), subwords=subwords)
    served, long = model.wv.snapshot(), " ".join(model.wv.index_to_key * 3)
    with ThreadPoolExecutor(3) as pool:
        batches = [[*random_sentences(100, seed), long] for seed in range(3)]
        list(pool.map(lambda batch: assert_embeds_alike(served, model.wv, batch), batches))


@pytest.mark.parametrize("arguments", [{}, {"pooling": "weighted", "phrases": True}], ids=str)
@pytest.mark.parametrize("tokens", [100, 400, 1024, 1025, 40_000, 100_000])
def test_a_text_of_any_length_embeds_as_in_the_model(tmp_path, arguments, tokens):
    rng = random.Random(0)
    words = [f"word{i}" for i in range(200)]
    model = trained([[*rng.sample(words, 9), "new", "york"] for _ in range(500)], **arguments)
    for _ in range(2):  # A snapshot, and then a delta.
        model.publish(tmp_path)
        some = rng.choices([*words, "new", "york", "Unknown"], k=tokens)
        texts = [some, " ".join(some), " ".join([*some[1:], "é"]), "?" * 5 * tokens]
        assert_embeds_alike(WordVectors.open(tmp_path), model.wv, texts)
        model.learn_one(words[:5])
    assert list(tmp_path.glob("*.delta"))


@pytest.mark.parametrize("subwords", [None, (2, 3)])
def test_a_giant_text_is_as_exact_as_a_short_one(subwords):
    live = trained([["a", "b"]] * 9, subwords=subwords).wv
    for wv in (live, live.snapshot()):
        np.testing.assert_allclose(wv.embed("a b " * 10**6), live.embed("a b"), 1e-3, 1e-5)


def test_a_refresh_lists_only_the_words_that_changed(tmp_path, monkeypatch):
    sentences = random_sentences(300, 0)
    model = trained(sentences)
    first, before = model.publish(tmp_path), model.wv.snapshot()
    served = WordVectors.open(tmp_path)
    served.embed("a")
    model.learn_one("a b")
    model.publish(tmp_path)
    with monkeypatch.context() as patch:
        patch.delattr(word_dict, "places_of")
        assert served.refresh()
        assert_embeds_alike(served, model.wv, sentences)
    served.pin(first)
    assert_embeds_alike(served, before, sentences)


def test_a_long_text_takes_memory_in_proportion():
    served, text = trained([["a", "b"]], vector_size=300).wv.snapshot(), "a b " * 250_000
    served.embed_many(["a"])
    tracemalloc.start()
    served.embed_many([text])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * len(text)


@pytest.mark.parametrize("pairs", [1, 50])
def test_a_bad_sentence_is_named(topics, pairs):
    with pytest.raises(SentenceError, match=f"sentence {2 * pairs}"):
        topics.wv.snapshot().embed_many([*["a1", ["a1"]] * pairs, [1.5]])


def test_phrases_are_joined_alike_as_they_come_and_go(tmp_path):
    rng = random.Random(0)
    names = ["hong kong", "new york", "new york city", "rio grande", "bank of england"]

    def texts(count, names):
        fillers = (f"w{rng.randrange(300)} w{rng.randrange(300)} the" for _ in range(2 * count))
        return [f"{next(fillers)} {rng.choice(names)} {next(fillers)}" for _ in range(count)]

    model = trained(texts(1000, names[:3]), phrases=True, half_life=1500)
    model.publish(tmp_path)
    served, seen = WordVectors.open(tmp_path), []
    probes = [" ".join(rng.choices(" ".join(names).split() + names, k=8)) for _ in range(100)]
    for step in range(12):
        model.learn_many(texts(400, [*names[3:], "hong", "kong"] if step > 2 else names))
        if step == 1:
            model.forget("new_york_city")
        model.publish(tmp_path)
        served.refresh()
        tokens = list(map(served.tokenize, probes))
        assert tokens == list(map(model.wv.tokenize, probes))
        assert list(map(len, tokens)) == list(map(len, model.score_many(probes, per_token=True)))
        assert_embeds_alike(served, model.wv, probes)
        seen.append({token for found in tokens for token in found})
    assert "hong_kong" in seen[0] - seen[-1]
    assert "bank_of_england" in seen[-1]


@pytest.mark.parametrize("arguments", [{}, {"pooling": "weighted"}, {"subwords": (2, 4)}], ids=str)
def test_words_embed_alike_as_their_rows_change_hands(tmp_path, arguments):
    model = trained(random_sentences(300, 0), **arguments)
    model.publish(tmp_path)
    served = WordVectors.open(tmp_path)
    for seed in range(1, 4):
        model.forget(model.wv.index_to_key[seed:12:4])
        model.learn_many(random_sentences(3, seed))
        model.publish(tmp_path)
        served.refresh()
        assert_embeds_alike(served, model.wv, random_sentences(100, 0) + random_sentences(3, seed))
    assert list(tmp_path.glob("*.delta"))


@pytest.mark.parametrize("subwords", [None, (2, 4)])
def test_a_version_that_has_embedded_is_freed_without_the_collector(subwords):
    served = trained(random_sentences(50, 0), subwords=subwords).wv.snapshot()
    served.embed("a b"), served.embed_many(random_sentences(50, 1))
    references = [weakref.ref(store_of(served)), weakref.ref(store_of(served).pooler)]
    gc.disable()
    try:
        del served
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()


def test_long_words_do_not_overfill_a_new_table(monkeypatch):
    monkeypatch.setattr(word_table, "_TABLE_BYTES", 30_000)
    words = [random.Random(seed).randbytes(250).hex() for seed in range(100)]
    model = trained([words[:50]], subwords=(3, 4))
    assert_embeds_alike(model.wv.snapshot(), model.wv, [words, words[::2]])
