"""The commands for vectors in production."""

import dataclasses
import json
from pathlib import Path

import click

from onlinew2v import evaluate
from onlinew2v.cli.options import POSITIVE, open_vectors
from onlinew2v.evaluate.projection import visible
from onlinew2v.extras import require

UNSTABLE = 3


def _listed(words: list[str], limit: int = 5) -> str:
    return ", ".join(map(visible, words[:limit])) + ", ..." * (len(words) > limit)


@click.command()
@click.argument("old")
@click.argument("new")
@click.option(
    "--top", type=POSITIVE, default=20, show_default=True, help="How many moved words to list."
)
@click.option(
    "--words",
    type=POSITIVE,
    default=10_000,
    show_default=True,
    help="Compare this many of OLD's most frequent words.",
)
@click.option(
    "--min-stability",
    type=click.FloatRange(-1, 1),
    help=f"Exit with {UNSTABLE} if stability is below this.",
)
@click.option("--json", "as_json", is_flag=True)
def drift(
    old: str, new: str, top: int, words: int, min_stability: float | None, as_json: bool
) -> None:
    """Show what has changed from OLD to NEW. DIR@7 is version 7 of a published folder."""
    report = evaluate.drift(open_vectors(old), open_vectors(new), words=words, top=top)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(report), indent=2))
    else:
        click.echo(
            f"stability {report.stability:.4f} over {report.compared:,} words"
            f" ({report.aligned_stability:.4f} after rotation)"
        )
        for title, listed in (("gained", report.gained), ("lost", report.lost)):
            click.echo(f"{title} {len(listed):,} words{': ' * bool(listed)}{_listed(listed, 10)}")
        for move in report.moved:
            click.echo(f"\n{visible(move.word)} (cosine {move.cosine:.3f})")
            click.echo(f"  before: {_listed(move.before)}\n  after:  {_listed(move.after)}")
    if min_stability is not None and report.stability < min_stability:
        click.echo(f"error: stability {report.stability:.4f} is below {min_stability}", err=True)
        raise click.exceptions.Exit(UNSTABLE)


@click.command()
@click.argument("directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--host", default="127.0.0.1", show_default=True, help="There is no authentication.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--pin", type=POSITIVE, metavar="VERSION", help="Stay at this version.")
def serve(directory: Path, host: str, port: int, pin: int | None) -> None:
    """Answer HTTP queries from the vectors published in DIRECTORY, following it."""
    from onlinew2v.serve import create_app

    require("uvicorn", "serve").run(
        create_app(directory, pin), host=host, port=port, access_log=False
    )
