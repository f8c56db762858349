"""`WordVectors`: read-only queries on word vectors. Nothing here imports Numba."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from onlinew2v.errors import SettingsError
from onlinew2v.text import Sentence, Token, spelling
from onlinew2v.vectors.files import Files
from onlinew2v.vectors.lookup import is_token
from onlinew2v.vectors.ranking import Ranking
from onlinew2v.vectors.recommending import Recommending
from onlinew2v.vectors.searching import resolve, terms_of
from onlinew2v.vectors.store import NO_ROW, Vectors, VectorStore, normalized


class WordVectors(Ranking, Recommending, Files):
    """Vectors by word, with gensim's names for the queries.

    Get one from `Word2Vec.wv`, which follows the model as it learns, from `WordVectors.open`, or
    from `WordVectors.load_word2vec_format`. Each call sees one consistent state, and returns
    arrays that never change afterwards. An integer stands for its decimal spelling, never for a
    position.

    Examples
    --------
    >>> from onlinew2v.evaluate import toy_vectors
    >>> wv = toy_vectors()
    >>> len(wv), "king" in wv, wv["king"].tolist(), wv["king", "queen"].shape
    (5, True, [2.0, 0.0, 2.0], (2, 3))
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return WordVectors, (self.snapshot()._store,)

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self):,} words, {self.vector_size} dimensions>"

    def similarity(self, w1: Token, w2: Token) -> float:
        """The cosine between two words.

        Parameters
        ----------
        w1, w2
            The words.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> round(wv.similarity("man", "king"), 2)
        0.71
        """
        first, second = normalized(self[[w1, w2]])
        return float(first @ second)

    def distance(self, w1: Token, w2: Token) -> float:
        """One minus `similarity`.

        Parameters
        ----------
        w1, w2
            The words.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.distance("man", "pear")
        2.0
        """
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Sequence[Token], ws2: Sequence[Token]) -> float:
        """The cosine between the means of two lists of words. An unknown word is an error.

        Parameters
        ----------
        ws1, ws2
            The lists.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> round(wv.n_similarity(["man", "queen"], ["woman", "king"]), 2)
        1.0
        """
        if not (len(ws1) and len(ws2)):
            raise SettingsError("n_similarity needs two lists that are not empty")
        halves = np.split(self[[*ws1, *ws2]], [len(ws1)])
        first, second = normalized(np.array([half.mean(axis=0) for half in halves]))
        return float(first @ second)

    def doesnt_match(self, words: Iterable[Token]) -> str:
        """The word that is farthest from the mean of those that are known.

        Parameters
        ----------
        words
            The words to choose from.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.doesnt_match(["king", "pear", "queen"])
        'pear'
        """
        known = [spelling(word) for word in words if word in self]
        if not known:
            raise SettingsError("doesnt_match needs at least one word of the vocabulary")
        vectors = normalized(self[known])
        return known[(vectors @ vectors.mean(axis=0)).argmin()]

    def get_mean_vector(
        self,
        keys: Iterable[Token | Vectors],
        weights: Sequence[float] | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Vectors:
        """The weighted mean of words and vectors; zeros if no word is known.

        Parameters
        ----------
        keys
            Words and vectors. For a text, use `embed`.
        weights
            A number for each. The sum is divided by the sum of their absolute values.
        pre_normalize
            Whether to scale each word's vector to length 1 first.
        post_normalize
            Whether to scale the result to length 1.
        ignore_missing
            Whether to skip unknown words, in place of raising `UnknownWordError`.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.get_mean_vector(["man", "king", "unicorn"], pre_normalize=False).tolist()
        [2.0, 0.0, 1.0]
        """
        terms = terms_of(keys)
        shares = np.ones(len(terms)) if weights is None else np.array(weights, np.float64)
        if not terms or shares.shape != (len(terms),):
            raise SettingsError("get_mean_vector needs `keys`, and as many `weights` if any")
        store = self._store
        with store.held():
            kept = list(range(len(terms)))
            if ignore_missing and not store.has_subwords:
                rows = iter(store.find([spelling(term) for term in terms if is_token(term)]))
                kept = [i for i in kept if not is_token(terms[i]) or next(rows) != NO_ROW]
            vectors, _ = resolve(store, [terms[i] for i in kept], pre_normalize)
        mean = shares[kept] @ vectors / (np.abs(shares[kept]).sum() or 1)
        return (normalized(mean[None])[0] if post_normalize else mean).astype(np.float32)

    def tokenize(self, sentence: Sentence) -> list[str]:
        """The tokens that the model sees in a text.

        Parameters
        ----------
        sentence
            Text, or a list of tokens.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.tokenize("The King's pear!")
        ['the', 'king', 's', 'pear']
        """
        store = self._store
        with store.held():
            return store.tokenize(sentence)

    def embed(self, sentence: Sentence) -> Vectors:
        """One vector for a text, pooled as the model's `pooling` says; zeros if no word is known.

        Parameters
        ----------
        sentence
            Text, or a list of tokens.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.embed("The man who would be king").tolist()
        [2.0, 0.0, 1.0]
        """
        store = self._store  # A refresh in another thread must not free it meanwhile.
        return store.embed_one(sentence)

    def embed_many(self, sentences: Iterable[Sentence]) -> Vectors:
        """A matrix with the result of `embed` for each sentence.

        Parameters
        ----------
        sentences
            Texts, or lists of tokens.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.embed_many(["A king", ["man"], ""]).tolist()
        [[2.0, 0.0, 2.0], [2.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
        """
        store = self._store
        with store.held():
            return store.embed(sentences)


def store_of(wv: WordVectors) -> VectorStore:
    """What is behind some vectors, for this library's other packages. It is not public."""
    return wv._store
