"""`onlinew2v export`."""

from pathlib import Path

import click

from onlinew2v.cli.options import open_vectors
from onlinew2v.evaluate.projection import visible
from onlinew2v.evaluate.tables import export_projector
from onlinew2v.vectors.word2vec_files import write_word2vec


@click.command()
@click.argument("model")
@click.argument("output", type=click.Path(allow_dash=True))
@click.option(
    "--format",
    type=click.Choice(["text", "binary", "projector"]),
    help="By default binary for .bin and .bin.gz, else text. projector writes a folder.",
)
@click.option("--binary", "format", flag_value="binary", help="Short for --format binary.")
@click.option("--escape", is_flag=True, help="Percent-encode words that contain white space.")
def export(model: str, output: str, format: str | None, escape: bool) -> None:
    """Write the vectors in word2vec's format, or for TensorBoard's projector.

    An OUTPUT that ends in .gz, .bz2, .xz or .zst is compressed that way, and - is standard output.
    """
    if output == "-" and format == "projector":
        raise click.UsageError("--format projector writes a folder, so OUTPUT cannot be -")
    path = "/dev/stdout" if output == "-" else output
    if output == "-" and not Path(path).exists():
        raise click.UsageError(f"this system has no {path}, so OUTPUT cannot be -")
    if Path(path).exists() and Path(model).exists() and Path(path).samefile(model):
        raise click.UsageError("the output would overwrite the model")
    wv = open_vectors(model)
    if format == "projector":
        export_projector(wv, output)
    else:
        binary = None if format is None else format == "binary"
        write_word2vec(path, *wv.most_frequent(), binary=binary, escape=escape)
    click.echo(f"wrote {len(wv):,} words to {visible(path)}", err=True)
