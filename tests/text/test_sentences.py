import numpy as np
import pandas as pd
import pytest

from onlinew2v import SentenceError


def test_a_table_is_never_taken_for_its_sentences(topics):
    column = np.array([["a1 b2"], ["c3"]], object)
    for wv in (topics.wv, topics.wv.snapshot()):
        with pytest.raises(SentenceError, match="column of text"):
            wv.embed_many(pd.DataFrame({"a1": ["b2"]}))
        with pytest.raises(SentenceError, match=r"X\[:, 0\]"):
            wv.embed_many(column)
    for call in (topics.transform_many, topics.score_many):
        with pytest.raises(SentenceError, match=r"X\[:, 0\]"):
            call(column)
