"""The vector formats of word2vec (text and binary), GloVe and fastText's `.vec`.

`reading` tells what a file is, `text_rows` and `binary_rows` parse what follows its header, and
`checks` judges the result.
"""

from onlinew2v.vectors.word2vec_files.reading import read_vectors
from onlinew2v.vectors.word2vec_files.writing import write_word2vec

__all__ = ["read_vectors", "write_word2vec"]
