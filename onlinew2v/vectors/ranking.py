"""The part of `WordVectors` that finds the neighbours of words and vectors."""

from collections.abc import Iterable, Sequence
from typing import Any, overload

import numpy as np

from onlinew2v.errors import SettingsError
from onlinew2v.text import Token
from onlinew2v.vectors import searching
from onlinew2v.vectors.lookup import Lookup, look_up
from onlinew2v.vectors.searching import Neighbours, resolve, terms_of, unit_queries
from onlinew2v.vectors.shrinkage import DEFAULT_SHRINKAGE, checked_shrinkage, discounts
from onlinew2v.vectors.store import NO_ROW, Vectors, normalized

Term = Token | Vectors | tuple[Token | Vectors, float]
Terms = Term | Iterable[Term] | None

_LEAST_DIVISOR = 1e-6  # Gensim's, in `most_similar_cosmul`.


class Ranking(Lookup):
    @overload
    def most_similar(
        self, positive: Any = ..., negative: Any = ..., topn: int = ..., **options: Any
    ) -> Neighbours: ...

    @overload
    def most_similar(
        self, positive: Any = ..., negative: Any = ..., *, topn: None, **options: Any
    ) -> Vectors: ...

    def most_similar(  # type: ignore[misc]
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
        shrinkage: float = DEFAULT_SHRINKAGE,
        exact: bool = False,
    ) -> Neighbours | Vectors:
        """The words nearest to a sum of words or vectors, with their scores, best first.

        The words given are left out. A sum of zero has no neighbours.

        Parameters
        ----------
        positive
            A word or a vector, or a list of words, vectors and `(word, weight)` pairs.
        negative
            What to subtract, in the same form.
        topn
            The most words to give. `None` gives an array of every word's score, in the order of
            `index_to_key`.
        restrict_vocab
            Search only this many of the most frequent words.
        shrinkage
            A word's score is its cosine times `count / (count + shrinkage)`, which keeps words
            that have hardly been seen from crowding the list. 0 gives gensim's plain cosine,
            which frozen and imported words always keep.
        exact
            Scan every vector, even where a large published vocabulary would be searched through
            an index. This is quicker for a single query, since the index need not be built.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> [(word, round(score, 2)) for word, score in wv.most_similar("queen", topn=2)]
        [('king', 0.94), ('woman', 0.75)]
        >>> wv.most_similar(["king", "woman"], "man")[0][0]
        'queen'
        """
        terms = [
            term if isinstance(term, tuple) else (term, sign)
            for sign, given in ((1.0, positive), (-1.0, negative))
            for term in terms_of(given)
        ]
        weights = np.array([[weight for _, weight in terms]], np.float64)
        if not terms or not np.isfinite(weights).all():
            raise SettingsError("most_similar needs at least one word or vector, of finite weight")
        store, shrinkage = self._store, checked_shrinkage(shrinkage)
        with store.held():
            vectors, rows = resolve(store, [term for term, _ in terms])
            query = unit_queries(weights @ vectors)
            if topn is None:
                limit = searching.checked_limit(restrict_vocab)
                return searching.most_frequent_segment(store, limit, shrinkage).scores(query)[:, 0]
            search = searching.search_of(store, restrict_vocab, shrinkage, exact)
            return searching.neighbours_of(store, search, query, [rows], topn)[0]

    def most_similar_many(
        self,
        queries: Iterable[Token | Vectors],
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
        shrinkage: float = DEFAULT_SHRINKAGE,
    ) -> list[Neighbours]:
        """`most_similar` for each of many words or vectors, several times faster per query.

        Parameters
        ----------
        queries
            Words or vectors, or a matrix with a vector in each row.
        topn, restrict_vocab, shrinkage
            As in `most_similar`.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> [found[0][0] for found in wv.most_similar_many(["king", "woman"], topn=1)]
        ['queen', 'man']
        """
        store, shrinkage = self._store, checked_shrinkage(shrinkage)
        with store.held():
            vectors, rows = resolve(store, terms_of(queries))
            search = searching.search_of(store, restrict_vocab, shrinkage)
            given = list(rows[:, None])
            return searching.neighbours_of(store, search, unit_queries(vectors), given, topn)

    def similar_by_word(
        self,
        word: Token,
        topn: int = 10,
        restrict_vocab: int | None = None,
        *,
        shrinkage: float = DEFAULT_SHRINKAGE,
    ) -> Neighbours:
        """The words nearest to one word. `similar_by_key` is another name for this.

        Parameters
        ----------
        word
            The word, which is left out of the result.
        topn, restrict_vocab, shrinkage
            As in `most_similar`.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.similar_by_word("king")[0][0]
        'queen'
        """
        return self.most_similar(
            [word], [], topn, restrict_vocab=restrict_vocab, shrinkage=shrinkage
        )

    similar_by_key = similar_by_word

    def similar_by_vector(
        self,
        vector: Any,
        topn: int = 10,
        restrict_vocab: int | None = None,
        *,
        shrinkage: float = DEFAULT_SHRINKAGE,
    ) -> Neighbours:
        """The words nearest to a vector, or none if it is zero.

        Parameters
        ----------
        vector
            `vector_size` numbers.
        topn, restrict_vocab, shrinkage
            As in `most_similar`.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.similar_by_vector([1, 0, 0], topn=1)
        [('man', 1.0)]
        >>> wv.similar_by_vector(wv.embed("nothing known here"))
        []
        """
        query = [np.asarray(vector)]
        return self.most_similar(
            query, [], topn, restrict_vocab=restrict_vocab, shrinkage=shrinkage
        )

    def most_similar_cosmul(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
        *,
        shrinkage: float = DEFAULT_SHRINKAGE,
    ) -> Any:
        """Like `most_similar`, but similarities are multiplied, which suits analogies.

        This is Levy and Goldberg's 3CosMul. Each discounted cosine is shifted to between 0 and 1,
        and the product of those with `positive` is divided by that of those with `negative`.

        Parameters
        ----------
        positive, negative
            Words or vectors, without weights.
        topn, restrict_vocab, shrinkage
            As in `most_similar`.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.most_similar_cosmul(["king", "woman"], "man", restrict_vocab=4)[0][0]
        'queen'
        """
        added, subtracted = terms_of(positive), terms_of(negative)
        if not added:
            raise SettingsError("most_similar_cosmul needs at least one word in `positive`")
        store, limit = self._store, searching.checked_limit(restrict_vocab)
        with store.held():
            vectors, rows = resolve(store, added + subtracted)
            segment = searching.most_frequent_segment(store, limit, checked_shrinkage(shrinkage))
            pulls, pushes = np.split((1 + segment.scores(vectors)) / 2, [len(added)], axis=1)
            scores: Any = pulls.prod(axis=1) / (pushes.prod(axis=1) + _LEAST_DIVISOR)
            if topn is None:
                return scores
            # As a segment of one dimension, the scores can be ranked by the usual search.
            ranked = segment._replace(matrix=scores[:, None], scales=np.ones_like(scores))
            query = np.full((1, 1), vectors.any(), np.float32)
            search = searching.search_among([ranked])
            return searching.neighbours_of(store, search, query, [rows], topn)[0]

    def most_similar_to_given(
        self, key1: Token, keys_list: Sequence[Token], *, shrinkage: float = 0.0
    ) -> Token:
        """The one of some words that is nearest to a word.

        Parameters
        ----------
        key1
            The word.
        keys_list
            The words to choose from.
        shrinkage
            As in `most_similar`, but off by default, since you have chosen the candidates.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> wv.most_similar_to_given("queen", ["pear", "woman"])
        'woman'
        """
        if not (candidates := terms_of(keys_list)):
            raise SettingsError("most_similar_to_given needs at least one word in `keys_list`")
        store = self._store
        with store.held():
            vectors, rows = look_up(store, [*candidates, key1])
            occurrences = np.full(len(rows), np.inf)
            occurrences[rows != NO_ROW] = store.occurrences(rows[rows != NO_ROW])
        units = normalized(vectors)
        scores = units @ units[-1] * discounts(occurrences, checked_shrinkage(shrinkage))
        return candidates[scores[:-1].argmax()]
