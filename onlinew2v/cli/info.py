"""`onlinew2v info`."""

import dataclasses
import json
import time
from typing import Any

import click

from onlinew2v.cli.options import is_folder, open_vectors
from onlinew2v.cli.wording import printable
from onlinew2v.vectors.published.control import FolderStatus, folder_status
from onlinew2v.vectors.published.manifest import Version
lazy from onlinew2v.model import Word2Vec, trainer_of


def _describe_folder(directory: str, status: FolderStatus) -> dict[str, Any]:
    wv = open_vectors(directory)
    return {
        "version": wv.version,
        "oldest_version": status.versions[0].number,
        "newest_version": status.versions[-1].number,
        "rolled_back": status.is_rolled_back,
        "held_versions": status.held_count,
        "words": len(wv),
        "vector_size": wv.vector_size,
        "bytes": sum(version.size for version in status.versions),
    }


def _version_line(version: Version, live: int) -> str:
    if version.number == live:
        fate = "LIVE"
    elif version.live_at is not None:
        fate = "was live"
    else:
        fate = f"held: {version.held}" if version.held else "published during a rollback"
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(version.published_at))
    words = "?" if version.words is None else f"{version.words:,}"
    return f"  {version.number:<8} {when} {words:>10} words  {printable(fate)}"


def _shown(value: Any) -> Any:
    if type(value) is float:
        return f"{value:,.6g}"
    return f"{value:,}" if type(value) is int else printable(str(value))


@click.command()
@click.argument("model")
@click.option("--json", "as_json", is_flag=True, help="For programs; adds the source positions.")
def info(model: str, as_json: bool) -> None:
    """Show a checkpoint's settings and statistics, or a published folder's versions."""
    sections: dict[str, Any]
    status = folder_status(model) if is_folder(model) else None
    if status is not None:
        sections = {"published": _describe_folder(model, status)}
        sections |= {"versions": [v._asdict() for v in status.versions]} if as_json else {}
    else:
        loaded = Word2Vec.load(model)
        sections = {
            "settings": trainer_of(loaded).settings.as_stored(),
            "stats": dataclasses.asdict(loaded.stats),
        }
        sections |= {"positions": trainer_of(loaded).positions.stored} if as_json else {}
    if as_json:
        click.echo(json.dumps(sections, indent=2, default=lambda data: f"{len(data)} bytes"))
        return
    for title, section in sections.items():
        click.echo(title)
        for name, value in section.items():
            click.echo(f"  {name:<20} {_shown(value)}")
    if status is not None:
        click.echo("versions")
        for version in status.versions:
            click.echo(_version_line(version, status.live))
