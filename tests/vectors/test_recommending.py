import random

import numpy as np
import pytest
from helpers import trained

from onlinew2v import SettingsError


def items_of(found):
    return [item for item, _ in found]


def test_a_basket_gets_other_items_of_its_kind(topics):
    found = items_of(topics.wv.recommend(["a1", "unheard", "a5"]))
    assert {item[0] for item in found} == {"a"}
    assert len(set(found) - {"a1", "a5"}) == 10


@pytest.mark.parametrize("basket", [[], ["unheard"], "unheard"])
def test_with_nothing_known_there_is_nothing(topics, basket):
    assert topics.wv.recommend(basket) == []
    assert topics.wv.recommend([basket if isinstance(basket, list) else [basket]] * 2) == [[], []]


@pytest.mark.parametrize("seed", range(10))
def test_filters_only_take_items_out_of_the_ranking(topics, seed):
    rng, wv = random.Random(seed), topics.wv.snapshot() if seed % 2 else topics.wv

    def some(most):
        return rng.sample([*wv, "unheard"], rng.randint(0, most))

    baskets = [some(6) for _ in range(rng.choice([1, 5]))]
    among, shared, own = rng.choice([None, some(80)]), some(70), [some(70) for _ in baskets]
    for exclude, lists in ((shared, [shared] * len(baskets)), (own, own)):
        results = wv.recommend(baskets, 7, exclude=exclude, among=among)
        for basket, excluded, found in zip(baskets, lists, results, strict=True):
            allowed = set(wv if among is None else among) - set(excluded)
            expected = [pair for pair in wv.recommend(basket, 1000) if pair[0] in allowed][:7]
            assert dict(found) == pytest.approx(dict(expected), abs=1e-5)
            assert not set(items_of(found)) & set(basket)


def test_items_may_be_integers_in_any_container():
    wv = trained([range(20)] * 5).wv
    expected = wv.recommend(["1", "2"], exclude="3", recency=1)
    for basket in ([1, 2], {1, 2}, np.array([1, 2]), iter([1, 2])):
        assert wv.recommend(basket, exclude=3, recency=1) == expected
    assert items_of(wv.recommend(np.array([[1, 2]] * 2), exclude=[3], recency=1)[1]) == items_of(
        expected
    )


def test_the_latest_item_weighs_most(topics):
    wv = topics.wv
    assert {item[0] for item in items_of(wv.recommend(["b1", "c1", "a1"], 3))} == {"a"}
    assert wv.recommend({"a1", "b1"}) == wv.recommend(["b1", "a1"], recency=1)


def test_a_score_is_a_soft_maximum_of_cosines(topics):
    wv = topics.wv
    for item, score in wv.recommend(["a1", "b1", "a1"], 50, recency=0.5, shrinkage=9):
        weights = np.array([0.25 + 1, 0.5]) / 1.75
        votes = weights @ np.exp([5 * wv.similarity(item, own) for own in ("a1", "b1")])
        votes /= np.sqrt(np.exp(5 * wv.most_similar(item, topn=None, shrinkage=0)).mean())
        count = topics.frequency(item)
        assert score == pytest.approx(np.log(votes * count / (count + 9)) / 5, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"basket": [["a1"]] * 3, "exclude": [["a2"]]}, "1 lists for 3 baskets"),
        ({"basket": ["a1", ["a2"]]}, "`basket`.*string or an integer"),
        ({"basket": "a1 a2"}, "not a text"),
        ({"basket": {"a1": 2}}, "without weights"),
        ({"basket": [("a1", 2), ("a2", 1)]}, "without weights"),
        ({"basket": ["a1"], "exclude": [("a2", 0.9)]}, "`exclude`.*scores"),
        ({"basket": [["a1"], ["a2"]], "among": [["a3"], ["a4"]]}, "`among`"),
        ({"basket": ["a1"], "recency": 2}, "`recency`"),
    ],
)
def test_unclear_arguments_are_refused(topics, arguments, message):
    with pytest.raises(SettingsError, match=message):
        topics.wv.recommend(**arguments)
