"""The commands that read a model."""

from pathlib import Path

import click

from onlinew2v.cli.options import EXISTING_FILE, POSITIVE, as_learned, open_vectors
from onlinew2v.evaluate import read_benchmark, recall
from onlinew2v.evaluate.projection import visible
from onlinew2v.vectors.shrinkage import DEFAULT_SHRINKAGE

shrinkage_option = click.option(
    "--shrinkage",
    type=click.FloatRange(min=0),
    default=DEFAULT_SHRINKAGE,
    show_default=True,
    help="A neighbour that has occurred this often scores half its cosine; 0 for plain cosines.",
)


@click.command()
@click.argument("model")
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--minus", multiple=True, metavar="WORD", help="Subtract a word: king woman --minus man."
)
@click.option("--topn", "-n", type=POSITIVE, default=10, show_default=True)
@shrinkage_option
def similar(
    model: str, words: tuple[str, ...], minus: tuple[str, ...], topn: int, shrinkage: float
) -> None:
    """List the words nearest to the sum of WORDS.

    Here and in other commands, MODEL is a checkpoint, a published folder or a word2vec file.
    """
    wv = open_vectors(model)
    positive, negative = as_learned(wv, words), as_learned(wv, minus)
    for word, score in wv.most_similar(positive, negative, topn, shrinkage=shrinkage, exact=True):
        click.echo(f"{score:.3f}\t{visible(word)}")


@click.command()
@click.argument("model")
@click.argument("files", nargs=-1, required=True, type=EXISTING_FILE)
@shrinkage_option
def evaluate(model: str, files: tuple[Path, ...], shrinkage: float) -> None:
    """Score word-similarity FILES (word, word, rating) and analogy FILES (four words a line).

    Recall@10 is how often a word of the best-rated pairs has the other among its ten neighbours.
    It is the only score that --shrinkage affects.
    """
    benchmarks, wv = [read_benchmark(file) for file in files], open_vectors(model)
    width = max(len(benchmark.name) for benchmark in benchmarks)
    for benchmark in benchmarks:
        score, measure = benchmark.score(wv), "Spearman" if benchmark.pairs else "accuracy"
        scores = f"{measure} {score.value:6.3f}"
        if benchmark.pairs:
            scores += f"  recall@10 {recall(wv, benchmark.pairs, shrinkage=shrinkage).value:5.3f}"
        click.echo(
            f"{benchmark.name:<{width}}  {scores}"
            f"  coverage {score.covered:,} of {score.total:,} ({score.covered / score.total:.0%})"
        )
