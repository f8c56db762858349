"""No caller can change the listings that all callers share."""

import copy
import json
import operator
import pickle
import random

import pytest
from helpers import trained

from onlinew2v.evaluate import toy_vectors

CHANGES = {
    "index_to_key": [
        random.Random(0).shuffle,
        *map(operator.methodcaller, ["sort", "reverse", "clear", "pop"]),
        *(operator.methodcaller(name, "a") for name in ["append", "extend", "remove", "__iadd__"]),
        lambda words: words.insert(0, "a"),
        lambda words: operator.imul(words, 2),
        lambda words: operator.delitem(words, 0),
    ],
    "key_to_index": [
        *map(operator.methodcaller, ["clear", "popitem"]),
        *(operator.methodcaller(name, "a") for name in ["pop", "setdefault", "__delitem__"]),
        lambda places: places.update(a=9),
        lambda places: operator.ior(places, {"a": 9}),
        lambda places: operator.setitem(places, "a", 9),
    ],
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_refused(name):
    live = trained([["c", "c", "c", "a", "a", "b"]], min_count=1).wv
    for wv in (live, live.snapshot()):
        for change in CHANGES[name]:
            with pytest.raises(TypeError, match="read-only; change a copy"):
                change(getattr(wv, name))
        assert wv.index_to_key == ["c", "a", "b"]
        assert wv.key_to_index == {"c": 0, "a": 1, "b": 2}


@pytest.mark.parametrize(("name", "kind"), [("index_to_key", list), ("key_to_index", dict)])
def test_a_listing_is_built_once_and_its_copies_are_plain(name, kind):
    wv = toy_vectors()
    listing = getattr(wv, name)
    assert isinstance(listing, kind)
    assert getattr(wv, name) is listing
    for copied in (
        listing.copy(),
        copy.copy(listing),
        copy.deepcopy(listing),
        pickle.loads(pickle.dumps(listing)),
        json.loads(json.dumps(listing)),
    ):
        assert type(copied) is kind
        assert copied == listing
