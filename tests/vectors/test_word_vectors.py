"""Queries, exports and warm starts, with gensim as the reference."""

import gzip
import urllib.parse

import gensim
import numpy as np
import pytest
from helpers import topic_sentences, trained

from onlinew2v import FormatError, SettingsError, Word2Vec
from onlinew2v.vectors import neighbours
from onlinew2v.vectors.store import NO_ROW, normalized
from onlinew2v.vectors.word2vec_files import read_vectors


def same_neighbours(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], abs=1e-5)


@pytest.mark.parametrize("binary", [False, True])
def test_gensim_loads_our_export_and_answers_alike(topics, tmp_path, binary):
    ours = topics.wv
    ours.save_word2vec_format(tmp_path / "v", binary=binary)
    theirs = gensim.models.KeyedVectors.load_word2vec_format(tmp_path / "v", binary=binary)
    assert theirs.index_to_key == ours.index_to_key and np.array_equal(theirs.vectors, ours.vectors)
    for query in (
        {"positive": "a1"},
        {"positive": ["a1", "b2"], "negative": ["a2"], "topn": 500},
        {"positive": [("a1", 2.0), ours["c3"]]},
        {"positive": "a1", "restrict_vocab": 12, "topn": 3},
    ):
        same_neighbours(ours.most_similar(**query), theirs.most_similar(**query))
    for name, arguments in (
        ("similarity", ("a1", "b1")),
        ("distance", ("a1", "a2")),
        ("n_similarity", (["a1", "a2"], ["b1"])),
        ("get_vector", ("a1", True)),
        ("get_index", ("c2",)),
        ("doesnt_match", (["a1", "a2", "b1", "a3"],)),
    ):
        assert getattr(ours, name)(*arguments) == pytest.approx(
            getattr(theirs, name)(*arguments), abs=1e-5
        )
    np.testing.assert_allclose(
        ours.most_similar("a1", topn=None), theirs.most_similar("a1", topn=None), atol=1e-5
    )
    for word, found in zip(ours, ours.most_similar_many(ours, 3), strict=True):
        same_neighbours(found, theirs.most_similar(word, topn=3))


@pytest.mark.parametrize("seed", range(12))
def test_search_equals_a_full_sort(seed):
    rng = np.random.default_rng(seed)
    size, count = rng.choice([0, 5, 33, 9000]), int(rng.choice([1, 10, 400]))
    matrix, queries = (
        normalized(rng.normal(size=(n, 8)).astype("f")) for n in (size, rng.choice([1, 3, 600]))
    )
    rows = np.where(rng.random(size) < 0.2, NO_ROW, np.arange(size))
    segments = [
        (matrix[part], None, rows[part]) for part in (slice(size // 8), slice(size // 8, None))
    ]
    for query, (found, scores) in zip(
        queries, neighbours.nearest(segments, queries, count), strict=True
    ):
        np.testing.assert_allclose(
            scores, np.sort(matrix[rows != NO_ROW] @ query)[::-1][:count], atol=1e-6
        )
        np.testing.assert_allclose(matrix[found] @ query, scores, atol=1e-6)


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


@pytest.mark.parametrize(
    "settings",
    [{}, {"loss": "hs"}, {"architecture": "cbow"}, {"subwords": (2, 3)}, {"vectors": "sum"}],
    ids=str,
)
def test_imported_vectors_train_on_and_keep_their_neighbours(topics, tmp_path, settings):
    topics.wv.save_word2vec_format(tmp_path / "v.bin", binary=True)
    model = Word2Vec.from_vectors(tmp_path / "v.bin", max_vocab_size=105, sample=0, **settings)
    assert model.wv.index_to_key == topics.wv.index_to_key and np.array_equal(
        model.wv.vectors, topics.wv.vectors
    )
    model.learn_many([*s, s[0][0] + "new"] for s in topic_sentences(600, seed=1))
    # Under CBOW a newcomer learns only what its context leaves unexplained, here nothing.
    for word in ["a0", "b7"] + ["cnew"] * (model.architecture == "skipgram"):
        assert (
            max(
                topics.wv.index_to_key,
                key=lambda old, w=word: model.wv.similarity(w, old) * (w != old),
            )[0]
            == word[0]
        )
    model.learn_many([f"junk{i}"] * 4 for i in range(200))
    assert set(topics.wv) < set(model.wv)
    assert (normalized(model.wv[topics.wv]) * topics.wv.get_normed_vectors()).sum(
        axis=1
    ).mean() > 0.9


def test_a_gensim_model_brings_its_outputs_and_counts():
    theirs = gensim.models.Word2Vec(topic_sentences(500), vector_size=8, sg=1, workers=1, window=3)
    model = Word2Vec.from_vectors(theirs)
    assert model.frequency("a0") == theirs.wv.get_vecattr("a0", "count") and model.window == 3
    assert np.array_equal(model._trainer.state.outputs.rows(len(theirs.wv), 8), theirs.syn1neg)
    assert np.array_equal(Word2Vec.from_vectors(theirs.wv).wv["b1"], theirs.wv["b1"])


def test_import_speaks_up(tmp_path):
    (tmp_path / "v").write_text("the 1 2\nParis 3 4\nu.s. 5 6\nthe 7 8\n")
    with (
        pytest.warns(UserWarning, match="listed again"),
        pytest.warns(UserWarning, match="never produces 2.*'Paris'"),
    ):
        assert Word2Vec.from_vectors(tmp_path / "v").wv["the", "u.s."].tolist() == [[1, 2], [5, 6]]
    assert len(Word2Vec.from_vectors(tmp_path / "v", limit=3, tokenizer="whitespace").wv) == 3
    for wrong in ({"vector_size": 3}, {"max_vocab_size": 2}):
        with pytest.raises(SettingsError, match=next(iter(wrong))):
            Word2Vec.from_vectors(tmp_path / "v", **wrong)
