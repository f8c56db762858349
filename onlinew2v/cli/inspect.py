"""The commands that read a model."""

from pathlib import Path

import click

from onlinew2v.cli.options import EXISTING_FILE, POSITIVE, as_learned, open_vectors
from onlinew2v.evaluate import read_benchmark
from onlinew2v.evaluate.projection import visible


@click.command()
@click.argument("model")
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--minus", multiple=True, metavar="WORD", help="Subtract a word: king woman --minus man."
)
@click.option("--topn", "-n", type=POSITIVE, default=10, show_default=True)
def similar(model: str, words: tuple[str, ...], minus: tuple[str, ...], topn: int) -> None:
    """List the words nearest to the sum of WORDS.

    Here and in other commands, MODEL is a checkpoint, a published folder or a word2vec file.
    """
    wv = open_vectors(model)
    for word, cosine in wv.most_similar(as_learned(wv, words), as_learned(wv, minus), topn):
        click.echo(f"{cosine:.3f}\t{visible(word)}")


@click.command()
@click.argument("model")
@click.argument("files", nargs=-1, required=True, type=EXISTING_FILE)
def evaluate(model: str, files: tuple[Path, ...]) -> None:
    """Score word-similarity FILES (word, word, rating) and analogy FILES (four words a line)."""
    benchmarks, wv = [read_benchmark(file) for file in files], open_vectors(model)
    width = max(len(benchmark.name) for benchmark in benchmarks)
    for benchmark in benchmarks:
        score, measure = benchmark.score(wv), "Spearman" if benchmark.pairs else "accuracy"
        click.echo(
            f"{benchmark.name:<{width}}  {measure} {score.value:6.3f}"
            f"  coverage {score.covered:,} of {score.total:,} ({score.covered / score.total:.0%})"
        )
