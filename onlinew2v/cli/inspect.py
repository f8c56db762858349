"""The commands that read a model."""

from pathlib import Path

import click

from onlinew2v.cli.options import EXISTING_FILE, NEW_FILE, POSITIVE, open_vectors
from onlinew2v.evaluate import read_benchmark
from onlinew2v.evaluate.projection import METHODS, project, visible
from onlinew2v.vectors import WordVectors

_IMAGES = (".png", ".svg", ".pdf")


def _as_learned(wv: WordVectors, typed: tuple[str, ...]) -> list[str]:
    """`King` means `king` to a model whose tokenizer folds case."""
    return [word if word in wv or word.lower() not in wv else word.lower() for word in typed]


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
    for word, cosine in wv.most_similar(_as_learned(wv, words), _as_learned(wv, minus), topn):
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


@click.command()
@click.argument("model")
@click.argument("words", nargs=-1)
@click.option(
    "--output",
    "-o",
    "outputs",
    type=NEW_FILE,
    multiple=True,
    help="A .png, .svg, .pdf or .html file.  [default: map.png and map.html]",
)
@click.option(
    "--top",
    type=POSITIVE,
    default=300,
    show_default=True,
    help="Without WORDS, this many frequent ones.",
)
@click.option(
    "--neighbours",
    type=click.IntRange(0, 1000),
    default=0,
    help="Add this many neighbours of each of WORDS.",
)
@click.option("--method", type=click.Choice(METHODS), default="tsne", show_default=True)
def plot(
    model: str,
    words: tuple[str, ...],
    outputs: tuple[Path, ...],
    top: int,
    neighbours: int,
    method: str,
) -> None:
    """Draw a map of WORDS, or of the most frequent words."""
    from onlinew2v.evaluate.page import write_page
    from onlinew2v.evaluate.pictures import draw_map

    outputs = outputs or (Path("map.png"), Path("map.html"))
    if any(output.suffix.lower() not in (*_IMAGES, ".html") for output in outputs):
        raise click.UsageError(f"an output must end in {', '.join(_IMAGES)} or .html")
    wv = open_vectors(model)
    chosen = _as_learned(wv, words)
    chosen += [word for found in wv.most_similar_many(chosen, neighbours) for word, _ in found]
    word_map = project(wv, chosen or top, method)
    for output in outputs:
        (write_page if output.suffix.lower() == ".html" else draw_map)(word_map, output)
        click.echo(f"wrote {output}", err=True)
