"""`onlinew2v plot`."""

from pathlib import Path

import click

from onlinew2v.cli.inspect import shrinkage_option
from onlinew2v.cli.options import NEW_FILE, POSITIVE, as_learned, open_vectors
from onlinew2v.evaluate.projection import METHODS, project, visible
lazy from onlinew2v.evaluate.page import write_page
lazy from onlinew2v.evaluate.pictures import draw_map

_IMAGES = (".png", ".svg", ".pdf")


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
    help="Without WORDS, this many frequent ones, leaving out stop words.",
)
@click.option(
    "--neighbours",
    type=click.IntRange(0, 1000),
    help="Draw this many neighbours of each of WORDS.  [default: about 80 in all]",
)
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default="tsne",
    show_default=True,
    help="tsne keeps near words together; pca is linear, so it keeps directions.",
)
@shrinkage_option
def plot(
    model: str,
    words: tuple[str, ...],
    outputs: tuple[Path, ...],
    top: int,
    neighbours: int | None,
    method: str,
    shrinkage: float,
) -> None:
    """Draw a map of WORDS and their neighbours, or of the most frequent words."""
    outputs = outputs or (Path("map.png"), Path("map.html"))
    if any(output.suffix.lower() not in (*_IMAGES, ".html") for output in outputs):
        raise click.UsageError(f"an output must end in {', '.join(_IMAGES)} or .html")
    if neighbours and not words:
        raise click.UsageError("--neighbours needs WORDS, whose neighbours are drawn")
    wv = open_vectors(model)
    chosen = as_learned(wv, words) or top
    word_map = project(wv, chosen, method, neighbours=neighbours, shrinkage=shrinkage)
    for output in outputs:
        (write_page if output.suffix.lower() == ".html" else draw_map)(word_map, output)
        click.echo(f"wrote {visible(str(output))}", err=True)
