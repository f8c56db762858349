"""Queries, exports and warm starts, with gensim as the reference."""

import numpy as np
import pytest
from helpers import churning_sentences, trained

from onlinew2v import SettingsError, UnknownWordError, WordVectors
from onlinew2v.evaluate import toy_vectors


def same_neighbours(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], abs=1e-5)


@pytest.mark.parametrize("binary", [False, True])
def test_gensim_loads_our_export_and_answers_alike(gensim, topics, tmp_path, binary):
    ours = topics.wv
    ours.save_word2vec_format(tmp_path / "v", binary=binary)
    theirs = gensim.models.KeyedVectors.load_word2vec_format(tmp_path / "v", binary=binary)
    assert theirs.index_to_key == ours.index_to_key
    assert np.array_equal(theirs.vectors, ours.vectors)
    for query in (
        {"positive": "a1"},
        {"positive": ["a1", "b2"], "negative": ["a2"], "topn": 500},
        {"positive": [("a1", 2.0), ours["c3"]]},
        {"positive": "a1", "restrict_vocab": 12, "topn": 3},
    ):
        same_neighbours(ours.most_similar(**query, shrinkage=0), theirs.most_similar(**query))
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
        ours.most_similar("a1", topn=None, shrinkage=0),
        theirs.most_similar("a1", topn=None),
        atol=1e-5,
    )
    for word, found in zip(ours, ours.most_similar_many(ours, 3, shrinkage=0), strict=True):
        same_neighbours(found, theirs.most_similar(word, topn=3))


@pytest.fixture(scope="module")
def both(gensim, topics, tmp_path_factory):
    """The same file, some of whose words come in two cases, as we and gensim load it."""
    path = tmp_path_factory.mktemp("vectors") / "v.bin"
    words, vectors = topics.wv.most_frequent()
    theirs = gensim.models.KeyedVectors(16)
    theirs.add_vectors(words + ["A1", "B3", "Only"], np.vstack([vectors, vectors[:3] + 0.1]))
    theirs.save_word2vec_format(path, binary=True)
    theirs = gensim.models.KeyedVectors.load_word2vec_format(path, binary=True)
    return WordVectors.load_word2vec_format(path, binary=True), theirs


def test_a_loaded_file_has_gensims_order_and_plain_cosines(both):
    ours, theirs = both
    assert list(ours.key_to_index.items()) == list(theirs.key_to_index.items())
    assert np.array_equal(ours.vectors, theirs.vectors)
    for limit in (None, 0, 20):
        query = {"positive": ["a1", "b1"], "negative": "a2", "restrict_vocab": limit}
        same_neighbours(ours.most_similar(**query), theirs.most_similar(**query))


def test_cosmul_and_given_agree_with_gensim(both):
    ours, theirs = both
    for query in (["a1"], [["a1", "b2"], ["a2"], 500], [["a1", ours.get_vector("c1", True)], "d1"]):
        found, expected = ours.most_similar_cosmul(*query), theirs.most_similar_cosmul(*query)
        assert dict(found) == pytest.approx(dict(expected), rel=1e-4)
        assert [score for _, score in found] == sorted(dict(found).values(), reverse=True)
    every = ours.most_similar_cosmul("a1", "b1", None), theirs.most_similar_cosmul("a1", "b1", None)
    np.testing.assert_allclose(*every, rtol=1e-4)
    for word in ours.index_to_key[:20]:
        given = ["a9", "b9", "c9", "d9"]
        assert ours.most_similar_to_given(word, given) == theirs.most_similar_to_given(word, given)


@pytest.mark.parametrize("weights", [None, [2, 5, -1, 0.5]])
@pytest.mark.parametrize("pre", [False, True])
@pytest.mark.parametrize("post", [False, True])
def test_mean_vectors_agree_with_gensim(both, weights, pre, post):
    keys = ["a1", "unheard", "b2", np.arange(16, dtype="f")]
    ours, theirs = (wv.get_mean_vector(keys, weights, pre, post) for wv in both)
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_the_mean_of_unknown_words(topics):
    assert not topics.wv.get_mean_vector(["unheard"], post_normalize=True).any()
    with pytest.raises(UnknownWordError):
        topics.wv.get_mean_vector(["a1", "unheard"], ignore_missing=False)


