"""Words are found alike one by one and by their keys."""

import numpy as np
import pytest
from helpers import trained

from onlinew2v import WordVectors
from onlinew2v.vectors.parts.spans import KeyIndex
from onlinew2v.vectors.store import NO_ROW
from onlinew2v.vectors.word_vectors import store_of


@pytest.mark.parametrize("count", [0, 1, 5000])
@pytest.mark.parametrize("shift", [0, 40])  # With 40, all keys want one place.
def test_an_index_finds_its_keys_and_no_others(count, shift):
    keys = np.random.default_rng(0).choice(1 << 23, 2 * count + 9, replace=False).astype("u8")
    keys <<= np.uint64(shift)
    found = KeyIndex(keys[:count], np.arange(count)).find(keys)
    assert found.tolist() == [*range(count), *[NO_ROW] * (count + 9)]


def test_many_words_have_the_rows_that_each_has_alone(tmp_path):
    words = [f"{'é' * (number % 12)}{number}" for number in range(3000)]
    model = trained([words[:2000]])
    model.publish(tmp_path)
    model.forget(words[:100])
    model.learn_one(words[2000:2050])
    model.publish(tmp_path)
    served = store_of(WordVectors.open(tmp_path))
    rows = served.find(words)
    assert rows.tolist() == list(map(served.row_of, words))
    assert served.words(rows[rows != NO_ROW]) == words[100:2050]
