"""The part of `WordVectors` that takes a file: of vectors, of rated pairs or of analogies."""

from typing import Any, Self

from onlinew2v.errors import SettingsError
from onlinew2v.settings import Settings
from onlinew2v.storage.atomic import StrPath
from onlinew2v.text import Splitter
from onlinew2v.vectors import word2vec_files
from onlinew2v.vectors.benchmarks import scoring
from onlinew2v.vectors.benchmarks.files import BenchmarkFile
from onlinew2v.vectors.lookup import Lookup
from onlinew2v.vectors.snapshot import Snapshot


class Files(Lookup):
    @classmethod
    def load_word2vec_format(
        cls,
        path: StrPath,
        *,
        binary: bool | None = None,
        encoding: str = "utf-8",
        unicode_errors: str | None = None,
        limit: int | None = None,
        no_header: bool | None = None,
        tokenizer: str | Splitter = "words",
    ) -> Self:
        """Read a word2vec, GloVe or `.vec` file, which may be compressed.

        The words keep the file's order, and since it has no counts, scores are plain cosines. To
        go on training such vectors, see `Word2Vec.from_vectors`.

        Parameters
        ----------
        path
            The file.
        binary, no_header
            What kind of file it is. By default that is told from its contents.
        encoding
            The encoding of the words.
        unicode_errors
            What to do with a word that is not in that encoding, as in `bytes.decode`.
        limit
            Read only this many words.
        tokenizer
            How `embed` and `tokenize` split text, as in `Word2Vec`.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> import tempfile
        >>> from onlinew2v import WordVectors
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     wv.save_word2vec_format(f"{folder}/vectors.bin", binary=True)
        ...     WordVectors.load_word2vec_format(f"{folder}/vectors.bin", limit=3)
        <WordVectors: 3 words, 3 dimensions>
        """
        if limit is not None and limit < 1:
            raise SettingsError(f"`limit` must be at least 1, not {limit}")
        tokenizer = Settings(tokenizer=tokenizer).tokenizer
        words, vectors = word2vec_files.read_vectors(
            path,
            limit,
            binary=binary,
            encoding=encoding,
            unicode_errors=unicode_errors,
            no_header=no_header,
        )
        return cls(Snapshot.of_words(words, vectors, tokenizer))

    def save_word2vec_format(
        self, path: StrPath, binary: bool | None = None, *, escape: bool = False
    ) -> None:
        """Write the format that gensim, fastText and word2vec.c read, most frequent word first.

        Parameters
        ----------
        path
            The file. It is compressed if its name says so, as `vectors.txt.gz` does.
        binary
            Whether to write the binary format. By default, if the name has `.bin`.
        escape
            The format cannot hold a word that is empty or contains white space. Such a word is an
            error, or with this is percent-encoded.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "vectors.txt")
        ...     wv.save_word2vec_format(path)
        ...     path.read_text().splitlines()[:2]
        ['5 3', 'man 2 0 0']
        """
        word2vec_files.write_word2vec(path, *self.most_frequent(), binary=binary, escape=escape)

    def evaluate_word_pairs(
        self,
        pairs: StrPath,
        delimiter: str | None = None,
        encoding: str = "utf-8",
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """How well cosines agree with people's ratings of pairs of words.

        The result is Pearson's and Spearman's correlation, each with its p-value as SciPy gives
        them, and the percentage of pairs that have an unknown word.

        Parameters
        ----------
        pairs
            A file with two words and a rating on each line.
        delimiter
            What separates them. By default tabs, commas, semicolons, bars and spaces all do.
        encoding
            The file's encoding.
        restrict_vocab
            Only this many of the most frequent words count as known.
        case_insensitive
            Whether to ignore case; the most frequent spelling of a word then stands for it.
        dummy4unknown
            Whether to score a pair with an unknown word as 0, in place of leaving it out.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "pairs.csv")
        ...     _ = path.write_text("king,queen,9\\nking,man,6\\nking,pear,1\\nking,elf,2")
        ...     pearson, spearman, unknown = wv.evaluate_word_pairs(path)
        >>> float(spearman.statistic), unknown
        (1.0, 25.0)
        """
        fold: scoring.Fold = str.upper if case_insensitive else str
        rated = BenchmarkFile(pairs, delimiter, encoding).pairs()
        rated = [(fold(first), fold(second), rating) for first, second, rating in rated]
        cosines = scoring.pair_cosines(rated, *self.most_frequent(restrict_vocab), fold)
        return scoring.gensim_correlations(rated, cosines, dummy4unknown)

    def evaluate_word_analogies(
        self,
        analogies: StrPath,
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[float, list[dict[str, Any]]]:
        """How often `b - a + c` is nearest to `d` by plain cosine, for analogies `a b c d`.

        The result is the accuracy, and for each section and then for all a dict of `section`,
        `correct` and `incorrect`.

        Parameters
        ----------
        analogies
            A file with four words on each line, in sections that start with a line `: name`.
        restrict_vocab, case_insensitive
            As in `evaluate_word_pairs`.
        dummy4unknown
            Whether to count a question with an unknown word as wrong, in place of leaving it out.

        Examples
        --------
        >>> from onlinew2v.evaluate import toy_vectors
        >>> wv = toy_vectors()
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "questions.txt")
        ...     _ = path.write_text(": royals\\nman woman king queen")
        ...     accuracy, sections = wv.evaluate_word_analogies(path)
        >>> accuracy, sections[0]["correct"]
        (1.0, [('MAN', 'WOMAN', 'KING', 'QUEEN')])
        """
        fold: scoring.Fold = str.upper if case_insensitive else str
        asked = [(name, tuple(map(fold, q))) for name, q in BenchmarkFile(analogies).questions()]
        results = scoring.solved([q for _, q in asked], *self.most_frequent(restrict_vocab), fold)
        return scoring.gensim_sections(asked, results, dummy4unknown)
