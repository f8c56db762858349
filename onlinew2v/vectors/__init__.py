"""Reading vectors: queries, snapshots, published folders and word2vec files.

Nothing here imports Numba or river, so a server starts quickly and stays small.
"""

from onlinew2v.vectors.word_vectors import WordVectors

__all__ = ["WordVectors"]
