import numpy as np
import pytest
from helpers import topic_sentences, trained

from onlinew2v import SettingsError
from onlinew2v.evaluate.layout import clusters_of, placed
from onlinew2v.evaluate.projection import project, visible


@pytest.fixture(scope="module")
def four(topics):
    return project(topics.wv, ["a1", "b1", "c1", "d1"], neighbours=12)


def test_the_words_asked_for_come_first_and_colour_their_neighbours(four):
    assert (four.words[: four.centres], len(four.words)) == (["a1", "b1", "c1", "d1"], 52)
    assert four.groups == ["abcd".index(word[0]) for word in four.words]


def test_a_map_fills_its_page_and_keeps_its_groups_together(four):
    occupied, _, _ = np.histogram2d(*four.points.T, bins=4)
    assert np.count_nonzero(occupied) >= 12
    distances = np.linalg.norm(four.points[:, None] - four.points, axis=2) + 9 * np.eye(52)
    groups = np.array(four.groups)
    assert np.mean(groups[distances.argmin(axis=1)] == groups) > 0.9


def test_no_neighbours_draws_only_the_words_given(topics):
    word_map = project(topics.wv, ["a1", "b1", "c1", "a1"], "pca", neighbours=0)
    assert (word_map.words, word_map.centres) == (["a1", "b1", "c1"], 0)
    with pytest.raises(SettingsError, match="from 3 to"):
        project(topics.wv, ["a1"], neighbours=0)


def test_shrinkage_chooses_the_neighbours(topics):
    for shrinkage in (0, 1e6):
        word_map = project(topics.wv, ["a1"], "pca", neighbours=5, shrinkage=shrinkage)
        expected = topics.wv.most_similar("a1", topn=5, shrinkage=shrinkage)
        assert word_map.words[1:] == [word for word, _ in expected]


def test_the_default_map_leaves_out_stop_words_unless_there_are_no_others():
    stop_words = ["the", "The", "it's", "of", "n"]
    words = project(trained([stop_words] * 500 + topic_sentences(100)).wv, 20, "pca").words
    assert len(words) == 20
    assert not set(words) & set(stop_words)
    assert project(trained([stop_words]).wv, 20, "pca").words == stop_words


@pytest.mark.parametrize("method", ["tsne", "pca"])
@pytest.mark.parametrize("vectors", [np.zeros((4, 3)), [[1], [-1], [1]], [[1, 0]] * 5 + [[0, 1]]])
def test_vectors_that_are_equal_still_get_places(vectors, method):
    points = placed(np.array(vectors, np.float32), method)
    assert ((points >= 0) & (points <= 1)).all()
    assert len(clusters_of(points)) == len(vectors)


def test_joiners_are_shown_only_where_they_join():
    assert visible("👨\u200d👩\u200d👧") == "👨\u200d👩\u200d👧"
    assert visible("a\u200db\x1b\u202e") == "a\\u200db\\x1b\\u202e"
