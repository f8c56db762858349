"""`onlinew2v info`."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import click

from onlinew2v.cli.options import EXISTING
from onlinew2v.vectors import WordVectors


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
        from onlinew2v.model import Word2Vec, trainer_of

        loaded = Word2Vec.load(model)
        sections = {
            "settings": trainer_of(loaded).settings.as_stored(),
            "stats": dataclasses.asdict(loaded.stats),
        }
        sections |= {"positions": trainer_of(loaded).positions.stored} if as_json else {}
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
