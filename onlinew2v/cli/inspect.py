"""The commands that read a model."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import click

from onlinew2v.cli.options import EXISTING, EXISTING_FILE, NEW_FILE, POSITIVE, open_vectors
from onlinew2v.evaluate import read_benchmark
from onlinew2v.evaluate.projection import METHODS, export_projector, project, visible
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
@click.argument("model", type=EXISTING)
@click.option("--json", "as_json", is_flag=True, help="For programs; adds the source positions.")
def info(model: Path, as_json: bool) -> None:
    """Show a checkpoint's settings and statistics, or a published folder's versions."""
    sections: dict[str, dict[str, Any]]
    if model.is_dir():
        wv = WordVectors.open(model)
        retained = {"version": wv.version, "oldest_version": wv.versions[0]}
        sections = {"published": retained | {"words": len(wv), "vector_size": wv.vector_size}}
    else:
        from onlinew2v.model import Word2Vec

        loaded = Word2Vec.load(model)
        sections = {"settings": loaded._get_params(), "stats": dataclasses.asdict(loaded.stats)}
        sections |= {"positions": loaded._trainer.positions} if as_json else {}
    if as_json:
        click.echo(json.dumps(sections, indent=2, default=repr))
        return
    for title, section in sections.items():
        click.echo(title)
        for name, value in section.items():
            shown = (
                f"{value:,.6g}"
                if type(value) is float
                else f"{value:,}"
                if type(value) is int
                else value
            )
            click.echo(f"  {name:<20} {shown}")


@click.command()
@click.argument("model")
@click.argument("output", type=click.Path(path_type=Path))
@click.option(
    "--format",
    type=click.Choice(["text", "binary", "projector"]),
    help="By default binary for .bin, else text. projector writes a folder for TensorBoard.",
)
@click.option("--binary", "format", flag_value="binary", help="Short for --format binary.")
@click.option("--escape", is_flag=True, help="Percent-encode words that contain white space.")
def export(model: str, output: Path, format: str | None, escape: bool) -> None:
    """Write the vectors in word2vec's format, or for TensorBoard's projector."""
    if output.exists() and Path(model).exists() and output.samefile(model):
        raise click.UsageError("the output would overwrite the model")
    wv = open_vectors(model)
    if format == "projector":
        export_projector(wv, output)
    else:
        wv.save_word2vec_format(
            output, format == "binary" or (not format and output.suffix == ".bin"), escape=escape
        )
    click.echo(f"wrote {len(wv):,} words to {output}", err=True)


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
