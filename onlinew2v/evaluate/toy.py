"""Vectors small enough to check by eye, which the examples in docstrings use."""

import numpy as np

from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.snapshot import Snapshot


def toy_vectors() -> WordVectors:
    """Five words in three dimensions, which stand for "person", "female" and "royal".

    Examples
    --------
    >>> from onlinew2v.evaluate import toy_vectors
    >>> wv = toy_vectors()
    >>> for word in wv:
    ...     print(word, wv[word])
    man [2. 0. 0.]
    woman [2. 1. 0.]
    king [2. 0. 2.]
    queen [2. 1. 2.]
    pear [-1.  0.  0.]
    """
    words = ["man", "woman", "king", "queen", "pear"]
    vectors = np.array([[2, 0, 0], [2, 1, 0], [2, 0, 2], [2, 1, 2], [-1, 0, 0]], np.float32)
    return WordVectors(Snapshot.of_words(words, vectors, "words"))
