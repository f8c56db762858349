"""`onlinew2v export`."""

from pathlib import Path

import click

from onlinew2v.cli.options import open_vectors
from onlinew2v.evaluate.projection import export_projector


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