OPTIONS = [{}, {"restrict_vocab": 60}, {"case_insensitive": False}, {"dummy4unknown": True}]


def random_lines(wv, count, width):
    words = [*wv, "unheard", "only", "C2"]
    return [np.random.default_rng(i).choice(words, width, False).tolist() for i in range(count)]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_word_pairs_agree_with_gensim(both, options, tmp_path):
    lines = [
        f"{a}\t{b}\t{i % 7 + 3 * (a[0] == b[0])}"
        for i, (a, b) in enumerate(random_lines(both[0], 200, 2))
    ]
    (tmp_path / "pairs").write_text("\n".join(["# A comment", *lines]))
    ours, theirs = (wv.evaluate_word_pairs(tmp_path / "pairs", **options) for wv in both)
    assert np.hstack(ours) == pytest.approx(np.hstack(theirs), abs=1e-4)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_analogies_agree_with_gensim(both, options, tmp_path):
    lines = random_lines(both[0], 120, 4)
    for a, b, c, _ in (line for line in lines[:60] if all(word in both[0] for word in line)):
        lines.append([a, b, c, both[1].most_similar([b, c], a)[0][0]])
    lines = [": first", *map(" ".join, lines[:70]), ": second part", *map(" ".join, lines[70:])]
    (tmp_path / "questions").write_text("\n".join(lines))
    ours, theirs = (wv.evaluate_word_analogies(tmp_path / "questions", **options) for wv in both)
    assert ours == theirs
    assert 0 < ours[0] < 1


def test_a_zero_query_has_no_neighbours(topics):
    wv, zero = topics.wv, np.zeros(16, "f")
    assert wv.most_similar(zero) == []
    assert wv.most_similar("a1", "a1", restrict_vocab=50) == []
    assert wv.most_similar_cosmul(zero) == []
    assert [len(found) for found in wv.most_similar_many([zero, "a1", zero], 3)] == [0, 3, 0]


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_length_of_a_query_does_not_matter(topics, scale):
    vector = topics.wv["a1"]
    same_neighbours(
        topics.wv.similar_by_vector(vector * scale), topics.wv.similar_by_vector(vector)
    )


@pytest.mark.parametrize(
    "query",
    [
        {"positive": [np.ones(2)]},
        {"positive": [np.full(3, np.nan)]},
        {"positive": [["king", "man", "pear"]]},
        {"positive": [("king", np.inf)]},
        {"positive": "king", "restrict_vocab": -1},
        {"positive": "king", "topn": 2.5},
        {},
    ],
    ids=str,
)
def test_a_senseless_query_is_refused(query):
    with pytest.raises(SettingsError):
        toy_vectors().most_similar(**query)


@pytest.mark.parametrize(
    ("word", "ending"),
    [
        ("elf", "'elf' is not in the vocabulary"),
        ("King!", "the tokenizer spells it 'king'"),
        ("Elf", "the tokenizer spells it 'elf', which is not there either"),
        ("old king", "the tokenizer splits it into 'old', 'king'"),
        ("...", "the tokenizer drops it"),
    ],
)
def test_an_unknown_word_is_explained(word, ending):
    wv = toy_vectors()
    for call in (wv.__getitem__, wv.most_similar, wv.get_index):
        with pytest.raises(UnknownWordError) as caught:
            call(word)
        assert str(caught.value).endswith(ending)


def test_listings_follow_a_model_whose_words_keep_changing():
    model = trained([], max_vocab_size=25, half_life=200)
    for i, sentence in enumerate(churning_sentences(400)):
        model.learn_one(sentence)
        if i % 50 == 49:
            model.forget(model.wv.index_to_key[:2])
        expected = model.wv.snapshot().index_to_key
        assert model.wv.index_to_key == expected
        assert list(model.wv.key_to_index.items()) == [(w, n) for n, w in enumerate(expected)]
    assert model.stats.evictions
